"""Reading the graph: finding a node, rating importance, and choosing what to show."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hermes_web.errors import Ambiguous, Invalid, NotFound, Refusal
from hermes_web.message import msg
from hermes_web.recall import fusion
from hermes_web.recall.search import Hit
from hermes_web.text import secrets
from hermes_web.text.fold import fold, well_formed
from hermes_web.upkeep.graph import build, inference
from hermes_web.upkeep.graph.model import (
    LINK_TYPES,
    NAME_TYPES,
    NODE_TYPES,
    Graph,
    Link,
    Neighbour,
    Node,
    name_node,
)
from hermes_web.upkeep.tidy import survey
from hermes_web.workspace import Workspace
from memory import pins
from sessions import queries as conversations
from skills import library
from skills.skill import Skill

MAX_NAME = 60
IDLE_IMPORTANCE = 5
"""What is gone, and a skill that came with Hermes and was never used."""
VIEW_LIMIT = 120
MAX_DEPTH = 3


def neighbours(
    workspace: Workspace, wanted: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Sequence[Neighbour]]:
    """For each kind and id, as a search hit has them, what is linked to it and still exists."""
    graph = build.load(workspace)
    return {
        (kind, key): [found for found in graph.neighbours(f"{kind}:{key}") if not found.node.gone]
        for kind, key in wanted
    }


def find_links(workspace: Workspace, hits: Sequence[Hit]) -> list[list[fusion.Link]]:
    """Return the neighbours of each search hit, in the form that `fusion.search` follows."""

    def as_link(node: Node, link: Link) -> fusion.Link:
        relation = LINK_TYPES[link.type][link.target == node.key]
        return fusion.Link(node.kind, node.id, node.label, link.type, relation)

    found = neighbours(workspace, [(hit.kind, hit.id) for hit in hits])
    return [[as_link(*neighbour) for neighbour in found[hit.kind, hit.id]] for hit in hits]


def find(graph: Graph, wanted: str) -> Node:
    """Find a node by key, id, lineage or name, or else by words from an entry.

    What still exists comes first.
    """
    wanted, folded, nodes = wanted.strip(), fold(wanted.strip()), graph.nodes.values()
    prefix, _, name = folded.partition(":")
    found = (
        [node for node in nodes if wanted in (node.key, node.address)]
        or [node for node in nodes if prefix in NAME_TYPES and node.key == f"name:{name.strip()}"]
        or [node for node in nodes if wanted and wanted in (node.id, node.lineage)]
        or [node for node in nodes if node.kind in ("skill", "name") and fold(node.text) == folded]
        or [node for node in nodes if node.kind == "memory" and wanted and wanted in node.text]
        or [node for node in nodes if node.lineage and folded and folded in fold(node.text)]
    )
    found = [node for node in found if not node.gone] or found
    if not found:
        raise NotFound(
            msg("Nothing in the graph matches. Give words from an entry, or the name of a skill or project.")
        )
    if len(found) > 1:
        raise Ambiguous(
            msg("Several things in the graph match. Give more of the text, or a key."),
            matches=[{"key": node.key, "text": node.label} for node in found[:20]],
        )
    return found[0]


def find_or_make(workspace: Workspace, graph: Graph, wanted: str) -> Node:
    """Find a node, or make one for `project:NAME`, `person:NAME` or `session:ID` that has no link yet."""
    prefix, colon, rest = wanted.strip().partition(":")
    if colon and prefix == "session":
        conversation = conversations.get_conversation(workspace, rest)
        return Node("session", conversation.id, "conversation", conversation.title)
    if not (colon and prefix in NAME_TYPES):
        return find(graph, wanted)
    name = " ".join(well_formed(rest).split())
    if not 2 <= len(fold(name)) <= MAX_NAME or secrets.find_all(name):
        raise Invalid(msg("Give a name of 2 to %(most)s characters, without a secret in it.", most=MAX_NAME))
    made = name_node(name, "person" if prefix == "person" else "project")
    return graph.nodes.get(made.key, made)


def rate_nodes(workspace: Workspace, graph: Graph) -> dict[str, int]:
    """Rate each node from 0 to 100, by key.

    A project, a person or a conversation matters as much as is linked to it.
    """
    known = rate_entries(workspace, [node for node in graph.nodes.values() if node.kind == "memory"])
    known |= {inference.skill_node(skill).key: _rate_skill(skill) for skill in library.load(workspace).live}
    return {
        key: known.get(
            key, IDLE_IMPORTANCE if node.gone else _rate_by_links(node, len(graph.neighbours(key)))
        )
        for key, node in graph.nodes.items()
    }


def rate_entries(workspace: Workspace, entries: Sequence[Node]) -> dict[str, int]:
    """Rate entries as tidying does, those on shelves too."""
    now = datetime.now().astimezone()
    scores = {item.id: item.importance.score for item in survey.take_survey(workspace, now).items}
    shelved = [node for node in entries if node.id not in scores]
    scores = {node.key: scores[node.id] for node in entries if node.id in scores}
    mentions = (
        survey.find_mentions(workspace.home, [node.text for node in shelved], now).of if shelved else {}
    )
    pinned = pins.by_entry_id(workspace)
    for node in shelved:
        written = None
        with suppress(Refusal):
            written = workspace.log.last_written(node.lineage)
        scores[node.key] = survey.rate_importance(
            node.path, node.text, written, mentions.get(node.text, {}), now, pinned=node.id in pinned
        ).score
    return scores


def _rate_skill(skill: Skill) -> int:
    if skill.usage.pinned:
        return 100
    if skill.origin == "bundled" and not skill.usage.uses:
        return IDLE_IMPORTANCE
    return min(30 + 5 * skill.usage.uses, 90) if skill.is_offered else 15


def _rate_by_links(node: Node, links: int) -> int:
    return min(40 + 10 * links, 100) if node.kind == "name" else min(5 + 5 * links, 40)


@dataclass(frozen=True)
class View:
    """The part of the graph that is shown at one time."""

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


def select_view(
    workspace: Workspace,
    graph: Graph,
    centre: Node | None,
    types: Collection[str] = (),
    depth: int = 2,
    limit: int = VIEW_LIMIT,
) -> View:
    """Choose the nodes to show. The centre is shown whatever its type; without `types`, all are."""
    if unknown := sorted(set(types) - set(NODE_TYPES)):
        names = ", ".join(NODE_TYPES)
        raise Invalid(
            msg("There is no type “%(name)s”. Choose one of: %(names)s.", name=unknown[0], names=names)
        )
    importance = rate_nodes(workspace, graph)
    steps = (
        _distances_from(graph, centre, min(depth, MAX_DEPTH))
        if centre
        else _overview_nodes(graph, importance)
    )
    wanted_types = types or NODE_TYPES
    keys = [key for key, step in steps.items() if step == 0 or graph.nodes[key].type in wanted_types]
    shown = sorted(keys, key=lambda key: (steps[key], -importance[key]))[:limit]
    ends = set(shown)
    links = [link for link in graph.links if link.source in ends and link.target in ends]
    return View(centre, [graph.nodes[key] for key in shown], links, importance, len(keys))


def _distances_from(graph: Graph, centre: Node, depth: int) -> dict[str, int]:
    steps = {centre.key: 0}
    for step in range(1, depth + 1):
        for key in [key for key, found in steps.items() if found == step - 1]:
            for neighbour in graph.neighbours(key):
                steps.setdefault(neighbour.node.key, step)
    return steps


def _overview_nodes(graph: Graph, importance: Mapping[str, int]) -> dict[str, int]:
    """Return all nodes but the unused skills that lie next to nothing in use.

    Those that come with Hermes would bury the rest.
    """

    def is_idle(node: Node) -> bool:
        return node.kind == "skill" and importance[node.key] <= IDLE_IMPORTANCE

    return {
        key: 1
        for key, node in graph.nodes.items()
        if not (is_idle(node) and all(is_idle(other.node) for other in graph.neighbours(key)))
    }
