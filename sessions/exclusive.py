"""The one way to write to state.db: with no other connection, on a known layout, with room on the disk."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hermes_web.errors import Busy, Unwritable
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from sessions.space import format_bytes
from sessions.state_db import StateDb, connection_cache, error_code, holders

NEWEST_SCHEMA = 22
SEARCH_TABLES = ("messages_fts", "messages_fts_trigram")

# Hermes leaves rows in these when it deletes a session, or has SQLite delete them.
_KNOWN_SESSION_TABLES = (
    "messages",
    "session_model_usage",
    "compression_locks",
    "telegram_dm_topic_bindings",
)
_ATTEMPTS = 4


class InUse(Busy):
    """Another process has state.db open."""


def check_layout(db: StateDb) -> None:
    """Raise `Unwritable` if changing messages could leave traces behind or break Hermes's search."""
    if obstacle := _unknown_layout(db):
        raise Unwritable(
            msg(
                "This state.db has a layout that hermes-web cannot change safely (%(obstacle)s). "
                "Use Hermes's own “hermes sessions delete” instead.",
                obstacle=obstacle,
            )
        )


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
        with closing(sqlite3.connect(f"{home.state_db.as_uri()}?mode=rw", uri=True, timeout=3)) as connection:
            # In this mode SQLite refuses if there is any other connection, even one that we could not see.
            connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            connection.execute("BEGIN EXCLUSIVE")
            yield connection
    except sqlite3.Error as error:
        if error_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise InUse(msg("Another program has state.db open. Stop Hermes, then try again.")) from error
        raise Unwritable(
            msg(
                "state.db could not be changed (%(cause)s). Run “hermes-web doctor” to look for the reason.",
                cause=str(error),
            )
        ) from error


def rewrite_file(connection: sqlite3.Connection) -> None:
    """Merge Hermes's search indexes and vacuum, since deleted text stays in the file until both are done."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for table in tables.intersection(SEARCH_TABLES):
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
            "state.db is open in %(processes)s. Stop Hermes, including its gateway, then try again.",
            processes=", ".join(f"{holder.name} (PID {holder.pid})" for holder in found),
        )
    )


def _unknown_layout(db: StateDb) -> str | None:
    """Return the schema version or the table that we do not know how to change, or None."""
    version = (
        db.rows("SELECT max(version) FROM schema_version")[0][0] if db.columns("schema_version") else None
    )
    if not isinstance(version, int) or version > NEWEST_SCHEMA:
        return f"schema_version = {version}"
    triggers = {row[0] for row in db.rows("SELECT name FROM sqlite_master WHERE type = 'trigger'")}
    for table, sql in db.rows("SELECT name, upper(sql) FROM sqlite_master WHERE type = 'table'"):
        if sql.startswith("CREATE VIRTUAL"):
            if table not in SEARCH_TABLES or f"{table}_delete" not in triggers:
                return str(table)
        elif table == "system_prompts" or (
            table not in _KNOWN_SESSION_TABLES and {"session_id", "message_id"} & db.columns(table)
        ):
            return str(table)
    return None
