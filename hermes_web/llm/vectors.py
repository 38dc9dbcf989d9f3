"""A home's stored vectors. The file holds no text, and can always be made again.

A text has a kind, a key that changes whenever the text does, and a vector for each of its passages.
"""

import json
import secrets
import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.fs import locked
from hermes_web.message import msg

VERSION = 1
"""Raise it when the tables, the model or the cutting into passages change."""

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE texts (kind TEXT, key TEXT, session TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID;
CREATE TABLE passages (
    kind TEXT, key TEXT, part INTEGER, vector BLOB,
    FOREIGN KEY (kind, key) REFERENCES texts ON DELETE CASCADE
);
CREATE INDEX passages_by_text ON passages (kind, key, part);
CREATE TABLE revisions (kind TEXT PRIMARY KEY, revision TEXT) WITHOUT ROWID;
INSERT INTO revisions VALUES ('', hex(randomblob(8)));
CREATE TABLE totals (kind TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class VectorIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def identity(self) -> str:
        """Differs from one file to the next."""
        return self.revision("")

    def revision(self, kind: str) -> str:
        """Differs whenever the vectors of this kind do, also from one file to another."""
        row = self._db.execute("SELECT revision FROM revisions WHERE kind = ?", [kind]).fetchone()
        return str(row[0]) if row else ""

    def passages(self, kind: str) -> list[tuple[str, int, bytes]]:
        return self._db.execute("SELECT key, part, vector FROM passages WHERE kind = ?", [kind]).fetchall()

    def of_text(self, kind: str, key: str) -> list[bytes]:
        sql = "SELECT vector FROM passages WHERE kind = ? AND key = ? ORDER BY part"
        return [vector for (vector,) in self._db.execute(sql, (kind, key))]

    def counts(self) -> tuple[int, int]:
        """The texts that have vectors, and those that should, as of the last `expect`."""
        sql = "SELECT (SELECT count(*) FROM texts), (SELECT ifnull(sum(total), 0) FROM totals)"
        done, total = self._db.execute(sql).fetchone()
        return done, max(done, total)

    def expect(self, kind: str, keys: Iterable[str], *, is_all: bool, limit: int) -> list[str]:
        """The first `limit` of the keys that have no vectors yet. If these are all, the rest are dropped."""
        self._db.execute("CREATE TEMP TABLE wanted (key TEXT UNIQUE)")
        total = self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", zip(keys)).rowcount
        unwanted = "DELETE FROM texts WHERE kind = ? AND key NOT IN (SELECT key FROM wanted)"
        if is_all and self._db.execute(unwanted, [kind]).rowcount:
            self._revise(kind)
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
        self._revise(kind)

    def drop_sessions(self, sessions: Sequence[str]) -> None:
        sql = "DELETE FROM texts WHERE session IN (SELECT value FROM json_each(?)) RETURNING kind"
        kinds = [kind for (kind,) in self._db.execute(sql, [json.dumps(list(sessions))])]
        for kind in set(kinds):
            self._db.execute("UPDATE totals SET total = total - ? WHERE kind = ?", (kinds.count(kind), kind))
            self._revise(kind)

    def _revise(self, kind: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?)", (kind, secrets.token_hex(8)))


def path(folder: Path) -> Path:
    return folder / "vectors.db"


def unpack(vector: bytes) -> tuple[float, ...]:
    """A vector is stored as little-endian floats of 16 bits."""
    return struct.unpack(f"<{len(vector) // 2}e", vector)


@contextmanager
def reading(folder: Path) -> Iterator[VectorIndex]:
    """One unchanging view. A file that is missing, or that the next writer will replace, reads as empty."""
    with _explained(folder), closing(_open(folder) or _create(":memory:")) as db:
        db.execute("BEGIN")
        yield VectorIndex(db)


@contextmanager
def writing(folder: Path) -> Iterator[VectorIndex]:
    """One transaction, under a lock that `drop_sessions` and `discard` wait for."""
    with _explained(folder), locked(_lock(folder)):
        if not (db := _open(folder)):
            _unlink(folder)
            db = _create(path(folder))
        with closing(db), db:
            # What was dropped must not linger in the file's free pages.
            db.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")
            yield VectorIndex(db)


def drop_sessions(folder: Path, sessions: Sequence[str]) -> None:
    if path(folder).exists():
        with writing(folder) as store:
            store.drop_sessions(sessions)


def discard(folder: Path) -> None:
    with _explained(folder), locked(_lock(folder)):
        _unlink(folder)


def _open(folder: Path) -> sqlite3.Connection | None:
    if not path(folder).exists():
        return None
    # Even a reader may have to roll back what a killed writer left.
    db = sqlite3.connect(f"{path(folder).absolute().as_uri()}?mode=rw", uri=True, timeout=15)
    try:
        if db.execute("PRAGMA user_version").fetchone() == (VERSION,):
            return db
    except sqlite3.Error as error:
        if not _is_damage(error):
            db.close()
            raise
    db.close()
    return None


def _create(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=15)
    db.executescript(_SCHEMA)
    return db


def _lock(folder: Path) -> Path:
    folder.stat()  # Taking the lock must not bring back a folder that was erased.
    return folder / "vectors.lock"


def _unlink(folder: Path) -> None:
    for suffix in ("", "-journal"):
        Path(f"{path(folder)}{suffix}").unlink(missing_ok=True)


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if _is_damage(error):
            _unlink(folder)
        raise Unwritable(
            msg(
                "The vectors in %(folder)s cannot be used (%(cause)s). Check that the folder is yours and "
                "that the disk has room, then try again.",
                folder=str(folder),
                cause=str(error),
            )
        ) from error
