"""Finding what is nearest in meaning to a query. What is shown comes from the files and state.db."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.recall.meaning import building, talk, texts
from hermes_web.recall.search import Hit
from hermes_web.text import secrets
from hermes_web.text.fold import fold
from hermes_web.text.query import Query
from hermes_web.text.terms import terms
from hermes_web.workspace import Workspace
from sessions.index import store

FLOOR = 0.35
"""The cosine below which two texts have, for this model, little to do with each other."""
_HEAD_START = {texts.ENTRY: 0.1, texts.PURPOSE: 0.05}
"""Among thousands of messages some are always near by chance, and would bury what the agent knows."""


@dataclass(frozen=True)
class Nearby:
    hit: Hit
    cosine: float
    rating: float


def in_files(workspace: Workspace, query: Query, known: Sequence[texts.Text], limit: int) -> Iterator[Nearby]:
    if query.filters:
        return
    by_key = {(text.kind, text.key): text for text in known}
    kinds = (texts.ENTRY, texts.PURPOSE, texts.STEPS)
    for near in building.embedder_of(workspace).nearest(workspace.folder, _idea(query), kinds, limit):
        text = by_key.get((near.kind, near.key))
        if text and near.cosine >= FLOOR and not is_ruled_out(query, text.whole):
            yield Nearby(text.hit(query, near.part), near.cosine, near.cosine + _HEAD_START.get(near.kind, 0))


def in_messages(workspace: Workspace, query: Query, limit: int) -> Iterator[Nearby]:
    with suppress(store.Damaged):  # The search by words reports on its index.
        among = talk.passing_filters(workspace, query) if query.filters else None
        embedder = building.embedder_of(workspace)
        found = embedder.nearest(workspace.folder, _idea(query), [talk.MESSAGE], limit, among)
        if found := [near for near in found if near.cosine >= FLOOR]:
            for near, hit, whole in talk.hits(workspace, query, found):
                if not is_ruled_out(query, whole):
                    yield Nearby(hit, near.cosine, near.cosine)


def is_ruled_out(query: Query, text: str) -> bool:
    return any(term.holds(fold(text)) for term in terms(query.node, wanted=False))


def _idea(query: Query) -> str:
    """As typed, unless that holds filters or words to avoid, which would draw the search towards them."""
    is_plain = not query.filters and not any(terms(query.node, wanted=False))
    return secrets.mask(query.text if is_plain else " ".join(term.text for term in query.terms))
