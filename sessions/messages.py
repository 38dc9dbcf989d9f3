"""Reading rows of the messages table, and decoding their content (checked against Hermes 0.13 to 0.19)."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from hermes_web.hermes.calls import unwrap
from hermes_web.message import msg
from hermes_web.text.fold import well_formed
from sessions.state_db import IN_LIST, StateDb, as_list, local_time, message_time_sql

STRUCTURED = "\0json:"
_STRUCTURED_BYTES = STRUCTURED.encode()
_MAX_DEPTH = 30

State = Literal["active", "compacted", "undone"]

SPEAKERS = {
    "user": msg("You"),
    "assistant": msg("Agent"),
    "tool": msg("Tool output"),
    "system": msg("System"),
}
"""What to call the author of a message, by its role."""

SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:", "[PRIOR CONTEXT")
# As blobs, because structured content starts with a NUL and text need not be valid UTF-8.
RAW_TEXT = "ifnull(CAST(content AS BLOB), x''), ifnull(CAST(tool_calls AS BLOB), x'')"
RECENT_ROWS = 20_000
"""How far back the checks of memory read state.db, in messages of any role."""
_CHUNK = 50
_CALL_DISTANCE = 2000


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Any
    """Usually a dictionary; the text as the model wrote it if that is not JSON."""

    @property
    def text(self) -> str:
        return as_text(self.arguments)


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """One row of the messages table, decoded."""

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
    is_scaffolding: bool = False
    """Hermes wrote it for the model alone, and never shows it, whatever its role."""

    @property
    def time(self) -> datetime:
        return local_time(self.timestamp)

    @property
    def is_summary(self) -> bool:
        """Whether Hermes wrote it to stand in for compacted messages."""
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
    """Yield the messages in the order asked for, reading a few at a time. Missing rows are left out."""
    optional = db.select("messages", {"tool_call_id": "''", "tool_name": "''"})
    reasoning_sql = (
        db.select("messages", {"reasoning": "''", "reasoning_content": "''"}) if reasoning else "'', ''"
    )
    sql = (
        f"SELECT id, session_id, ifnull(role, ''), {message_time_sql()}, {state_sql(db)}, {RAW_TEXT},"
        f" {optional}, {scaffolding_sql(db)}, {reasoning_sql} FROM messages WHERE id {IN_LIST}"
    )
    for start in range(0, len(ids), _CHUNK):
        chunk = ids[start : start + _CHUNK]
        rows = {row[0]: row for row in db.rows(sql, as_list(chunk))}
        for row in filter(None, map(rows.get, chunk)):
            number, session, role, timestamp, state, content, calls, call_id, tool, is_hidden, *reasonings = (
                row
            )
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
                reasonings[0] or reasonings[1],
                checksum(content, calls),
                bool(is_hidden),
            )


def exchanges(messages: Iterable[ChatMessage]) -> Iterator[tuple[ChatMessage, ToolCall, ChatMessage | None]]:
    """Yield each tool call with its message and its result, if it has one. Some models reuse call ids."""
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


def decode_content(raw: bytes) -> str:
    """Return a `content` cell as text. An image or other attachment becomes a label such as `[image]`."""
    if not raw.startswith(_STRUCTURED_BYTES):
        return raw.decode(errors="replace")
    return structured_text(parse_json(raw[len(_STRUCTURED_BYTES) :].decode(errors="replace")))


def structured_text(value: Any) -> str:
    """Return the text of a message that has several parts."""
    if isinstance(value, dict) and isinstance(value.get("content"), list):
        value = value["content"]
    return well_formed("\n\n".join(map(_part_text, value if isinstance(value, list) else [value])))


def decode_calls(raw: bytes) -> tuple[ToolCall, ...]:
    """Return the calls in a `tool_calls` cell."""
    value = parse_json(raw.decode(errors="replace")) if raw else None
    return tuple(_call(item) for item in (value if isinstance(value, list) else [value]) if item)


def result_text(content: str) -> str:
    """Return a tool's result as readable text.

    Most tools answer in JSON, whose escapes would hide line breaks and Chinese. Hints may follow the JSON.
    """
    if not content.startswith(("{", "[")):
        return content
    try:
        value, end = json.JSONDecoder().raw_decode(content)
    except (ValueError, RecursionError):
        return content
    return as_text(value) + content[end:] if value and not content[end : end + 1].strip() else content


def parse_json(text: str) -> Any:
    """Return the parsed value, or the text itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def as_text(value: Any) -> str:
    """Return a JSON value as a line for each key and value.

    Empty ones, like `"error": null`, are left out.
    """
    return well_formed("\n".join(_lines(value, "", 0)))


def inactive_sql(db: StateDb) -> str:
    """Return SQL for whether a message was compacted or undone, which older layouts do not record."""
    return "(active IS 0)" if "active" in db.columns("messages") else "0"


def scaffolding_sql(db: StateDb) -> str:
    """Return SQL for `ChatMessage.is_scaffolding`, which Hermes records after 0.19."""
    marks = {
        "display_kind": "display_kind IS 'hidden'",
        "display_metadata": "CASE WHEN json_valid(display_metadata)"
        " THEN json_extract(display_metadata, '$.model_only') END IS TRUE",
    }
    present = [sql for column, sql in marks.items() if column in db.columns("messages")]
    return f"({' OR '.join(present)})" if present else "0"


def state_sql(db: StateDb) -> str:
    """Return SQL for a message's `State`."""
    columns = db.columns("messages")
    if "active" not in columns:
        return "'active'"
    compacted = "compacted" if "compacted" in columns else "0"
    return f"CASE WHEN active IS NOT 0 THEN 'active' WHEN {compacted} THEN 'compacted' ELSE 'undone' END"


def checksum(content: bytes, calls: bytes) -> int:
    """Return a checksum of the two `RAW_TEXT` cells, to notice edits."""
    return zlib.crc32(calls, zlib.crc32(content))


def _lines(value: Any, label: str, depth: int) -> Iterator[str]:
    if isinstance(value, dict | list) and depth < _MAX_DEPTH:
        if label and value:
            yield label.rstrip()
        for key, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
            yield from _lines(item, "" if key is None else f"{key}: ", depth + 1)
    elif value is not None and value != "":
        yield label + (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _part_text(part: Any) -> str:
    if not isinstance(part, dict) or "type" not in part:
        return as_text(part)
    if isinstance(part.get("text"), str):
        return str(part["text"])
    kind = str(part["type"])
    label = next((name for name in ("image", "audio", "video", "file", "document") if name in kind), None)
    return f"[{label}]" if label else as_text(part)


def _call(item: Any) -> ToolCall:
    if not isinstance(item, dict):
        return ToolCall("", "", item)
    function = item["function"] if isinstance(item.get("function"), dict) else item
    arguments = function.get("arguments")
    name, arguments = unwrap(
        str(function.get("name") or ""), parse_json(arguments) if isinstance(arguments, str) else arguments
    )
    call_id = str(item.get("id") or item.get("call_id") or "")
    return ToolCall(well_formed(call_id), well_formed(name), arguments)


def _called_tool(db: StateDb, session: str, result: int, call_id: str) -> str:
    """Look up the tool that a result came from, since Hermes 0.13 does not name it there."""
    rows = db.rows(
        "SELECT CAST(tool_calls AS BLOB) FROM messages WHERE id BETWEEN ? AND ?"
        " AND +session_id = ? AND tool_calls IS NOT NULL ORDER BY id DESC LIMIT 1",
        result - _CALL_DISTANCE,
        result,
        session,
    )
    return next((call.name for (raw,) in rows for call in decode_calls(raw) if call.id == call_id), "")
