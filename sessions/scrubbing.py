"""Finding a text in every table of state.db, and replacing it so that no byte of it stays in the file."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from hermes_web.errors import Busy, Unreadable, Unwritable
from hermes_web.hermes import entries, prompt
from hermes_web.message import Message, msg
from hermes_web.text.scrub import Scrubber, is_binary
from hermes_web.workspace import Workspace
from sessions import exclusive, indexer, layout, search_index, state_db
from sessions.messages import STRUCTURED, decode_calls, decode_content, result_text
from sessions.space import format_bytes
from sessions.state_db import StateDb, file_stats, quoted

_CHUNK = 100
_OPENING_LENGTH = 60
_PREFIX = STRUCTURED.encode()
_PASSES = 3
_NAMES_SHOWN = 5
_ID_COLUMN = re.compile(r"(?:.*_)?(?:u?ids?|hash|session|session_key)")
_CODE_COLUMN = re.compile(r"(?:.*_)?(?:key|state|status|source|type|mode|scope|reason)|role|model|tool_name")
_RETIRED_INDEX = "fts_v22_trash_"
"""Hermes 0.20 renames the tables of an index that it replaces, and empties them bit by bit."""
_JSON_COLUMN = re.compile(r"tool_calls|reasoning_details|codex_.*|model_config|.*_json")


@dataclass(frozen=True)
class Row:
    """A row of state.db that holds the text."""

    table: str
    key: Sequence[object]
    """Its values of `layout.row_key`."""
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
    """Yield the rows that hold the text. All tables and columns are read, whatever Hermes calls them."""
    for table in layout.text_tables(db):
        columns, key = sorted(db.columns(table)), layout.row_key(db, table)
        # As blobs, because structured content starts with a NUL and text need not be valid UTF-8.
        cells = ", ".join(
            f"iif(typeof({c}) IN ('text', 'blob'), CAST({c} AS BLOB), NULL)" for c in map(quoted, columns)
        )
        session = "CAST(session_id AS TEXT)" if "session_id" in columns else "''"
        for row in _read_in_chunks(db, table, key, f"{session}, {cells}"):
            owner, *values = row[len(key) :]
            if scrubber.count(b"\n".join(filter(None, values))):
                named = zip(columns, values, strict=True)
                if holding := {name: raw for name, raw in named if raw and scrubber.count(raw)}:
                    yield Row(table, row[: len(key)], str(owner), holding)


def scrub(workspace: Workspace, scrubber: Scrubber) -> None:
    """Replace the text in every table, check the result, and rewrite the file. If cut short, nothing changes.

    Raises `Busy` while another program has state.db open. If some rows refuse the change, the others are
    cleaned, and `Unwritable` says what will work.
    """
    home = workspace.home
    with state_db.connect(home):  # Explains a database that is missing or cannot be read.
        _check_room(workspace)
    try:
        # Holding the index's lock also keeps our own server's indexer out of state.db.
        with search_index.lock(workspace, indexer.LOCK_TIMEOUT), exclusive.writing(home) as connection:
            db = exclusive.unhurried(connection, home)
            connection.execute("PRAGMA defer_foreign_keys = ON")
            _empty_retired_indexes(connection, db)
            sizes = _row_counts(db)
            refused = _scrub_tables(connection, db, scrubber)
            _check_no_row_lost(db, sizes)
            _repair_indexes(connection, db)
            connection.commit()
            exclusive.rewrite_file(connection, db)
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if refused:
                raise Unwritable(_why_refused(db, refused))
    except exclusive.InUse as error:
        raise Busy(
            msg("Hermes or another program has it open. Stop Hermes, including its gateway, then finish.")
        ) from error


def foreign_indexes(db: StateDb) -> list[str]:
    """Return the search indexes that only Hermes can read or change."""
    return [index.name for index in layout.search_indexes(db) if not index.is_usable]


def _read_in_chunks(db: StateDb, table: str, key: Sequence[str], columns: str) -> Iterator[Any]:
    """Yield each row's key and columns. Short reads let a running Hermes trim its log."""
    names = ", ".join(key)
    select, order = f"SELECT {names}, {columns} FROM {quoted(table)}", f"ORDER BY {names} LIMIT {_CHUNK}"
    rows = db.stored_rows(f"{select} {order}")
    yield from rows
    while len(rows) == _CHUNK:
        last = rows[-1][: len(key)]
        rows = db.stored_rows(f"{select} WHERE ({names}) > ({', '.join('?' * len(key))}) {order}", *last)
        if rows and rows[-1][: len(key)] == last:
            raise Unreadable(msg("The table %(table)s has keys that are not valid text.", table=table))
        yield from rows


