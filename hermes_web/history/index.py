"""An SQLite index of the history, so that no page waits for `git log`. It can always be rebuilt."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from hermes_web.errors import HistoryDamaged, Unwritable
from hermes_web.gauge import Gauge
from hermes_web.history import facts, lineage
from hermes_web.history.formats import Formats
from hermes_web.history.lineage import LATEST, EntriesById
from hermes_web.history.objects import Blob
from hermes_web.history.repo import Repo
from hermes_web.history.trailers import Trailers
from hermes_web.message import msg
from hermes_web.stored.index import IndexFile

_FACTS_SCHEMA = (
    "CREATE TABLE facts (kind, change_id, part, value, PRIMARY KEY (kind, change_id, part)) WITHOUT ROWID",
    "CREATE INDEX facts_by_session ON facts (json_extract(value, '$.session_id'))",
    "CREATE TABLE facts_head (commit_id)",
)
_ORIGIN_ROW = (
    f"FROM facts WHERE kind = '{facts.ORIGIN}' AND change_id = changes.id AND part = '{facts.WHOLE}'"
)
_APPLY_ORIGIN = (
    "UPDATE changes SET"
    f" actor = ifnull((SELECT json_extract(value, '$.actor') {_ORIGIN_ROW}), stamped_actor),"
    f" session_id = ifnull((SELECT json_extract(value, '$.session_id') {_ORIGIN_ROW}), stamped_session)"
    " WHERE id = ? AND stamped_actor != 'baseline'"
)
_LAST_READABLE = (
    "SELECT new, lineages FROM files WHERE path = ? AND seq <= ? AND lineages IS NOT NULL"
    " ORDER BY seq DESC LIMIT 1"
)

_FEW_COMMITS = 250
"""So many are indexed even while stopping, so that the last edits are recorded."""
MANY_COMMITS = 2000
"""Indexing this many takes over a second, so its progress is shown."""
VERSION = 6
_SCHEMA = (
    # `actor` and `session_id` follow the facts; the commit's own words stay in the last two columns.
    "CREATE TABLE changes (seq INTEGER PRIMARY KEY, id, commit_id, tree, time, actor, action, session_id,"
    " target, moves, machine, client, stamped_actor, stamped_session)",
    "CREATE INDEX changes_by_id ON changes (id)",
    "CREATE INDEX changes_by_time ON changes (time)",
    "CREATE INDEX changes_by_actor ON changes (actor)",
    "CREATE INDEX changes_by_target ON changes (target) WHERE target IS NOT NULL",
    "CREATE INDEX changes_with_moves ON changes (seq) WHERE moves IS NOT NULL",
    # `lineages` is a JSON list with an item for each entry, or NULL for other files.
    "CREATE TABLE files (seq INTEGER, path, old, old_executable, new, new_executable, lineages,"
    " PRIMARY KEY (seq, path)) WITHOUT ROWID",
    "CREATE INDEX files_by_path ON files (path, seq)",
    "CREATE TABLE events (seq INTEGER, lineage, old_path, old_text, new_path, new_text)",
    "CREATE INDEX events_by_seq ON events (seq)",
    "CREATE INDEX events_by_lineage ON events (lineage, seq)",
    "CREATE INDEX events_by_text ON events (new_text)",
    "CREATE TABLE splits (lineage PRIMARY KEY, stamped) WITHOUT ROWID",
    "CREATE INDEX splits_by_stamped ON splits (stamped)",
    *_FACTS_SCHEMA,
)


class HistoryIndex:
    """The index of one history. Every query first indexes new commits, whichever process made them."""

    def __init__(self, path: Path, repo: Repo, formats: Formats) -> None:
        self.path = path
        self._file = IndexFile(path, VERSION, _SCHEMA, timeout=120)
        self._repo = repo
        self._formats = formats
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._is_batching = False
        self.gauge = Gauge(msg("Reading the history"))

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Run a query and return its rows. A damaged index is rebuilt first."""
        with self._lock:
            try:
                try:
                    return self._current().execute(sql, parameters).fetchall()
                except sqlite3.DatabaseError as error:
                    if not self._file.is_damage(error):
                        raise
                self.discard()
                return self._current().execute(sql, parameters).fetchall()
            except sqlite3.OperationalError as error:
                raise Unwritable(
                    msg(
                        "The history's index cannot be used: %(cause)s. "
                        "Check the free space and permissions of %(path)s.",
                        cause=str(error),
                        path=str(self.path.parent),
                    )
                ) from error

    def entries(self, path: str, seq: int = LATEST) -> EntriesById:
        """Return the file's entries after the change at `seq`.

        An unreadable version leaves them as they were.
        """
        return self._read_entries(path, self.query(_LAST_READABLE, (path, seq)))

    def _read_entries(self, path: str, rows: Sequence[Any]) -> EntriesById:
        if not rows or not rows[0][0]:
            return {}
        texts = self._formats.of(path).entries(self._repo.read(rows[0][0])) or []
        return dict(zip(json.loads(rows[0][1]), texts, strict=False))

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make commits in a batch of the repository, and index each as it is made.

        One transaction outlasts the batch, so nobody else finds a change here that is not on disk.
        """
        with self._lock:
            self.query("BEGIN IMMEDIATE")
            self._is_batching = True
            try:
                with self._repo.batch():
                    yield
                if self._connection and self._connection.in_transaction:  # Damage ends it early.
                    self.query("COMMIT")
            except BaseException:
                self.close()  # That rolls back.
                raise
            finally:
                self._is_batching = False

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def discard(self) -> None:
        """Delete the index. The next query builds it again."""
        with self._lock:
            self.close()
            self._file.delete()

    def _connect(self) -> sqlite3.Connection:
        db = self._file.connect()
        db.isolation_level = None
        try:
            self._file.prepare(db)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _current(self) -> sqlite3.Connection:
        """Return the connection, after indexing whatever is new."""
        db = self._connection = self._connection or self._connect()
        if db.in_transaction:
            if self._is_batching and _last_commit(db) != self._repo.head():
                self._catch_up(db)
        elif self._is_behind(db):
            fresh = self._commits_after(_last_commit(db), self._repo.head())
            is_long = any(islice(fresh, MANY_COMMITS, None))
            # One transaction, so that no process ever reads half an index.
            with self.gauge.running() if is_long else nullcontext(), db:
                db.execute("BEGIN IMMEDIATE")
                self._catch_up(db)
                _index_facts(db, self._repo)
        return db

    def _is_behind(self, db: sqlite3.Connection) -> bool:
        return (_last_commit(db), _last_facts_commit(db)) != (
            self._repo.head(),
            self._repo.head(facts.FACTS_REF),
        )

    def _catch_up(self, db: sqlite3.Connection) -> None:
        indexed, head = _last_commit(db), self._repo.head()
        fresh = list(self._commits_after(indexed, head))
        base = self._parent(fresh[-1]) if fresh else head
        if base != indexed:  # The history was rewritten or replaced.
            self._file.reset(db)
        tree = self._repo.tree_of(base)
        for number, commit_id in enumerate(reversed(fresh)):
            if len(fresh) > MANY_COMMITS:
                self.gauge.report(number / len(fresh))
            tree = self._add(db, commit_id, tree)

    def _commits_after(self, indexed: str | None, commit_id: str | None) -> Iterator[str]:
        """Yield a commit and its ancestors, newest first, until `indexed` or the end."""
        walked = 0
        while commit_id and commit_id != indexed:
            if (walked := walked + 1) > _FEW_COMMITS:
                self.gauge.raise_if_stopped()
            yield commit_id
            commit_id = self._parent(commit_id)

    def _parent(self, commit_id: str) -> str | None:
        return next(iter(self._repo.commit(commit_id).parents), None)

    def _add(self, db: sqlite3.Connection, commit_id: str, parent_tree: str | None) -> str:
        """Index one commit, and return its tree."""
        commit = self._repo.commit(commit_id)
        trailers = Trailers.decode(commit.message, commit_id[:16])
        moves = json.dumps(trailers.moves) if trailers.moves else None
        columns = (
            commit.tree,
            commit.time,
            trailers.actor,
            trailers.action,
            trailers.session_id,
            trailers.target,
            moves,
        )
        seq = db.execute(
            "INSERT INTO changes VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?5,?7)",
            (trailers.id, commit_id, *columns, trailers.machine, trailers.client),
        ).lastrowid
        _apply_origin(db, trailers.id)
        files = list(self._repo.diff(parent_tree, commit.tree))
        stamped = {
            path: entries
            for path, _, after in files
            if (entries := self._stamped_entries(path, after, trailers)) is not None
        }
        old = {
            path: self._read_entries(path, db.execute(_LAST_READABLE, (path, LATEST)).fetchall())
            for path in stamped
        }
        new = _split_false_links(db, old, stamped, trailers) if stamped else {}
        for path, before, after in files:
            listed = json.dumps(list(new[path])) if path in new else None
            versions = (*(before or (None, None)), *(after or (None, None)))
            db.execute("INSERT INTO files VALUES (?,?,?,?,?,?,?)", (seq, path, *versions, listed))
        db.executemany(
            "INSERT INTO events VALUES (?,?,?,?,?,?)",
            (
                (seq, event.lineage, *(event.before or (None, None)), *(event.after or (None, None)))
                for event in lineage.events(old, new)
            ),
        )
        return commit.tree

    def _stamped_entries(self, path: str, blob: Blob | None, trailers: Trailers) -> EntriesById | None:
        """Return a file's entries under the lineages that the trailers list, or None if they list none."""
        if path not in trailers.lineages:
            return None
        texts = self._formats.of(path).entries(self._repo.read(blob.id)) if blob else []
        return dict(zip(trailers.lineages[path], texts or [], strict=False))


