"""The messages in which the user or the agent said something, as the search index knows them."""

import sqlite3
from collections.abc import Iterator, Sequence

from sessions.state_db import IN_LIST, as_list


def newest_first(index: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    """The id and the checksum of each. Copies and undone messages are left out."""
    yield from index.execute(
        "SELECT message, checksum FROM documents WHERE document IN (SELECT rowid FROM talk)"
        " AND document NOT IN hidden ORDER BY time DESC, message DESC"
    )


def conversations(index: sqlite3.Connection, sessions: Sequence[str]) -> dict[str, str]:
    """The conversation that each session is part of."""
    return dict(
        index.execute(f"SELECT id, conversation FROM sessions WHERE id {IN_LIST}", [as_list(sessions)])
    )
