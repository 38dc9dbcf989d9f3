"""Asking before an entry or a skill is deleted, if something depends on it."""

from collections.abc import Sequence

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from hermes_web.errors import NotFound
from hermes_web.features.graph import build, dependents
from hermes_web.message import msg
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from memory import stores


def ask_first(request: Request, kind: str, ids: Sequence[str]) -> HttpResponse | None:
    """The way to the question, unless there is nothing to ask or it has been answered."""
    keys = [f"{kind}:{key}" for key in ids]
    if request.POST.get("confirmed") or not dependents.without(request.workspace, keys):
        return None
    return writes.go(request, f"{reverse('graph:delete')}?{urlencode({'node': keys}, doseq=True)}")


@require_safe
def confirm(request: Request) -> HttpResponse:
    workspace, keys = request.workspace, request.GET.getlist("node")
    nodes = list(filter(None, map(build.load(workspace).nodes.get, keys)))
    if not nodes or {node.kind for node in nodes} not in ({"skill"}, {"memory"}):
        raise NotFound(msg("That has changed or is gone already. Nothing was deleted."))
    if nodes[0].kind == "memory":
        nodes, store = nodes[:1], stores.find(workspace.home, nodes[0].path)
        action = reverse("memory:remove", args=[store.name, nodes[0].id])
    else:
        action = reverse("skills:act")
    context = {"nodes": nodes, "losses": dependents.without(workspace, keys), "action": action}
    return render(request, "graph/delete.html", context)
