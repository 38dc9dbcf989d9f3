"""Searching conversations. The index finds the messages; what is shown of them comes from state.db."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from typing import Any, Literal, TypeVar

from hermes_web.errors import Busy, Refusal
from hermes_web.message import msg
from hermes_web.text.fold import fold
from hermes_web.text.query import Filter, Query, Snippet, excerpt, mark, start_of_day
from hermes_web.workspace import Workspace
from sessions import file_only, index_update, indexer, messages, queries, search_index, state_db
from sessions.index_update import Coverage
from sessions.messages import ChatMessage, State
from sessions.queries import Selection, read_all
from sessions.search_index import TIERS, fts_query, is_exact
from sessions.state_db import IN_LIST, StateDb, as_list

Order = Literal["relevance", "newest", "oldest"]
ORDERS: tuple[Order, ...] = ("relevance", "newest", "oldest")

Found = tuple[int, str]
"""A message and its conversation."""

_T = TypeVar("_T")

_CHECK_TIMEOUT = 30
_CONDITIONS = {
    "role": "role = ?",
    "tool": "instr(tools, ?)",
    "source": "session IN (SELECT number FROM sessions WHERE source = ?)",
    "in": "session IN (SELECT number FROM sessions WHERE ? IN (id, conversation))",
    "before": "time < ?",
    "after": "time >= ?",
}

HITS_SHOWN = 3
_NO_LIMIT = 2**62


@dataclass(frozen=True)
class Hit:
    """A message that matches, with an excerpt around the match."""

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
    problem: Refusal | None = None
    """Why not every file was searched."""


class Matches:
    """The messages that match a query, counted and ranked by the index."""

    def __init__(
        self, index: sqlite3.Connection, db: StateDb, query: Query, within: Selection | None = None
    ) -> None:
        self._index = index
        self._ranked = bool(query.terms)
        conditions = [
            _filter_conditions(query.filters),
            *(_selection_conditions(db, within) if within else ()),
        ]
        self._filters = "".join(sql for sql, _ in conditions)
        self._values = [fts_query(query.node), *(value for _, values in conditions for value in values)]
        self._tiers = TIERS if query and self._values[0] else ()
        self._checked = ""
        self._counts: dict[str, int] = {}
        if not is_exact(query.node):
            self._check_symbols(db, query)

    def count(self) -> int:
        """Return the number of matches. A tier that `batches` read to its end is not asked again."""
        uncounted = (tier for tier in self._tiers if tier not in self._counts)
        self._counts |= {tier: self._select("count(*)", tier).fetchone()[0] for tier in uncounted}
        return sum(self._counts.values())

    def count_by_conversation(self) -> Counter[str]:
        names = dict(self._index.execute("SELECT number, conversation FROM sessions"))
        counts: Counter[str] = Counter()
        for tier in self._tiers:
            for session, count in self._select("session, count(*)", tier, "GROUP BY session", joined=True):
                counts[names[session]] += count
        return counts

    def documents(self) -> set[int]:
        """Return every match by its number in the index."""
        lists = (self._select(f"json_group_array({tier}.rowid)", tier).fetchone()[0] for tier in self._tiers)
        return set(chain.from_iterable(map(json.loads, lists)))

    def batches(self, order: Order, limit: int = -1) -> Iterator[list[Found]]:
        """Yield up to `limit` matches, best first. A later batch is only ranked if it is asked for."""
        if order != "relevance" or not self._ranked:
            direction = "ASC" if order == "oldest" else "DESC"
            parts = [self._sql("document, time, message", tier, joined=True) for tier in self._tiers]
            sql = f"{' UNION ALL '.join(parts)} ORDER BY 2 {direction}, 3 {direction} LIMIT {limit:d}"
            yield self._found(self._index.execute(sql, self._values * len(parts)).fetchall() if parts else [])
            return
        for tier in self._tiers:
            if limit:
                rows = self._select(
                    f"{tier}.rowid", tier, f"ORDER BY bm25({tier}) LIMIT {limit:d}"
                ).fetchall()
                if len(rows) != limit:
                    self._counts[tier] = len(rows)
                limit -= len(rows) if limit > 0 else 0
                yield self._found(rows)

    def _found(self, rows: Sequence[Any]) -> list[Found]:
        return self._index.execute(
            "SELECT message, conversation FROM json_each(?) CROSS JOIN documents ON document = value"
            " CROSS JOIN sessions ON number = session",
            [str([row[0] for row in rows])],
        ).fetchall()

    def _check_symbols(self, db: StateDb, query: Query) -> None:
        """Read each candidate, and rule out those whose symbols are not where the query has them."""
        candidates = {
            message: document
            for tier in self._tiers
            for message, document in self._select("message, document", tier, joined=True)
        }
        confirmed, deadline = set(), time.monotonic() + _CHECK_TIMEOUT
        for message in messages.read(db, sorted(candidates)):
            if query.node.holds(fold(message.text)):
                confirmed.add(candidates[message.id])
            if time.monotonic() > deadline:
                raise Busy(msg("Too many messages had to be read for those symbols. Add a word or a filter."))
        self._index.create_function("confirmed", 1, confirmed.__contains__)
        self._checked = " AND confirmed({tier}.rowid)"

    def _select(self, columns: str, tier: str, tail: str = "", *, joined: bool = False) -> sqlite3.Cursor:
        return self._index.execute(f"{self._sql(columns, tier, joined=joined)} {tail}", self._values)

    def _sql(self, columns: str, tier: str, *, joined: bool) -> str:
        join = f" CROSS JOIN documents ON document = {tier}.rowid" if joined or self._filters else ""
        return (
            f"SELECT {columns} FROM {tier}{join} WHERE {tier} MATCH ? AND {tier}.rowid NOT IN hidden"
            f"{self._checked.format(tier=tier)}{self._filters}"
        )


def best_messages(
    workspace: Workspace,
    query: Query,
    *,
    limit: int = 20,
    offset: int = 0,
    order: Order = "relevance",
    within: Selection | None = None,
) -> Results:
    """Return the best `limit` messages, grouped by conversation."""

    def collect(matches: Matches, db: StateDb, coverage: Coverage) -> Results:
        wanted = min(offset + limit, _NO_LIMIT)
        found = list(chain.from_iterable(matches.batches(order, wanted)))
        total = len(found) if len(found) < wanted else matches.count()
        return Results(total, _group_hits(db, query, found[offset:]), coverage)

    return _search(workspace, query, within, collect)


def all_messages(
    workspace: Workspace,
    query: Query,
    *,
    limit: int = 20,
    offset: int = 0,
    order: Order = "relevance",
    within: Selection | None = None,
) -> Results:
    """Return `best_messages`, and after the last of those the hits in conversations that are only files."""
    stored, missing = Results(0, [], Coverage()), None
    try:
        stored = best_messages(workspace, query, limit=limit, offset=offset, order=order, within=within)
    except state_db.NoDatabase as refusal:
        missing = refusal
    skipped = max(offset - stored.total, 0)
    found = in_files(workspace, query, limit=offset + limit - stored.total, offset=skipped, within=within)
    if missing and not file_only.list_all(workspace.home):
        raise missing
    groups = [*stored.groups, *found.groups]
    return Results(stored.total + found.total, groups, stored.coverage, problem=found.problem)


def by_conversation(
    workspace: Workspace,
    query: Query,
    *,
    limit: int = 15,
    offset: int = 0,
    order: Order = "relevance",
    within: Selection | None = None,
) -> Results:
    """Return the best `limit` conversations, each with its best few messages."""

    def collect(matches: Matches, db: StateDb, coverage: Coverage) -> Results:
        ranked: dict[str, list[Found]] = {}
        for batch in matches.batches(order):
            for item in batch:
                ranked.setdefault(item[1], []).append(item)
            if len(ranked) >= offset + limit:
                break
        page = list(ranked.values())[offset : offset + limit]
        counts = matches.count_by_conversation()
        found = [item for items in page for item in items[:HITS_SHOWN]]
        return Results(counts.total(), _group_hits(db, query, found), coverage, counts)

    return _search(workspace, query, within, collect)


def in_files(
    workspace: Workspace, query: Query, *, limit: int, offset: int = 0, within: Selection | None = None
) -> Results:
    """Search the conversations that exist only as files, the latest first. `limit` includes `offset`."""
    groups: dict[str, Group] = {}
    total, problem = 0, None
    try:
        admits = (within or Selection()).admits
        files = [item for item in file_only.list_all(workspace.home) if admits(queries.from_file(item))]
        for item, message in file_only.search(files, query):
            total += 1
            if offset < total <= limit:
                earlier = groups[item.id].hits if item.id in groups else []
                groups[item.id] = Group(item.id, item.title, item.source, [*earlier, _hit(message, query)])
    except Refusal as refusal:
        problem = refusal
    return Results(total, list(groups.values()), Coverage(), problem=problem)


def _search(
    workspace: Workspace,
    query: Query,
    within: Selection | None,
    collect: Callable[[Matches, StateDb, Coverage], Results],
) -> Results:
    def answer(index: sqlite3.Connection, db: StateDb, coverage: Coverage) -> Results:
        return collect(Matches(index, db, query, within), db, coverage)

    return with_index(workspace, answer) or Results(0, [], Coverage())


def with_index(
    workspace: Workspace, read: Callable[[sqlite3.Connection, StateDb, Coverage], _T]
) -> _T | None:
    """Update the index if that is quick, then `read` it. A first build is not waited for: None."""
    signature = state_db.signature(workspace.home)

    def answer(index: sqlite3.Connection, coverage: Coverage) -> _T:
        with state_db.connect_cached(workspace.home, signature) as db:
            return read(index, db, coverage)

    try:
        with search_index.reading(workspace) as index:
            meta = search_index.read_meta(index)
            if index_update.is_current(meta, signature):
                return answer(index, index_update.coverage_of(meta))
        building = meta and not meta.get("complete")
        indexer.update_briefly(workspace, wait=0 if building else 0.5)
        with search_index.reading(workspace) as index:
            return answer(index, index_update.coverage_of(search_index.read_meta(index)))
    except search_index.Missing:
        pass
    except search_index.Damaged:
        indexer.discard_index(workspace)
    indexer.update_briefly(workspace, wait=0.5)
    with suppress(search_index.Damaged), search_index.reading(workspace) as index:
        return answer(index, index_update.coverage_of(search_index.read_meta(index)))
    return None


def _group_hits(db: StateDb, query: Query, found: Sequence[Found]) -> list[Group]:
    conversations = dict(found)
    hits: dict[str, list[Hit]] = {}
    for message in messages.read(db, list(conversations)):
        hits.setdefault(conversations[message.id], []).append(_hit(message, query))
    names = queries.read_titles(db, list(hits))
    return [Group(key, *names.get(key, (key, "")), value) for key, value in hits.items()]


def _hit(message: ChatMessage, query: Query) -> Hit:
    tool = message.tool or ", ".join(dict.fromkeys(call.name for call in message.calls))
    shown = excerpt(message.text, query)
    return Hit(message.id, message.session_id, message.role, tool, message.time, message.state, shown, query)


def _filter_conditions(filters: Sequence[Filter]) -> tuple[str, list[object]]:
    """Return SQL and values for the filters. Values for one name are alternatives, apart from dates."""
    groups: dict[object, list[Filter]] = defaultdict(list)
    for item in filters:
        groups[item if item.negated or item.name in ("before", "after") else item.name].append(item)
    sql = "".join(
        f" AND {'NOT ' if group[0].negated else ''}({' OR '.join(_CONDITIONS[item.name] for item in group)})"
        for group in groups.values()
    )
    return sql, [_filter_value(item) for group in groups.values() for item in group]


def _selection_conditions(db: StateDb, within: Selection) -> Iterator[tuple[str, list[object]]]:
    """Yield the conditions for a list's filters. In a search, its dates apply to each message."""
    if within.after:
        yield " AND time >= ?", [within.after.timestamp()]
    if within.before:
        yield " AND time < ?", [within.before.timestamp()]
    if (undated := replace(within, after=None, before=None)) != Selection():
        ids = as_list(conversation.id for conversation in filter(undated.admits, read_all(db)))
        yield f" AND session IN (SELECT number FROM sessions WHERE conversation {IN_LIST})", [ids]


def _filter_value(item: Filter) -> object:
    if item.name in ("before", "after") and (day := start_of_day(item.value)):
        return day.timestamp()
    if item.name == "in":
        return item.value
    return f"<{item.value.lower()}>" if item.name == "tool" else item.value.lower()
