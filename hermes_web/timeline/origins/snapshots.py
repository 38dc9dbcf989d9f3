"""The memory that conversations started with, each time that it differed from the time before."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from hermes_web.fs import replace_file
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace
from sessions.details import read_frozen_memory
from sessions.state_db import StateDb, session_start_sql

FILE = "origins-snapshots.json"
FORMAT = 1
_SETTLED = 3600
"""Seconds after its start by which a conversation has stored its prompt."""


class Snapshot(NamedTuple):
    time: float
    session_id: str
    blocks: Mapping[str, Sequence[str]]


def read(workspace: Workspace, db: StateDb) -> list[Snapshot]:
    """Oldest first. Prompts are large and mostly alike, so the ids of the repeats are cached."""
    rows = db.rows(f"SELECT {session_start_sql()} AS start, id FROM sessions WHERE start > 0 ORDER BY 1, 2")
    settled = [row for row in rows if row[0] < time.time() - _SETTLED]
    repeats, known = _load(workspace), {session for _, session in rows}
    # A repeat says something new once the conversation that it repeated has been deleted.
    repeats = {session: of for session, of in repeats.items() if session in known and (not of or of in known)}
    count = len(repeats)
    found = list(_distinct(db, settled, repeats))
    if len(repeats) != count:
        with suppress(OSError):
            replace_file(workspace.folder / FILE, json_files.encode(FORMAT, {"repeats": repeats}))
    return [*found, *_distinct(db, [row for row in rows if row[0] > (settled or [[-1]])[-1][0]], {})]


def _distinct(db: StateDb, rows: Sequence[tuple[float, str]], repeats: dict[str, str]) -> Iterator[Snapshot]:
    last: Snapshot | None = None
    for started, session in rows:
        if session in repeats:
            continue
        blocks = read_frozen_memory(db, session)
        if not blocks or (last and blocks == last.blocks):
            repeats[session] = last.session_id if last and blocks else ""
        else:
            last = Snapshot(started, session, blocks)
            yield last


def _load(workspace: Workspace) -> dict[str, str]:
    with suppress(OSError, *json_files.MALFORMED):
        return dict(json_files.decode(FORMAT, (workspace.folder / FILE).read_bytes())["repeats"])
    return {}
