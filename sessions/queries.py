"""Listing conversations, looking one up, and giving a title to the many that Hermes leaves without."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.message import msg
from hermes_web.text.query import Query, opening
from hermes_web.workspace import Workspace
from sessions import file_only, state_db
from sessions.chains import Chains, Kind, read_chains
from sessions.messages import decode_content, scaffolding_sql
from sessions.outline import count_messages
from sessions.state_db import IN_LIST, UNKNOWN_TIME, StateDb, as_list, local_time, valid_time, valid_time_sql

_TITLE_LENGTH = 100
# Masking is most of the cost of a title, and the same titles come back with every letter typed.
_cached_opening = lru_cache(maxsize=1000)(opening)

_MIN_DAYS = 30
_MAX_PERIODS = 70

KINDS: tuple[Kind, ...] = ("own", "cron", "subagent", "file")
UNLISTED = ("archived", "hidden")
"""Hermes leaves these out of its lists, but searches them. A selection's kind can ask for them."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """A session with all its continuations, as a list shows it."""

    id: str
    sessions: Sequence[str]
    """The first session and its continuations."""
    title: str
    source: str
    model: str
    kind: Kind
    started_at: float
    active_at: float
    """`UNKNOWN_TIME` if it has no valid timestamp at all."""
    messages: int = 0
    pinned: bool = False
    archived: bool = False
    hidden: bool = False
    folder: str = ""
    """Where Hermes was started, if it noted that."""

    @property
    def unlisted(self) -> str:
        """Which of `UNLISTED` it is, or nothing. A pin keeps an archived conversation in the list."""
        return "archived" if self.archived and not self.pinned else "hidden" if self.hidden else ""

    @property
    def started(self) -> datetime:
        return local_time(self.started_at)

    @property
    def last_active(self) -> datetime:
        return local_time(self.active_at)


@dataclass(frozen=True)
class Selection:
    """A filter for conversations. Empty fields select everything. The dates apply to the last message."""

    source: str = ""
    model: str = ""
    kind: str = ""
    after: datetime | None = None
    before: datetime | None = None
    title: Query | None = None
    folder: str = ""
    """A project folder. It takes in the folders below it."""

    def admits(self, conversation: Conversation) -> bool:
        return (
            self.source.lower() in ("", conversation.source.lower())
            and (not self.folder or _as_prefix(conversation.folder).startswith(_as_prefix(self.folder)))
            and self.model in ("", conversation.model)
            and self.kind in ("", conversation.kind, conversation.unlisted)
            and (self.after is None or conversation.active_at >= self.after.timestamp())
            and (self.before is None or 0 < conversation.active_at < self.before.timestamp())
            and (self.title is None or self.title.matches(conversation.title))
        )


@dataclass(frozen=True)
class Period:
    """A day, week or month of the activity chart, with its number of conversations."""

    start: date
    end: date
    """The day after its last."""
    count: int

    @property
    def last_day(self) -> date:
        return self.end - timedelta(1)


@dataclass(frozen=True)
class Listing:
    """One page of conversations, with the counts that the filters and the chart show."""

    total: int
    conversations: Sequence[Conversation]
    activity: Sequence[Period]
    sources: Mapping[str, int]
    """This and the next three count every conversation, selected or not."""
    models: Mapping[str, int]
    kinds: Mapping[str, int]
    folders: Mapping[str, int]


class _Session(NamedTuple):
    id: str
    title: str
    source: str
    model: str
    folder: str
    pinned: int
    archived: int
    hidden: int
    last_activity: float
    """Hermes's own note of the last activity, after 0.19."""
    started: float
    first_message: object
    last_message: object


