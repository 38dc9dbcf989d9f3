"""Asking before an entry is deleted, if something depends on it."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from hermes_web.confirmation import StalePreview
from hermes_web.errors import NotFound
from hermes_web.message import msg
from hermes_web.pages import confirming, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.upkeep.graph import build, dependents
from memory import stores


def ask_first(request: Request, entry_id: str) -> HttpResponse | None:
    """Return the way to the question, unless there is nothing to ask or it has been answered."""
    key = f"memory:{entry_id}"
    if not (losses := dependents.without(request.workspace, [key])):
        return None
    if confirming.FIELD in request.POST:
        try:
            confirming.redeem(request, key, [node.address for loss in losses for node in loss.dependents])
            return None
        except StalePreview as stale:
            toasts.error(request, stale.message)
    return writes.go(request, f"{reverse('graph:delete')}?{urlencode({'node': key})}")


@require_safe
def confirm(request: Request) -> HttpResponse:
    workspace, key = request.workspace, request.GET.get("node", "")
    entry = build.load(workspace).nodes.get(key)
    if not entry or entry.kind != "memory":
        raise NotFound(msg("That has changed or is gone already. Nothing was deleted."))
    losses = dependents.without(workspace, [key])
    depending = [node.address for loss in losses for node in loss.dependents]
    context = {
        "entry": entry,
        "losses": losses,
        "action": reverse("memory:remove", args=[stores.find(workspace.home, entry.path).name, entry.id]),
        "confirmation": confirming.token(request, key, depending),
    }
    return render(request, "graph/delete.html", context)
