"""Following a change to its message, and the reconstructed past."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from hermes_web.errors import NotFound, Refusal
from hermes_web.features.origins import past, sources
from hermes_web.message import msg
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from memory import stores

_PAGE = 50
_LOST_AT_FIRST = 8


@require_safe
def source(request: Request, change_id: str) -> HttpResponse:
    """The message is looked up now, since Hermes renumbers them. Without it, the change's page says why."""
    change, part = request.workspace.log.get(change_id), request.GET.get("part", "")
    found = sources.source(request.workspace, change.id, part)
    if found.title:
        at = f"?at={found.message_id}#m{found.message_id}" if found.message_id else ""
        return redirect(reverse("sessions:conversation", args=[found.origin.session_id]) + at)
    if any(event.lineage == part for event in change.events):
        return redirect("history:entry", part)
    return redirect("history:change", change.id)


@require_safe
def reconstructed(request: Request) -> HttpResponse:
    workspace, lineage = request.workspace, request.GET.get("entry")
    first = workspace.log.first_event(lineage) if lineage else None
    if lineage and not first:
        raise NotFound(msg("History has no such entry."))
    try:
        found, refusal = past.rebuild(workspace), None
    except Refusal as error:
        found, refusal = past.Past(), error
    steps = found.leading_to(*first.place) if first else found.steps
    context = {
        "refusal": refusal,
        "lineage": lineage,
        "lost": found.lost if "all" in request.GET else found.lost[:_LOST_AT_FIRST],
        "lost_count": len(found.lost),
        "page": Paginator(steps, _PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "origins/past.html", context)


@require_POST
def bring_back(request: Request) -> HttpResponse:
    workspace = request.workspace
    store = stores.find(workspace.home, request.POST.get("store", ""))
    plan = past.bring_back(workspace, store, request.POST.get("entry", ""))
    writes.apply(request, plan)
    return writes.done(request)
