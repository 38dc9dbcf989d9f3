"""The part of the graph that is shown at one time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.upkeep.graph import weights
from hermes_web.upkeep.graph.model import NODE_TYPES, Graph, Link, Node
from hermes_web.workspace import Workspace

LIMIT = 120
MAX_DEPTH = 3


@dataclass(frozen=True)
class View:
    centre: Node | None
    nodes: Sequence[Node]
    """The nearest to the centre first, and then the most important."""
    links: Sequence[Link]
    importance: Mapping[str, int]
    total: int
    """How many nodes there would be without a limit."""

    def as_json(self) -> dict[str, object]:
        return {
            "centre": self.centre and self.centre.key,
            "nodes": [{**node.as_json(), "importance": self.importance[node.key]} for node in self.nodes],
            "links": [link._asdict() for link in self.links],
            "total": self.total,
        }


def select(
    workspace: Workspace,
    graph: Graph,
    centre: Node | None,
    types: Collection[str] = (),
    depth: int = 2,
    limit: int = LIMIT,
) -> View:
    """The centre is shown whatever its type. Without `types`, all are."""
    if unknown := sorted(set(types) - set(NODE_TYPES)):
        names = ", ".join(NODE_TYPES)
        raise Invalid(
            msg("There is no type “%(name)s”. Choose one of: %(names)s.", name=unknown[0], names=names)
        )
    importance = weights.of_all(workspace, graph)
    steps = _steps_from(graph, centre, min(depth, MAX_DEPTH)) if centre else _in_use(graph, importance)
    keys = [key for key, step in steps.items() if not (step and types) or graph.nodes[key].type in types]
    shown = sorted(keys, key=lambda key: (steps[key], -importance[key]))[:limit]
    ends = set(shown)
    links = [link for link in graph.links if link.source in ends and link.target in ends]
    return View(centre, [graph.nodes[key] for key in shown], links, importance, len(keys))


def _steps_from(graph: Graph, centre: Node, depth: int) -> dict[str, int]:
    steps = {centre.key: 0}
    for step in range(1, depth + 1):
        for key in [key for key, found in steps.items() if found == step - 1]:
            for neighbour in graph.neighbours(key):
                steps.setdefault(neighbour.node.key, step)
    return steps


def _in_use(graph: Graph, importance: Mapping[str, int]) -> dict[str, int]:
    """The many skills that come with Hermes would bury the rest, so one shows only next to what is in use."""

    def is_idle(node: Node) -> bool:
        return node.kind == "skill" and importance[node.key] <= weights.IDLE

    return {
        key: 1
        for key, node in graph.nodes.items()
        if not (is_idle(node) and all(is_idle(other.node) for other in graph.neighbours(key)))
    }
