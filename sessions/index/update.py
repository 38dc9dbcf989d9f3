"""Bringing the index up to date with state.db, in steps that can be left off and taken up again."""

import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hermes_web.hermes.home import Home
from sessions import state_db
from sessions.files import file_states
from sessions.index import documents, store
from sessions.lineage import read_lineage
from sessions.messages import inactive_sql
from sessions.state_db import StateDb
from sessions.times import moment, seconds

# SQLite writes a file before the change can be read, and file times are coarse. So after this many
# seconds we look once more, though the files seem the same.
_SETTLING = 1.0
_STEP_CHARACTERS = 3_000_000
_STEP_SECONDS = 0.4
_RECENT = 500


@dataclass(frozen=True)
class Coverage:
    """How much of state.db can be searched."""

    indexed: int = 0
    total: int = 0
    complete: bool = False
    since: datetime | None = None
    """While incomplete: every conversation that was active after this is covered."""

    @property
    def percent(self) -> int:
        return 100 if self.complete else min(99, 100 * self.indexed // max(self.total, 1))


@dataclass(frozen=True)
class _Stale:
    session: documents.Session
    fingerprint: str
    count: int
    last_active: float


def coverage_of(meta: dict[str, Any]) -> Coverage:
    since = moment(meta["since"]) if meta.get("since") else None
    return Coverage(meta.get("indexed", 0), meta.get("total", 0), bool(meta.get("complete")), since)


def signature(home: Home) -> str:
    """Changes whenever state.db is written."""
    return " ".join(f"{state.st_ino}:{state.st_size}:{state.st_mtime_ns}" for state in file_states(home))


def is_current(meta: dict[str, Any], now: str) -> bool:
    """`now` is the signature of state.db."""
    unchanged = meta.get("complete") and meta["signature"] == now
    return bool(unchanged) and not 0 < meta["look_again"] <= time.time()


def steps(index: sqlite3.Connection, home: Home) -> Iterator[Coverage]:
    """Yields after each commit, and ends when all that state.db held at the start is indexed."""
    seen, began = signature(home), time.time()
    written = max((state.st_mtime for state in file_states(home)), default=0)
    with state_db.connect(home) as db:
        _check_recent(index, db)
        total, stale = _plan(index, db)
        indexed = total - sum(item.count for item in stale)
        characters, deadline = 0, time.monotonic() + _STEP_SECONDS
        for item in stale:
            sql = "SELECT count(*) FROM documents WHERE session = ?"
            (done,) = index.execute(sql, [item.session.number]).fetchone()
            for length in documents.reconcile(index, db, item.session):
                characters, done = characters + length, done + 1
                if characters > _STEP_CHARACTERS or time.monotonic() > deadline:
                    reached = indexed + min(done, item.count)
                    yield _commit(index, indexed=reached, total=total, complete=0, since=item.last_active)
                    characters, deadline = 0, time.monotonic() + _STEP_SECONDS
            sql = "UPDATE sessions SET fingerprint = ? WHERE number = ?"
            index.execute(sql, (item.fingerprint, item.session.number))
            indexed += item.count
    look_again = written + _SETTLING if 0 <= began - written < _SETTLING else 0
    store.write_meta(index, signature=seen, look_again=look_again)
    yield _commit(index, indexed=total, total=total, complete=1, since=None)


def _commit(index: sqlite3.Connection, **progress: Any) -> Coverage:
    store.write_meta(index, **progress)
    index.commit()
    return coverage_of(progress)


def _check_recent(index: sqlite3.Connection, db: StateDb) -> None:
    """An edit leaves no trace but the text. The latest messages are checked now, the rest by `upkeep`."""
    recent = db.rows(
        "SELECT DISTINCT session_id FROM (SELECT session_id FROM messages ORDER BY id DESC LIMIT ?)", _RECENT
    )
    known = index.execute(
        "SELECT document, message, checksum FROM documents WHERE session IN"
        f" (SELECT number FROM sessions WHERE id {state_db.IN_LIST}) ORDER BY message DESC LIMIT ?",
        (state_db.as_list(row[0] for row in recent), _RECENT),
    )
    documents.remove_edited(index, db, known.fetchall())


def _plan(index: sqlite3.Connection, db: StateDb) -> tuple[int, list[_Stale]]:
    """Drops the sessions that are gone. Returns the number of messages, and what to index, newest first."""
    sums = db.rows(
        f"SELECT session_id, count(*), max(timestamp), sum(id), sum(id * {inactive_sql(db)}),"
        " total(timestamp) FROM messages GROUP BY session_id"
    )
    columns = db.select("sessions", {"source": "''", "transcript_revision": "0"})
    details = {row[0]: row[1:] for row in db.rows(f"SELECT id, {columns} FROM sessions")}
    lineage = read_lineage(db)
    known = {
        row[0]: row[1:] for row in index.execute("SELECT id, number, conversation, fingerprint FROM sessions")
    }
    stale = []
    for session, count, last_active, *figures in sums:
        source, revised = details.get(session, ("", 0))
        chain, link = lineage.chain(session), lineage.links.get(session)
        previous = link.parent if link and session != chain[0] else None
        kind = lineage.kind(session, source)
        fingerprint = f"{revised} {source} {count} {figures} {previous}"
        number, conversation, recorded = known.pop(session, (None, None, None))
        if (conversation, recorded) == (chain[0], fingerprint):
            continue
        (number,) = index.execute(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?) RETURNING number",
            (number, session, chain[0], source.lower(), None),
        ).fetchone()
        if recorded and not recorded.startswith(f"{revised} "):
            sql = "SELECT document, message, checksum FROM documents WHERE session = ?"
            documents.remove_edited(index, db, index.execute(sql, [number]).fetchall())
        stale.append(
            _Stale(
                documents.Session(number, session, kind, previous), fingerprint, count, seconds(last_active)
            )
        )
    for number, _, _ in known.values():
        gone = index.execute("SELECT document FROM documents WHERE session = ?", [number]).fetchall()
        documents.remove(index, (row[0] for row in gone))
        index.execute("DELETE FROM sessions WHERE number = ?", [number])
    return sum(row[1] for row in sums), sorted(stale, key=lambda item: item.last_active, reverse=True)
