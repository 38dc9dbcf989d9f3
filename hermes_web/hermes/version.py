"""Which release of Hermes uses a home, as far as the home shows it."""

import re
import sqlite3
from enum import IntEnum
from functools import lru_cache

from hermes_web.hermes.home import Home, open_state_db

_CONFIG_VERSION = re.compile(rb"^_config_version: *([0-9]{1,6})\b", re.MULTILINE)
_CONFIG_BYTES = 1_000_000


class Release(IntEnum):
    """The releases whose behaviour we mirror, oldest first."""

    V0_13 = 13
    V0_15 = 15
    V0_19 = 19

    def __str__(self) -> str:
        return f"0.{self.value}"


LATEST = Release.V0_19


def detect(home: Home) -> Release:
    """Return the home's release.

    Every run upgrades state.db, so that decides; config.yaml counts until then.
    """
    try:
        if not home.state_db.is_file():
            return _from_config(home)
        return _from_database(home, _stamp(home))
    except (OSError, sqlite3.Error):
        return LATEST


def _stamp(home: Home) -> tuple[int, ...]:
    """Return what differs whenever the database may have changed. A reader's empty log is no change."""
    database = home.state_db.stat()
    log = home.state_db.with_name("state.db-wal")
    written = log.stat() if log.exists() else None
    changes = (written.st_mtime_ns, written.st_size) if written and written.st_size else ()
    return database.st_ino, database.st_mtime_ns, database.st_size, *changes


@lru_cache(maxsize=32)
def _from_database(home: Home, _stamp: tuple[int, ...]) -> Release:
    with open_state_db(home, glance=True) as connection:
        (schema,) = connection.execute("SELECT max(version) FROM schema_version").fetchone()
        columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('messages')")}
    # A newer release adds its columns at start-up, even when it cannot raise the number.
    if not isinstance(schema, int) or schema > 13 or "compacted" in columns:
        return LATEST
    return Release.V0_15 if schema > 11 or "observed" in columns else Release.V0_13


def _from_config(home: Home) -> Release:
    if not home.config.is_file():
        return LATEST
    with home.config.open("rb") as file:
        found = _CONFIG_VERSION.search(file.read(_CONFIG_BYTES).removeprefix(b"\xef\xbb\xbf"))
    if not found or int(found[1]) > 24:
        return LATEST
    return Release.V0_15 if int(found[1]) == 24 else Release.V0_13
