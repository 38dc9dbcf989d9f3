"""An index: an SQLite file that holds nothing of its own, so that it can be deleted and built again."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_web.fs import sqlite_uri

_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
_COLUMNS = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"


@dataclass(frozen=True)
class IndexFile:
    """Opens, creates and deletes one index, and tells damage from other errors. It takes no file lock."""

    path: Path
    version: int
    schema: Sequence[str]
    """One statement each."""
    wal: bool = True
    """Readers then never wait for a writer, but deleted rows stay in the log until it is checkpointed."""
    timeout: float = 15
    """Seconds to wait for another connection."""

    def connect(self, mode: Literal["ro", "rw", "rwc"] = "rwc") -> sqlite3.Connection:
        """Open the file for any thread. What is deleted through the connection is overwritten on disk."""
        uri = sqlite_uri(self.path.absolute(), f"mode={mode}")
        db = sqlite3.connect(uri, uri=True, timeout=self.timeout, check_same_thread=False)
        try:
            if mode != "ro":
                db.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")
                if self.wal:
                    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0")
        except sqlite3.Error:
            db.close()
            raise
        return db

    def prepare(self, db: sqlite3.Connection) -> None:
        """Create the tables in a file that is new or of another version. Two processes may do so at once."""
        if stored_version(db) != self.version:
            db.executescript("PRAGMA auto_vacuum = FULL;" + ("PRAGMA journal_mode = WAL" if self.wal else ""))
            with db:
                db.execute("BEGIN IMMEDIATE")
                if stored_version(db) != self.version:
                    self.reset(db)

    def reset(self, db: sqlite3.Connection) -> None:
        """Replace every table by an empty one, within the caller's transaction."""
        for (table,) in db.execute(_TABLES).fetchall():
            db.execute(f'DROP TABLE IF EXISTS "{table}"')  # A virtual table takes its shadow tables along.
        for statement in (*self.schema, f"PRAGMA user_version = {self.version}"):
            db.execute(statement)

    def is_damage(self, error: BaseException) -> bool:
        """Return whether the error means that the file must be deleted and built again.

        SQLite gives one code for a missing table and for a mistake in a query, so the tables are compared
        with the schema. A mistake, a full disk or a lock is not damage: a rebuild would only hide it.
        """
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return code in _CORRUPT or (code == sqlite3.SQLITE_ERROR and self._lacks_columns())

    def delete(self) -> None:
        """Delete the file with its logs, which go first so that none is played into a new file."""
        for file in self._files():
            file.unlink(missing_ok=True)

    def size(self) -> int:
        """Return the bytes on disk, logs included."""
        total = 0
        for file in self._files():
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("-wal", "-shm", "-journal", "")]

    def _lacks_columns(self) -> bool:
        with closing(sqlite3.connect(":memory:")) as fresh:
            self.reset(fresh)
            expected = set(fresh.execute(_COLUMNS))
        try:
            with closing(self.connect("rw")) as db:
                return not expected <= set(db.execute(_COLUMNS))
        except sqlite3.Error as error:
            return error.sqlite_errorcode & 0xFF in (*_CORRUPT, sqlite3.SQLITE_ERROR)


def stored_version(db: sqlite3.Connection) -> int:
    """Return the version of the open index, which is 0 until its tables have been created."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])