def list_conversations(
    workspace: Workspace, selection: Selection, *, limit: int = 30, offset: int = 0
) -> Listing:
    """Return one page of the selected conversations, the most recently active first.

    As in Hermes, archived and hidden ones are listed only when asked for.
    """
    every, db = [from_file(item) for item in file_only.list_all(workspace.home)], None
    with ExitStack() as stack:
        if workspace.home.state_db.exists() or not every:
            db = stack.enter_context(state_db.connect(workspace.home))
            every = sorted([*read_all(db), *every], key=lambda item: item.active_at, reverse=True)
        selected = [
            item for item in every if selection.admits(item) and item.unlisted in ("", selection.kind)
        ]
        page = [
            with_title_and_count(db, item) if db and item.kind != "file" else item
            for item in selected[offset : offset + limit]
        ]
    return Listing(
        len(selected),
        page,
        count_by_period(
            [conversation.last_active.date() for conversation in selected if conversation.active_at]
        ),
        _count_values(conversation.source for conversation in every),
        _count_values(conversation.model for conversation in every),
        _count_values(conversation.unlisted or conversation.kind for conversation in every),
        _count_values(conversation.folder for conversation in every),
    )


def list_sources(workspace: Workspace) -> list[str]:
    """Return the platforms that conversations have come from, the busiest first."""
    with state_db.connect(workspace.home) as db:
        rows = db.rows("SELECT source FROM sessions GROUP BY source ORDER BY count(*) DESC, source")
        return [source for (source,) in rows if isinstance(source, str)]


def from_file(item: file_only.FileConversation) -> Conversation:
    times = item.started_at, item.active_at
    title = _opening(item.first_words) or item.title
    return Conversation(item.id, [item.id], title, item.source, item.model, "file", *times, item.messages)


def search_titles(
    workspace: Workspace, query: Query, shown: int = 5, within: Selection | None = None
) -> list[Conversation]:
    """Return the conversations whose title matches, latest first.

    Only the first `shown` are passed through `with_title_and_count`.
    """
    if query.filters or not query.terms:
        return []
    with state_db.connect(workspace.home) as db:
        rows = db.rows("SELECT id, title FROM sessions WHERE title > ''")
        found = [session for session, title in rows if query.matches(title)]
        chains = read_chains(db) if found else Chains({})
        matching = list(filter((within or Selection()).admits, read_some(db, chains, found)))
        return [with_title_and_count(db, conversation) for conversation in matching[:shown]] + matching[
            shown:
        ]


def get_conversation(workspace: Workspace, name: str) -> Conversation:
    """Return the conversation that `find` finds, ready to be shown."""
    with state_db.connect(workspace.home) as db:
        return with_title_and_count(db, find(db, read_chains(db), name))


def find(db: StateDb, chains: Chains, name: str) -> Conversation:
    """Return a conversation by the id of any of its sessions, or by the start of one.

    Raises `NotFound` or `Ambiguous`.
    """
    sql = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 50"
    ids = [row[0] for row in db.rows(sql, name.encode(errors="replace").decode())] if name else []
    found = read_some(db, chains, [name] if name in ids else ids)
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
    """Return every conversation, latest first. Pass those that you show to `with_title_and_count`."""
    return _read(db, read_chains(db), "")


def read_some(db: StateDb, chains: Chains, sessions: Iterable[str]) -> list[Conversation]:
    """Return the conversations that these sessions are part of, as `read_all` does."""
    parts = as_list({part for session in sessions for part in chains.chain(session)})
    return _read(db, chains, f"WHERE id {IN_LIST}", parts)


def with_title_and_count(db: StateDb, conversation: Conversation, messages: int = 0) -> Conversation:
    """Return the conversation with its display title and its number of messages, which cost more to read."""
    title = display_title(db, conversation.id, conversation.title)
    return replace(conversation, title=title, messages=messages or count_messages(db, conversation.sessions))


