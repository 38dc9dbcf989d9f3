"""Bringing the search index up to date with state.db, in steps that can be stopped and resumed."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hermes_web.hermes.home import Home
from sessions import messages, search_index, state_db
from sessions.chains import Kind, read_chains
from sessions.messages import RAW_TEXT, ChatMessage, inactive_sql
from sessions.outline import read_outline
from sessions.search_index import tokenize
from sessions.state_db import IN_LIST, StateDb, as_list, file_stats, local_time, message_time_sql, valid_time

_CHUNK = 200

# SQLite writes a file before the change can be read, and file times are coarse. So after this many
# seconds we look once more, though the files seem the same.
_SETTLE_SECONDS = 1.0
_STEP_CHARACTERS = 3_000_000
_STEP_SECONDS = 0.4
_RECENT_MESSAGES = 500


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
class _Session:
    number: int
    id: str
    kind: Kind
    previous: str | None
    """The session that it continues."""


@dataclass(frozen=True)
class _StaleSession:
    """A session whose documents no longer agree with its messages."""

    session: _Session
    fingerprint: str
    count: int
    last_active: float


def coverage_of(meta: dict[str, Any]) -> Coverage:
    """Return the coverage that the index's `meta` table records."""
    since = local_time(meta["since"]) if meta.get("since") else None
    return Coverage(meta.get("indexed", 0), meta.get("total", 0), bool(meta.get("complete")), since)


def is_current(meta: dict[str, Any], now: str) -> bool:
    """Return whether the index is complete for state.db as it is at the signature `now`."""
    unchanged = meta.get("complete") and meta["signature"] == now
    return bool(unchanged) and not 0 < meta["look_again"] <= time.time()


def steps(index: sqlite3.Connection, home: Home) -> Iterator[Coverage]:
    """Index all that state.db holds at the start, and yield the coverage after each commit."""
    signature, began = state_db.signature(home), time.time()
    written = max((state.st_mtime for state in file_stats(home)), default=0)
    with state_db.connect(home) as db:
        _check_recent(index, db)
        total, stale = _find_stale_sessions(index, db)
        indexed = total - sum(item.count for item in stale)
        characters, deadline = 0, time.monotonic() + _STEP_SECONDS
        for item in stale:
            sql = "SELECT count(*) FROM documents WHERE session = ?"
            (done,) = index.execute(sql, [item.session.number]).fetchone()
            for length in _index_session(index, db, item.session):
                characters, done = characters + length, done + 1
                if characters > _STEP_CHARACTERS or time.monotonic() > deadline:
                    reached = indexed + min(done, item.count)
                    yield _commit(index, indexed=reached, total=total, complete=0, since=item.last_active)
                    characters, deadline = 0, time.monotonic() + _STEP_SECONDS
            sql = "UPDATE sessions SET fingerprint = ? WHERE number = ?"
            index.execute(sql, (item.fingerprint, item.session.number))
            indexed += item.count
    look_again = written + _SETTLE_SECONDS if 0 <= began - written < _SETTLE_SECONDS else 0
    search_index.write_meta(index, signature=signature, look_again=look_again)
    yield _commit(index, indexed=total, total=total, complete=1, since=None)


def remove_edited(index: sqlite3.Connection, db: StateDb, known: Sequence[tuple[int, int, int]]) -> None:
    """Remove the documents whose message has changed, so that they are indexed again.

    `known` holds a document, its message and its checksum for each one to check.
    """
    for start in range(0, len(known), _CHUNK):
        chunk = known[start : start + _CHUNK]
        rows = db.rows(
            f"SELECT id, {RAW_TEXT} FROM messages WHERE id {IN_LIST}", as_list(r[1] for r in chunk)
        )
        current = {number: messages.checksum(content, calls) for number, content, calls in rows}
        edited = [document for document, message, checksum in chunk if current.get(message) != checksum]
        if edited:
            index.execute(
                "UPDATE sessions SET fingerprint = NULL WHERE number IN"
                f" (SELECT session FROM documents WHERE document {IN_LIST})",
                [as_list(edited)],
            )
            _remove_documents(index, edited)


def _check_recent(index: sqlite3.Connection, db: StateDb) -> None:
    """Check the latest messages for edits, which leave no trace but the text. The audit checks the rest."""
    recent = db.rows(
        "SELECT DISTINCT session_id FROM (SELECT session_id FROM messages ORDER BY id DESC LIMIT ?)",
        _RECENT_MESSAGES,
    )
    known = index.execute(
        "SELECT document, message, checksum FROM documents WHERE session IN"
        f" (SELECT number FROM sessions WHERE id {state_db.IN_LIST}) ORDER BY message DESC LIMIT ?",
        (state_db.as_list(row[0] for row in recent), _RECENT_MESSAGES),
    )
    remove_edited(index, db, known.fetchall())


