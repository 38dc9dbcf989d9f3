"""The one way to look into state.db: read-only, briefly, and never as a plain file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hermes_web.hermes.home import Home


@contextmanager
def read_only(home: Home) -> Iterator[sqlite3.Connection]:
    """Raises `sqlite3.Error`. There is no writable fallback: one could strand a running Hermes."""
    with closing(sqlite3.connect(f"{home.state_db.as_uri()}?mode=ro", uri=True, timeout=1)) as connection:
        yield connection
