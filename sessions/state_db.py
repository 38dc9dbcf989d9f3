"""Short reads of state.db that fit any of its layouts and say why they fail."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from typing import Any

from hermes_web.errors import Busy, Refusal, Unreadable
from hermes_web.hermes.home import Home, open_state_db
from hermes_web.message import msg
from sessions.spare import Spare

DEADLINE = 15.0
"""Seconds that one statement may take. A long read keeps Hermes from trimming its log."""

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes `as_list(...)`, which has no limit on its length."""


class NoDatabase(Unreadable):
    """Hermes has not stored a conversation in this home yet."""


class StateDb:
    """Each statement is read to its end at once, so no lock outlasts it."""

    def __init__(self, connection: sqlite3.Connection, home: Home) -> None:
        self.home = home
        self._connection = connection
        self._columns: dict[str, set[str]] = {}
        self._deadline = 0.0
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.set_progress_handler(lambda: time.monotonic() > self._deadline, 20_000)

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Return the rows. Any column can hold a blob, so one is read as text unless it is cast `AS BLOB`."""
        names, rows = self._execute(sql, values)
        for column, name in enumerate(names):
            if "AS BLOB" not in name and bytes in map(type, map(itemgetter(column), rows)):
                rows = [(*row[:column], _as_text(row[column]), *row[column + 1 :]) for row in rows]
        return rows

    def stored_rows(self, sql: str, *values: object) -> list[Any]:
        """Return the rows with each value in the type that it was stored in."""
        return self._execute(sql, values)[1]

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table. Hermes adds columns whatever its schema version says."""
        if table not in self._columns:
            self._columns[table] = {row[1] for row in self.rows(f"PRAGMA table_info({quoted(table)})")}
        return self._columns[table]

    def select(self, table: str, fallbacks: Mapping[str, str]) -> str:
        """A column list in which a missing column, or an empty value, becomes its SQL fallback.

        A fallback that is not quoted text asks for a count or an amount, and also replaces what is neither.
        """

        def column(name: str, fallback: str) -> str:
            if fallback.startswith("'"):
                return f"ifnull({name}, {fallback})"
            return f"iif({name} BETWEEN 0 AND 1e18, {name}, {fallback})"

        present = self.columns(table)
        return ", ".join(column(name, sql) if name in present else sql for name, sql in fallbacks.items())

    def _execute(self, sql: str, values: Sequence[object]) -> tuple[list[str], list[Any]]:
        self._deadline = time.monotonic() + DEADLINE
        try:
            cursor = self._connection.execute(sql, values)
            return [column[0] for column in cursor.description or ()], cursor.fetchall()
        except sqlite3.Error as error:
            raise explain(error, self.home) from error


spare = Spare[tuple[ExitStack, StateDb]](0.5, lambda held: held[0].close())


@contextmanager
def connect(home: Home) -> Iterator[StateDb]:
    """Raises `Unreadable` or `Busy`, and so does every read."""
    opened = False
    try:
        with open_state_db(home) as connection:
            opened = True
            db = StateDb(connection, home)
            if not db.columns("messages") and not db.rows("SELECT 1 FROM sqlite_master LIMIT 1"):
                raise _no_database(home)
            yield db
    except sqlite3.Error as error:
        if opened:
            raise  # From the caller's own database: `StateDb` has already explained any from this one.
        raise explain(error, home) from error


@contextmanager
def connect_again(home: Home, signature: str) -> Iterator[StateDb]:
    """Searches in quick succession share a connection, while the files' signature stays the same."""
    stack, db = spare.take((home, signature)) or (ExitStack(), None)
    with stack:
        db = db or stack.enter_context(connect(home))
        yield db
        spare.keep((home, signature), (stack.pop_all(), db))


def as_list(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def explain(error: sqlite3.Error, home: Home) -> Refusal:
    code, path = error_code(error), str(home.state_db)
    if code == sqlite3.SQLITE_CANTOPEN and _is_absent(home):
        return _no_database(home)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return Busy(msg("Another program has locked %(path)s. Try again when it has finished.", path=path))
    if code == sqlite3.SQLITE_INTERRUPT:
        return Busy(msg("Reading %(path)s took too long and was stopped. Try again.", path=path))
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(home, str(error))
    if code == sqlite3.SQLITE_ERROR:
        message = msg(
            "%(path)s is not laid out as Hermes is known to write it (%(cause)s). "
            "Check that this is the right home, or update hermes-web.",
            path=path,
            cause=str(error),
        )
    else:
        message = msg(
            "%(path)s cannot be read (%(cause)s). Run hermes-web as the same user as Hermes, "
            "on the machine whose disk holds the file.",
            path=path,
            cause=str(error),
        )
    return Unreadable(message)


def damaged(home: Home, cause: str) -> Unreadable:
    return Unreadable(
        msg(
            "%(path)s is damaged (%(cause)s). Stop Hermes and restore the file from a backup, "
            "or try “hermes sessions repair” (Hermes 0.19 and later).",
            path=str(home.state_db),
            cause=cause,
        )
    )


def _as_text(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _is_absent(home: Home) -> bool:
    try:
        home.state_db.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _no_database(home: Home) -> NoDatabase:
    return NoDatabase(
        msg(
            "There is no conversation database at %(path)s yet. Hermes creates it when you first talk to it.",
            path=str(home.state_db),
        )
    )
