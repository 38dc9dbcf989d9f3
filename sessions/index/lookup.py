"""Asking the index which messages match a query: how many, and in what order."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from hermes_web.errors import Busy
from hermes_web.message import msg
from hermes_web.text.fold import fold
from hermes_web.text.query import Filter, Query, start_of_day
from sessions import messages
from sessions.index.store import TIERS
from sessions.index.tokens import expression, is_exact
from sessions.queries import Selection, read_all
from sessions.state_db import IN_LIST, StateDb, as_list

Order = Literal["relevance", "newest", "oldest"]
ORDERS: tuple[Order, ...] = ("relevance", "newest", "oldest")

Found = tuple[int, str]
"""A message and its conversation."""

_CHECKING_SECONDS = 30
_CONDITIONS = {
    "role": "role = ?",
    "tool": "instr(tools, ?)",
    "source": "session IN (SELECT number FROM sessions WHERE source = ?)",
    "in": "session IN (SELECT number FROM sessions WHERE ? IN (id, conversation))",
    "before": "time < ?",
    "after": "time >= ?",
}


class Matches:
    def __init__(
        self, index: sqlite3.Connection, db: StateDb, query: Query, within: Selection | None = None
    ) -> None:
        self._index = index
        self._ranked = bool(query.terms)
        conditions = [_conditions(query.filters), *(_selected(db, within) if within else ())]
        self._filters = "".join(sql for sql, _ in conditions)
        self._values = [expression(query.node), *(value for _, values in conditions for value in values)]
        self._tiers = TIERS if query and self._values[0] else ()
        self._checked = ""
        self._counts: dict[str, int] = {}
        if not is_exact(query.node):
            self._check(db, query)

    def count(self) -> int:
        """A tier that `batches` read to its end is not asked again."""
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

    def batches(self, order: Order, limit: int = -1) -> Iterator[list[Found]]:
        """Up to `limit` matches, best first. A later batch is only ranked if it is asked for."""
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

    def _check(self, db: StateDb, query: Query) -> None:
        """Read each candidate, and rule out those whose symbols are not where the query has them."""
        candidates = {
            message: document
            for tier in self._tiers
            for message, document in self._select("message, document", tier, joined=True)
        }
        confirmed, deadline = set(), time.monotonic() + _CHECKING_SECONDS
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


def _conditions(filters: Sequence[Filter]) -> tuple[str, list[object]]:
    """Several values for one name are alternatives, apart from dates."""
    groups: dict[object, list[Filter]] = defaultdict(list)
    for item in filters:
        groups[item if item.negated or item.name in ("before", "after") else item.name].append(item)
    sql = "".join(
        f" AND {'NOT ' if group[0].negated else ''}({' OR '.join(_CONDITIONS[item.name] for item in group)})"
        for group in groups.values()
    )
    return sql, [_value(item) for group in groups.values() for item in group]


def _selected(db: StateDb, within: Selection) -> Iterator[tuple[str, list[object]]]:
    """Yield the conditions for a list's filters. In a search, its dates apply to each message."""
    if within.after:
        yield " AND time >= ?", [within.after.timestamp()]
    if within.before:
        yield " AND time < ?", [within.before.timestamp()]
    if (undated := replace(within, after=None, before=None)) != Selection():
        ids = as_list(conversation.id for conversation in filter(undated.admits, read_all(db)))
        yield f" AND session IN (SELECT number FROM sessions WHERE conversation {IN_LIST})", [ids]


def _value(item: Filter) -> object:
    if item.name in ("before", "after") and (day := start_of_day(item.value)):
        return day.timestamp()
    if item.name == "in":
        return item.value
    return f"<{item.value.lower()}>" if item.name == "tool" else item.value.lower()