def read_titles(db: StateDb, sessions: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the display title and the source of each session."""
    columns = db.select("sessions", {"title": "''", "source": "''"})
    rows = db.rows(f"SELECT id, {columns} FROM sessions WHERE id {IN_LIST}", as_list(sessions))
    return {session: (display_title(db, session, title), source) for session, title, source in rows}


def display_title(db: StateDb, session: str, title: str) -> str:
    """Return the title, masked and shortened. Without one, the user's first words, or else its start."""
    if not title.strip():
        rows = db.rows(
            "SELECT ifnull(CAST(content AS BLOB), x'') FROM messages WHERE session_id = ? AND role = 'user'"
            f" AND NOT {scaffolding_sql(db)} ORDER BY +id LIMIT 1",
            session,
        )
        title = decode_content(rows[0][0]) if rows else ""
    if shown := _opening(title.strip()):
        return shown
    started = db.rows("SELECT started_at FROM sessions WHERE id = ?", session)
    return file_only.title_by_time(started[0][0] if started else None) or session


def count_by_period(days: Sequence[date]) -> list[Period]:
    """Count the days by day, week or month: the smallest unit in which all of them fit on the chart."""
    if not days:
        return []
    counts = Counter(days)
    first, last = min(min(counts), max(counts) - timedelta(_MIN_DAYS - 1)), max(counts)
    span = (last - first).days
    if span < _MAX_PERIODS:
        starts = [first + timedelta(number) for number in range(span + 1)]
    elif span < 7 * (_MAX_PERIODS - 1):
        monday = first - timedelta(first.weekday())
        starts = [monday + timedelta(7 * number) for number in range((last - monday).days // 7 + 1)]
    else:
        months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
        starts = [date(month // 12, month % 12 + 1, 1) for month in months[-_MAX_PERIODS:]]
    return [
        Period(start, end, sum(count for day, count in counts.items() if start <= day < end))
        for start, end in pairwise([*starts, last + timedelta(1)])
    ]


def _read(db: StateDb, chains: Chains, where: str, *values: object) -> list[Conversation]:
    wanted = {"title": "''", "source": "''", "model": "''", "cwd": "''", "pinned": "0"}
    wanted |= {"archived": "0", "hidden": "0", "last_activity_at": "0"}
    rows = db.rows(
        f"SELECT id, {db.select('sessions', wanted)}, {state_db.session_start_sql()},"
        " (SELECT min(timestamp) FROM messages WHERE session_id = sessions.id),"
        " (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id)"
        f" FROM sessions {where}",
        *values,
    )
    by_id = {row[0]: _Session(*row) for row in rows if row[0] is not None}
    found = []
    for first in by_id.values():
        chain = chains.chain(first.id)
        if chain[0] == first.id:
            parts = [by_id[part] for part in chain if part in by_id]
            conversation = Conversation(
                id=first.id,
                sessions=chain,
                title=next((part.title for part in parts if part.title), ""),
                source=first.source,
                model=next((part.model for part in reversed(parts) if part.model), ""),
                kind=chains.kind(first.id, first.source),
                started_at=next((part.started for part in parts if part.started), UNKNOWN_TIME),
                active_at=max(_last_active(db, part) for part in parts),
                pinned=any(part.pinned for part in parts),
                archived=parts[-1].archived == 1,
                hidden=parts[-1].hidden == 1,
                folder=next((part.folder for part in parts if part.folder), ""),
            )
            found.append(conversation)
    return sorted(found, key=lambda conversation: conversation.active_at, reverse=True)


def _opening(text: str) -> str:
    return _cached_opening(text, _TITLE_LENGTH) if len(text) < 1000 else opening(text, _TITLE_LENGTH)


def _last_active(db: StateDb, session: _Session) -> float:
    """Return the time of the last message. If a timestamp is bad, the latest valid one of any kind."""
    first, last = valid_time(session.first_message), valid_time(session.last_message)
    if session.last_message is None:
        last = session.started
    elif (first, last) != (session.first_message, session.last_message) or not first:
        [valid] = db.rows(
            f"SELECT (SELECT max({valid_time_sql('timestamp')}) FROM messages WHERE session_id = ?1),"
            f" (SELECT {valid_time_sql('ended_at')} FROM sessions WHERE id = ?1)",
            session.id,
        )
        last = max(session.started, *(time or UNKNOWN_TIME for time in valid))
    return max(last, valid_time(session.last_activity))


def _as_prefix(folder: str) -> str:
    """Return the folder with one slash at its end. Hermes may run on another system than we do."""
    return folder.replace("\\", "/").rstrip("/") + "/" if folder else ""


def _count_values(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(filter(None, values)).most_common())
