"""The order of a conversation's messages, and which of them are copies made by compaction.

To compact, Hermes stores the opening messages again, then a summary, then the latest messages again:
in the same session from 0.19, in a continuation before that. Nothing marks the copies.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from sessions.messages import SUMMARY_OPENINGS, decode_calls, inactive_sql, scaffolding_sql, state_sql
from sessions.state_db import IN_LIST, StateDb, as_list

_OPENINGS = tuple(opening.encode() for opening in SUMMARY_OPENINGS)
_MAX_OPENING_COPIES = 50


@dataclass(frozen=True)
class Outline:
    ids: list[int]
    """Without the copies, and without the scaffolding that Hermes hides."""
    originals: dict[int, int]
    """For each copy, the message that it repeats."""


@dataclass(frozen=True, slots=True)
class _Row:
    id: int
    key: Hashable
    is_summary: bool
    starts_over: bool
    undone: bool
    is_scaffolding: bool


def read_outline(db: StateDb, chain: Sequence[str]) -> Outline:
    """Return the ids of a chain's messages in order, and which of them are copies."""
    rows = _read_rows(db, chain)
    originals = _find_copies(rows)
    return Outline([row.id for row in rows if row.id not in originals and not row.is_scaffolding], originals)


def count_messages(db: StateDb, chain: Sequence[str]) -> int:
    """Return the length of the outline. The text is read only if there may be copies."""
    count, inactive = db.rows(
        f"SELECT total(NOT {scaffolding_sql(db)}), sum({inactive_sql(db)}) FROM messages"
        f" WHERE session_id {IN_LIST} AND role != 'session_meta'",
        as_list(chain),
    )[0]
    return len(read_outline(db, chain).ids) if inactive or len(chain) > 1 else int(count)


def _read_rows(db: StateDb, chain: Sequence[str]) -> list[_Row]:
    found = db.rows(
        f"SELECT id, session_id, role, {state_sql(db)}, tool_call_id, CAST(tool_calls AS BLOB),"
        " iif(role = 'tool' AND tool_call_id > '', NULL, substr(CAST(content AS BLOB), 1, 400)),"
        f" {scaffolding_sql(db)} FROM messages WHERE session_id {IN_LIST} AND role != 'session_meta'",
        as_list(chain),
    )
    position = {session: number for number, session in enumerate(chain)}
    found.sort(key=lambda row: (position[row[1]], row[0]))
    rows = []
    last_session, last_state = chain[0], "active"
    for number, session, role, state, call_id, calls, opening, is_scaffolding in found:
        # Compaction shortens tool results and arguments, so those are known by their call alone.
        opening = opening or b""
        key = (role, call_id, opening, *((call.id, call.name) for call in decode_calls(calls)))
        starts_over = session != last_session or (last_state, state) == ("compacted", "active")
        rows.append(
            _Row(
                number,
                key,
                opening.startswith(_OPENINGS),
                starts_over,
                state == "undone",
                bool(is_scaffolding),
            )
        )
        last_session, last_state = session, last_state if state == "undone" else state
    return rows


def _find_copies(rows: Sequence[_Row]) -> dict[int, int]:
    """Return the original of each copy, by message id."""
    rows = [row for row in rows if not row.undone]
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        places[row.key].append(place)
    originals: dict[int, int] = {}

    def mark(copy: int, original: int) -> None:
        originals[rows[copy].id] = originals.get(rows[original].id, rows[original].id)

    for place, row in enumerate(rows):
        if not row.is_summary and not row.starts_over:
            continue
        if row.is_summary:
            opening = 0 if row.starts_over else _opening_before(rows, place)
            start, after = place - opening, place + 1
        else:
            opening = _opening_from(rows, place)
            start, after = place, place + opening
        for offset in range(opening):
            mark(start + offset, offset)
        for offset, original in enumerate(_repeated_tail(rows, places, start, after)):
            mark(after + offset, original)
    return originals


def _opening_before(rows: Sequence[_Row], summary: int) -> int:
    """Return how many of the conversation's first messages are repeated just before this summary."""
    lengths = range(min(summary // 2, _MAX_OPENING_COPIES), 0, -1)
    return next((n for n in lengths if _opening_from(rows, summary - n) >= n), 0)


def _opening_from(rows: Sequence[_Row], start: int) -> int:
    """Return how many of the conversation's first messages are repeated from `start` on."""
    limit = min(start, len(rows) - start, _MAX_OPENING_COPIES)
    return next((n for n in range(limit) if rows[n].key != rows[start + n].key), limit)


def _repeated_tail(
    rows: Sequence[_Row], places: dict[Hashable, list[int]], end: int, after: int
) -> list[int]:
    """Return the longest run of positions before `end` that the rows from `after` repeat in order."""
    if after >= len(rows) or rows[after].is_summary:
        return []
    best: list[int] = []
    candidates = places[rows[after].key]
    for first in reversed(candidates[: bisect_left(candidates, end)][-_MAX_OPENING_COPIES:]):
        run = [first]
        for place in range(first + 1, end):
            if after + len(run) < len(rows) and rows[place].key == rows[after + len(run)].key:
                run.append(place)
            elif place > run[-1] + 3:  # Hermes drops a result whose call it summarised; no more.
                break
        # Only a run that reaches the end was kept. Someone who says "ok" again has made no copy.
        if run[-1] >= end - 2 and len(run) > len(best):
            best = run
    return best
