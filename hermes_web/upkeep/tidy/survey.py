"""The entries that Hermes loads, each with its origin, its pin and its importance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hermes_web.errors import Refusal
from hermes_web.hermes.entries import DELIMITER
from hermes_web.history.log import Written
from hermes_web.message import Message
from hermes_web.upkeep.tidy import importance, mentions
from hermes_web.upkeep.tidy.importance import Importance
from hermes_web.upkeep.tidy.mentions import Mentions
from hermes_web.workspace import Workspace
from memory import pins, queries, stores
from memory.queries import Entry, MemoryFile
from memory.stores import Store


@dataclass(frozen=True)
class Item:
    store: Store
    entry: Entry
    lineage: str
    """The entry's id instead, while history cannot be read."""
    written: Written | None
    pinned: bool
    importance: Importance

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def text(self) -> str:
        return self.entry.text

    @property
    def cost(self) -> int:
        """The characters that it takes, with its delimiter."""
        return len(self.text) + len(DELIMITER)


@dataclass(frozen=True)
class Survey:
    workspace: Workspace
    now: datetime
    files: Sequence[MemoryFile]
    """MEMORY.md and USER.md."""
    items: Sequence[Item]
    mentions: Mentions

    @property
    def problems(self) -> list[Message]:
        """What could not be read, and so was not taken into account."""
        unreadable = [file.problems[0].message for file in self.files if not file.readable]
        return [*unreadable, *filter(None, [self.mentions.fault])]

    def file(self, path: str) -> MemoryFile:
        return next(file for file in self.files if file.store.path == path)


def take(workspace: Workspace, now: datetime | None = None) -> Survey:
    now = now or datetime.now().astimezone()
    files = [queries.read(workspace, s) for s in stores.all_stores(workspace.home) if not s.is_shelf]
    found = mentions.find(workspace.home, [entry.text for file in files for entry in file.entries], now)
    pinned, items = pins.by_entry_id(workspace), []
    for file in files:
        origins = _origins(workspace, file)
        for entry in file.entries:
            lineage, written = origins.get(entry.text, (entry.id, None))
            is_pinned, heard = entry.id in pinned, found.of.get(entry.text, {})
            weight = importance.weigh(file.store.path, entry.text, written, heard, now, pinned=is_pinned)
            items.append(Item(file.store, entry, lineage, written, is_pinned, weight))
    return Survey(workspace, now, files, items, found)


def _origins(workspace: Workspace, file: MemoryFile) -> dict[str, tuple[str, Written | None]]:
    log = workspace.log
    with suppress(Refusal):  # Memory stays readable when its history is not.
        if list(log.entries(file.store.path).values()) != [entry.text for entry in file.entries]:
            workspace.ledger.catch_up(["memory"])
        return {text: (key, log.last_written(key)) for key, text in log.entries(file.store.path).items()}
    return {}
