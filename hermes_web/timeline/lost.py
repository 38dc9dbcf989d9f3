"""Every text that memory once held and lacks now, and bringing one back.

A text counts whether it was removed, overwritten or cut down, and whether history recorded it or only a
conversation shows it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from hermes_web.caching import cache_latest
from hermes_web.errors import NotFound, Refusal
from hermes_web.history.facts import Origin
from hermes_web.history.log import Filter, Log
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.plugin.overflow import UNDECIDED
from hermes_web.text.align import is_part_of
from hermes_web.text.encoding import BOM
from hermes_web.text.scrub import PLACEHOLDER
from hermes_web.timeline import past
from hermes_web.workspace import Workspace
from memory import queries, repair, service, stores
from memory.stores import Store
from sessions.state_db import signature


@dataclass(frozen=True)
class LostText:
    """A text that memory once held and no longer does."""

    path: str
    text: str
    time: datetime
    """When it went, or was last seen."""
    change_id: str | None = None
    """The change that took it out; `None` if only conversations show it."""
    lineage: str | None = None
    successor: str | None = None
    """What its entry says now, if that still exists."""
    author: Origin | None = None
    """Who wrote it, where only a conversation tells."""

    @property
    def id(self) -> str:
        return queries.entry_id(self.path, self.text)


def recorded(workspace: Workspace, wanted: Callable[[str], bool] = bool) -> Iterator[LostText]:
    """Yield the `wanted` texts that history shows to be lost, latest first."""
    log, present = workspace.log, _present_lines(workspace)
    files = {store.path: log.entries(store.path) for store in stores.all_stores(workspace.home)}
    current = {key: text for entries in files.values() for key, text in entries.items()}
    found: dict[str, LostText] = {}
    for path, text, lineage, change_id, time in log.former_texts(wanted):
        source = _path_before_undecided(log, lineage) if path == UNDECIDED else path
        found[text] = LostText(source, text, time, change_id, lineage, current.get(lineage))
    for path in files:
        for change_id, time, blob in log.unreadable_versions(path):
            with suppress(Refusal):
                for text in filter(wanted, repair.intended_entries(log.read(blob) or b"")):
                    found.setdefault(text, LostText(path, text, time, change_id))
    return (lost for lost in found.values() if not _lines(lost.text) <= present)


def reconstructed(workspace: Workspace) -> list[LostText]:
    """Return what only conversations show to be lost. Raises `Refusal` if they cannot be read."""
    found = _reconstructed(workspace, signature(workspace.home), workspace.log.head())
    present = _present_lines(workspace)
    return [lost for lost in found if not _lines(lost.text) <= present]


def find(workspace: Workspace, store: Store, wanted: str) -> LostText:
    """Return the lost text with this id, or the only one of `store` that contains these words."""
    known = list(recorded(workspace))
    if all(lost.id != wanted for lost in known):
        rebuilt = reconstructed(workspace)
        # Words that pick out one entry of `memory past` mean that one, whatever else has them.
        is_rebuilt = any(lost.path == store.path and wanted.strip() in lost.text for lost in rebuilt)
        known = rebuilt if is_rebuilt else [*rebuilt, *known]
    if by_id := [lost for lost in known if lost.id == wanted]:
        return by_id[0]
    by_text = {lost.text: lost for lost in known if lost.path == store.path}
    try:
        return by_text[queries.match(store, list(by_text), wanted)]
    except NotFound:
        raise NotFound(
            msg(
                "No lost entry of %(file)s matches. It may be back already; look at the list again.",
                file=store.file_name,
            )
        ) from None


def bring_back(workspace: Workspace, lost: LostText, to: Store | None = None) -> Plan:
    """Add the text again, where it was or in `to`. It replaces only what was left of it after a cut."""
    store = to or _store_of(workspace, lost)
    _, entries = service.read_for_edit(workspace, store)
    if lost.successor and lost.successor in entries and is_part_of(lost.successor, lost.text):
        plan = service.replace_entry(
            workspace, store, queries.entry_id(store.path, lost.successor), lost.text
        )
    else:
        plan = service.add_entry(workspace, store, lost.text)
    return replace(plan, action="bring-back")


def credit_author(workspace: Workspace, lost: LostText, change_id: str | None) -> None:
    """After `change_id` brought back a text that history never had, record who first wrote it."""
    if change_id and lost.author:
        events = [event for event in workspace.log.get(change_id).events if event.place.text == lost.text]
        workspace.ledger.record_facts([lost.author.about(change_id, e.lineage) for e in events])


@cache_latest
def _reconstructed(workspace: Workspace, *_state: str | None) -> list[LostText]:
    """Rebuild the lost texts once for each `_state`, since a search asks again with every keystroke."""
    found = past.rebuild(workspace)
    authors = {step.after: step.author for step in reversed(found.steps) if step.author}
    return [LostText(e.path, e.text, e.last.time, author=authors.get(e.text)) for e in found.lost]


def _path_before_undecided(log: Log, lineage: str) -> str:
    """Return the file that an entry was set aside from. Back on that shelf, the agent would not see it."""
    events = (event for change in log.changes(Filter(lineage=lineage)) for event in change.events)
    paths = (event.before.path for event in events if event.lineage == lineage and event.before)
    return next((path for path in paths if path != UNDECIDED), stores.MEMORY)


def _store_of(workspace: Workspace, lost: LostText) -> Store:
    """Return the text's store.

    If its shelf is gone, the archive, so that it cannot reach the agent unasked.
    """
    with suppress(NotFound):
        return stores.find(workspace.home, lost.path)
    return stores.find(workspace.home, stores.ARCHIVE)


def _present_lines(workspace: Workspace) -> set[str]:
    """Return every line in memory. Lines are compared, since an entry that was only split lost nothing."""
    texts = [entry.text for file in queries.read_all(workspace) for entry in file.entries]
    return _lines("\n".join([*texts, PLACEHOLDER]))


def _lines(text: str) -> set[str]:
    return {line.strip(f" \t{BOM}") for line in text.splitlines()} - {"", "§"}
