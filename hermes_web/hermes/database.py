"""The one way to look into state.db: read-only, briefly, and never as a plain file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hermes_web.hermes.home import Home


@contextmanager
def read_only(home: Home, *, glance: bool = False) -> Iterator[sqlite3.Connection]:
    """Raises `sqlite3.Error`. There is no writable fallback: one could strand a running Hermes.

    Reading a closed database leaves empty -wal and -shm files beside it. A `glance` leaves none and never
    waits, but would not notice Hermes starting meanwhile: it is for a tiny query that may fail.
    """
    uri = f"{home.state_db.as_uri()}?mode=ro"
    if glance and not any(Path(f"{home.state_db.resolve()}-{log}").exists() for log in ("wal", "journal")):
        uri += "&immutable=1"
    with closing(
        sqlite3.connect(uri, uri=True, timeout=0 if glance else 1, check_same_thread=False)
    ) as connection:
        yield connection
