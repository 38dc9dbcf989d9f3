"""The index's file: its tables, opening it, and throwing it away."""

import re
import sqlite3
import string
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from operator import add
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hermes_web.errors import Busy, Unwritable
from hermes_web.message import msg
from hermes_web.text.fold import UNSPACED, Kind, fold, kind
from hermes_web.text.query import All, Either, Node, Not, Term
from hermes_web.workspace import Workspace
from sessions.state_db import IN_LIST, ConnectionCache, as_list, error_code

VERSION = 2
"""Raise it when the tables, the tokens or the folding change."""

TIERS = ("talk", "work", "cron")
"""A table each, best first: what was said, what tools and subagents did, scheduled jobs."""

_SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, conversation TEXT, source TEXT, fingerprint TEXT
);
-- A message that is edited gets a new document: its old tokens stay until the next purge.
CREATE TABLE documents (
    document INTEGER PRIMARY KEY AUTOINCREMENT, message INTEGER, session INTEGER, time REAL,
    role TEXT, tools TEXT, inactive INTEGER, undone INTEGER, summary INTEGER, checksum INTEGER
);
CREATE INDEX documents_by_session ON documents (session);
-- Not to be found: undone messages, copies, and documents that are gone but not yet purged.
CREATE TABLE hidden (document INTEGER PRIMARY KEY);
"""
_TIER_SCHEMA = """
CREATE VIRTUAL TABLE {tier} USING fts5(body, content='', tokenize='ascii');
INSERT INTO {tier} ({tier}, rank) VALUES ('automerge', 16), ('crisismerge', 64), ('hashsize', 8000000);
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)

_spare = ConnectionCache(10, sqlite3.Connection.close)


class Damaged(Exception):
    """The index is broken or of another version. `discard` it, and it is built again."""


class Missing(Damaged):
    """There is no index yet, or it is being created this instant."""


class Locked(Busy):
    """Another thread or process is writing the index."""


def path(workspace: Workspace) -> Path:
    return workspace.folder / "sessions-index.db"


@contextmanager
def reading(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """One unchanging view of the index."""
    with _explained(workspace):
        try:
            state = path(workspace).stat()
        except FileNotFoundError:
            raise Missing from None
        file = workspace.folder, state.st_ino, state.st_mtime_ns
        index = _spare.take(file) or _connect(workspace, "ro")
        try:
            # Ranking reads the length of every match, and the next keystroke ranks much the same ones.
            index.executescript("PRAGMA cache_size = -8000; BEGIN")
            _check_version(index)
            yield index
            index.rollback()
        except BaseException:
            index.close()
            raise
        _spare.keep(file, index)


@contextmanager
def writing(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """The caller holds `lock`, and commits."""
    with _explained(workspace), closing(_connect(workspace, "rwc")) as index:
        # Text that was deleted must not linger in the file's free pages.
        index.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0"
        )
        if not index.execute("SELECT 1 FROM sqlite_master").fetchone():
            tiers = "".join(_TIER_SCHEMA.format(tier=tier) for tier in TIERS)
            index.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                f"BEGIN; {_SCHEMA} {tiers} PRAGMA user_version = {VERSION}; COMMIT"
            )
        _check_version(index)
        yield index


@contextmanager
def lock(workspace: Workspace, wait: float) -> Iterator[None]:
    """One writer at a time, across threads and processes."""
    held = FileLock(workspace.folder / "sessions-index.lock")
    with _explained(workspace):
        try:
            held.acquire(timeout=wait, poll_interval=0.01)
        except Timeout:
            raise Locked(msg("The search index is being updated. Try again in a moment.")) from None
    try:
        yield
    finally:
        held.release()


def discard(workspace: Workspace) -> None:
    """The caller holds `lock`."""
    _spare.drop()
    with _explained(workspace):
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path(workspace)}{suffix}").unlink(missing_ok=True)


def size(workspace: Workspace) -> int:
    return sum(file.stat().st_size for file in workspace.folder.glob(f"{path(workspace).name}*"))


def read_meta(index: sqlite3.Connection) -> dict[str, Any]:
    return dict(index.execute("SELECT name, value FROM meta"))


def write_meta(index: sqlite3.Connection, **values: object) -> None:
    index.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())


def _connect(workspace: Workspace, mode: str) -> sqlite3.Connection:
    uri = f"{path(workspace).absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=10, check_same_thread=False)


