"""Taking several changes, or some parts of one, as a single change: what they come to together.

A part is an entry's lineage or another file's path, as in `credit.parts`. The results are never recorded.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hermes_web.history.allowlist import is_within
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change, FileChange


class Piece(NamedTuple):
    """Some parts of a change, or without any, all of it."""

    change_id: str
    parts: tuple[str, ...] = ()

    def overlaps(self, other: "Piece") -> bool:
        is_apart = self.parts and other.parts and set(self.parts).isdisjoint(other.parts)
        return self.change_id == other.change_id and not is_apart


def entry_paths(events: Sequence[EntryEvent]) -> set[str]:
    """Return the files that the events touch."""
    return {place.path for event in events for place in (event.before, event.after) if place}


def narrow(change: Change, parts: Collection[str]) -> Change:
    """Return the change with only these parts. Without any it stays whole."""
    if not parts:
        return change
    events = [event for event in change.events if event.lineage in parts]
    paths = {*parts, *entry_paths(events)}
    return replace(change, events=events, files=[file for file in change.files if file.path in paths])


def runs(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Split changes, oldest first, into runs that can be combined.

    A run ends where someone else changed the same entry or file in between, since undoing across that
    would take their text too, and where a folder moves for the second time.
    """
    run: list[Change] = []
    left: dict[str, object] = {}
    arrived: list[str] = []
    for change in changes:
        steps = _steps(change)
        is_broken = any(left.get(part, before) != before for part, (before, _) in steps.items())
        moves_again = any(
            is_within(a, b) or is_within(b, a) for move in change.moves for a in move for b in arrived
        )
        if run and (is_broken or moves_again):
            yield run
            run, left, arrived = [], {}, []
        run.append(change)
        left |= {part: after for part, (_, after) in steps.items()}
        arrived += [folder for move in change.moves for folder in move]
    if run:
        yield run


def combine(run: Sequence[Change]) -> Change:
    """Return the last change of a run, holding what all of them did. What cancels out is left out."""
    if len(run) == 1:
        return run[0]
    events: dict[str, EntryEvent] = {}
    files: dict[str, FileChange] = {}
    for change in run:
        for event in change.events:
            events[event.lineage] = replace(event, before=events.get(event.lineage, event).before)
        for file in change.files:
            files[file.path] = file._replace(before=files.get(file.path, file).before)
    net = [event for event in events.values() if event.before != event.after]
    by_entry, touched = {path for change in run for path in entry_paths(change.events)}, entry_paths(net)
    return replace(
        run[-1],
        events=net,
        files=[
            file
            for path, file in sorted(files.items())
            if (path in touched if path in by_entry else file.before != file.after)
        ],
        moves=[move for change in run for move in change.moves],
    )


def _steps(change: Change) -> dict[str, tuple[object, object]]:
    """Return the state of each entry and file, before and after. A file of entries has none of its own."""
    by_entry = entry_paths(change.events)
    return {event.lineage: (event.before, event.after) for event in change.events} | {
        path: ("entries", "entries") if path in by_entry else (before, after)
        for path, before, after in change.files
    }
