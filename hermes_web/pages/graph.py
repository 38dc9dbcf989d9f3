"""The graph as a picture, a table and JSON; editing its links; and the bulletin that is made from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from django import template
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils.html import escape
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.confirmation import StalePreview
from hermes_web.errors import Ambiguous, NotFound, Refusal
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.setup import plugin_install
from hermes_web.upkeep.graph import build, bulletin, queries, service
from hermes_web.upkeep.graph.dependents import find_dependents
from hermes_web.upkeep.graph.model import LINK_TYPES, MUTUAL, NODE_TYPES, Graph, Link, Node
from hermes_web.upkeep.graph.queries import View
from memory import stores

_WIDTH, _HEIGHT = 900, 620
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_CAPTION_WIDTH = 24
_TABLE_ROWS = 500
_MAX_LISTED = 8
register = template.Library()
_SLOT = "ENTRY-ID"


class NodeForm(forms.Form):
    node = forms.Text()


class GraphForm(forms.Form):
    """The part of the graph to show: around `node`, and of these types."""

    node = forms.Text(strip=True)
    type = forms.TextList()
    depth = forms.Number(2)
    view = forms.Text()


class GraphJsonForm(GraphForm):
    depth = forms.Number(1)
    limit = forms.Number()


class LinkForm(NodeForm):
    """A link to `other`, or to a `new` project or person called `name`."""

    other = forms.Text()
    type = forms.Text()
    new = forms.Text()
    name = forms.Text()


class UnlinkForm(NodeForm):
    other = forms.Text()
    type = forms.Text(default=None)


class TypeForm(NodeForm):
    type = forms.Text()


class BulletinForm(forms.Form):
    """Without a budget in the address, the bulletin keeps the choices that it was published with."""

    html_names: ClassVar = {"is_chosen": "budget"}
    is_chosen = forms.Flag()
    budget = forms.Number(bulletin.BUDGET)
    shelves = forms.Flag()


class PublishForm(forms.Form):
    withdraw = forms.Flag()
    keep_current = forms.Checkbox()
    seen = forms.Text()


@dataclass(frozen=True)
class Dot:
    """A node at its place in the picture."""

    node: Node
    number: int
    x: int
    y: int
    radius: int
    caption: str

    @property
    def outline(self) -> str:
        """An SVG path. The shape repeats the colour: a square for a skill, a diamond for a name."""
        r = self.radius
        if self.node.kind == "skill":
            return f"M{1 - r} {1 - r}H{r - 1}V{r - 1}H{1 - r}Z"
        if self.node.kind == "name":
            return f"M0 {-r - 2}L{r + 2} 0L0 {r + 2}L{-r - 2} 0Z"
        return f"M{-r} 0a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0Z"


@dataclass(frozen=True)
class Picture:
    dots: Sequence[Dot]
    lines: Sequence[tuple[Dot, Link, Dot]]
    box: str = f"{-_WIDTH // 2} {-_HEIGHT // 2} {_WIDTH} {_HEIGHT}"


def draw(shown: View) -> Picture:
    """Place the nodes on a spiral. In the browser, graph.js then moves linked nodes together."""
    dots = {}
    for number, node in enumerate(shown.nodes):
        reach, angle = 0.42 * math.sqrt(number / len(shown.nodes)), number * _GOLDEN_ANGLE
        x, y = round(_WIDTH * reach * math.cos(angle)), round(_HEIGHT * reach * math.sin(angle))
        radius = round(4 + shown.importance[node.key] / 8)
        dots[node.key] = Dot(node, number, x, y, radius, node.brief(_CAPTION_WIDTH))
    return Picture(
        list(dots.values()), [(dots[link.source], link, dots[link.target]) for link in shown.links]
    )


@require_safe
def index(request: Request) -> HttpResponse:
    form = GraphForm.from_query(request)
    graph, types = build.load(request.workspace), form.type
    centre, miss, is_table = None, None, form.view == "table"
    try:
        centre = _centre(graph, form.node)
    except (NotFound, Ambiguous) as refusal:
        miss = refusal
    depth, limit = form.depth, _TABLE_ROWS if is_table else queries.VIEW_LIMIT
    shown = queries.select_view(request.workspace, graph, centre, types, depth, limit)
    context = {
        "shown": shown,
        "miss": miss,
        "is_table": is_table,
        "is_empty": not graph.nodes,
        "depth": depth,
        "depths": range(1, queries.MAX_DEPTH + 1),
        "types": types,
        "chips": [(name, label, sorted({*types} ^ {name})) for name, label in NODE_TYPES.items()],
        "rows": [(n, shown.importance[n.key], graph.neighbours(n.key)) for n in shown.nodes],
        "picture": None if is_table else draw(shown),
        **(
            _centre_context(graph, centre)
            if centre
            else {"stranded": list(_broken_dependencies(graph))[:_MAX_LISTED]}
        ),
    }
    return render(request, "graph/index.html", context)


@require_safe
def neighbours(request: Request) -> HttpResponse:
    """Render a node's neighbours. They are fetched on demand, so that no other page waits for the graph."""
    graph, key = build.load(request.workspace), NodeForm.from_query(request).node
    found = graph.neighbours(key)
    context = {
        "node": graph.nodes.get(key),
        "neighbours": found[:_MAX_LISTED],
        "more": len(found[_MAX_LISTED:]),
    }
    return render(request, "graph/_neighbours.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    form = GraphJsonForm.from_query(request)
    graph, types = build.load(request.workspace), form.type
    depth, limit = form.depth, (form.limit or queries.VIEW_LIMIT)
    return responses.json_response(
        queries.select_view(
            request.workspace, graph, _centre(graph, form.node), types, depth, limit
        ).as_json()
    )


@require_POST
def link(request: Request) -> HttpResponse:
    """Link two nodes. A type that starts with a minus points at the node instead of away from it."""
    workspace, form = request.workspace, LinkForm.from_body(request)
    graph, link_type, wanted = build.load(workspace), form.type, form.other
    if new := form.new:
        link_type, wanted = "-contains" if new == "project" else "relates_to", f"{new}:{form.name}"
    ends = [queries.find(graph, form.node), queries.find_or_make(workspace, graph, wanted)]
    source, target = reversed(ends) if link_type.startswith("-") else ends
    writes.apply(request, service.link(workspace, source, link_type.removeprefix("-"), target))
    return responses.refresh(request)


@require_POST
def unlink(request: Request) -> HttpResponse:
    form = UnlinkForm.from_body(request)
    graph = build.load(request.workspace)
    one, other = (queries.find(graph, key) for key in (form.node, form.other))
    writes.apply(request, service.unlink(request.workspace, one, other, form.type))
    return responses.refresh(request)


@require_POST
def set_type(request: Request) -> HttpResponse:
    form = TypeForm.from_body(request)
    node = queries.find(build.load(request.workspace), form.node)
    writes.apply(request, service.set_type(request.workspace, node, form.type))
    return responses.refresh(request)


def confirm_removal_first(request: Request, entry_id: str) -> HttpResponse | None:
    """Redirect to the question if something depends on the entry and the user has not yet agreed."""
    key = f"memory:{entry_id}"
    if not (losses := find_dependents(request.workspace, [key])):
        return None
    if writes.has_confirmation(request):
        try:
            writes.require_confirmation(
                request, key, [node.address for loss in losses for node in loss.dependents]
            )
            return None
        except StalePreview as stale:
            toasts.error(request, stale.message)
    return responses.navigate(request, f"{reverse('graph:delete')}?{urlencode({'node': key})}")


@require_safe
def confirm_removal(request: Request) -> HttpResponse:
    """Ask whether to delete an entry, and show what depends on it."""
    workspace, key = request.workspace, NodeForm.from_query(request).node
    entry = build.load(workspace).nodes.get(key)
    if not entry or entry.kind != "memory":
        raise NotFound(msg("That has changed or is gone already. Nothing was deleted."))
    losses = find_dependents(workspace, [key])
    depending = [node.address for loss in losses for node in loss.dependents]
    context = {
        "entry": entry,
        "losses": losses,
        "action": reverse("memory:remove", args=[stores.find(workspace.home, entry.path).name, entry.id]),
        "confirmation": writes.confirmation_token(request, key, depending),
    }
    return render(request, "graph/delete.html", context)


@require_http_methods(["GET", "POST"])
def bulletin_page(request: Request) -> HttpResponse:
    """Preview, publish or withdraw the bulletin. The choices are in the address for all three."""
    workspace, refusal = request.workspace, None
    chosen, form = BulletinForm.from_query(request), PublishForm.from_body(request)
    budget, shelves = (chosen.budget, chosen.shelves) if chosen.is_chosen else (None, None)
    composed = bulletin.compose(workspace, budget, shelves)
    if request.method == "POST":
        try:
            if form.withdraw:
                writes.apply(request, bulletin.withdraw(workspace))
            else:
                plan = bulletin.publish(workspace, composed, form.seen, keep_current=form.keep_current)
                writes.apply(request, plan)
            return redirect("graph:bulletin")
        except Refusal as refused:
            refusal = refused
    given = bulletin.published(workspace)
    context = {
        "bulletin": composed,
        "given": given,
        "is_kept_current": bulletin.is_kept_current(workspace),
        "is_current": given and given.says(composed),
        "left_out": [(bulletin.REASONS[why], count) for why, count in composed.left_out.items()],
        "needs_plugin": None if plugin_install.status(workspace).works else bulletin.NEEDS_PLUGIN,
    }
    return responses.render_form(request, "graph/bulletin.html", context, refusal)


@register.simple_tag(takes_context=True)
def entry_links(context: template.Context, entry_id: str) -> SafeString:
    """Render an entry's menu of links from one copy for the page.

    Rendered once for each card, it took a tenth of the Memory page's time.
    """
    kept = context.render_context.dicts[0]
    if _SLOT not in kept:
        kept[_SLOT] = render_to_string("graph/_links_menu.html", {"entry_id": _SLOT})
    return mark_safe(str(kept[_SLOT]).replace(_SLOT, escape(entry_id)))


@register.filter
def brief(node: Node, width: int) -> str:
    return node.brief(width)


@register.filter
def own_page(node: Node) -> str:
    """Return the address of the node's page. A project or a person has none."""
    if node.kind == "memory":
        return f"{reverse('memory:index')}#entry-{node.id}"
    if node.kind == "history":
        return reverse("history:entry", args=[node.lineage])
    if node.kind == "session":
        return reverse("sessions:conversation", args=[node.id])
    return reverse("skills:detail", args=[node.id]) if node.kind == "skill" else ""


def _centre(graph: Graph, wanted: str) -> Node | None:
    return queries.find(graph, wanted) if wanted else None


def _centre_context(graph: Graph, centre: Node) -> dict[str, object]:
    """Return the central node's neighbours, and the options of the forms that edit it."""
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


def _broken_dependencies(graph: Graph) -> Iterator[tuple[Node, Node]]:
    """Yield each node with the deleted one that it needs, since the agent deletes without a warning."""
    for node in graph.nodes.values():
        yield from ((dependent, node) for dependent in (graph.dependents(node.key) if node.gone else ()))


app_name = "graph"
urlpatterns = [
    path("graph/", index, name="index"),
    path("graph/neighbours", neighbours, name="neighbours"),
    path("graph/link", link, name="link"),
    path("graph/unlink", unlink, name="unlink"),
    path("graph/type", set_type, name="type"),
    path("graph/delete/", confirm_removal, name="delete"),
    path("graph/bulletin/", bulletin_page, name="bulletin"),
    path("api/graph", as_json, name="api"),
]
