"""What led up to a message within its turn."""

from hermes_web.plugin.calls import is_web_tool
from sessions import messages
from sessions.messages import ChatMessage, decode_calls
from sessions.state_db import StateDb, message_time_sql

_SUMMARIES = 5


def request(db: StateDb, session: str, before: int) -> ChatMessage | None:
    """The user's last message before that one. Compaction's summaries are not the user's words."""
    rows = db.rows(
        "SELECT id FROM messages WHERE session_id = ? AND +id < ? AND role = 'user'"
        " ORDER BY +id DESC LIMIT ?",
        session,
        before,
        _SUMMARIES,
    )
    return next((said for said in messages.read(db, [row[0] for row in rows]) if not said.is_summary), None)


def request_at(db: StateDb, session: str, when: float) -> ChatMessage | None:
    """The user's last message before that time, for a write that left no message of its own."""
    rows = db.rows(
        f"SELECT max(id) FROM messages WHERE session_id = ? AND {message_time_sql()} <= ?", session, when
    )
    return request(db, session, rows[0][0] + 1) if rows[0][0] else None


def read_the_web(db: StateDb, session: str, before: int) -> bool:
    opening = request(db, session, before)
    rows = db.rows(
        "SELECT CAST(tool_calls AS BLOB) FROM messages WHERE session_id = ? AND +id > ? AND +id < ?"
        " AND role = 'assistant' AND tool_calls IS NOT NULL",
        session,
        opening.id if opening else 0,
        before,
    )
    return any(is_web_tool(call.name) for (raw,) in rows for call in decode_calls(raw))
