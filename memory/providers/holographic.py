"""Holographic, the SQLite fact store that ships with Hermes. The same in 0.13, 0.15 and 0.19."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from hermes_web.errors import Busy
from hermes_web.fs import copy_owner, make_folder, sqlite_uri
from hermes_web.message import Message, msg
from memory.providers.base import MAX_ITEMS, Item, Page, Provider, Stored, parse_time
from memory.providers.bridge import Bridge, HermesNotFound
from memory.providers.settings import Settings

_KEY = "plugins.hermes-memory-store"
_SELECT = "SELECT fact_id, content, created_at, category, trust_score, tags FROM facts"
_INDEX = "INSERT INTO facts_fts(rowid, content, tags) VALUES (new.fact_id, new.content, new.tags);"
# The least that lets a fact be found. Hermes adds its other tables and triggers when it opens the file.
_MINIMAL_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS facts (
        fact_id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT NOT NULL UNIQUE,
        category TEXT DEFAULT 'general', tags TEXT DEFAULT '', trust_score REAL DEFAULT 0.5,
        retrieval_count INTEGER DEFAULT 0, helpful_count INTEGER DEFAULT 0,
        created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP);
    CREATE VIRTUAL TABLE IF NOT EXISTS facts_fts
        USING fts5(content, tags, content=facts, content_rowid=fact_id);
    CREATE TRIGGER IF NOT EXISTS facts_ai AFTER INSERT ON facts BEGIN {_INDEX} END;
"""


class Holographic(Provider):
    name, title = "holographic", "Holographic"
    is_on_disk = True

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        home = str(settings.home.path)
        path = settings.yaml(f"{_KEY}.db_path", "$HERMES_HOME/memory_store.db")
        self._file = Path(path.replace("$HERMES_HOME", home).replace("${HERMES_HOME}", home)).expanduser()
        self.address = str(self._file)
        self.least_trust = float(settings.yaml(f"{_KEY}.min_trust_threshold", 0.3))

    def page(self, number: int, size: int) -> Page:
        rows = self._read(f"{_SELECT} ORDER BY fact_id DESC LIMIT ? OFFSET ?", size, (number - 1) * size)
        total = sum(count for (count,) in self._read("SELECT count(*) FROM facts"))
        return Page([_item(*row) for row in rows], number * size < total, total)

    def everything(self) -> Page:
        page = self.page(1, MAX_ITEMS)
        if page.more:
            raise self.too_many()
        return page

    def find(self, item_id: str) -> Item | None:
        is_number = item_id.isascii() and item_id.isdecimal() and len(item_id) < 19
        rows = self._read(f"{_SELECT} WHERE fact_id = ?", int(item_id)) if is_number else []
        return _item(*rows[0]) if rows else None

    def add(self, text: str) -> Stored:
        return self.restore(Item("", text))

    def restore(self, item: Item) -> Stored:
        if known := self._read("SELECT fact_id FROM facts WHERE content = ?", item.text):
            return Stored(str(known[0][0]), is_new=False)
        trust = float(self.settings.yaml(f"{_KEY}.default_trust", 0.5)) if item.trust is None else item.trust
        fact = {
            "text": item.text,
            "category": item.kind or "general",
            "tags": item.extra.get("tags", ""),
            "trust": trust,
        }
        if self._bridge:
            return Stored(str(self._bridge.ask("add", **fact)))
        with self._writing() as database:
            sql = "INSERT INTO facts (content, category, tags, trust_score) VALUES (?, ?, ?, ?)"
            return Stored(str(database.execute(sql, list(fact.values())).lastrowid))

    def delete(self, item: Item) -> Message | None:
        if self._bridge:
            self._bridge.ask("delete", key=int(item.id))
            return None
        with self._writing() as database:
            database.execute("DELETE FROM facts WHERE fact_id = ?", (item.id,))
            if _schema_has(database, "fact_entities"):
                database.execute("DELETE FROM fact_entities WHERE fact_id = ?", (item.id,))
            if not _schema_has(database, "facts_ad"):
                database.execute("INSERT INTO facts_fts(facts_fts) VALUES ('rebuild')")
        return None

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        """Wipe the pieces of deleted facts from entity names, the search index, free pages and the log."""
        if not self._file.exists():
            return
        with self._writing() as database:
            database.create_function("is_unwanted", 1, lambda text: is_unwanted(text or ""))
            database.execute("UPDATE facts SET tags = '' WHERE is_unwanted(tags)")
            if _schema_has(database, "entities"):
                database.execute(
                    "DELETE FROM entities WHERE entity_id NOT IN (SELECT entity_id FROM fact_entities)"
                )
            database.execute("INSERT INTO facts_fts(facts_fts) VALUES ('rebuild')")
            database.commit()
            database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Busy(msg("Holographic's log file is in use. Stop Hermes, then try again."))

    def leftovers(self) -> None:
        return

    @cached_property
    def _bridge(self) -> Bridge | None:
        """Return a bridge to Hermes's own store, if Hermes is installed.

        Without it, a fact is found by its words but not by its entities.
        """
        try:
            bridge = self.opened.enter_context(Bridge(self.title, self.settings, self.name))
            bridge.ask(
                "configure", path=self.address, dimensions=int(self.settings.yaml(f"{_KEY}.hrr_dim", 1024))
            )
        except HermesNotFound:
            return None
        return bridge

    def _read(self, sql: str, *values: object) -> list[Any]:
        if not self._file.exists():
            return []
        with closing(
            sqlite3.connect(sqlite_uri(self._file.resolve(), "mode=ro"), uri=True, timeout=2)
        ) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            return database.execute(sql, values).fetchall() if _schema_has(database, "facts") else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self._file.exists():
            make_folder(self._file.parent)
            self._file.touch(0o600)
            copy_owner(self._file, self._file.parent)
        with closing(sqlite3.connect(self._file, timeout=10)) as database, database:
            if not _schema_has(database, "facts"):
                database.executescript(_MINIMAL_SCHEMA)
            yield database


def _schema_has(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall())


def _item(key: int, text: str, time: str, category: str | None, trust: float, tags: str | None) -> Item:
    return Item(str(key), text, parse_time(time), category or "", trust, extra={"tags": tags} if tags else {})
