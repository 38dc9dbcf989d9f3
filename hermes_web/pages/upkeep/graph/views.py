"""The graph as a picture, as a table and as JSON, and the neighbours of one node."""

from collections.abc import Iterator

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.graph import picture
from hermes_web.upkeep.graph import build, queries, view
from hermes_web.upkeep.graph.model import LINK_TYPES, MUTUAL, NODE_TYPES, Graph, Node

_TABLE_ROWS = 500
_LISTED = 8


@require_safe
def index(request: Request) -> HttpResponse:
    graph, types = build.load(request.workspace), request.GET.getlist("type")
    centre, miss, is_table = None, None, request.GET.get("view") == "table"
    try:
        centre = _centre(request, graph)
    except (NotFound, Ambiguous) as refusal:
        miss = refusal
    depth, limit = api.number(request, "depth", 2), _TABLE_ROWS if is_table else view.LIMIT
    shown = view.select(request.workspace, graph, centre, types, depth, limit)
    context = {
        "shown": shown,
        "miss": miss,
        "is_table": is_table,
        "is_empty": not graph.nodes,
        "depth": depth,
        "depths": range(1, view.MAX_DEPTH + 1),
        "types": types,
        "chips": [(name, label, sorted({*types} ^ {name})) for name, label in NODE_TYPES.items()],
        "rows": [(n, shown.importance[n.key], graph.neighbours(n.key)) for n in shown.nodes],
        "picture": None if is_table else picture.draw(shown),
        **(_about(graph, centre) if centre else {"stranded": list(_stranded(graph))[:_LISTED]}),
    }
    return render(request, "graph/index.html", context)


@require_safe
def neighbours(request: Request) -> HttpResponse:
    """Fetched on demand, so that no other page waits for the graph."""
    graph, key = build.load(request.workspace), request.GET.get("node", "")
    found = graph.neighbours(key)
    context = {"node": graph.nodes.get(key), "neighbours": found[:_LISTED], "more": len(found[_LISTED:])}
    return render(request, "graph/_neighbours.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    graph, types = build.load(request.workspace), request.GET.getlist("type")
    depth, limit = api.number(request, "depth", 1), api.number(request, "limit", view.LIMIT)
    return api.answer(
        view.select(request.workspace, graph, _centre(request, graph), types, depth, limit).as_json()
    )


def _centre(request: Request, graph: Graph) -> Node | None:
    wanted = request.GET.get("node", "").strip()
    return queries.find(graph, wanted) if wanted else None


def _about(graph: Graph, centre: Node) -> dict[str, object]:
    others = [node for node in graph.nodes.values() if not node.gone and node != centre]
    relations = [(name, labels[0]) for name, labels in LINK_TYPES.items()]
    backwards = [(f"-{name}", labels[1]) for name, labels in LINK_TYPES.items() if name not in MUTUAL]
    return {
        "centre": centre,
        "neighbours": graph.neighbours(centre.key),
        "own_types": [(name, NODE_TYPES[name]) for name in centre.possible_types],
        "relations": [*relations, *backwards],
        "targets": [(label, [n for n in others if n.type == name]) for name, label in NODE_TYPES.items()],
    }


def _stranded(graph: Graph) -> Iterator[tuple[Node, Node]]:
    """The agent deletes without a warning, so say afterwards what was left without what it needs."""
    for node in graph.nodes.values():
        yield from ((dependent, node) for dependent in (graph.dependents(node.key) if node.gone else ()))
