"""The one way to write to state.db: with no other connection, and with room on the disk."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hermes_web.errors import Busy, Unwritable
from hermes_web.fs import sqlite_uri
from hermes_web.hermes.home import Home
from hermes_web.message import listed, msg
from sessions import layout
from sessions.space import format_bytes
from sessions.state_db import StateDb, connection_cache, error_code, holders, quoted

_ATTEMPTS = 4


class InUse(Busy):
    """Another process has state.db open."""


def check_room(home: Home, needed: int) -> None:
    """Raise `Unwritable` unless the disk that holds state.db has `needed` bytes free."""
    free = shutil.disk_usage(home.state_db.resolve().parent).free
    if free < needed:
        raise Unwritable(
            msg(
                "This needs about %(needed)s of free disk space while it runs, and there is %(free)s. "
                "Free some, or delete fewer conversations at a time.",
                needed=format_bytes(needed),
                free=format_bytes(free),
            )
        )


@contextmanager
def writing(home: Home) -> Iterator[sqlite3.Connection]:
    """Open state.db in an exclusive transaction, which the caller commits.

    Raises `InUse` before any write.
    """
    wait_until_alone(home)
    try:
        with closing(
            sqlite3.connect(sqlite_uri(home.state_db, "mode=rw"), uri=True, timeout=3)
        ) as connection:
            # In this mode SQLite refuses if there is any other connection, even one that we could not see.
            connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            connection.execute("BEGIN EXCLUSIVE")
            yield connection
    except sqlite3.Error as error:
        if error_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise InUse(
                msg("Another program has the conversation database open. Stop Hermes, then try again.")
            ) from error
        raise Unwritable(
            msg(
                "The conversation database could not be changed (%(cause)s). Run “hermes-web doctor” to "
                "look for the reason.",
                cause=str(error),
            )
        ) from error


def unhurried(connection: sqlite3.Connection, home: Home) -> StateDb:
    """Return a reader on the writing connection, without the deadline that other reads have."""
    db = StateDb(connection, home)
    connection.set_progress_handler(None, 0)
    return db


def rewrite_file(connection: sqlite3.Connection, db: StateDb) -> None:
    """Merge Hermes's search indexes and vacuum, since deleted text stays in the file until both are done."""
    for table in [quoted(index.name) for index in layout.search_indexes(db) if index.is_usable]:
        connection.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    connection.commit()
    connection.execute("VACUUM")


def wait_until_alone(home: Home) -> None:
    """Wait a moment for other processes to close state.db, or raise `InUse`. Our server's reads are brief."""
    connection_cache.drop()
    for _ in range(_ATTEMPTS):
        if not (found := holders(home)):
            return
        time.sleep(0.25)
    raise InUse(
        msg(
            "The conversation database is open in %(processes)s. Stop Hermes, including its gateway, then "
            "try again.",
            processes=listed(sorted({holder.name for holder in found})),
        ),
        pids=[holder.pid for holder in found],
    )