def _scrub_tables(connection: sqlite3.Connection, db: StateDb, scrubber: Scrubber) -> list[tuple[Row, str]]:
    """Scrub until a search finds nothing more to change, and return the rows that refused, with the cause.

    One pass is not enough, since a trigger may copy the old text to another table.
    """
    for _ in range(_PASSES):
        refused, is_changed = [], False
        for row in list(rows_holding(db, scrubber)):
            connection.execute("SAVEPOINT row")
            try:
                is_changed |= _scrub_row(connection, db, row, scrubber)
            except sqlite3.Error as error:
                if state_db.error_code(error) not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
                    raise
                connection.execute("ROLLBACK TO row")
                refused.append((row, str(error)))
            connection.execute("RELEASE row")
        if not is_changed:
            return refused
    raise _failed_check(row.table)


def _row_counts(db: StateDb) -> dict[str, int]:
    """Count the rows of each table but the prompts, of which two may become one."""
    tables = (table for table in layout.text_tables(db) if table != layout.PROMPTS)
    return {table: db.rows(f"SELECT count(*) FROM {quoted(table)}")[0][0] for table in tables}


def _check_no_row_lost(db: StateDb, before: Mapping[str, int]) -> None:
    for table, rows in _row_counts(db).items():
        if rows < before[table]:
            raise _failed_check(table)


def _failed_check(table: str) -> Unwritable:
    return Unwritable(
        msg(
            "Editing it had an unexpected effect on the table %(table)s, so nothing was changed. "
            "Delete the conversations that hold the text, then finish.",
            table=table,
        )
    )


def _why_refused(db: StateDb, refused: Sequence[tuple[Row, str]]) -> Message:
    sessions = list(dict.fromkeys(row.session for row, _ in refused if row.session))
    row, cause = refused[0]
    if not sessions:
        return msg(
            "The table %(table)s refuses the change (%(cause)s). Remove the text in Hermes, then finish.",
            table=row.table,
            cause=cause,
        )
    ids = " ".join([*sessions[:_NAMES_SHOWN], *(["…"] if sessions[_NAMES_SHOWN:] else [])])
    if indexes := foreign_indexes(db):
        return msg(
            "Only Hermes can change its search index %(index)s, so some messages cannot be edited. "
            "Delete their conversations (%(ids)s), run “hermes sessions optimize”, then finish.",
            index=indexes[0],
            ids=ids,
        )
    return msg(
        "The table %(table)s refuses the change (%(cause)s). "
        "Delete the conversations that hold the text (%(ids)s), then finish.",
        table=row.table,
        cause=cause,
        ids=ids,
    )


def _empty_retired_indexes(connection: sqlite3.Connection, db: StateDb) -> None:
    for table in layout.text_tables(db):
        if table.startswith(_RETIRED_INDEX):
            connection.execute(f"DELETE FROM {quoted(table)}")


def _repair_indexes(connection: sqlite3.Connection, db: StateDb) -> None:
    """Build again any search index that disagrees with its text, since it may keep the old words.

    Hermes builds an index over several runs, and notes in `state_meta` which rows it still lacks. Such an
    index cannot be compared with the text, but its triggers allow for the gap. Without them it is completed
    here, and the note is moved on, or Hermes would index those rows twice.
    """
    indexes = [index for index in layout.search_indexes(db) if index.is_usable]
    target = "SELECT value FROM state_meta WHERE key = 'fts_rebuild_high_water'"
    is_half_built = {"key", "value"} <= db.columns("state_meta") and bool(db.rows(target))
    half_built = [index for index in indexes if is_half_built and index.name in layout.SEARCH_TABLES]
    stale = [index for index in indexes if index not in half_built and not _agrees(connection, index)]
    if not all(index.follows_updates for index in half_built):
        stale += half_built
        connection.execute(f"INSERT OR REPLACE INTO state_meta VALUES ('fts_rebuild_progress', ({target}))")
    for table in (quoted(index.name) for index in stale):
        connection.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")