def _find_stale_sessions(index: sqlite3.Connection, db: StateDb) -> tuple[int, list[_StaleSession]]:
    """Return the number of messages and the sessions to index, newest first. Drop those that are gone."""
    summaries = db.rows(
        f"SELECT session_id, count(*), max(timestamp), sum(id), sum(id * {inactive_sql(db)}),"
        " total(timestamp) FROM messages GROUP BY session_id"
    )
    columns = db.select("sessions", {"source": "''", "transcript_revision": "0"})
    details = {row[0]: row[1:] for row in db.rows(f"SELECT id, {columns} FROM sessions")}
    chains = read_chains(db)
    known = {
        row[0]: row[1:] for row in index.execute("SELECT id, number, conversation, fingerprint FROM sessions")
    }
    # An index from before scaffolding was hidden looks at each session again.
    hides = " scaffolding" if "display_kind" in db.columns("messages") else ""
    stale = []
    for session, count, last_active, *totals in summaries:
        source, revised = details.get(session, ("", 0))
        chain, link = chains.chain(session), chains.links.get(session)
        previous = link.parent if link and session != chain[0] else None
        kind = chains.kind(session, source)
        fingerprint = f"{revised} {source} {count} {totals} {previous}{hides}"
        number, conversation, recorded = known.pop(session, (None, None, None))
        if (conversation, recorded) == (chain[0], fingerprint):
            continue
        (number,) = index.execute(
            "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?) RETURNING number",
            (number, session, chain[0], source.lower(), None),
        ).fetchone()
        if recorded and not recorded.startswith(f"{revised} "):
            sql = "SELECT document, message, checksum FROM documents WHERE session = ?"
            remove_edited(index, db, index.execute(sql, [number]).fetchall())
        stale.append(
            _StaleSession(
                _Session(number, session, kind, previous), fingerprint, count, valid_time(last_active)
            )
        )
    for number, _, _ in known.values():
        gone = index.execute("SELECT document FROM documents WHERE session = ?", [number]).fetchall()
        _remove_documents(index, (row[0] for row in gone))
        index.execute("DELETE FROM sessions WHERE number = ?", [number])
    return sum(row[1] for row in summaries), sorted(stale, key=lambda item: item.last_active, reverse=True)


def _index_session(index: sqlite3.Connection, db: StateDb, session: _Session) -> Iterator[int]:
    """Make a session's documents agree with its messages, newest first.

    Yields the length of each message that it indexes, and may be stopped at any yield.
    """
    # Hermes's own index of the session holds these columns, so no message is read for this.
    current = set(
        db.rows(
            f"SELECT id, {message_time_sql()}, {inactive_sql(db)} FROM messages WHERE session_id = ?",
            session.id,
        )
    )
    known = index.execute(
        "SELECT message, time, inactive, document, checksum FROM documents WHERE session = ?",
        [session.number],
    ).fetchall()
    ids = {row[0] for row in current}
    _remove_documents(index, [row[3] for row in known if row[0] not in ids])
    changed = current - {row[:3] for row in known}
    before = {row[0]: row[3:] for row in known}
    for message in messages.read(db, sorted((row[0] for row in changed), reverse=True)):
        document, checksum = before.get(message.id, (None, None))
        if checksum == message.checksum:
            index.execute(
                "UPDATE documents SET time = ?, inactive = ?, undone = ? WHERE document = ?",
                (message.timestamp, message.state != "active", message.state == "undone", document),
            )
        else:
            _remove_documents(index, [document] if document else [])
            yield _add_document(index, session, message)
    _hide_undone_and_copies(index, db, session)


def _remove_documents(index: sqlite3.Connection, documents: Iterable[int]) -> None:
    """Hide documents from searches. Their tokens leave the file with the next purge."""
    for document in documents:
        index.execute("DELETE FROM documents WHERE document = ?", [document])
        index.execute("INSERT OR IGNORE INTO hidden VALUES (?)", [document])


def _add_document(index: sqlite3.Connection, session: _Session, message: ChatMessage) -> int:
    """Index one message, and return the length of its text."""
    text = message.text
    tier = _tier(session, message, text)
    tools = filter(None, [message.tool, *(call.name for call in message.calls)])
    document = index.execute(
        "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            message.id,
            session.number,
            message.timestamp,
            message.role,
            "".join(f"<{tool.lower()}>" for tool in tools),
            message.state != "active",
            message.state == "undone",
            message.is_summary,
            message.checksum,
            tier,
            len(text.encode(errors="replace")),
            search_index.cues(text) if tier == "talk" else 0,
        ),
    ).lastrowid
    if message.role != "session_meta":
        index.execute(f"INSERT INTO {tier} (rowid, body) VALUES (?, ?)", (document, tokenize(text)))
    if message.state == "undone":
        index.execute("INSERT INTO hidden VALUES (?)", [document])
    return len(text)


def _tier(session: _Session, message: ChatMessage, text: str) -> str:
    """Return which of the index's `TIERS` a message belongs in."""
    if session.kind == "cron":
        return "cron"
    spoken = message.role in ("user", "assistant") and not message.is_summary
    return "talk" if session.kind == "own" and spoken and 2 * len(message.content) >= len(text) else "work"


def _hide_undone_and_copies(index: sqlite3.Connection, db: StateDb, session: _Session) -> None:
    rows = index.execute(
        "SELECT document, message, undone, summary OR inactive > undone, document IN hidden"
        " FROM documents WHERE session = ?",
        [session.number],
    ).fetchall()
    copies: dict[int, int] = {}
    if session.previous or any(row[3] for row in rows):
        copies = read_outline(db, list(filter(None, [session.previous, session.id]))).originals
    sql = f"SELECT id FROM messages WHERE session_id = ? AND {messages.scaffolding_sql(db)}"
    scaffolding = {row[0] for row in db.rows(sql, session.id)}
    for document, message, undone, _, is_hidden in rows:
        if is_hidden != bool(undone or message in copies or message in scaffolding):
            change = "DELETE FROM hidden WHERE document = ?" if is_hidden else "INSERT INTO hidden VALUES (?)"
            index.execute(change, [document])


def _commit(index: sqlite3.Connection, **progress: Any) -> Coverage:
    search_index.write_meta(index, **progress)
    index.commit()
    return coverage_of(progress)
