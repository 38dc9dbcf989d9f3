"""Conversations that exist only as a transcript in `sessions/`. They are read, and never written or indexed.

Older Hermes wrote `session_ID.json`, and its gateway `ID.jsonl`. A file outlives a lost or reset state.db.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from hermes_web.errors import Busy, Unreadable
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.redaction import file_state
from hermes_web.text.encoding import decode_text
from hermes_web.text.fold import well_formed
from hermes_web.text.query import Filter, Query, opening, start_of_day
from sessions import state_db
from sessions.messages import ChatMessage, as_text, decode_calls, parse_json, structured_text
from sessions.state_db import NoDatabase

_NAME = re.compile(r"(?!sessions\.json$|request_dump_|\.)(?:session_)?(?P<id>.+)\.jsonl?")
_ROLES = ("user", "assistant", "tool", "system")
_REVIEW_OPENING = "Review the conversation above"
"""Hermes 0.13 saves each background review as one more file, which repeats the conversation."""
_MAX_BYTES = 100 << 20
_SEARCH_SECONDS = 10
_TITLE_LENGTH = 100
_TITLE_SOURCE_LENGTH = 10_000


@dataclass(frozen=True)
class FileConversation:
    """What a list shows of a transcript file."""

    id: str
    file: Path
    first_words: str
    source: str
    model: str
    started_at: float
    active_at: float
    messages: int

    @property
    def title(self) -> str:
        return opening(self.first_words, _TITLE_LENGTH) or title_by_time(self.started_at) or self.id


def title_by_time(started_at: object) -> str:
    """Return the title of a conversation without words: when it began, or "" if that is not known."""
    if isinstance(started_at, int | float) and started_at > 0:
        with suppress(OverflowError, OSError, ValueError):
            return f"{datetime.fromtimestamp(started_at).astimezone():%Y-%m-%d %H:%M}"
    return ""


def list_all(home: Home) -> list[FileConversation]:
    """Return the conversations that state.db does not have, the most recently active first."""
    found = (_longest(session, files) for session, files in _unknown_files(home).items())
    return sorted(filter(None, found), key=lambda item: item.active_at, reverse=True)


def find(home: Home, session: str) -> FileConversation | None:
    """Return the conversation with exactly this id, if it exists only as a file."""
    return _longest(session, _unknown_files(home).get(session, []))


def read_messages(conversation: FileConversation) -> list[ChatMessage]:
    """Return its messages, numbered from 1. Raises `Unreadable`."""
    try:
        return _read(conversation.id, conversation.file)[1]
    except OSError as error:
        raise Unreadable(
            msg(
                "%(path)s cannot be read: %(cause)s. Check its permissions.",
                path=str(conversation.file),
                cause=error.strerror,
            )
        ) from error


def search(
    conversations: Sequence[FileConversation], query: Query
) -> Iterator[tuple[FileConversation, ChatMessage]]:
    """Yield the matching messages. This reads every file, and raises `Busy` if that takes too long."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    for conversation in conversations if query else ():
        if time.monotonic() > deadline:
            raise Busy(msg("The older conversation files were not searched. Narrow the search with before:."))
        if not _starts_too_late(conversation, query):
            for message in read_messages(conversation):
                if _passes(query.filters, conversation, message) and query.matches(message.text):
                    yield conversation, message


def _unknown_files(home: Home) -> dict[str, list[Path]]:
    """Return the transcripts by session. They are found by listing, since an id is no safe path."""
    files: dict[str, list[Path]] = {}
    for file in sorted((home.path / "sessions").glob("*.json*")):
        if name := _NAME.fullmatch(well_formed(file.name)):
            files.setdefault(name["id"], []).append(file)
    if files:
        with suppress(NoDatabase), state_db.connect(home) as db:
            for (session,) in db.rows("SELECT id FROM sessions"):
                files.pop(session, None)
                files.pop(str(session).removeprefix("session_"), None)
    return files


def _longest(session: str, files: Sequence[Path]) -> FileConversation | None:
    found = (_describe(session, file, file_state(file)) for file in files)
    return max(filter(None, found), key=lambda item: item.messages, default=None)


@lru_cache(maxsize=20_000)
def _describe(session: str, file: Path, _state: object) -> FileConversation | None:
    """Return what the file holds, or None if that is no conversation."""
    try:
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return None
        facts, messages = _read(session, file)
    except OSError:
        return None
    said = [message.content.strip() for message in messages if message.role == "user"]
    if not messages or (said and said[-1].startswith(_REVIEW_OPENING)):
        return None
    return FileConversation(
        session,
        file,
        said[0][:_TITLE_SOURCE_LENGTH] if said else "",
        well_formed(str(facts.get("platform") or "")),
        well_formed(str(facts.get("model") or "")),
        _time(facts.get("session_start")) or messages[0].timestamp,
        max(message.timestamp for message in messages),
        len(messages),
    )


def _read(session: str, file: Path) -> tuple[dict[str, Any], list[ChatMessage]]:
    """Return what the file says about the session, and its messages. A damaged line is passed over."""
    text = decode_text(file.read_bytes())
    if file.suffix == ".jsonl":
        rows = [row for line in text.split("\n") if isinstance(row := parse_json(line), dict)]
        facts = next((row for row in rows if row.get("role") == "session_meta"), {})
    else:
        facts = whole if isinstance(whole := parse_json(text), dict) else {}
        listed = facts.get("messages")
        rows = [row for row in listed if isinstance(row, dict)] if isinstance(listed, list) else []
    last = _time(facts.get("last_updated")) or state_db.valid_time(file.stat().st_mtime)
    messages: list[ChatMessage] = []
    tools: dict[str, str] = {}
    for row in (row for row in rows if row.get("role") in _ROLES):
        last = _time(row.get("timestamp")) or last
        calls = decode_calls(json.dumps(row.get("tool_calls")).encode())
        tools |= {call.id: call.name for call in calls}
        answers = well_formed(str(row.get("tool_call_id") or ""))
        tool = tools.get(answers, "") if answers else ""
        content, number = _content(row.get("content")), len(messages) + 1
        messages.append(
            ChatMessage(number, session, row["role"], last, "active", content, calls, answers, tool, "", 0)
        )
    return facts, messages


def _content(value: object) -> str:
    if isinstance(value, list):
        return structured_text(value)
    return well_formed(as_text(value or ""))


def _time(value: object) -> float:
    """Return a time in seconds. Hermes writes it in local time, with no zone."""
    with suppress(ValueError, OverflowError, OSError):
        value = datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value
    return state_db.valid_time(value)


def _starts_too_late(conversation: FileConversation, query: Query) -> bool:
    days = (start_of_day(item.value) for item in query.filters if item.name == "before" and not item.negated)
    return any(day and conversation.started_at >= day.timestamp() for day in days)


def _passes(filters: Sequence[Filter], conversation: FileConversation, message: ChatMessage) -> bool:
    """Return whether the filters admit a message. Values for one name are alternatives, apart from dates."""

    def holds(item: Filter) -> bool:
        if item.name in ("before", "after"):
            day = start_of_day(item.value)
            return day is not None and (message.timestamp < day.timestamp()) == (item.name == "before")
        values = {
            "role": [message.role],
            "source": [conversation.source],
            "in": [conversation.id],
            "tool": [message.tool, *(call.name for call in message.calls)],
        }
        return item.value.lower() in map(str.lower, values[item.name])

    def is_met(item: Filter) -> bool:
        if item.negated or item.name in ("before", "after"):
            return holds(item) != item.negated
        return any(holds(other) for other in filters if other.name == item.name and not other.negated)

    return all(map(is_met, filters))