def _check_version(index: sqlite3.Connection) -> None:
    (version,) = index.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        raise Damaged if version else Missing


@contextmanager
def _explained(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, sqlite3.Error) and error_code(error) in _DAMAGE:
            raise Damaged from error
        raise Unwritable(
            msg(
                "The search index in %(folder)s cannot be used (%(cause)s). "
                "Check that the folder is yours and that the disk has room.",
                folder=str(workspace.folder),
                cause=str(error),
            )
        ) from error


# No word can hold this character, since it is a symbol. Alone, it is a token of every text.
_MARK = "¦"
_EVERYTHING = f'"{_MARK}"'
_RUN = re.compile(f"([{UNSPACED}]+)")
_NEITHER_ASCII_NOR_HAN = re.compile("[^\0-\x7f\u4e00-\u9fa5]")


def tokenize(text: str) -> str:
    folded = fold(text)
    words, symbols = _separate(folded)
    return f"{words} {_MARK} {' '.join(_symbol_tokens(symbols))}"


def fts_query(node: Node, *, generous: bool = True) -> str | None:
    """An FTS5 query for every text that the node holds for; None if there can be none.

    Where `is_exact` is false it also finds some others. With `generous` off it errs the other way.
    """
    if isinstance(node, Term):
        return _term(node) if generous or is_exact(node) else None
    if isinstance(node, Either):
        return _any_of(fts_query(part, generous=generous) for part in node.parts)
    parts = node.parts if isinstance(node, All) else (node,)
    wanted = [fts_query(part, generous=generous) for part in parts if not isinstance(part, Not)]
    if None in wanted:
        return None
    unwanted = _any_of(fts_query(p.part, generous=not generous) for p in parts if isinstance(p, Not))
    every = " AND ".join(f"({part})" for part in wanted) or _EVERYTHING
    return f"({every}) NOT ({unwanted})" if unwanted else every


def is_exact(node: Node) -> bool:
    """Whether the index alone can answer. It cannot tell where in a text a symbol stands."""
    if isinstance(node, Term):
        return len(node.text) == 1 or all(kind(char) is not Kind.SYMBOL for char in node.text)
    return is_exact(node.part) if isinstance(node, Not) else all(map(is_exact, node.parts))


def _any_of(choices: Iterable[str | None]) -> str | None:
    return " OR ".join(f"({choice})" for choice in choices if choice) or None


def _term(term: Term) -> str:
    words, symbols = _separate(term.text)
    tokens = re.findall("[0-9a-z\x80-\U0010ffff]+", words)
    last = kind(term.text[-1])
    prefix = term.prefix and last is Kind.WORD
    if last is Kind.UNSPACED:
        # In the text, the run may go on past the end of the term.
        prefix = len(term.text) == 1 or kind(term.text[-2]) is not Kind.UNSPACED
        tokens = tokens if prefix else tokens[:-1]
    phrase = [f'"{" ".join(tokens)}"{"*" if prefix else ""}'] if tokens else []
    return " AND ".join(phrase + [f'"{token}"' for token in _symbol_tokens(symbols)])


def _separate(folded: str) -> tuple[str, list[str]]:
    """The words as the tokenizer needs them, and the symbols."""
    symbols = [char for char in string.punctuation if char in folded]
    if folded.isascii():
        return folded, symbols
    for char in set(_NEITHER_ASCII_NOR_HAN.findall(folded)):
        if kind(char) in (Kind.SYMBOL, Kind.SPACE):
            folded = folded.replace(char, " ")
            symbols += [char] if kind(char) is Kind.SYMBOL else []
    pieces = _RUN.split(folded)
    pieces[1::2] = [" ".join(map(add, run, run[1:] + " ")) for run in pieces[1::2]]
    return " ".join(pieces), symbols


def _symbol_tokens(symbols: Iterable[str]) -> list[str]:
    return [f"{_MARK}{ord(char):x}" for char in symbols]


def spoken_messages(index: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    """The id and the checksum of each. Copies and undone messages are left out."""
    yield from index.execute(
        "SELECT message, checksum FROM documents WHERE document IN (SELECT rowid FROM talk)"
        " AND document NOT IN hidden ORDER BY time DESC, message DESC"
    )


def conversations_of(index: sqlite3.Connection, sessions: Sequence[str]) -> dict[str, str]:
    """The conversation that each session is part of."""
    return dict(
        index.execute(f"SELECT id, conversation FROM sessions WHERE id {IN_LIST}", [as_list(sessions)])
    )
