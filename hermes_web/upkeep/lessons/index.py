"""Keeping the index of lessons up to date, in short steps: read, compare, then group.

Only conversations that changed are read, from where the last reading ended, and only new candidates are
compared.
"""

import json
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

from hermes_web.jobs import PeriodicWorker
from hermes_web.llm.embedding.embedder import Embedder
from hermes_web.recall import embeddings
from hermes_web.upkeep.lessons import candidates, decisions, grouping
from hermes_web.upkeep.lessons.candidates import Exchange, Kind, Turn
from hermes_web.upkeep.lessons.grouping import Features, Pool, digest
from hermes_web.workspace import Workspace
from sessions import correction_index, messages, search_index, state_db
from sessions.chains import Chains, read_chains
from sessions.state_db import IN_LIST, NoDatabase, StateDb, as_list

POOL_SIZE = 4000
"""A candidate is compared with this many before it, so the work for each stays the same in any home."""
_MESSAGES_PER_STEP = 500
_EMBEDDED_PER_STEP = 16
_COMPARED_PER_STEP = 200
_LESSON_WEIGHT = 4.0
"""What the two weightiest members of a group must reach together. Weaker ones only join."""
_PAUSE = 0.01
_INTERVAL = 2.0
_REST_FACTOR = 10


class Row(NamedTuple):
    """A candidate as the index has it."""

    message: int
    conversation: str
    session: str
    time: float
    kind: Kind
    context: str
    skills: str
    cluster: str | None

    @property
    def member(self) -> decisions.Member:
        return decisions.Member(self.session, self.message)


COLUMNS = ", ".join(Row._fields)


class _Extent(NamedTuple):
    """How much of a conversation there is. It is read again when this changes."""

    messages: int
    last: int
    marks: str


class LessonFinder(PeriodicWorker):
    """The background worker. While nothing changes, it opens neither state.db nor the index."""

    delay = 1.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._last_state: object = None

    def step(self) -> float:
        workspace, began = self._workspace, time.monotonic()
        is_there = correction_index.path(workspace.folder).exists()
        state = state_db.signature(workspace.home), workspace.log.head(), _has_model(workspace), is_there
        if state == self._last_state or not (is_there or state[0]):
            return _INTERVAL
        with closing(update_steps(workspace)) as steps:
            any(self.stopping.is_set() for _ in steps)
        self._last_state = state
        return min(max(_INTERVAL, _REST_FACTOR * (time.monotonic() - began)), 30)


def update_all(workspace: Workspace) -> None:
    """Return once every conversation is indexed, sharing the work with a running server."""
    for is_last in (False, True):
        try:
            for _ in update_steps(workspace):
                pass
            return
        except correction_index.Damaged:
            if is_last:
                raise


def update_briefly(workspace: Workspace, seconds: float = 1.0) -> None:
    """Work for a moment, which is enough for anything but the first build. Marked messages come first."""
    deadline = time.monotonic() + seconds
    with closing(update_steps(workspace)) as steps:
        any(time.monotonic() > deadline for _ in steps)


def revision(workspace: Workspace) -> str:
    """Return a value that changes with the index, and is empty while the first build is under way."""
    with correction_index.reading(workspace.folder) as index:
        meta = _meta(index)
    return str(meta.get("revision", "" if state_db.signature(workspace.home) else "none"))


def update_steps(workspace: Workspace) -> Generator[None, None, None]:
    """Do all that is due, and yield after each step. No lock is held in between."""
    marks: dict[str, list[int]] = defaultdict(list)
    for decision in decisions.read_all(workspace):
        for session, message in decision.marked:
            marks[session].append(message)
    has_model = _has_model(workspace)
    state = repr((state_db.signature(workspace.home), sorted(marks.items()), has_model))
    with correction_index.writing(workspace.folder) as index:
        meta = _meta(index)
        if meta.get("state") == state:
            return
        if meta.get("model", has_model) != has_model:
            index.execute("DELETE FROM conversations")
        began = meta.get("began", time.time_ns())
        _set_meta(index, model=has_model, began=began)
    for step in _steps(workspace, marks, has_model):
        try:
            with correction_index.writing(workspace.folder) as index:
                if _meta(index).get("began") != began:
                    break  # A forget replaced the file, and what was read before must not reach the new one.
                step.run(index)
        except search_index.Locked:
            step.is_done = False
        yield
        time.sleep(_PAUSE)  # The lock keeps no queue, so others need a gap in which to take it.
    else:
        with correction_index.writing(workspace.folder) as index:
            if _meta(index).get("began") == began:
                _group(index)
                _set_meta(index, state=state)
                return
    yield from update_steps(workspace)


def read_exchanges(db: StateDb, rows: Sequence[Row]) -> dict[int, Exchange]:
    """Read the candidates' texts, by message id. One that was deleted or taken back since is left out."""
    contexts = {row.message: json.loads(row.context) for row in rows}
    wanted = {*contexts, *(number for context in contexts.values() for number in context if number)}
    read = {message.id: message for message in messages.read(db, sorted(wanted))}
    return {
        row.message: Exchange(
            message, row.kind, [read.get(number) for number in contexts[row.message]], json.loads(row.skills)
        )
        for row in rows
        if (message := read.get(row.message))
        and message.session_id == row.session
        and message.state != "undone"
    }


