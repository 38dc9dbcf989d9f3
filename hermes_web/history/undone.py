"""How much of a change has been undone. It is judged by what the undos did, whatever was asked of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from hermes_web.history.allowlist import OWN_FOLDER, is_within
from hermes_web.history.change import Change
from hermes_web.history.ledger import Ledger

USAGE = "skills/.usage.json"


@dataclass(frozen=True)
class Undone:
    by: str
    """The id of the latest undo."""
    is_whole: bool
    lineages: frozenset[str]
    """The entries that were taken back."""


def find(ledger: Ledger, change_id: str) -> Undone | None:
    """Return what the undos of this change took back, leaving out those that were themselves undone."""
    sql = "SELECT id FROM changes WHERE target = ? AND action = 'revert' ORDER BY seq"
    undos = [key for (key,) in ledger.sidecar.query(sql, (change_id,))]
    standing = tuple(key for key in undos if not is_whole(ledger, key))
    return _judge(ledger, change_id, standing) if standing else None


def is_whole(ledger: Ledger, change_id: str) -> bool:
    """Return whether all of the change has been undone."""
    found = find(ledger, change_id)
    return found is not None and found.is_whole


@lru_cache(maxsize=4096)
def _judge(ledger: Ledger, change_id: str, undo_ids: tuple[str, ...]) -> Undone:
    change, undos = ledger.log.get(change_id), [ledger.log.get(key) for key in undo_ids]
    lineages = frozenset(event.lineage for undo in undos for event in undo.events)
    is_left = _has_entries_left(ledger, change, undos[-1], lineages) or _has_files_left(ledger, change, undos)
    return Undone(undos[-1].id, not is_left, lineages)


def _has_entries_left(ledger: Ledger, change: Change, undo: Change, taken_back: frozenset[str]) -> bool:
    """An entry that the change added, and that is gone anyway, left the undo nothing to do."""
    events = [event for event in change.events if event.lineage not in taken_back]
    paths = {place.path for event in events for place in (event.before, event.after) if place}
    present = {path: ledger.log.entries(path, undo.seq) for path in paths}
    return any(
        event.before.text not in present[event.before.path].values()
        if event.before and not event.after
        else any(
            event.lineage in entries and (path, entries[event.lineage]) != event.before
            for path, entries in present.items()
        )
        for event in events
    )


def _has_files_left(ledger: Ledger, change: Change, undos: Sequence[Change]) -> bool:
    """A file is left if it is still as the change made it. Our own records and Hermes's do not count."""
    files = [
        file
        for file in change.files
        if ledger.formats.of(file.path).entries(b"") is None
        and not (is_within(file.path, OWN_FOLDER) or file.path == USAGE)
    ]
    if not files:
        return False
    differing = {file.path for file in ledger.log.compare(change, undos[-1])}
    # A deleted file returns at another path if its folder was moved since.
    returned = {file.after for undo in undos for file in undo.files if file.after and not file.before}
    return any(file.path not in differing and (file.after or file.before not in returned) for file in files)
