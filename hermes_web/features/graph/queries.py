"""Questions to the graph."""

from collections.abc import Iterable, Sequence

from hermes_web.features.graph import build
from hermes_web.features.graph.model import Neighbour
from hermes_web.workspace import Workspace


def neighbours(
    workspace: Workspace, wanted: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Sequence[Neighbour]]:
    """For each kind and id, as a search hit has them, what is linked to it and still exists."""
    graph = build.load(workspace)
    return {
        (kind, key): [found for found in graph.neighbours(f"{kind}:{key}") if not found.node.gone]
        for kind, key in wanted
    }