def _agrees(connection: sqlite3.Connection, index: layout.SearchIndex) -> bool:
    table = quoted(index.name)
    try:
        connection.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('integrity-check', 1)")
    except sqlite3.DatabaseError as error:
        if state_db.error_code(error) != sqlite3.SQLITE_CORRUPT:
            raise
        return False
    return True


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


def _scrub_row(connection: sqlite3.Connection, db: StateDb, row: Row, scrubber: Scrubber) -> bool:
    """Replace the text in one row, renew any hash of a changed cell, and return whether it changed."""
    table, key = quoted(row.table), ", ".join(layout.row_key(db, row.table))
    where = f"WHERE ({key}) = ({', '.join('?' * len(row.key))})"
    columns = sorted(db.columns(row.table))
    found = db.stored_rows(f"SELECT {', '.join(map(quoted, columns))} FROM {table} {where}", *row.key)
    stored = dict(zip(columns, found[0], strict=True)) if found else {}
    changes: dict[str, bytes] = {}
    for column, before in row.cells.items():
        # A blob may be text that a program stored as bytes. A binary one is left whole.
        is_whole = isinstance(stored.get(column), bytes) and is_binary(before.removeprefix(_PREFIX))
        if not found or is_whole or _is_identifier(row.table, column, before):
            continue
        if (after := _scrubbed(column, before, scrubber)) == before:
            continue
        is_title = (row.table, column) == ("sessions", "title")
        changes[column] = _unique_title(connection, after) if is_title else after
        old, new = (hashlib.sha256(text).hexdigest() for text in (before, after))
        for name in (name for name, value in stored.items() if value == old):
            changes[name] = new.encode()
            for child, link in layout.references_to(db, row.table, name):
                sql = f"UPDATE {quoted(child)} SET {quoted(link)} = ? WHERE {quoted(link)} = ?"
                connection.execute(sql, (new, old))
    if changes:
        cells = ", ".join(
            f"{quoted(name)} = {'?' if isinstance(stored[name], bytes) else 'CAST(? AS TEXT)'}"
            for name in changes
        )
        # Two prompts that differed only in the text now have one hash.
        verb = "UPDATE OR REPLACE" if row.table == layout.PROMPTS else "UPDATE"
        connection.execute(f"{verb} {table} SET {cells} {where}", [*changes.values(), *row.key])
    return bool(changes)


def _is_identifier(table: str, column: str, value: bytes) -> bool:
    """Return whether Hermes finds things by this value, so that it must stay. A sentence is never one."""
    is_code = table in ("messages", "sessions", "state_meta") and _CODE_COLUMN.fullmatch(column)
    return bool(is_code or _ID_COLUMN.fullmatch(column)) and b" " not in value


def _scrubbed(column: str, raw: bytes, scrubber: Scrubber) -> bytes:
    if column in ("system_prompt", "prompt"):
        raw = _with_new_counts(raw, scrubber)
    if raw.startswith(_PREFIX):
        return _PREFIX + scrubber.record(raw.removeprefix(_PREFIX))
    return scrubber.record(raw) if _JSON_COLUMN.fullmatch(column) else scrubber.data(raw)


def _with_new_counts(raw: bytes, scrubber: Scrubber) -> bytes:
    """Correct the length in each memory block's header, since only that tells where the block ends."""
    text = raw.decode(errors="surrogateescape")
    for block in map(entries.join, prompt.parse(text).values()):
        opening = re.escape(block[:_OPENING_LENGTH])
        header = rf"\[\d+% — {len(block):,}/(?P<limit>[-\d,.]+)(?= chars\]\n═+\n{opening})"
        if found := re.search(header, text):
            length, limit = len(scrubber.text(block)), found["limit"].replace(",", "")
            percent = min(100, int(length / int(limit) * 100)) if limit.isdecimal() and int(limit) else 0
            text = f"{text[: found.start()]}[{percent}% — {length:,}/{found['limit']}{text[found.end() :]}"
    return text.encode(errors="surrogateescape")


def _unique_title(connection: sqlite3.Connection, title: bytes) -> bytes:
    """Add a number if the title is taken, as Hermes requires. It would take “title #2” for a continuation."""
    sql = "SELECT 1 FROM sessions WHERE title = CAST(? AS TEXT)"
    candidates = (title if number == 1 else b"%s (%d)" % (title, number) for number in count(1))
    return next(free for free in candidates if not connection.execute(sql, [free]).fetchone())
