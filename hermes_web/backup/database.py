"""state.db in a backup. It is only ever copied by SQLite, which respects a running Hermes's locks."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from hermes_web import fs
from hermes_web.backup import scratch
from hermes_web.errors import Busy, Unwritable
from hermes_web.fs import rename, sqlite_uri
from hermes_web.hermes.home import Home, open_state_db
from hermes_web.jobs import Progress
from hermes_web.message import msg
from sessions import exclusive, state_db
from sessions.state_db import file_stats

_PAGES_PER_STEP = 2048
_MAX_RESTARTS = 10
_SUFFIXES = ("-wal", "-shm", "-journal", "")


def size(home: Home) -> int:
    """Return the bytes of state.db with its logs."""
    return sum(state.st_size for state in file_stats(home))


def snapshot(home: Home, file: Path, progress: Progress) -> None:
    """Copy state.db as it is at one moment into a single file, and check the copy."""
    left, restarts = float("inf"), 0

    def report(status: int, remaining: int, total: int) -> None:
        nonlocal left, restarts
        left, restarts = remaining, restarts + (remaining >= left)
        if restarts > _MAX_RESTARTS:
            raise Busy(
                msg(
                    "Hermes keeps writing to its conversation database, so it cannot be copied. Try "
                    "again when Hermes is idle."
                )
            )
        progress(msg("Copying conversations"), 1 - remaining / max(total, 1))

    try:
        with open_state_db(home) as source, closing(sqlite3.connect(file)) as copy:
            if source.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
                # An open read pins the moment and stops no writer. With any other journal it would stop
                # Hermes, so there each step lets go, and the copy starts again if Hermes wrote.
                source.execute("BEGIN").execute("SELECT count(*) FROM sqlite_master").fetchall()
            source.backup(copy, pages=_PAGES_PER_STEP, progress=report)
            source.rollback()
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise state_db._as_refusal(error, home) from error
    progress(msg("Checking conversations"))
    if damage := find_damage(file):
        raise state_db.damaged(home, damage)


def find_damage(file: Path) -> str | None:
    """Return what is wrong with a copy of state.db, or None."""
    try:
        with closing(sqlite3.connect(sqlite_uri(file, "mode=ro&immutable=1"), uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            if not {("messages",), ("sessions",)} <= set(tables):
                return "no such table: messages"
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        return str(error)
    return None if verdict == "ok" else " ".join(verdict.split())


@contextmanager
def installing(home: Home, copy: Path) -> Iterator[Callable[[], Path | None]]:
    """Keep others out of state.db, or refuse at once if it is in use.

    Yields a function that puts the copy in place, and returns where the old database is kept.
    """
    scratch.require_room(home.path, 2 * copy.stat().st_size + size(home))
    if not home.state_db.exists():
        yield partial(_add, home, copy)
        return
    with ExitStack() as held:
        try:
            connection = held.enter_context(exclusive.writing(home))
        except Unwritable as refusal:
            cause = refusal.__cause__
            code = state_db.error_code(cause) if isinstance(cause, sqlite3.Error) else 0
            if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            yield partial(_add, home, copy, over_damaged=True)
        else:
            yield partial(_overwrite, home, copy, connection)


def _add(home: Home, copy: Path, *, over_damaged: bool = False) -> Path | None:
    """Rename the copy into place, where there is no database or only a damaged one."""
    target = home.state_db.resolve()
    temporary, aside = scratch.temporary_beside(target, copy.parent), _set_aside_path(home)
    try:
        fs.write_temporary(temporary, b"", like=target)
        shutil.copyfile(copy, temporary)
        fs.sync_to_disk(temporary)
        if target.exists() and not over_damaged:
            raise exclusive.InUse(
                msg("Hermes began a new conversation database meanwhile. Stop Hermes, then restore again.")
            )
        for suffix in _SUFFIXES:  # A log that was left behind would be played into the new database.
            if (old := Path(f"{target}{suffix}")).exists():
                rename(old, Path(f"{aside}{suffix}"))
        rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
    return aside if over_damaged else None


def _overwrite(home: Home, copy: Path, connection: sqlite3.Connection) -> Path:
    """Copy over the database in one transaction, so that whoever opens it finds the old or the new."""
    aside = _set_aside_path(home)
    connection.commit()  # The connection keeps its exclusive lock.
    fs.write_temporary(aside, b"", like=home.state_db)
    with closing(sqlite3.connect(aside)) as old:
        connection.backup(old)
    with closing(sqlite3.connect(copy)) as new:
        new.backup(connection)
    return aside


def _set_aside_path(home: Home) -> Path:
    stem = f"{home.state_db.resolve()}.before-restore-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    while os.path.lexists(stem):
        stem += "+"
    return Path(stem)
