"""The file in which lessons keep what they found in conversations.

It holds no text, but digests of words and vectors, from which a text can be guessed. So it is here, where
deleting a conversation reaches it.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.fs import locked
from hermes_web.message import msg
from hermes_web.stored.index import IndexFile, stored_version
from sessions.state_db import IN_LIST, as_list

VERSION = 2
"""Raise it when the tables, the signals or the measure of likeness change."""

_OF_CONVERSATION = "conversation TEXT REFERENCES conversations ON DELETE CASCADE"
_SCHEMA = (
    # `resume` and `redo` are message ids: where to read on, and from where to replace what was found.
    "CREATE TABLE conversations (id TEXT PRIMARY KEY, messages INTEGER, last INTEGER, marks TEXT,"
    " resume INTEGER, redo INTEGER, own INTEGER, started REAL)",
    f"CREATE TABLE uses ({_OF_CONVERSATION}, message INTEGER, time REAL, skill TEXT)",
    "CREATE INDEX uses_by_conversation ON uses (conversation)",
    "CREATE INDEX uses_by_skill ON uses (skill, time)",
    # `cluster` is NULL until a candidate has been compared, and empty while it is in no group.
    f"CREATE TABLE candidates (message INTEGER PRIMARY KEY, {_OF_CONVERSATION}, session TEXT, time REAL,"
    " kind TEXT, weight REAL, context TEXT, skills TEXT, cluster TEXT)",
    "CREATE INDEX candidates_by_conversation ON candidates (conversation)",
    "CREATE INDEX candidates_by_cluster ON candidates (cluster)",
    "CREATE TABLE features (message INTEGER PRIMARY KEY REFERENCES candidates ON DELETE CASCADE,"
    " terms TEXT, task TEXT, vector BLOB)",
    "CREATE TABLE links (message INTEGER REFERENCES candidates ON DELETE CASCADE,"
    " other INTEGER REFERENCES candidates ON DELETE CASCADE, margin REAL,"
    " PRIMARY KEY (message, other)) WITHOUT ROWID",
    "CREATE INDEX links_by_other ON links (other)",
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
)


def path(folder: Path) -> Path:
    return folder / "lessons.db"


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """Give one unchanging view. A file that is missing, or of another version, reads as empty."""
    file = _index_file(folder)
    with _refusing(folder):
        if file.path.exists():
            with closing(file.connect("rw")) as db:
                db.execute("BEGIN")
                if stored_version(db) == VERSION:
                    yield db
                    return
        with closing(sqlite3.connect(":memory:")) as db:
            file.prepare(db)
            yield db


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Give one transaction, under a lock that `drop_sessions` and `discard` wait for."""
    file = _index_file(folder)
    with _refusing(folder), locked(_lock_path(folder)):
        with closing(file.connect()) as db:
            is_current = stored_version(db) == VERSION
        if not is_current:
            file.delete()
        with closing(file.connect()) as db, db:
            file.prepare(db)
            yield db


def drop_sessions(folder: Path, sessions: Sequence[str]) -> None:
    """Delete all that was found in these conversations."""
    if path(folder).exists():
        with writing(folder) as db:
            db.execute(f"DELETE FROM conversations WHERE id {IN_LIST}", [as_list(sessions)])
            db.execute("DELETE FROM meta WHERE key IN ('state', 'grouped')")


def discard(folder: Path) -> None:
    """Delete the whole index. The next update builds it again."""
    with _refusing(folder), locked(_lock_path(folder)):
        _index_file(folder).delete()


def _index_file(folder: Path) -> IndexFile:
    return IndexFile(path(folder), VERSION, _SCHEMA, wal=False)


def _lock_path(folder: Path) -> Path:
    folder.stat()  # Taking the lock must not bring back a folder that was erased.
    return folder / "lessons.lock"


class Damaged(Unwritable):
    """The file was damaged and has been deleted, so the next try works."""


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if is_damage := (file := _index_file(folder)).is_damage(error):
            file.delete()
        raise (Damaged if is_damage else Unwritable)(
            msg(
                "The index of lessons in %(folder)s cannot be used (%(cause)s). Check that the folder is "
                "yours and that the disk has room, then try again.",
                folder=str(folder),
                cause=str(error),
            )
        ) from error
