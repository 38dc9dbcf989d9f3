"""The index of a home's vectors. It holds no text.

A text has a kind, a key that changes whenever the text does, and a vector for each of its passages.
"""

import json
import secrets
import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.fs import locked
from hermes_web.message import msg
from hermes_web.stored.index import IndexFile, stored_version

VERSION = 1
"""Raise it when the tables, the model or the cutting into passages change."""

_SCHEMA = (
    "CREATE TABLE texts (kind TEXT, key TEXT, session TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID",
    "CREATE TABLE passages (kind TEXT, key TEXT, part INTEGER, vector BLOB,"
    " FOREIGN KEY (kind, key) REFERENCES texts ON DELETE CASCADE)",
    "CREATE INDEX passages_by_text ON passages (kind, key, part)",
    "CREATE TABLE revisions (kind TEXT PRIMARY KEY, revision TEXT) WITHOUT ROWID",
    "INSERT INTO revisions VALUES ('', hex(randomblob(8)))",
    "CREATE TABLE totals (kind TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID",
)


class VectorIndex:
    """The open index, within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def identity(self) -> str:
        """Return a value that differs from one file to the next."""
        return self.revision("")

    def revision(self, kind: str) -> str:
        """Return a value that changes with the vectors of this kind, and with the file."""
        row = self._db.execute("SELECT revision FROM revisions WHERE kind = ?", [kind]).fetchone()
        return str(row[0]) if row else ""

    def passages(self, kind: str) -> list[tuple[str, int, bytes]]:
        """Return the key, the number and the vector of every passage of this kind."""
        return self._db.execute("SELECT key, part, vector FROM passages WHERE kind = ?", [kind]).fetchall()

    def of_text(self, kind: str, key: str) -> list[bytes]:
        """Return the vectors of one text's passages, in order."""
        sql = "SELECT vector FROM passages WHERE kind = ? AND key = ? ORDER BY part"
        return [vector for (vector,) in self._db.execute(sql, (kind, key))]

    def counts(self) -> tuple[int, int]:
        """Return how many texts have vectors, and how many should, as of the last `expect`."""
        sql = "SELECT (SELECT count(*) FROM texts), (SELECT ifnull(sum(total), 0) FROM totals)"
        done, total = self._db.execute(sql).fetchone()
        return done, max(done, total)

    def expect(self, kind: str, keys: Iterable[str], *, is_all: bool, limit: int) -> list[str]:
        """Note which texts should have vectors, and return the first `limit` keys that have none yet.

        With `is_all`, the vectors of every other text of this kind are dropped.
        """
        self._db.execute("CREATE TEMP TABLE wanted (key TEXT UNIQUE)")
        total = self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", zip(keys)).rowcount
        unwanted = "DELETE FROM texts WHERE kind = ? AND key NOT IN (SELECT key FROM wanted)"
        if is_all and self._db.execute(unwanted, [kind]).rowcount:
            self._bump_revision(kind)
        self._db.execute(
            "INSERT INTO totals VALUES (?1, ?2) ON CONFLICT DO UPDATE SET total = ?2 WHERE total != ?2",
            (kind, max(total, 0)),
        )
        missing = self._db.execute(
            "SELECT key FROM wanted WHERE NOT EXISTS"
            " (SELECT 1 FROM texts WHERE kind = ? AND texts.key = wanted.key) ORDER BY rowid LIMIT ?",
            (kind, limit),
        ).fetchall()
        self._db.execute("DROP TABLE wanted")
        return [key for (key,) in missing]

    def holds(self, kind: str, key: str) -> bool:
        return bool(
            self._db.execute("SELECT 1 FROM texts WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        )

    def add(self, kind: str, key: str, vectors: Sequence[bytes], session: str = "") -> None:
        self._db.execute("INSERT INTO texts VALUES (?, ?, ?)", (kind, key, session))
        rows = ((kind, key, part, vector) for part, vector in enumerate(vectors))
        self._db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)
        self._bump_revision(kind)

    def drop_sessions(self, sessions: Sequence[str]) -> None:
        sql = "DELETE FROM texts WHERE session IN (SELECT value FROM json_each(?)) RETURNING kind"
        kinds = [kind for (kind,) in self._db.execute(sql, [json.dumps(list(sessions))])]
        for kind in set(kinds):
            self._db.execute("UPDATE totals SET total = total - ? WHERE kind = ?", (kinds.count(kind), kind))
            self._bump_revision(kind)

    def _bump_revision(self, kind: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?)", (kind, secrets.token_hex(8)))


def path(folder: Path) -> Path:
    return folder / "vectors.db"


def unpack(vector: bytes) -> tuple[float, ...]:
    """Decode a vector, which is stored as little-endian floats of 16 bits."""
    return struct.unpack(f"<{len(vector) // 2}e", vector)


@contextmanager
def reading(folder: Path) -> Iterator[VectorIndex]:
    """Give one unchanging view. A file that is missing, or that the next writer replaces, reads as empty."""
    file = _index_file(folder)
    with _refusing(folder), closing(_open_if_current(file) or _empty_in_memory(file)) as db:
        db.execute("BEGIN")
        yield VectorIndex(db)


@contextmanager
def writing(folder: Path) -> Iterator[VectorIndex]:
    """Give one transaction, under a lock that `drop_sessions` and `discard` wait for."""
    file = _index_file(folder)
    with _refusing(folder), locked(_lock_path(folder)):
        if not (db := _open_if_current(file)):
            file.delete()
            db = file.connect()
        with closing(db), db:
            file.prepare(db)
            yield VectorIndex(db)


def drop_sessions(folder: Path, sessions: Sequence[str]) -> None:
    """Delete the vectors of these conversations' messages."""
    if path(folder).exists():
        with writing(folder) as index:
            index.drop_sessions(sessions)


def discard(folder: Path) -> None:
    """Delete the whole index."""
    with _refusing(folder), locked(_lock_path(folder)):
        _index_file(folder).delete()


def _index_file(folder: Path) -> IndexFile:
    return IndexFile(path(folder), VERSION, _SCHEMA, wal=False)


def _open_if_current(file: IndexFile) -> sqlite3.Connection | None:
    """Open the index, or return None if it is missing, damaged or of another version."""
    if file.path.exists():
        try:
            with ExitStack() as held:
                # Even a reader may have to roll back what a killed writer left.
                db = held.enter_context(closing(file.connect("rw")))
                if stored_version(db) == VERSION:
                    held.pop_all()
                    return db
        except sqlite3.Error as error:
            if not file.is_damage(error):
                raise
    return None


def _empty_in_memory(file: IndexFile) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    file.prepare(db)
    return db


def _lock_path(folder: Path) -> Path:
    folder.stat()  # Taking the lock must not bring back a folder that was erased.
    return folder / "vectors.lock"


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    """Turn errors of the file into `Unwritable`. A damaged file is deleted, so that the next try works."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if (file := _index_file(folder)).is_damage(error):
            file.delete()
        raise Unwritable(
            msg(
                "The index for search by meaning in %(folder)s cannot be used (%(cause)s). Check that the "
                "folder is yours and that the disk has room, then try again.",
                folder=str(folder),
                cause=str(error),
            )
        ) from error
