"""Reading rows of the messages table."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sessions.content import ToolCall, decode_calls, decode_content, result_text
from sessions.state_db import IN_LIST, StateDb, as_list
from sessions.times import message_time_sql, moment

State = Literal["active", "compacted", "undone"]

SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:", "[PRIOR CONTEXT")
# As blobs, because structured content starts with a NUL and text need not be valid UTF-8.
RAW_TEXT = "ifnull(CAST(content AS BLOB), x''), ifnull(CAST(tool_calls AS BLOB), x'')"
_CHUNK = 50
_CALL_DISTANCE = 2000


@dataclass(frozen=True, slots=True)
class ChatMessage:
    id: int
    session_id: str
    role: str
    timestamp: float
    state: State
    content: str
    calls: tuple[ToolCall, ...]
    call_id: str
    """For a tool's result, the call that it answers."""
    tool: str
    reasoning: str
    checksum: int

    @property
    def time(self) -> datetime:
        return moment(self.timestamp)

    @property
    def is_summary(self) -> bool:
        return self.role != "tool" and self.content.startswith(SUMMARY_OPENINGS)

    @property
    def body(self) -> str:
        """The content, made readable."""
        return result_text(self.content) if self.role == "tool" else self.content

    @property
    def text(self) -> str:
        """All that a search looks at."""
        return "\n".join(filter(None, [self.body, *(f"{call.name}\n{call.text}" for call in self.calls)]))


def read(db: StateDb, ids: Sequence[int], *, reasoning: bool = False) -> Iterator[ChatMessage]:
    """In the order asked for, a few at a time. Rows that no longer exist are left out."""
    optional = db.select("messages", {"tool_call_id": "''", "tool_name": "''"})
    thoughts = (
        db.select("messages", {"reasoning": "''", "reasoning_content": "''"}) if reasoning else "'', ''"
    )
    sql = (
        f"SELECT id, session_id, ifnull(role, ''), {message_time_sql()}, {state_sql(db)}, {RAW_TEXT},"
        f" {optional}, {thoughts} FROM messages WHERE id {IN_LIST}"
    )
    for start in range(0, len(ids), _CHUNK):
        chunk = ids[start : start + _CHUNK]
        rows = {row[0]: row for row in db.rows(sql, as_list(chunk))}
        for row in filter(None, map(rows.get, chunk)):
            number, session, role, timestamp, state, content, calls, call_id, tool, thought, other = row
            yield ChatMessage(
                number,
                session,
                role,
                timestamp,
                state,
                decode_content(content),
                decode_calls(calls),
                call_id,
                tool or (_called_tool(db, session, number, call_id) if role == "tool" else ""),
                thought or other,
                checksum(content, calls),
            )


def exchanges(messages: Iterable[ChatMessage]) -> Iterator[tuple[ChatMessage, ToolCall, ChatMessage | None]]:
    """Each tool call of these messages with its result, if it has one. Some models reuse call ids."""
    waiting: dict[str, tuple[ChatMessage, ToolCall]] = {}
    for message in messages:
        if message.role == "tool" and message.call_id in waiting:
            yield *waiting.pop(message.call_id), message
        for call in message.calls:
            if call.id in waiting:
                yield *waiting.pop(call.id), None
            waiting[call.id] = message, call
    for message, call in waiting.values():
        yield message, call, None


def inactive_sql(db: StateDb) -> str:
    return "(active IS 0)" if "active" in db.columns("messages") else "0"


def state_sql(db: StateDb) -> str:
    columns = db.columns("messages")
    if "active" not in columns:
        return "'active'"
    compacted = "compacted" if "compacted" in columns else "0"
    return f"CASE WHEN active IS NOT 0 THEN 'active' WHEN {compacted} THEN 'compacted' ELSE 'undone' END"


def checksum(content: bytes, calls: bytes) -> int:
    return zlib.crc32(calls, zlib.crc32(content))


def _called_tool(db: StateDb, session: str, result: int, call_id: str) -> str:
    """Hermes 0.13 does not name the tool in its result."""
    rows = db.rows(
        "SELECT CAST(tool_calls AS BLOB) FROM messages WHERE id BETWEEN ? AND ?"
        " AND +session_id = ? AND tool_calls IS NOT NULL ORDER BY id DESC LIMIT 1",
        result - _CALL_DISTANCE,
        result,
        session,
    )
    return next((call.name for (raw,) in rows for call in decode_calls(raw) if call.id == call_id), "")
