"""Our own search index of state.db: its file, its tables and its tokens.

It holds no text, only where each word occurs, and can always be built again.

SQLite's `ascii` tokenizer splits at ASCII spaces and punctuation, and the rest is done here. A run in a
script without spaces becomes overlapping pairs and then its last character, so any part of it is a phrase of
pairs, and any one character starts a token. Each symbol in a text adds one token, without its place.
"""

import re
import sqlite3
import string
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from operator import add
from pathlib import Path
from typing import Any

from hermes_web.errors import Busy, Unwritable
from hermes_web.fs import locked
from hermes_web.message import msg
from hermes_web.stored.index import IndexFile, stored_version
from hermes_web.text.dates import mentions_time
from hermes_web.text.fold import UNSPACED, Kind, fold, kind
from hermes_web.text.query import All, Either, Node, Not, Term
from hermes_web.workspace import Workspace
from sessions.state_db import IN_LIST, ConnectionCache, as_list

VERSION = 3
"""Raise it when the tables, the tokens or the folding change."""

TIERS = ("talk", "work", "cron")
"""A table each, best first: what was said, what tools and subagents did, scheduled jobs."""

ASKS, TELLS_TIME, NAMES_SPEAKER = 1, 2, 4
"""The bits of a document's `cues`, which help to rank it for a question."""
_SPEAKER = re.compile(r"\[[^\]\n]{1,30}\] |\w{1,20}(?: \w{1,20})?: ")
"""How a message in a group chat or a pasted log opens: `[Ann] ` or `Ann: `."""

_SCHEMA = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE sessions (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, conversation TEXT, source TEXT, fingerprint TEXT
    )""",
    # A message that is edited gets a new document: its old tokens stay until the next purge.
    """CREATE TABLE documents (
        document INTEGER PRIMARY KEY AUTOINCREMENT, message INTEGER, session INTEGER, time REAL,
        role TEXT, tools TEXT, inactive INTEGER, undone INTEGER, summary INTEGER, checksum INTEGER,
        tier TEXT, length INTEGER, cues INTEGER
    )""",
    "CREATE INDEX documents_by_session ON documents (session, tier, message)",
    "CREATE INDEX documents_by_time ON documents (tier, time)",
    "CREATE INDEX documents_by_message ON documents (message)",
    # Left out of every search: undone messages, copies, and documents that are gone but not yet purged.
    "CREATE TABLE hidden (document INTEGER PRIMARY KEY)",
    *(f"CREATE VIRTUAL TABLE {tier} USING fts5(body, content='', tokenize='ascii')" for tier in TIERS),
    "CREATE VIRTUAL TABLE talk_words USING fts5vocab(talk, row)",
    *(
        f"INSERT INTO {tier} ({tier}, rank)"
        " VALUES ('automerge', 16), ('crisismerge', 64), ('hashsize', 8000000)"
        for tier in TIERS
    ),
)

_connection_cache = ConnectionCache(10, sqlite3.Connection.close)

# No word can hold this character, since it is a symbol. Alone, it is a token of every text.
_MARK = "¦"
_EVERYTHING = f'"{_MARK}"'
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
_NEITHER_ASCII_NOR_HAN = re.compile("[^\0-\x7f\u4e00-\u9fa5]")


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
    """Open one unchanging view of the index. Raises `Damaged` if there is none that can be read."""
    with _translate_errors(workspace):
        try:
            state = path(workspace).stat()
        except FileNotFoundError:
            raise Missing from None
        file = workspace.folder, state.st_ino, state.st_mtime_ns
        index = _connection_cache.take(file) or _index_file(workspace).connect("ro")
        try:
            # Ranking reads the length of every match, and the next keystroke ranks much the same ones.
            index.executescript("PRAGMA cache_size = -8000; BEGIN")
            _check_version(index)
            yield index
            index.rollback()
        except BaseException:
            index.close()
            raise
        _connection_cache.keep(file, index)


@contextmanager
def writing(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """Open the index for writing, and create it if need be. The caller holds `lock`, and commits."""
    file = _index_file(workspace)
    with _translate_errors(workspace), closing(file.connect()) as index:
        if not stored_version(index):
            has_fts5 = index.execute("SELECT 1 FROM pragma_module_list WHERE name = 'fts5'").fetchone()
            if not has_fts5 or sqlite3.sqlite_version_info < (3, 35):
                raise cannot_build()
            file.prepare(index)
        _check_version(index)
        yield index


@contextmanager
def lock(workspace: Workspace, wait: float) -> Iterator[None]:
    """Keep other writers out, across threads and processes. Raises `Locked` after `wait` seconds."""
    busy = Locked(msg("The search index is being updated. Try again in a moment."))
    with ExitStack() as stack:
        with _translate_errors(workspace):  # Errors of the caller's own work are not the index's.
            stack.enter_context(locked(workspace.folder / "sessions-index.lock", wait, busy=busy))
        yield


def discard(workspace: Workspace) -> None:
    """Delete the index. The caller holds `lock`."""
    _connection_cache.drop()
    with _translate_errors(workspace):
        _index_file(workspace).delete()


def size(workspace: Workspace) -> int:
    return _index_file(workspace).size()


def read_meta(index: sqlite3.Connection) -> dict[str, Any]:
    return dict(index.execute("SELECT name, value FROM meta"))


def write_meta(index: sqlite3.Connection, **values: object) -> None:
    index.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())


def cannot_build() -> Unwritable:
    return Unwritable(
        msg(
            "The search index cannot be built. It needs SQLite 3.35 or later with FTS5; this is %(version)s.",
            version=sqlite3.sqlite_version,
        )
    )


def tokenize(text: str) -> str:
    """Return a text as the tokens to index, separated by spaces."""
    folded = fold(text)
    words, symbols = _split_symbols(folded)
    return f"{words} {_MARK} {' '.join(_symbol_tokens(symbols))}"


def cues(text: str) -> int:
    """Return the cues of something that the user or the agent said."""
    folded = fold(text)
    return (
        ASKS * ("?" in folded)
        | TELLS_TIME * mentions_time(folded)
        | NAMES_SPEAKER * bool(_SPEAKER.match(folded))
    )


def fts_query(node: Node, *, superset: bool = True) -> str | None:
    """Return an FTS5 query for the texts that the node holds for, or None if there can be none.

    Where `is_exact` is false it also finds some others; with `superset` off, it misses some instead.
    """
    if isinstance(node, Term):
        return _term_query(node) if superset or is_exact(node) else None
    if isinstance(node, Either):
        return _any_of(fts_query(part, superset=superset) for part in node.parts)
    parts = node.parts if isinstance(node, All) else (node,)
    wanted = [fts_query(part, superset=superset) for part in parts if not isinstance(part, Not)]
    if None in wanted:
        return None
    unwanted = _any_of(fts_query(p.part, superset=not superset) for p in parts if isinstance(p, Not))
    every = " AND ".join(f"({part})" for part in wanted) or _EVERYTHING
    return f"({every}) NOT ({unwanted})" if unwanted else every


def is_exact(node: Node) -> bool:
    """Return whether the index alone can answer. It cannot tell where in a text a symbol stands."""
    if isinstance(node, Term):
        return len(node.text) == 1 or all(kind(char) is not Kind.SYMBOL for char in node.text)
    return is_exact(node.part) if isinstance(node, Not) else all(map(is_exact, node.parts))


def spoken_messages(index: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    """Yield the id and checksum of what the user and the agent said, newest first, without hidden ones."""
    yield from index.execute(
        "SELECT message, checksum FROM documents WHERE document IN (SELECT rowid FROM talk)"
        " AND document NOT IN hidden ORDER BY time DESC, message DESC"
    )


def conversations_of(index: sqlite3.Connection, sessions: Sequence[str]) -> dict[str, str]:
    """Return the conversation that each session is part of."""
    return dict(
        index.execute(f"SELECT id, conversation FROM sessions WHERE id {IN_LIST}", [as_list(sessions)])
    )


def _index_file(workspace: Workspace) -> IndexFile:
    return IndexFile(path(workspace), VERSION, _SCHEMA, timeout=10)


def _check_version(index: sqlite3.Connection) -> None:
    version = stored_version(index)
    if version != VERSION:
        raise Damaged if version else Missing


@contextmanager
def _translate_errors(workspace: Workspace) -> Iterator[None]:
    """Raise `Damaged` for damage to the index, and `Unwritable` for any other error in using it."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if _index_file(workspace).is_damage(error):
            raise Damaged from error
        raise Unwritable(
            msg(
                "The search index in %(folder)s cannot be used (%(cause)s). "
                "Check that the folder is yours and that the disk has room.",
                folder=str(workspace.folder),
                cause=str(error),
            )
        ) from error


