"""Finding a text in every table of state.db, and replacing it so that no byte of it stays in the file."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from hermes_web.errors import Busy, Unwritable
from hermes_web.hermes import entries, prompt
from hermes_web.message import msg
from hermes_web.text.scrub import Scrubber, is_binary
from hermes_web.workspace import Workspace
from sessions import exclusive, indexer, search_index, state_db
from sessions.messages import STRUCTURED, decode_calls, decode_content, result_text
from sessions.space import format_bytes
from sessions.state_db import StateDb, file_stats, quoted

_CHUNK = 100
_OPENING_LENGTH = 60
_PREFIX = STRUCTURED.encode()
_STRUCTURAL_COLUMN = re.compile(
    r"(?:.*_)?(?:id|key|hash|state|status|source|session|type|mode|scope|reason)|role|model|tool_name|holder"
)
_JSON_COLUMN = re.compile(r"tool_calls|reasoning_details|codex_.*|model_config|.*_json")


@dataclass(frozen=True)
class Row:
    """A row of state.db that holds the text."""

    table: str
    rowid: int
    session: str
    cells: Mapping[str, bytes]
    """Those that hold the text."""

    def text(self, column: str) -> str:
        """Return a cell as readable text."""
        raw = self.cells[column]
        if column == "tool_calls":
            return "\n".join(call.text for call in decode_calls(raw))
        return result_text(decode_content(raw))


def rows_holding(db: StateDb, scrubber: Scrubber) -> Iterator[Row]:
    """Yield the rows that hold the text. All columns are read, so one that a later Hermes adds is too."""
    for table in _tables(db):
        columns = sorted(db.columns(table))
        # As blobs, because structured content starts with a NUL and text need not be valid UTF-8.
        cells = ", ".join(
            f"iif(typeof({c}) IN ('text', 'blob'), CAST({c} AS BLOB), NULL)" for c in map(quoted, columns)
        )
        session = "session_id" if "session_id" in columns else "''"
        sql = f"SELECT rowid, {session}, {cells} FROM {quoted(table)} WHERE rowid > ? ORDER BY rowid LIMIT ?"
        after = -(2**63)
        while rows := db.rows(sql, after, _CHUNK):
            after = rows[-1][0]
            for rowid, owner, *values in rows:
                if scrubber.count(b"\n".join(filter(None, values))):
                    named = zip(columns, values, strict=True)
                    if holding := {name: raw for name, raw in named if raw and scrubber.count(raw)}:
                        yield Row(table, rowid, str(owner), holding)


def scrub(workspace: Workspace, scrubber: Scrubber) -> None:
    """Replace the text in every table, and rewrite the file. If cut short, it changes all rows or none.

    Raises `Busy` while another program has state.db open.
    """
    home = workspace.home
    with state_db.connect(home) as db:
        exclusive.check_layout(db)
    _check_room(workspace)
    try:
        # Holding the index's lock also keeps our own server's indexer out of state.db.
        with search_index.lock(workspace, indexer.LOCK_TIMEOUT), exclusive.writing(home) as connection:
            db = StateDb(connection, home)
            connection.set_progress_handler(None, 0)  # A read has a deadline; this takes as long as it must.
            for row in rows_holding(db, scrubber):
                _scrub_row(connection, row, scrubber)
            connection.commit()
            exclusive.rewrite_file(connection)
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except exclusive.InUse as error:
        raise Busy(
            msg("Hermes or another program has it open. Stop Hermes, including its gateway, then finish.")
        ) from error


def _tables(db: StateDb) -> list[str]:
    """Return the tables, without the search indexes, which Hermes's triggers keep up to date."""
    tables = db.rows("SELECT name, upper(sql) FROM sqlite_master WHERE type = 'table' ORDER BY name")
    indexes = tuple(name for name, sql in tables if sql.startswith("CREATE VIRTUAL"))
    return [n for n, sql in tables if not n.startswith(("sqlite_", *indexes)) and "WITHOUT ROWID" not in sql]


def _check_room(workspace: Workspace) -> None:
    needed = 2 * sum(state.st_size for state in file_stats(workspace.home))
    try:
        exclusive.check_room(workspace.home, needed)
    except Unwritable as error:
        raise Unwritable(
            msg(
                "Rewriting it needs %(needed)s of free disk space. Free some, then finish.",
                needed=format_bytes(needed),
            )
        ) from error


def _scrub_row(connection: sqlite3.Connection, row: Row, scrubber: Scrubber) -> None:
    for column, before in row.cells.items():
        if _STRUCTURAL_COLUMN.fullmatch(column) or (after := _scrubbed(column, before, scrubber)) == before:
            continue
        if (row.table, column) == ("sessions", "title"):
            after = _unique_title(connection, after)
        # A blob may be text that a program stored as bytes. A binary one is left whole.
        cell = quoted(column)
        sql = (
            f"UPDATE {quoted(row.table)} SET {cell} = iif(typeof({cell}) = 'blob', :new, CAST(:new AS TEXT))"
            f" WHERE rowid = :row AND NOT (typeof({cell}) = 'blob' AND :binary)"
        )
        binary = is_binary(before.removeprefix(_PREFIX))
        connection.execute(sql, {"new": after, "row": row.rowid, "binary": binary})


def _scrubbed(column: str, raw: bytes, scrubber: Scrubber) -> bytes:
    if column == "system_prompt":
        raw = _with_new_counts(raw, scrubber)
    if raw.startswith(_PREFIX):
        return _PREFIX + scrubber.record(raw.removeprefix(_PREFIX))
    return scrubber.record(raw) if _JSON_COLUMN.fullmatch(column) else scrubber.data(raw)


def _with_new_counts(raw: bytes, scrubber: Scrubber) -> bytes:
    """Correct the length in each memory block's header, since only that tells where the block ends."""
    text = raw.decode(errors="surrogateescape")
    for block in map(entries.join, prompt.parse(text).values()):
        old_count = rf"(?<=— ){len(block):,}(?=/.*\n═+\n{re.escape(block[:_OPENING_LENGTH])})"
        text = re.sub(old_count, f"{len(scrubber.text(block)):,}", text, count=1)
    return text.encode(errors="surrogateescape")


def _unique_title(connection: sqlite3.Connection, title: bytes) -> bytes:
    """Add a number if the title is taken, as Hermes requires. It would take “title #2” for a continuation."""
    sql = "SELECT 1 FROM sessions WHERE title = CAST(? AS TEXT)"
    candidates = (title if number == 1 else b"%s (%d)" % (title, number) for number in count(1))
    return next(free for free in candidates if not connection.execute(sql, [free]).fetchone())
