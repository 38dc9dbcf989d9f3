"""The forms that link, unlink and set a type."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.upkeep.graph import build, queries, service


@require_POST
def link(request: Request) -> HttpResponse:
    """A type that starts with a minus points at the node instead of away from it."""
    workspace, form = request.workspace, request.POST
    graph, link_type, wanted = build.load(workspace), form.get("type", ""), form.get("other", "")
    if new := form.get("new"):
        link_type, wanted = "-contains" if new == "project" else "relates_to", f"{new}:{form.get('name', '')}"
    ends = [queries.find(graph, form.get("node", "")), queries.find_or_make(workspace, graph, wanted)]
    source, target = reversed(ends) if link_type.startswith("-") else ends
    writes.apply(request, service.link(workspace, source, link_type.removeprefix("-"), target))
    return writes.done(request)


@require_POST
def unlink(request: Request) -> HttpResponse:
    graph = build.load(request.workspace)
    one, other = (queries.find(graph, request.POST.get(field, "")) for field in ("node", "other"))
    writes.apply(request, service.unlink(request.workspace, one, other, request.POST.get("type")))
    return writes.done(request)


@require_POST
def set_type(request: Request) -> HttpResponse:
    node = queries.find(build.load(request.workspace), request.POST.get("node", ""))
    writes.apply(request, service.set_type(request.workspace, node, request.POST.get("type", "")))
    return writes.done(request)
