"""Which Hermes uses a home: what our plugin reported from inside it, else what the home's files show."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any

from hermes_web.hermes.home import Home, open_state_db
from hermes_web.plugin import status

_CONFIG_VERSION = re.compile(rb"^_config_version: *([0-9]{1,6})\b", re.MULTILINE)
_CONFIG_BYTES = 1_000_000
_VERSION = re.compile(r"([0-9]{1,4})\.([0-9]{1,4})[\w.+-]{0,40}", re.ASCII)


class Release(IntEnum):
    """The kinds of behaviour that we tell apart, oldest first. Compare with `>=`."""

    V0_13 = 13
    V0_15 = 15
    V0_19 = 19
    """Also 0.16 to 0.18."""
    V0_20 = 20
    V0_22 = 22
    """Whatever came after 0.20. Checked on a fork alone."""

    def __str__(self) -> str:
        return f"0.{self.value}"


LATEST = Release.V0_19
"""The maker's last package. It stands in where a home shows nothing."""


@dataclass(frozen=True)
class Checked:
    """A Hermes on which the contract tests ran. docs/hermes.md has the same list."""

    version: str
    release: Release
    schema: int
    config_version: int
    is_fork: bool = False
    lacks: tuple[str, ...] = ()
    """The capabilities that this Hermes does not have."""


CHECKED = (
    Checked("0.13.0", Release.V0_13, 11, 23, lacks=("pending",)),
    Checked("0.15.2", Release.V0_15, 13, 24, lacks=("pending",)),
    Checked("0.16.0", Release.V0_19, 14, 27, lacks=("pending",)),
    Checked("0.17.0", Release.V0_19, 16, 30),
    Checked("0.18.0", Release.V0_19, 17, 32),
    Checked("0.19.0", Release.V0_19, 22, 33),
    Checked("0.20.3", Release.V0_20, 26, 37),
    Checked("0.22.2.post1", Release.V0_22, 31, 50, is_fork=True),
)
_FIRST_COLUMNS = {
    "messages.observed": Release.V0_15,
    "messages.compacted": Release.V0_19,
    "sessions.system_prompt_hash": Release.V0_20,
    "sessions.tool_names": Release.V0_22,
}
"""A newer Hermes adds its columns at start-up, even when it cannot raise the schema's number."""


@dataclass(frozen=True)
class Identity:
    """What is known about the Hermes that uses a home."""

    shown: Release | None = None
    """None if nothing shows it."""
    schema: int | None = None
    config_version: int | None = None
    version: str | None = None
    """As Hermes gave it to our plugin."""
    reported_defaults: Mapping[str, object] = field(default_factory=dict)

    @property
    def release(self) -> Release:
        return self.shown or LATEST

    @property
    def lookalike(self) -> Checked | None:
        """The checked Hermes whose files have the same numbers. An older config.yaml is no difference."""
        for checked in CHECKED:
            if self.schema is None:
                matches = checked.config_version == self.config_version
            else:
                matches = (
                    checked.schema == self.schema and (self.config_version or 0) <= checked.config_version
                )
            if matches and checked.release == self.shown:
                return checked
        return None

    @property
    def checked(self) -> Checked | None:
        """The checked Hermes that this one says it is, or else looks like."""
        if self.version:
            return next((checked for checked in CHECKED if checked.version == self.version), None)
        return self.lookalike


def detect(home: Home) -> Release:
    """Return the behaviour to expect of the home's Hermes."""
    return identify(home).release


def identify(home: Home) -> Identity:
    """Gather the evidence. The newest sign wins, since an upgrade reaches the files one by one."""
    schema, by_database, config_version = None, None, None
    with suppress(OSError, sqlite3.Error):
        if home.state_db.is_file():
            schema, by_database = _read_database(home, _stamp(home))
    with suppress(OSError):
        if home.config.is_file():
            written = home.config.stat()
            config_version = _read_config(home, (written.st_ino, written.st_mtime_ns, written.st_size))
    by_config = config_version and _first(c for c in CHECKED if config_version <= c.config_version)
    shown = max((sign for sign in (by_database, by_config) if sign), default=None)
    return _with_report(Identity(shown, schema, config_version), status.read(home.path))


def _with_report(seen: Identity, report: Mapping[str, Any]) -> Identity:
    """Add what the plugin reported, unless the files show that Hermes was upgraded since."""
    found = _VERSION.fullmatch(str(report.get("hermes_version")))
    number = (int(found[1]), int(found[2])) if found else (0, 0)
    # A checkout without an install stamp calls itself 0.0.0.
    said = _first(c for c in CHECKED if number <= (0, c.release)) if number > (0, 0) else None
    schema, defaults = report.get("schema"), report.get("defaults")
    is_outgrown = isinstance(schema, int) and schema < (seen.schema or 0)
    if is_outgrown or (said and seen.shown and said < seen.shown):
        return seen
    return Identity(
        said or seen.shown,
        seen.schema,
        seen.config_version,
        found[0] if found and said else None,
        defaults if isinstance(defaults, dict) else {},
    )


def _first(candidates: Iterator[Checked]) -> Release:
    """Return the release of the first candidate, or the newest if there is none."""
    return next(candidates, CHECKED[-1]).release


def _stamp(home: Home) -> tuple[int, ...]:
    """Return what differs whenever the database may have changed. A reader's empty log is no change."""
    database = home.state_db.stat()
    log = home.state_db.with_name("state.db-wal")
    written = log.stat() if log.exists() else None
    changes = (written.st_mtime_ns, written.st_size) if written and written.st_size else ()
    return database.st_ino, database.st_mtime_ns, database.st_size, *changes


@lru_cache(maxsize=32)
def _read_database(home: Home, _stamp: tuple[int, ...]) -> tuple[int | None, Release | None]:
    with open_state_db(home, glance=True) as connection:
        (schema,) = connection.execute("SELECT max(version) FROM schema_version").fetchone()
        columns = {
            f"{table}.{name}"
            for table in ("sessions", "messages")
            for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        }
    if not isinstance(schema, int):
        return None, None
    by_columns = [release for column, release in _FIRST_COLUMNS.items() if column in columns]
    return schema, max([_first(c for c in CHECKED if schema <= c.schema), *by_columns])


@lru_cache(maxsize=32)
def _read_config(home: Home, _stamp: tuple[int, ...]) -> int | None:
    with home.config.open("rb") as file:
        found = _CONFIG_VERSION.search(file.read(_CONFIG_BYTES).removeprefix(b"\xef\xbb\xbf"))
    return int(found[1]) if found else None