def _any_of(choices: Iterable[str | None]) -> str | None:
    return " OR ".join(f"({choice})" for choice in choices if choice) or None


def _term_query(term: Term) -> str:
    words, symbols = _split_symbols(term.text)
    tokens = re.findall("[0-9a-z\x80-\U0010ffff]+", words)
    last = kind(term.text[-1])
    prefix = term.prefix and last is Kind.WORD
    if last is Kind.UNSPACED:
        # In the text, the run may go on past the end of the term.
        prefix = len(term.text) == 1 or kind(term.text[-2]) is not Kind.UNSPACED
        tokens = tokens if prefix else tokens[:-1]
    phrase = [f'"{" ".join(tokens)}"{"*" if prefix else ""}'] if tokens else []
    return " AND ".join(phrase + [f'"{token}"' for token in _symbol_tokens(symbols)])


def _split_symbols(folded: str) -> tuple[str, list[str]]:
    """Return the words as the tokenizer needs them, and the symbols."""
    symbols = [char for char in string.punctuation if char in folded]
    if folded.isascii():
        return folded, symbols
    for char in set(_NEITHER_ASCII_NOR_HAN.findall(folded)):
        if kind(char) in (Kind.SYMBOL, Kind.SPACE):
            folded = folded.replace(char, " ")
            symbols += [char] if kind(char) is Kind.SYMBOL else []
    pieces = _UNSPACED_RUN.split(folded)
    pieces[1::2] = [" ".join(map(add, run, run[1:] + " ")) for run in pieces[1::2]]
    return " ".join(pieces), symbols


def _symbol_tokens(symbols: Iterable[str]) -> list[str]:
    return [f"{_MARK}{ord(char):x}" for char in symbols]
