"""Reading state.db in any of its layouts: connections, errors, the state of its files, and timestamps."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

from hermes_web.errors import Busy, Refusal, Unreadable
from hermes_web.hermes.home import Home, open_state_db
from hermes_web.message import msg

T = TypeVar("T")

DEADLINE = 15.0
"""Seconds that one statement may take. A long read keeps Hermes from trimming its log."""

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Takes `as_list(...)`, which has no limit on its length."""

UNKNOWN_TIME = 0.0
"""Stands for a timestamp that cannot be true. Those beside it are used where there are any."""
_EARLIEST = 946_684_800
"""The year 2000. An earlier time comes from a clock that was never set."""
_CLOCK_ERROR = 366 * 86_400
_NEIGHBOURS = 50


class NoDatabase(Unreadable):
    """Hermes has not stored a conversation in this home yet."""


class StateDb:
    """A connection to state.db. Each statement is read to its end at once, so no lock outlasts it."""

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
        """Return a table's columns, if it exists. Hermes adds columns whatever its schema version says."""
        if table not in self._columns:
            self._columns[table] = {row[1] for row in self.rows(f"PRAGMA table_info({quoted(table)})")}
        return self._columns[table]

    def select(self, table: str, fallbacks: Mapping[str, str]) -> str:
        """Return a column list in which a missing column, or an empty value, becomes its SQL fallback.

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
            raise _as_refusal(error, self.home) from error


class ConnectionCache(Generic[T]):
    """Keeps one connection for a moment after use, since opening one takes longer than most searches.

    Whichever thread asks next gets it. If none does within `seconds`, it is closed.
    """

    def __init__(self, seconds: float, close: Callable[[T], None]) -> None:
        self._seconds = seconds
        self._close = close
        self._lock = threading.Lock()
        self._cached: tuple[object, T] | None = None
        self._expires_at = 0.0
        self._has_timer = False

    def take(self, key: object) -> T | None:
        """Return the connection that was kept under this key, if any. Any other is closed."""
        with self._lock:
            if self._cached and self._cached[0] == key:
                (_, connection), self._cached = self._cached, None
                return connection
            self._release()
        return None

    def keep(self, key: object, connection: T) -> None:
        with self._lock:
            self._release()
            self._cached, self._expires_at = (key, connection), time.monotonic() + self._seconds
            if not self._has_timer:
                self._has_timer = True
                threading.Thread(target=self._expire, name="connection-cache", daemon=True).start()

    def drop(self) -> None:
        with self._lock:
            self._release()

    def _expire(self) -> None:
        while True:
            time.sleep(max(self._expires_at - time.monotonic(), 0))
            with self._lock:
                if time.monotonic() >= self._expires_at:
                    self._has_timer = False
                    self._release()
                    return

    def _release(self) -> None:
        held, self._cached = self._cached, None
        if held:
            self._close(held[1])


connection_cache = ConnectionCache[tuple[ExitStack, StateDb]](0.5, lambda held: held[0].close())


@dataclass(frozen=True)
class Holder:
    """A process that has state.db open."""

    pid: int
    name: str


@contextmanager
def connect(home: Home) -> Iterator[StateDb]:
    """Open state.db read-only. Raises `Unreadable` or `Busy`, and so does every read."""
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
        raise _as_refusal(error, home) from error


@contextmanager
def connect_cached(home: Home, signature: str) -> Iterator[StateDb]:
    """Like `connect`, but searches in quick succession share a connection while `signature` holds."""
    stack, db = connection_cache.take((home, signature)) or (ExitStack(), None)
    with stack:
        db = db or stack.enter_context(connect(home))
        yield db
        connection_cache.keep((home, signature), (stack.pop_all(), db))


def as_list(values: Iterable[object]) -> str:
    """Return the value to bind to `IN_LIST`."""
    return json.dumps(list(values))


def quoted(name: str) -> str:
    """Return a table's or column's name, quoted for SQL."""
    return '"' + name.replace('"', '""') + '"'


def error_code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code, without the extended bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def damaged(home: Home, cause: str) -> Unreadable:
    return Unreadable(
        msg(
            "%(path)s is damaged (%(cause)s). Stop Hermes and restore the file from a backup, "
            "or try “hermes sessions repair” (Hermes 0.19 and later).",
            path=str(home.state_db),
            cause=cause,
        )
    )


def file_stats(home: Home) -> list[os.stat_result]:
    """Return the status of the database and of its log, without those that are missing or empty.

    The files are not opened, since closing one would drop this process's locks on it.
    """
    stats = []
    for path in _file_paths(home)[:2]:
        with suppress(OSError):
            stats.append(Path(path).stat())
    return [stat for stat in stats if stat.st_size]


def signature(home: Home) -> str:
    """Return a text that changes whenever state.db is written."""
    return " ".join(f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}" for stat in file_stats(home))


def holders(home: Home) -> list[Holder]:
    """Return the other processes that have state.db open, as far as the system lets us see.

    Those of another user or container may be hidden, so a writer must also take SQLite's exclusive lock.
    """
    import psutil  # Only needed before a write; an idle server does without it.

    paths = set(map(os.path.realpath, _file_paths(home)))
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and any(file.path in paths for file in process.open_files()):
                found.append(Holder(process.pid, process.name()))
    return found


def valid_time(value: object) -> float:
    """Return a stored time in seconds, or `UNKNOWN_TIME`. Some platforms report milliseconds."""
    if not isinstance(value, int | float):
        return UNKNOWN_TIME
    latest = _latest_valid_time()
    value = value / 1000 if value > latest else value
    return value if _EARLIEST <= value <= latest else UNKNOWN_TIME


def valid_time_sql(column: str) -> str:
    """Return `valid_time` as SQL, with NULL for unknown. Text and blobs sort after every number."""
    latest = _latest_valid_time()
    return (
        f"CASE WHEN {column} BETWEEN {_EARLIEST} AND {latest} THEN {column}"
        f" WHEN {column} BETWEEN {_EARLIEST * 1000} AND {latest * 1000} THEN {column} / 1000.0 END"
    )


def message_time_sql() -> str:
    """Return SQL for the time of a row of `messages`: its own, else a neighbour's, else its session's."""
    valid = valid_time_sql("other.timestamp")
    neighbour = (
        f"SELECT {valid} FROM messages other WHERE +other.session_id = messages.session_id"
        f" AND {valid} IS NOT NULL AND other.id BETWEEN"
    )
    return (
        f"coalesce({valid_time_sql('messages.timestamp')},"
        f" ({neighbour} messages.id - {_NEIGHBOURS} AND messages.id ORDER BY other.id DESC LIMIT 1),"
        f" ({neighbour} messages.id AND messages.id + {_NEIGHBOURS} ORDER BY other.id LIMIT 1),"
        f" (SELECT coalesce({valid_time_sql('started_at')}, {valid_time_sql('ended_at')}) FROM sessions"
        f" WHERE sessions.id = messages.session_id), {UNKNOWN_TIME})"
    )


def session_start_sql() -> str:
    """Return SQL for the start of a row of `sessions`: as stored, else its first message, else its end."""
    return (
        f"coalesce({valid_time_sql('sessions.started_at')},"
        f" (SELECT min({valid_time_sql('timestamp')}) FROM messages WHERE session_id = sessions.id),"
        f" {valid_time_sql('sessions.ended_at')}, {UNKNOWN_TIME})"
    )


def local_time(timestamp: float) -> datetime:
    """Return a timestamp in the local time zone. Windows cannot convert the first day of 1970."""
    return datetime.fromtimestamp(max(timestamp, 86_400), UTC).astimezone()


def _as_refusal(error: sqlite3.Error, home: Home) -> Refusal:
    """Return the refusal that explains an SQLite error to the user."""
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


def _file_paths(home: Home) -> list[str]:
    # SQLite keeps its side files beside the real file, not beside a link to it.
    path = home.state_db
    real = str(path.resolve() if path.is_symlink() else path)
    return [real + suffix for suffix in ("", "-wal", "-shm")]


def _latest_valid_time() -> int:
    """Return the latest credible timestamp. It changes once a day, so SQLite can reuse its statements."""
    return int(time.time()) // 86_400 * 86_400 + _CLOCK_ERROR
