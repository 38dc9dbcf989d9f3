"""What the graph links to the best hits. It may matter to the query and yet resemble it in nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hermes_web.recall.meaning import nearby, reasons, talk, texts
from hermes_web.recall.meaning.reasons import Reason
from hermes_web.recall.search import Hit
from hermes_web.text.query import Query
from hermes_web.upkeep.graph import queries
from hermes_web.upkeep.graph.model import Node
from hermes_web.workspace import Workspace

_PER_HIT = 3


@dataclass(frozen=True)
class Linked:
    hit: Hit
    seed: int
    """The position of the hit that it is linked to."""
    reason: Reason


def around(
    workspace: Workspace, query: Query, seeds: Sequence[Hit], known: Sequence[texts.Text]
) -> Iterator[Linked]:
    neighbours = queries.neighbours(workspace, [(seed.kind, seed.id) for seed in seeds])
    for position, seed in enumerate(seeds):
        found = (
            Linked(hit, position, reasons.link(neighbour, seed))
            for neighbour in neighbours[seed.kind, seed.id]
            if (hit := _as_hit(neighbour.node, query, known))
        )
        yield from islice(found, _PER_HIT)


def _as_hit(node: Node, query: Query, known: Sequence[texts.Text]) -> Hit | None:
    """None for a project or a person, which has no text of its own."""
    if node.kind == "session":
        hit = talk.conversation_hit(node.id, node.label, query)
        return None if nearby.is_ruled_out(query, hit.snippet.text) else hit
    kind = {"memory": texts.ENTRY, "skill": texts.PURPOSE}.get(node.kind)
    text = next((text for text in known if (text.kind, text.id) == (kind, node.id)), None)
    return text.hit(query, 0) if text and not nearby.is_ruled_out(query, text.whole) else None
