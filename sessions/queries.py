"""Listing conversations and looking one up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.message import msg
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from sessions import activity, state_db, times, titles
from sessions.activity import Period
from sessions.lineage import Kind, Lineage, read_lineage
from sessions.outline import count_messages
from sessions.state_db import IN_LIST, StateDb, as_list
from sessions.times import moment

KINDS: tuple[Kind, ...] = ("own", "cron", "subagent")


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    sessions: Sequence[str]
    """The first session and its continuations."""
    title: str
    source: str
    model: str
    kind: Kind
    started_at: float
    active_at: float
    """`times.UNKNOWN` if it has no valid timestamp at all."""
    messages: int = 0
    pinned: bool = False
    """In Hermes, after 0.19."""

    @property
    def started(self) -> datetime:
        return moment(self.started_at)

    @property
    def last_active(self) -> datetime:
        return moment(self.active_at)


@dataclass(frozen=True)
class Selection:
    """Empty fields select everything. The dates apply to the last message."""

    source: str = ""
    model: str = ""
    kind: str = ""
    after: datetime | None = None
    before: datetime | None = None
    title: Query | None = None

    def admits(self, conversation: Conversation) -> bool:
        return (
            self.source.lower() in ("", conversation.source.lower())
            and self.model in ("", conversation.model)
            and self.kind in ("", conversation.kind)
            and (self.after is None or conversation.active_at >= self.after.timestamp())
            and (self.before is None or 0 < conversation.active_at < self.before.timestamp())
            and (self.title is None or self.title.matches(conversation.title))
        )


@dataclass(frozen=True)
class Listing:
    total: int
    conversations: Sequence[Conversation]
    activity: Sequence[Period]
    sources: Mapping[str, int]
    """This and the next two count every conversation, selected or not."""
    models: Mapping[str, int]
    kinds: Mapping[str, int]


def list_conversations(
    workspace: Workspace, selection: Selection, *, limit: int = 30, offset: int = 0
) -> Listing:
    """The most recently active first."""
    with state_db.connect(workspace.home) as db:
        every = read_all(db)
        selected = list(filter(selection.admits, every))
        page = [filled_in(db, conversation) for conversation in selected[offset : offset + limit]]
    return Listing(
        len(selected),
        page,
        activity.periods(
            [conversation.last_active.date() for conversation in selected if conversation.active_at]
        ),
        _tally(conversation.source for conversation in every),
        _tally(conversation.model for conversation in every),
        _tally(conversation.kind for conversation in every),
    )


def titled(
    workspace: Workspace, query: Query, shown: int = 5, within: Selection | None = None
) -> list[Conversation]:
    """The conversations whose title matches, latest first. Only the first `shown` are `filled_in`."""
    if query.filters or not query.terms:
        return []
    with state_db.connect(workspace.home) as db:
        rows = db.rows("SELECT id, title FROM sessions WHERE title > ''")
        found = [session for session, title in rows if query.matches(title)]
        lineage = read_lineage(db) if found else Lineage({})
        matching = list(filter((within or Selection()).admits, read_some(db, lineage, found)))
        return [filled_in(db, conversation) for conversation in matching[:shown]] + matching[shown:]


def get_conversation(workspace: Workspace, name: str) -> Conversation:
    with state_db.connect(workspace.home) as db:
        return filled_in(db, find(db, read_lineage(db), name))


def find(db: StateDb, lineage: Lineage, name: str) -> Conversation:
    """By the id of any of its sessions, or by the start of one."""
    sql = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 50"
    ids = [row[0] for row in db.rows(sql, name.encode(errors="replace").decode())] if name else []
    found = read_some(db, lineage, [name] if name in ids else ids)
    if len(found) > 1:
        raise Ambiguous(
            msg(
                "Several conversations' ids start with “%(name)s”, such as %(ids)s. Give more of it.",
                name=name,
                ids=", ".join(conversation.id for conversation in found[:3]),
            )
        )
    if not found:
        raise NotFound(
            msg(
                "There is no conversation “%(name)s”. It may have been deleted; check the list.",
                name=name,
            )
        )
    return found[0]


def read_all(db: StateDb) -> list[Conversation]:
    """Titles are as stored and messages are not counted: pass those that you show to `filled_in`."""
    return _read(db, read_lineage(db), "")


def read_some(db: StateDb, lineage: Lineage, sessions: Iterable[str]) -> list[Conversation]:
    parts = as_list({part for session in sessions for part in lineage.chain(session)})
    return _read(db, lineage, f"WHERE id {IN_LIST}", parts)


def filled_in(db: StateDb, conversation: Conversation, messages: int = 0) -> Conversation:
    title = titles.shown(db, conversation.id, conversation.title)
    return replace(conversation, title=title, messages=messages or count_messages(db, conversation.sessions))


class _Session(NamedTuple):
    id: str
    title: str
    source: str
    model: str
    pinned: int
    touched: float
    """Hermes's own note of the last activity, after 0.19."""
    started: float
    first_message: object
    last_message: object


def _read(db: StateDb, lineage: Lineage, where: str, *values: object) -> list[Conversation]:
    wanted = {"title": "''", "source": "''", "model": "''", "pinned": "0", "last_activity_at": "0"}
    rows = db.rows(
        f"SELECT id, {db.select('sessions', wanted)}, {times.session_start_sql()},"
        " (SELECT min(timestamp) FROM messages WHERE session_id = sessions.id),"
        " (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)"
        f" FROM sessions {where}",
        *values,
    )
    by_id = {row[0]: _Session(*row) for row in rows if row[0] is not None}
    found = []
    for first in by_id.values():
        chain = lineage.chain(first.id)
        if chain[0] == first.id:
            parts = [by_id[part] for part in chain if part in by_id]
            conversation = Conversation(
                id=first.id,
                sessions=chain,
                title=next((part.title for part in parts if part.title), ""),
                source=first.source,
                model=next((part.model for part in reversed(parts) if part.model), ""),
                kind=lineage.kind(first.id, first.source),
                started_at=next((part.started for part in parts if part.started), times.UNKNOWN),
                active_at=max(_last_active(db, part) for part in parts),
                pinned=any(part.pinned for part in parts),
            )
            found.append(conversation)
    return sorted(found, key=lambda conversation: conversation.active_at, reverse=True)


def _last_active(db: StateDb, session: _Session) -> float:
    """Return the time of the last message. If a timestamp is bad, the latest valid one of any kind."""
    first, last = times.seconds(session.first_message), times.seconds(session.last_message)
    if session.last_message is None:
        last = session.started
    elif (first, last) != (session.first_message, session.last_message) or not first:
        [valid] = db.rows(
            f"SELECT (SELECT max({times.seconds_sql('timestamp')}) FROM messages WHERE session_id = ?1),"
            f" (SELECT {times.seconds_sql('ended_at')} FROM sessions WHERE id = ?1)",
            session.id,
        )
        last = max(session.started, *(time or times.UNKNOWN for time in valid))
    return max(last, times.seconds(session.touched))


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(filter(None, values)).most_common())