class _Reading:
    """The steps that read the conversations which changed, newest first."""

    def __init__(self, workspace: Workspace, marks: Mapping[str, Sequence[int]]) -> None:
        self.is_done = False
        self._workspace, self._marks = workspace, marks
        self._chains = Chains({})
        self._due: list[tuple[str, _Extent]] | None = None

    def run(self, index: sqlite3.Connection) -> None:
        if self._due is None:
            self._due = self._find_due(index)
        if self._due:
            batch, read = [], 0
            with _conversations(self._workspace) as db:
                while self._due and read < _MESSAGES_PER_STEP:
                    conversation, extent = self._due.pop()
                    batch.append((conversation, extent, *self._read(index, db, conversation, extent)))
                    read += extent.messages
            for found in batch:
                _store(index, *found)
        self.is_done = not self._due

    def _find_due(self, index: sqlite3.Connection) -> list[tuple[str, _Extent]]:
        """Drop the conversations that are gone, and return those that changed, the most urgent last."""
        parts: dict[str, list[tuple[int, int, Sequence[int]]]] = defaultdict(list)
        with suppress(NoDatabase), _conversations(self._workspace) as db:
            self._chains = read_chains(db)
            for session, count, last in db.rows(
                "SELECT session_id, count(*), max(id) FROM messages GROUP BY 1"
            ):
                if isinstance(session, str):
                    parts[self._chains.chain(session)[0]].append((count, last, self._marks.get(session, ())))
        extents = {
            conversation: _Extent(
                sum(part[0] for part in found),
                max(part[1] for part in found),
                as_list(sorted(mark for part in found for mark in part[2])),
            )
            for conversation, found in parts.items()
        }
        known = {
            row[0]: row[1:] for row in index.execute("SELECT id, messages, last, marks FROM conversations")
        }
        if gone := known.keys() - extents.keys():
            index.execute(f"DELETE FROM conversations WHERE id {IN_LIST}", [as_list(gone)])
            _set_meta(index, grouped=False)
        due = [(name, extent) for name, extent in extents.items() if known.get(name) != extent]
        return sorted(due, key=lambda item: (item[1].marks != "[]", item[1].last))

    def _read(
        self, index: sqlite3.Connection, db: StateDb, conversation: str, extent: _Extent
    ) -> tuple[list[Turn], int, bool]:
        """Return the turns to look at, the message from which they are new, and if they are the user's."""
        sql = "SELECT messages, last, marks, resume, redo FROM conversations WHERE id = ?"
        count, last, marks, resume, redo = index.execute(sql, [conversation]).fetchone() or (0, 0, "", 0, 0)
        sql = f"SELECT count(*) FROM messages WHERE session_id {IN_LIST} AND id <= ?"
        if marks != extent.marks or db.rows(sql, as_list(self._chains.chain(conversation)), last) != [
            (count,)
        ]:
            resume = redo = 0  # More has happened than that messages were added.
        source = db.rows("SELECT ifnull(source, '') FROM sessions WHERE id = ?", conversation)
        is_own = bool(source) and self._chains.kind(conversation, source[0][0]) == "own"
        return candidates.read_turns(db, self._chains, conversation, resume), redo, is_own


class _Comparing:
    """The steps that link each new candidate to those like it, oldest first."""

    def __init__(self, workspace: Workspace, has_model: bool) -> None:
        self.is_done = False
        self._workspace = workspace
        self._embedder = embeddings.embedder_of(workspace) if has_model else None
        self._pool: Pool | None = None
        self._compared = 0

    def run(self, index: sqlite3.Connection) -> None:
        sql = f"SELECT {COLUMNS} FROM candidates WHERE cluster IS NULL ORDER BY message LIMIT ?"
        size = _EMBEDDED_PER_STEP if self._embedder else _COMPARED_PER_STEP
        rows = list(map(Row._make, index.execute(sql, [size])))
        self.is_done = len(rows) < size
        if not rows:
            return
        # Another process may have compared some, or a conversation may have gone.
        compared = index.execute("SELECT count(*) FROM features").fetchone()[0]
        if self._pool is None or compared != self._compared or len(self._pool) > 1.5 * POOL_SIZE:
            self._pool = _read_pool(index)
        with _conversations(self._workspace) as db:
            exchanges = read_exchanges(db, rows)
        for features in self._features(list(exchanges.values())):
            terms, task = as_list(features.terms.items()), as_list(features.task)
            index.execute(
                "INSERT INTO features VALUES (?, ?, ?, ?)", (features.message, terms, task, features.vector)
            )
            index.executemany(
                "INSERT OR REPLACE INTO links SELECT ?, message, ? FROM features WHERE message = ?",
                ((features.message, margin, other) for other, margin in self._pool.links(features).items()),
            )
            self._pool.add(features)
        self._compared = compared + len(exchanges)
        done = as_list(row.message for row in rows)
        index.execute(f"UPDATE candidates SET cluster = '' WHERE message {IN_LIST}", [done])
        _set_meta(index, grouped=False)

    def _features(self, exchanges: Sequence[Exchange]) -> Iterator[Features]:
        for exchange in exchanges:
            texts, vector = exchange.texts, None
            if self._embedder:
                vector = grouping.subject_vector(
                    self._embedder.embed(texts.passages), _generic(self._embedder)
                )
            terms = {digest(term): weight for term, weight in texts.terms.items()}
            task = frozenset(map(digest, texts.task))
            yield Features(exchange.message_id, terms, task, frozenset(exchange.loads), vector)


