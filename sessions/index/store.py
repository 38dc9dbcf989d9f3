"""The index's file: its tables, opening it, and throwing it away."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hermes_web.errors import Busy, Unwritable
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions.spare import Spare
from sessions.state_db import error_code

VERSION = 2
"""Raise it when the tables, the tokens or the folding change."""

TIERS = ("talk", "work", "cron")
"""A table each, best first: what was said, what tools and subagents did, scheduled jobs."""

_SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, conversation TEXT, source TEXT, fingerprint TEXT
);
-- A message that is edited gets a new document: its old tokens stay until the next purge.
CREATE TABLE documents (
    document INTEGER PRIMARY KEY AUTOINCREMENT, message INTEGER, session INTEGER, time REAL,
    role TEXT, tools TEXT, inactive INTEGER, undone INTEGER, summary INTEGER, checksum INTEGER
);
CREATE INDEX documents_by_session ON documents (session);
-- Not to be found: undone messages, copies, and documents that are gone but not yet purged.
CREATE TABLE hidden (document INTEGER PRIMARY KEY);
"""
_TIER_SCHEMA = """
CREATE VIRTUAL TABLE {tier} USING fts5(body, content='', tokenize='ascii');
INSERT INTO {tier} ({tier}, rank) VALUES ('automerge', 16), ('crisismerge', 64), ('hashsize', 8000000);
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)

_spare = Spare(10, sqlite3.Connection.close)


class Damaged(Exception):
    """The index is broken or of another version. `discard` it, and it is built again."""


class Missing(Damaged):
    """There is no index yet, or it is being created this instant."""


class Locked(Busy):
    """Another thread or process is writing the index."""


def path(workspace: Workspace) -> Path:
    return workspace.folder / "sessions-index.db"


@contextmanager
def reading(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """One unchanging view of the index."""
    with _explained(workspace):
        try:
            state = path(workspace).stat()
        except FileNotFoundError:
            raise Missing from None
        file = workspace.folder, state.st_ino, state.st_mtime_ns
        index = _spare.take(file) or _connect(workspace, "ro")
        try:
            # Ranking reads the length of every match, and the next keystroke ranks much the same ones.
            index.executescript("PRAGMA cache_size = -8000; BEGIN")
            _check_version(index)
            yield index
            index.rollback()
        except BaseException:
            index.close()
            raise
        _spare.keep(file, index)


@contextmanager
def writing(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """The caller holds `lock`, and commits."""
    with _explained(workspace), closing(_connect(workspace, "rwc")) as index:
        # Text that was deleted must not linger in the file's free pages.
        index.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0"
        )
        if not index.execute("SELECT 1 FROM sqlite_master").fetchone():
            tiers = "".join(_TIER_SCHEMA.format(tier=tier) for tier in TIERS)
            index.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                f"BEGIN; {_SCHEMA} {tiers} PRAGMA user_version = {VERSION}; COMMIT"
            )
        _check_version(index)
        yield index


@contextmanager
def lock(workspace: Workspace, wait: float) -> Iterator[None]:
    """One writer at a time, across threads and processes."""
    held = FileLock(workspace.folder / "sessions-index.lock")
    with _explained(workspace):
        try:
            held.acquire(timeout=wait, poll_interval=0.01)
        except Timeout:
            raise Locked(msg("The search index is being updated. Try again in a moment.")) from None
    try:
        yield
    finally:
        held.release()


def discard(workspace: Workspace) -> None:
    """The caller holds `lock`."""
    _spare.drop()
    with _explained(workspace):
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path(workspace)}{suffix}").unlink(missing_ok=True)


def size(workspace: Workspace) -> int:
    return sum(file.stat().st_size for file in workspace.folder.glob(f"{path(workspace).name}*"))


def read_meta(index: sqlite3.Connection) -> dict[str, Any]:
    return dict(index.execute("SELECT name, value FROM meta"))


def write_meta(index: sqlite3.Connection, **values: object) -> None:
    index.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())


def _connect(workspace: Workspace, mode: str) -> sqlite3.Connection:
    uri = f"{path(workspace).absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=10, check_same_thread=False)


def _check_version(index: sqlite3.Connection) -> None:
    (version,) = index.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        raise Damaged if version else Missing


@contextmanager
def _explained(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, sqlite3.Error) and error_code(error) in _DAMAGE:
            raise Damaged from error
        raise Unwritable(
            msg(
                "The search index in %(folder)s cannot be used (%(cause)s). "
                "Check that the folder is yours and that the disk has room.",
                folder=str(workspace.folder),
                cause=str(error),
            )
        ) from error
