"""What the user talked about in a period. The agent's words, tool output and scheduled runs do not count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from hermes_web.errors import Refusal
from hermes_web.hermes.home import Home
from hermes_web.message import Message
from hermes_web.upkeep.report import topics
from hermes_web.upkeep.report.topics import Said, Topic
from sessions import messages, queries, state_db
from sessions.queries import Conversation
from sessions.state_db import IN_LIST, StateDb, as_list, message_time_sql

MESSAGES = 1000
"""The most that are read, of the period and of the weeks before it. Beyond that it is an even sample."""
_CHARS = 2000
_EARLIER = timedelta(weeks=8)
# How Hermes opens what it puts in the user's mouth, such as a skill that was invoked.
_NOT_TYPED = ("[SYSTEM", "[System", "[IMPORTANT:", "[Note:")


@dataclass(frozen=True)
class Talk:
    conversations: int = 0
    messages: int = 0
    topics: Sequence[Topic] = ()
    is_sample: bool = False
    fault: Message | None = None
    """Why conversations could not be read."""


def read(home: Home, since: datetime, until: datetime) -> Talk:
    try:
        with state_db.connect(home) as db:
            own = {
                session: conversation
                for conversation in queries.read_all(db)
                if conversation.kind == "own" and conversation.active_at >= (since - _EARLIER).timestamp()
                for session in conversation.sessions
            }
            rows = _rows(db, own, since, until)
            said, earlier = _said(db, own, rows), _said(db, own, _rows(db, own, since - _EARLIER, since))
    except state_db.NoDatabase:
        return Talk()
    except Refusal as refusal:
        return Talk(fault=refusal.message)
    conversations = {own[session].id for _, session in rows}
    return Talk(len(conversations), len(rows), topics.find(said, earlier), len(rows) > MESSAGES)


def _rows(
    db: StateDb, own: Mapping[str, Conversation], since: datetime, until: datetime
) -> list[tuple[int, str]]:
    return db.rows(
        f"SELECT id, session_id FROM messages WHERE session_id {IN_LIST} AND role = 'user'"
        f" AND {message_time_sql()} >= ? AND {message_time_sql()} < ? ORDER BY +id",
        as_list(own),
        since.timestamp(),
        until.timestamp(),
    )


def _said(db: StateDb, own: Mapping[str, Conversation], rows: Sequence[tuple[int, str]]) -> list[Said]:
    """Compaction copies messages, so one that repeats within a conversation counts once."""
    sample = [number for number, _ in rows[:: -(-len(rows) // MESSAGES) or 1]]
    said = (
        Said(own[message.session_id].id, message.content[:_CHARS])
        for message in messages.read(db, sample)
        if message.state != "undone" and not message.is_summary and not message.content.startswith(_NOT_TYPED)
    )
    return list(dict.fromkeys(said))
