"""Listing conversations and looking one up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.message import msg
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from sessions import activity, state_db, titles
from sessions.lineage import Kind, Lineage, read_lineage
from sessions.messages import moment
from sessions.outline import count_messages
from sessions.state_db import IN_LIST, StateDb, as_list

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
    messages: int = 0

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
            and (self.before is None or conversation.active_at < self.before.timestamp())
            and (self.title is None or self.title.matches(conversation.title))
        )


@dataclass(frozen=True)
class Listing:
    total: int
    conversations: Sequence[Conversation]
    activity: Sequence[activity.Period]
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
        activity.periods([conversation.last_active.date() for conversation in selected]),
        _tally(conversation.source for conversation in every),
        _tally(conversation.model for conversation in every),
        _tally(conversation.kind for conversation in every),
    )


def titled(workspace: Workspace, query: Query, shown: int = 5) -> list[Conversation]:
    """The conversations whose title matches, latest first. Only the first `shown` are `filled_in`."""
    if query.filters or not query.terms:
        return []
    with state_db.connect(workspace.home) as db:
        rows = db.rows("SELECT id, title FROM sessions WHERE title > ''")
        found = [session for session, title in rows if query.matches(title)]
        lineage = read_lineage(db) if found else Lineage({})
        matching = read_some(db, lineage, found)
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


def _read(db: StateDb, lineage: Lineage, where: str, *values: object) -> list[Conversation]:
    columns = db.select("sessions", {"title": "''", "source": "''", "model": "''"})
    rows = db.rows(
        f"SELECT id, {columns}, ifnull(CAST(started_at AS REAL), 0),"
        " (SELECT CAST(max(timestamp) AS REAL) FROM messages WHERE session_id = sessions.id)"
        f" FROM sessions {where}",
        *values,
    )
    by_id = {row[0]: row for row in rows}
    found = []
    for session, _, source, _, started, _ in rows:
        chain = lineage.chain(session)
        if chain[0] == session:
            parts = [by_id[part] for part in chain if part in by_id]
            title = next((part[1] for part in parts if part[1]), "")
            model = next((part[3] for part in reversed(parts) if part[3]), "")
            active = max(part[5] or part[4] for part in parts)
            kind = lineage.kind(session, source)
            found.append(Conversation(session, chain, title, source, model, kind, started, active))
    return sorted(found, key=lambda conversation: conversation.active_at, reverse=True)


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(filter(None, values)).most_common())
