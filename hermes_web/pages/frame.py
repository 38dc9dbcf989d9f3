"""What surrounds every page: the rail, the state of recording, and the pulse that keeps a page current."""

import hashlib
from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.inbox import queue
from hermes_web.pages import navigation
from hermes_web.pages.request import Request
from hermes_web.setup import plugin_install
from hermes_web.workspace import Workspace


def context(request: Request) -> dict[str, object]:
    """Context processor that gives `base.html` the rail, the tabs and the state of recording."""
    workspace = request.workspace
    fault, last, is_new = workspace.ledger.fault, None, False
    try:
        last = workspace.log.last_recorded()
        is_new = last is None and not workspace.home.path.is_dir()
    except Refusal as refusal:
        fault = fault or refusal
    unrecorded = next(iter(workspace.ledger.skipped(["memory"]).values()), None)
    return {
        "frame": {
            "rail": navigation.rail_links(request.resolver_match),
            "tabs": navigation.tab_links(request.resolver_match),
            "fault": None if is_new else fault.message if fault else unrecorded,
            "last_change": last[1] if last else None,
            "is_new": is_new,
            "waiting": len(queue.waiting_ids(workspace)),
            "is_demo": request.served.is_demo(workspace),
            "outdated_plugin": plugin_install.OUTDATED if plugin_install.is_outdated(workspace) else None,
            "pulse": getattr(request, "pulse", ""),
        }
    }


def pulse_of(workspace: Workspace) -> str:
    """Return a digest that changes whenever a page may have gone out of date."""
    state: list[object] = [workspace.ledger.fault, workspace.ledger.skipped(["memory"])]
    state.append(queue.waiting_ids(workspace))
    with suppress(Refusal, OSError):
        state += [*workspace.log.state()]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


@require_safe
def pulse(request: Request) -> HttpResponse:
    """Answer live.js, which polls this and fetches the page again when it changes."""
    return HttpResponse(request.pulse, content_type="text/plain")


@require_safe
def empty_frame(request: Request) -> HttpResponse:
    """Render the frame alone, for pages whose content must not be fetched again."""
    return render(request, "base.html")
