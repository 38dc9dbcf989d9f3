"""Searching conversations. The index finds the messages; what is shown of them comes from state.db."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from hermes_web.text.query import Query, Snippet, excerpt, mark
from hermes_web.workspace import Workspace
from sessions import messages, state_db, titles
from sessions.index import refresh, store, update
from sessions.index.lookup import Found, Matches, Order
from sessions.index.update import Coverage
from sessions.messages import State
from sessions.queries import Selection
from sessions.state_db import StateDb

HITS_SHOWN = 3
_NO_LIMIT = 2**62


@dataclass(frozen=True)
class Hit:
    message_id: int
    session_id: str
    role: str
    tool: str
    time: datetime
    state: State
    excerpt: str
    query: Query

    @property
    def snippet(self) -> Snippet:
        return mark(self.excerpt, self.query)


@dataclass(frozen=True)
class Group:
    """The hits in one conversation."""

    id: str
    title: str
    source: str
    hits: Sequence[Hit]


@dataclass(frozen=True)
class Results:
    total: int
    """Messages that match, shown or not."""
    groups: Sequence[Group]
    coverage: Coverage
    counts: Mapping[str, int] = field(default_factory=dict)
    """From `by_conversation`: the number of hits in every conversation that has one."""


def best(
    workspace: Workspace,
    query: Query,
    *,
    limit: int = 20,
    offset: int = 0,
    order: Order = "relevance",
    within: Selection | None = None,
) -> Results:
    """The best `limit` messages, grouped by conversation."""

    def look(matches: Matches, db: StateDb, coverage: Coverage) -> Results:
        wanted = min(offset + limit, _NO_LIMIT)
        found = list(chain.from_iterable(matches.batches(order, wanted)))
        total = len(found) if len(found) < wanted else matches.count()
        return Results(total, _groups(db, query, found[offset:]), coverage)

    return _search(workspace, query, within, look)


def by_conversation(
    workspace: Workspace,
    query: Query,
    *,
    limit: int = 15,
    offset: int = 0,
    order: Order = "relevance",
    within: Selection | None = None,
) -> Results:
    """The best `limit` conversations, each with its best few messages."""

    def look(matches: Matches, db: StateDb, coverage: Coverage) -> Results:
        ranked: dict[str, list[Found]] = {}
        for batch in matches.batches(order):
            for item in batch:
                ranked.setdefault(item[1], []).append(item)
            if len(ranked) >= offset + limit:
                break
        page = list(ranked.values())[offset : offset + limit]
        counts = matches.count_by_conversation()
        found = [item for items in page for item in items[:HITS_SHOWN]]
        return Results(counts.total(), _groups(db, query, found), coverage, counts)

    return _search(workspace, query, within, look)


def _search(
    workspace: Workspace,
    query: Query,
    within: Selection | None,
    look: Callable[[Matches, StateDb, Coverage], Results],
) -> Results:
    """Catches up first if that is quick. During the first build it answers from what is there."""
    signature = update.signature(workspace.home)

    def answer(index: sqlite3.Connection, coverage: Coverage) -> Results:
        with state_db.connect_again(workspace.home, signature) as db:
            return look(Matches(index, db, query, within), db, coverage)

    try:
        with store.reading(workspace) as index:
            meta = store.read_meta(index)
            if update.is_current(meta, signature):
                return answer(index, update.coverage_of(meta))
        building = meta and not meta.get("complete")
        refresh.briefly(workspace, wait=0 if building else 0.5)
        with store.reading(workspace) as index:
            return answer(index, update.coverage_of(store.read_meta(index)))
    except store.Missing:
        pass
    except store.Damaged:
        refresh.rebuild_later(workspace)
    refresh.briefly(workspace, wait=0.5)
    with suppress(store.Damaged), store.reading(workspace) as index:
        return answer(index, update.coverage_of(store.read_meta(index)))
    return Results(0, [], Coverage())


def _groups(db: StateDb, query: Query, found: Sequence[Found]) -> list[Group]:
    conversations = dict(found)
    hits: dict[str, list[Hit]] = {}
    for message in messages.read(db, list(conversations)):
        tool = message.tool or ", ".join(dict.fromkeys(call.name for call in message.calls))
        shown = excerpt(message.text, query)
        hit = Hit(
            message.id, message.session_id, message.role, tool, message.time, message.state, shown, query
        )
        hits.setdefault(conversations[message.id], []).append(hit)
    names = titles.read(db, list(hits))
    return [Group(key, *names.get(key, (key, "")), value) for key, value in hits.items()]
