"""What to call a conversation. Hermes leaves many without a title."""

from collections.abc import Sequence
from functools import lru_cache

from hermes_web.text.query import opening
from sessions.content import decode_content
from sessions.state_db import IN_LIST, StateDb, as_list

_LENGTH = 100
# Masking is most of the cost of a title, and the same titles come back with every letter typed.
_remembered = lru_cache(maxsize=1000)(opening)


def read(db: StateDb, sessions: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The title and the source of each."""
    columns = db.select("sessions", {"title": "''", "source": "''"})
    rows = db.rows(f"SELECT id, {columns} FROM sessions WHERE id {IN_LIST}", as_list(sessions))
    return {session: (shown(db, session, title), source) for session, title, source in rows}


def shown(db: StateDb, session: str, title: str) -> str:
    """Masked. Without a title, the user's first words, and failing those the id."""
    if not title.strip():
        rows = db.rows(
            "SELECT ifnull(CAST(content AS BLOB), x'') FROM messages WHERE session_id = ? AND role = 'user'"
            " ORDER BY +id LIMIT 1",
            session,
        )
        title = decode_content(rows[0][0]) if rows else ""
    return _opening(title.strip()) or session


def _opening(text: str) -> str:
    return _remembered(text, _LENGTH) if len(text) < 1000 else opening(text, _LENGTH)
