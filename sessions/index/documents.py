"""Making the index's documents for one session agree with its messages."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sessions import messages
from sessions.index.tokens import tokenize
from sessions.lineage import Kind
from sessions.messages import RAW_TEXT, ChatMessage, inactive_sql
from sessions.outline import read_outline
from sessions.state_db import IN_LIST, StateDb, as_list
from sessions.times import message_time_sql

_CHUNK = 200


@dataclass(frozen=True)
class Session:
    number: int
    id: str
    kind: Kind
    previous: str | None
    """The session that it continues."""


def reconcile(index: sqlite3.Connection, db: StateDb, session: Session) -> Iterator[int]:
    """Yields the length of each message that it indexes, newest first. It is safe to stop at any of them."""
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
    remove(index, [row[3] for row in known if row[0] not in ids])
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
            remove(index, [document] if document else [])
            yield _add(index, session, message)
    _hide_undone_and_copies(index, db, session)


def remove_edited(index: sqlite3.Connection, db: StateDb, known: Sequence[tuple[int, int, int]]) -> None:
    """Of these documents, messages and checksums, drop those whose text has changed, to be indexed again."""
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
            remove(index, edited)


def remove(index: sqlite3.Connection, documents: Iterable[int]) -> None:
    """They can no longer be found. Their tokens leave the file with the next purge."""
    for document in documents:
        index.execute("DELETE FROM documents WHERE document = ?", [document])
        index.execute("INSERT OR IGNORE INTO hidden VALUES (?)", [document])


def _add(index: sqlite3.Connection, session: Session, message: ChatMessage) -> int:
    text = message.text
    tools = filter(None, [message.tool, *(call.name for call in message.calls)])
    document = index.execute(
        "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
        ),
    ).lastrowid
    if message.role != "session_meta":
        tier = _tier(session, message, text)
        index.execute(f"INSERT INTO {tier} (rowid, body) VALUES (?, ?)", (document, tokenize(text)))
    if message.state == "undone":
        index.execute("INSERT INTO hidden VALUES (?)", [document])
    return len(text)


def _tier(session: Session, message: ChatMessage, text: str) -> str:
    if session.kind == "cron":
        return "cron"
    spoken = message.role in ("user", "assistant") and not message.is_summary
    return "talk" if session.kind == "own" and spoken and 2 * len(message.content) >= len(text) else "work"


def _hide_undone_and_copies(index: sqlite3.Connection, db: StateDb, session: Session) -> None:
    rows = index.execute(
        "SELECT document, message, undone, summary OR inactive > undone, document IN hidden"
        " FROM documents WHERE session = ?",
        [session.number],
    ).fetchall()
    copies: dict[int, int] = {}
    if session.previous or any(row[3] for row in rows):
        copies = read_outline(db, list(filter(None, [session.previous, session.id]))).originals
    for document, message, undone, _, is_hidden in rows:
        if is_hidden != bool(undone or message in copies):
            change = "DELETE FROM hidden WHERE document = ?" if is_hidden else "INSERT INTO hidden VALUES (?)"
            index.execute(change, [document])
