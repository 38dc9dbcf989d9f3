"""Questions to the graph."""

from collections.abc import Iterable, Sequence

from hermes_web.errors import Ambiguous, Invalid, NotFound
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.text.fold import fold, well_formed
from hermes_web.upkeep.graph import build
from hermes_web.upkeep.graph.model import NAME_TYPES, Graph, Neighbour, Node, named
from hermes_web.workspace import Workspace
from sessions import queries as conversations

MAX_NAME = 60


def neighbours(
    workspace: Workspace, wanted: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Sequence[Neighbour]]:
    """For each kind and id, as a search hit has them, what is linked to it and still exists."""
    graph = build.load(workspace)
    return {
        (kind, key): [found for found in graph.neighbours(f"{kind}:{key}") if not found.node.gone]
        for kind, key in wanted
    }


def find(graph: Graph, wanted: str) -> Node:
    """By key, id, lineage or name, or else by words from an entry. What still exists comes first."""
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
    """`project:NAME`, `person:NAME` and `session:ID` may name what has no link yet."""
    prefix, colon, rest = wanted.strip().partition(":")
    if colon and prefix == "session":
        conversation = conversations.get_conversation(workspace, rest)
        return Node("session", conversation.id, "conversation", conversation.title)
    if not (colon and prefix in NAME_TYPES):
        return find(graph, wanted)
    name = " ".join(well_formed(rest).split())
    if not 2 <= len(fold(name)) <= MAX_NAME or secrets.find_all(name):
        raise Invalid(msg("Give a name of 2 to %(most)s characters, without a secret in it.", most=MAX_NAME))
    made = named(name, "person" if prefix == "person" else "project")
    return graph.nodes.get(made.key, made)
