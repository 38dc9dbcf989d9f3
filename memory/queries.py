"""Reading memory: the files, their entries and what the agent is given."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hermes_web.errors import Ambiguous, Invalid, NotFound, Unreadable
from hermes_web.hermes import config, prompt, version
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.threats import Threat
from hermes_web.history.recorder import HomeMissing
from hermes_web.message import msg
from hermes_web.plugin import memory_files
from hermes_web.text import secret_alarms, secrets
from hermes_web.text.encoding import unix_newlines
from hermes_web.workspace import Finding, Workspace
from memory import repair, stores
from memory.format import decode
from memory.stores import Store

entry_id = memory_files.entry_id
NEARLY_FULL = 80
"""In per cent of the limit."""


@dataclass(frozen=True)
class Entry:
    id: str
    text: str
    threats: Sequence[Threat] = ()
    """Why Hermes keeps the entry out of the prompt."""

    @property
    def hidden(self) -> bool:
        return bool(self.threats)

    @property
    def has_secret(self) -> bool:
        return bool(secret_alarms.find(self.text))


@dataclass(frozen=True)
class MemoryFile:
    store: Store
    data: bytes | None
    """`None` if the file does not exist or could not be opened."""
    entries: Sequence[Entry]
    problems: Sequence[Finding]
    readable: bool
    """If not, `entries` is empty although the file may not be."""

    @property
    def chars(self) -> int:
        return hermes.size(entry.text for entry in self.entries)

    @property
    def percent(self) -> int:
        return self.chars * 100 // self.store.limit if self.store.limit else 0

    @property
    def is_nearly_full(self) -> bool:
        return self.percent >= NEARLY_FULL

    @property
    def is_repairable(self) -> bool:
        return any(problem.code in repair.REPAIRABLE for problem in self.problems)


def read_all(workspace: Workspace) -> list[MemoryFile]:
    return [read(workspace, store) for store in stores.all_stores(workspace.home)]


def read(workspace: Workspace, store: Store) -> MemoryFile:
    """Read one store. A missing home is refused, since it must never pass for an empty one."""
    if not workspace.home.path.is_dir():
        raise HomeMissing(workspace.home.path)
    try:
        return describe(workspace, store, workspace.ledger.read(store.path))
    except Unreadable as refusal:
        return MemoryFile(
            store, None, [], [Finding("error", "unreadable", refusal.message, store.path)], False
        )


def describe(workspace: Workspace, store: Store, data: bytes | None) -> MemoryFile:
    """Return what Hermes would make of these bytes as the store's file."""
    texts, release = decode(data), version.detect(workspace.home)
    entries = []
    for number, text in enumerate(texts or []):
        loaded = text if number else hermes.as_loaded(text, release)
        threats = () if store.is_shelf else prompt.hidden(loaded, release)
        entries.append(Entry(entry_id(store.path, text), text, threats))
    problems = repair.find_problems(store, data or b"", release)
    return MemoryFile(store, data, entries, problems, texts is not None)


def match(store: Store, texts: Sequence[str], wanted: str) -> str:
    """Return the entry with this id, or the only one that contains this text, as Hermes's tool does."""
    wanted = unix_newlines(wanted).strip()
    if not wanted:
        raise Invalid(msg("Say which entry: give its id, or some words from it."))
    found = [t for t in texts if entry_id(store.path, t) == wanted] or [t for t in texts if wanted in t]
    if not found:
        raise NotFound(
            msg(
                "No entry of %(file)s matches. It may have changed meanwhile; look at the file again.",
                file=store.file_name,
            )
        )
    if len(found) > 1:
        raise Ambiguous(
            msg("Several entries of %(file)s match. Give more of the text, or the id.", file=store.file_name),
            matches=[{"id": entry_id(store.path, text), "text": secrets.mask(text)} for text in found],
        )
    return found[0]


def store_holding(
    workspace: Workspace,
    wanted: str,
    named: str | None = None,
    *,
    is_removal: bool = False,
    texts_of: Callable[[Store], Sequence[str]] | None = None,
) -> Store:
    """Return the file in which to look for `wanted`: the named one, else MEMORY.md, else where it is.

    A removal goes to another file only for an id or a whole entry. A few words may have been meant for an
    entry of MEMORY.md that is gone, as when a command is run twice. `texts_of` replaces a file's entries.
    """
    first, wanted = stores.find(workspace.home, named or "memory"), unix_newlines(wanted).strip()

    def matching(store: Store) -> list[str]:
        texts: Sequence[str] = ()
        with suppress(Unreadable):  # The caller says so, if it is the file that it opens.
            texts = texts_of(store) if texts_of else decode(workspace.ledger.read(store.path)) or ()
        return [text for text in texts if wanted in text or wanted == entry_id(store.path, text)]

    if not wanted or matching(first):
        return first
    found = [(store, text) for store in stores.all_stores(workspace.home) for text in matching(store)]
    holders = list(dict.fromkeys(store for store, _ in found))
    if not holders:
        return first
    is_certain = not is_removal or any(wanted in (text, entry_id(store.path, text)) for store, text in found)
    if len(holders) == 1 and is_certain and not named:
        return holders[0]
    message = msg(
        "No entry of %(file)s matches, but one of %(others)s does. To choose it, add %(flags)s.",
        file=first.file_name,
        others=", ".join(store.file_name for store in holders),
        flags=" / ".join(f"--store {store.name}" for store in holders),
    )
    matches = [
        {"id": entry_id(store.path, text), "store": store.name, "text": secrets.mask(text)}
        for store, text in found[:10]
    ]
    raise NotFound(message, matches=matches)


def prompt_text(workspace: Workspace) -> str:
    """Return the memory blocks as a new conversation gets them."""
    settings, release = config.read(workspace.home), version.detect(workspace.home)
    names: tuple[Literal["memory", "user"], ...] = ("memory", "user")
    blocks = []
    for name in names:
        file = read(workspace, stores.find(workspace.home, name))
        if file.data and not file.readable:
            return ""  # One undecodable file costs Hermes both.
        if settings.get(stores.SWITCH_KEYS[file.store.path], True):
            loaded = hermes.parse(hermes.as_loaded(hermes.join(e.text for e in file.entries), release))
            blocks.append(prompt.block(name, loaded, file.store.limit or 0, release))
    return "\n\n".join(filter(None, blocks))


def as_json(files: Sequence[MemoryFile]) -> dict[str, object]:
    return {
        file.store.name: {
            "path": file.store.path,
            "readable": file.readable,
            "chars": file.chars,
            "limit": file.store.limit,
            "entries": [{"id": e.id, "text": e.text, "hidden": e.hidden} for e in file.entries],
            "problems": [problem.as_json() for problem in file.problems],
        }
        for file in files
    }