def _steps(
    workspace: Workspace, marks: Mapping[str, Sequence[int]], has_model: bool
) -> Iterator[_Reading | _Comparing]:
    stages: list[_Reading | _Comparing] = [_Reading(workspace, marks), _Comparing(workspace, has_model)]
    for stage in stages:
        while not stage.is_done:
            yield stage


def _store(
    index: sqlite3.Connection,
    conversation: str,
    extent: _Extent,
    turns: Sequence[Turn],
    redo: int,
    is_own: bool,
) -> None:
    """Replace what was found from the message `redo` on. The last turn may be unfinished, so it is redone."""
    resume, next_redo = (turns[-candidates.SKILL_REACH - 1 :][0].start, turns[-1].start) if turns else (0, 0)
    started = next((turn.request.timestamp for turn in turns if turn.request), 0)
    index.execute(
        "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE"
        " SET messages = ?2, last = ?3, marks = ?4, resume = ?5, redo = ?6",
        (conversation, *extent, resume, next_redo, is_own, started),
    )
    for table in ("uses", "candidates"):
        index.execute(f"DELETE FROM {table} WHERE conversation = ? AND message >= ?", (conversation, redo))
    loads = ((name, message) for turn in turns for name, message in turn.loads if message.id >= redo)
    index.executemany(
        "INSERT INTO uses VALUES (?, ?, ?, ?)",
        ((conversation, at.id, at.timestamp, name) for name, at in loads),
    )
    marked = json.loads(extent.marks)
    found = candidates.corrections(turns, redo, marked) if is_own or marked else ()
    for one in (*candidates.failures(turns, redo), *(f for f in found if is_own or f.message_id in marked)):
        is_failure = one.kind == "failure"
        index.execute(
            "INSERT OR REPLACE INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(one.message_id, conversation, one.session_id, one.time, one.kind),
                0 if is_failure else _LESSON_WEIGHT if one.message_id in marked else one.texts.weight,
                as_list(message and message.id for message in one.context),
                json.dumps(one.loads),
                _failure_key(one) if is_failure else None,
            ),
        )
    _set_meta(index, grouped=False)


def _failure_key(failure: Exchange) -> str:
    """Return what is the same when an error recurs: the last skill, the tool, the line less its numbers."""
    line = re.sub(r"\S*\d\S*", "", failure.text[:300].casefold())
    skill = max(failure.loads, key=failure.loads.__getitem__)
    return f"failure {digest(f'{skill} {failure.message.tool} {line}')}"


def _group(index: sqlite3.Connection) -> None:
    meta = _meta(index)
    if meta.get("grouped"):
        return
    weights = dict(index.execute("SELECT message, weight FROM candidates"))
    wanted = {
        message: str(group[0])
        for group in grouping.cluster(index.execute("SELECT message, other, margin FROM links"))
        if sum(sorted(weights[member] for member in group)[-2:]) >= _LESSON_WEIGHT
        for message in group
    }
    present = index.execute("SELECT message, cluster FROM candidates WHERE kind != 'failure'").fetchall()
    index.executemany(
        "UPDATE candidates SET cluster = ? WHERE message = ?",
        (
            (wanted.get(message, ""), message)
            for message, old in present
            if old not in (None, wanted.get(message, ""))
        ),
    )
    _set_meta(index, grouped=True, revision=time.time_ns())


def _read_pool(index: sqlite3.Connection) -> Pool:
    rows = index.execute(
        "SELECT message, terms, task, skills, vector FROM features JOIN candidates USING (message)"
        " ORDER BY message DESC LIMIT ?",
        [POOL_SIZE],
    )
    return Pool(
        Features(
            message,
            dict(json.loads(terms)),
            frozenset(json.loads(task)),
            frozenset(json.loads(skills)),
            vector,
        )
        for message, terms, task, skills, vector in rows
    )


@contextmanager
def _conversations(workspace: Workspace) -> Iterator[StateDb]:
    """Open state.db under the lock that is held by whoever deletes from it, and needs it closed."""
    with search_index.lock(workspace, wait=0.5), state_db.connect(workspace.home) as db:
        yield db


@lru_cache(maxsize=1)
def _generic(embedder: Embedder) -> list[list[float]]:
    return grouping.generic_directions(embedder.embed(grouping.GENERIC))


def _has_model(workspace: Workspace) -> bool:
    return embeddings.model_problem(workspace) is None


def _meta(index: sqlite3.Connection) -> dict[str, object]:
    return dict(index.execute("SELECT key, value FROM meta"))


def _set_meta(index: sqlite3.Connection, **values: object) -> None:
    index.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())