def _last_facts_commit(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT commit_id FROM facts_head").fetchone()
    return row[0] if row else None


def _index_facts(db: sqlite3.Connection, repo: Repo) -> None:
    """Copy new facts into the index, so that changes can be filtered by them."""
    old, new = _last_facts_commit(db), repo.head(facts.FACTS_REF)
    try:
        files = list(facts.changed_fact_files(repo, old, new))
    except HistoryDamaged:  # The commit that was indexed may be gone, because the ref was rewritten.
        db.execute("DELETE FROM facts")
        db.execute("UPDATE changes SET actor = stamped_actor, session_id = stamped_session")
        files = list(facts.changed_fact_files(repo, None, new))
    for kind, change_id, found in files:
        db.execute("DELETE FROM facts WHERE kind = ? AND change_id = ?", (kind, change_id))
        rows = [(kind, change_id, fact.part, json.dumps(fact.value)) for fact in found if fact.value]
        db.executemany("INSERT INTO facts VALUES (?,?,?,?)", rows)
        _apply_origin(db, change_id)
    db.execute("DELETE FROM facts_head")
    db.execute("INSERT INTO facts_head VALUES (?)", (new,))


def _apply_origin(db: sqlite3.Connection, change_id: str) -> None:
    """Give the change the actor and conversation that are known by now."""
    db.execute(_APPLY_ORIGIN, (change_id,))


def _split_false_links(
    db: sqlite3.Connection,
    old: Mapping[str, EntriesById],
    stamped: Mapping[str, EntriesById],
    trailers: Trailers,
) -> dict[str, EntriesById]:
    """Apply `lineage.split_false_links`, and store the new splits."""

    def lineages_with(text: str) -> set[str]:
        return {key for (key,) in db.execute("SELECT lineage FROM events WHERE new_text = ?", (text,))}

    related = db.execute(
        "SELECT lineage, stamped FROM splits WHERE stamped IN"
        " (SELECT ifnull(stamped, value) FROM json_each(?) LEFT JOIN splits ON lineage = value)",
        [json.dumps([key for entries in stamped.values() for key in entries])],
    )
    splits = dict(related.fetchall())
    known = len(splits)
    new = lineage.split_false_links(old, stamped, trailers, splits, lineages_with)
    db.executemany("INSERT OR IGNORE INTO splits VALUES (?,?)", list(splits.items())[known:])
    return new


def _last_commit(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT commit_id FROM changes ORDER BY seq DESC LIMIT 1").fetchone()
    return row[0] if row else None
