"""Plans that go back, and how much of a change has been undone.

Revert undoes one change and keeps later ones; restore returns to a past state.
"""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from hermes_web.errors import Conflict, Invalid, NotFound, Unreadable
from hermes_web.history import combining, lineage
from hermes_web.history.allowlist import JOBS, Area, area_of, is_bookkeeping, is_project_file, is_within
from hermes_web.history.formats import decode_values
from hermes_web.history.ledger import Ledger
from hermes_web.history.lineage import LATEST, EntriesById, EntryEvent, Place
from hermes_web.history.log import Change, FileChange, Filter, Log
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Edit, Move, Plan, UnresolvedConflicts, find_moves, moved, unmoved
from hermes_web.message import msg
from hermes_web.text.align import is_part_of
from hermes_web.text.merge import MergeConflict, Referee, Side, interleave, merge_keyed

_Versions = dict[str, tuple[Blob | None, Blob | None]]


def revert(
    ledger: Ledger, change: Change, only: EntryEvent | None = None, choices: Mapping[str, Side] = {}
) -> Plan:
    """Plan to undo `change`, or only what it did to one entry."""
    if change.is_baseline:
        raise Invalid(
            msg("The first record cannot be undone: that would empty the home. Undo a later change.")
        )
    ledger.catch_up(_areas(change))
    events = with_shared_text(change, only) if only else change.events
    by_entry = _files_to_merge_by_entry(ledger, change, only)
    edits = _entry_edits(ledger, change, by_entry, events, choices)
    moves: list[Move] = []
    if not only:
        moves, versions = _follow_moves(ledger.log, change)
        done = {*by_entry, *(edit.path for edit in edits)}
        edits += [_edit(ledger.log, path, *versions[path]) for path in versions if path not in done]
        edits += later_file_deletions(ledger.log, change, edits)
    return Plan(edits, "revert", moves, change.id, _rewordings(events), choices)


def revert_run(
    ledger: Ledger, run: Sequence[Change], only: EntryEvent | None = None, choices: Mapping[str, Side] = {}
) -> Plan:
    """Plan to undo a run of changes as one, or only what it did to one entry. See `combining`."""
    log, change, start = ledger.log, combining.combine(run), run[0].seq - 1
    if len(run) == 1 and change == log.get(change.id):
        return revert(ledger, change, only, choices)
    ledger.catch_up(_areas(change))
    events = with_shared_text(change, only) if only else change.events
    paths = sorted(combining.entry_paths(events))
    before, after = ({path: log.entries(path, seq) for path in paths} for seq in (start, change.seq))
    if set(lineage.events(before, {path: log.entries(path) for path in paths})) == set(events) and all(
        _is_readable(ledger, path, log.version(path, seq)) for path in paths for seq in (start, LATEST)
    ):  # Nothing else happened to these files, so the old bytes return.
        edits = [_edit(log, path, log.version(path), log.version(path, start)) for path in paths]
    else:
        base, ours = {}, {}
        for path in paths:
            base[path] = _placed(after[path], before[path], path, {e.lineage: e.after for e in events})
            ours[path] = _placed(after[path], before[path], path, {e.lineage: e.before for e in events})
        edits = _merge_entries(ledger, events, base, ours, choices)
    moves: list[Move] = []
    if not only:
        moves, versions = _follow_moves(log, change)
        edits += [_edit(log, path, *versions[path]) for path in versions if path not in paths]
        edits += later_file_deletions(log, run[0], edits)
    lineages = {event.lineage for event in events}
    target = next(c for c in reversed(run) if not only or any(e.lineage in lineages for e in c.events))
    return Plan(edits, "revert", moves, target.id, _rewordings(events), choices)


def restore(ledger: Ledger, change: Change, within: str = "", seen: Change | None = None) -> Plan:
    """Plan to return a file, a folder or the whole home to how `change` left it.

    `seen` is the latest change at the time of the preview. Whatever came after it is kept. A project's
    file is restored only when it is named.
    """
    ledger.catch_up()
    log = ledger.log
    now = seen or log.latest() or change
    if within and not log.latest(Filter(paths=[within])):
        raise NotFound(msg("History has nothing at %(path)s. Give a path inside the home.", path=within))
    files = [f for f in log.compare(now, change, within) if ledger.first_records.covers(change, f.path)]
    if not within:
        files = [file for file in files if not is_project_file(file.path)]
    plan = plan_from_changes(log, files, {} if within else log.files(now))
    return replace(plan, action="restore", target=change.id)


def plan_from_changes(log: Log, files: Sequence[FileChange], everything: Mapping[str, Blob]) -> Plan:
    """Plan to take each file from its `before` version to its `after` version.

    Given `everything` that is there now, a folder that moved is renamed rather than copied file by file,
    which takes along what history does not hold.
    """
    wanted = {file.path: file.after for file in files}
    # A credential file that an older release recorded stays at its path in every tree, whatever moves.
    kept = {path: blob for path, blob in everything.items() if area_of(path)}
    moves = find_moves(kept, {path: blob for path, blob in wanted.items() if area_of(path)}) if kept else []
    present = {moved(file.path, moves): file.before for file in files if file.before}
    paths = sorted({*present, *(file.path for file in files if file.after)})
    edits = [_edit(log, p, present.get(p), wanted.get(p)) for p in paths if present.get(p) != wanted.get(p)]
    return Plan(edits, moves=moves)


def later_file_deletions(log: Log, change: Change, edits: Sequence[Edit]) -> list[Edit]:
    """Return the deletions of the files that a skill gained after `change`, where `edits` undo its creation.

    The agent writes a skill's support files in later calls, and they are of no use without it. None is taken
    if SKILL.md changed since, as the user may then choose to keep it, nor any of a skill nested inside.
    """
    latest, previous = log.latest() or change, log.latest(Filter(before=change))
    named, found = {edit.path for edit in edits}, []
    for edit in (edit for edit in edits if edit.data is None and edit.path.endswith("/SKILL.md")):
        folder = posixpath.dirname(edit.path)
        if log.read(log.version(edit.path)) != edit.base or (previous and log.files(previous, folder)):
            continue
        if any(other.data is not None and is_within(other.path, folder) for other in edits):
            continue  # The skill stays, under the name that its main file had before.
        held = {p: blob for p, blob in log.files(latest, folder).items() if p not in named and area_of(p)}
        nested = [posixpath.dirname(path) for path in held if path.endswith("/SKILL.md")]
        own = [path for path in held if not any(is_within(path, inner) for inner in nested)]
        found += [_edit(log, path, held[path], None) for path in own]
        named.update(own)
    return found


@dataclass(frozen=True)
class Undone:
    """How much of a change was undone, judged by what the undos did, whatever was asked of them."""

    by: str
    """The id of the latest undo."""
    is_whole: bool
    lineages: frozenset[str]
    """The entries that were taken back."""


def find_undone(ledger: Ledger, change_id: str) -> Undone | None:
    """Return what the undos of this change took back, leaving out those that were themselves undone."""
    standing = tuple(key for key in ledger.log.reverts_of(change_id) if not is_undone(ledger, key))
    return _measure_undone(ledger, change_id, standing) if standing else None


def is_undone(ledger: Ledger, change_id: str) -> bool:
    """Return whether all of the change has been undone."""
    found = find_undone(ledger, change_id)
    return found is not None and found.is_whole


def _areas(change: Change) -> list[Area]:
    return sorted({area for path in change.paths if (area := area_of(path))})


def _rewordings(events: Sequence[EntryEvent]) -> dict[str, str]:
    """Map each text that an undo brings back to the text that it replaces."""
    return {event.before.text: event.after.text for event in events if event.before and event.after}


def _edit(log: Log, path: str, base: Blob | None, wanted: Blob | None) -> Edit:
    bit_changes = wanted and (not base or base.executable != wanted.executable)
    return Edit(path, log.read(base), log.read(wanted), wanted.executable if wanted and bit_changes else None)


def _follow_moves(log: Log, change: Change) -> tuple[list[Move], _Versions]:
    """Return the folders to move back, and each file's (after, before) under the path that it will
    then have.
    """
    later = log.moves_after(change)
    latest = log.latest() or change

    def today(path: str) -> str:
        for moves in later:
            path = moved(path, moves)
        return path

    undone = [m for m in change.moves if log.files(latest, today(m.destination))]
    moves = [Move(today(m.destination), m.source) for m in undone if today(m.destination) != m.source]
    after = {unmoved(file.path, undone): file.after for file in change.files if file.after}
    before = {file.path: file.before for file in change.files if file.before}
    return moves, {
        path if moved(path, undone) != path else today(path): (after.get(path), before.get(path))
        for path in sorted({*after, *before})
        if after.get(path) != before.get(path)
    }


def with_shared_text(change: Change, only: EntryEvent) -> list[EntryEvent]:
    """Return the event, and those that the change split it from or merged it with.

    Undone alone, a piece of a longer entry would vanish, although its text was there before the change.
    """

    def feeds(source: EntryEvent, event: EntryEvent) -> bool:
        if not source.before or not event.after or source.kind == "moved":
            return False
        old, new = source.before.text, event.after.text
        return is_part_of(new, old) or is_part_of(old, new)

    found = [only]
    for event in found:
        found += [e for e in change.events if e not in found and (feeds(e, event) or feeds(event, e))]
    return found


def _files_to_merge_by_entry(ledger: Ledger, change: Change, only: EntryEvent | None) -> list[str]:
    """Return the files to undo entry by entry. If nothing came later there are none: the old bytes return."""
    log = ledger.log
    if not only and all(log.version(f.path) == f.after for f in change.files if area_of(f.path) == "memory"):
        return []
    paths = []
    for path, before, after in change.files:
        if not ledger.formats.of(path).has_entries:
            continue
        now = log.version(path)
        if _is_readable(ledger, path, before):
            is_readable = _is_readable(ledger, path, after) or _is_readable(ledger, path, now)
            paths += [path] if is_readable else []
        elif only.place.path == path if only else now not in (before, after):
            raise Conflict(
                msg(
                    "%(path)s could not be read before this change, so the change can only be undone whole, "
                    "and only while nothing has come after it. Nothing was changed. Edit the entries "
                    "instead, or restore the earlier file, which also takes back what came later.",
                    path=path,
                )
            )
    return paths


def _is_readable(ledger: Ledger, path: str, blob: Blob | None) -> bool:
    return ledger.formats.of(path).entries(ledger.log.read(blob) or b"") is not None


def _entry_edits(
    ledger: Ledger,
    change: Change,
    paths: Sequence[str],
    events: Sequence[EntryEvent],
    choices: Mapping[str, Side],
) -> list[Edit]:
    """Undo the events by merging on lineage, which knows an entry however much it was reworded since."""
    log = ledger.log
    wanted = {event.lineage for event in events}
    kept = {event.lineage for event in change.events} - wanted
    base = {path: log.entries(path, change.seq) for path in paths}
    ours = {path: _earlier(log.entries(path, change.seq - 1), base[path], kept) for path in paths}
    return _merge_entries(ledger, events, base, ours, choices)


def _placed(
    after: EntriesById, before: EntriesById, path: str, places: Mapping[str, Place | None]
) -> EntriesById:
    """Return a file's entries `after`, but with each lineage in `places` as it is there."""
    wanted = {key: text for key, text in after.items() if key not in places}
    wanted |= {key: place.text for key, place in places.items() if place and place.path == path}
    order = dict.fromkeys([*interleave(list(after), list(before)), *wanted])
    return {key: wanted[key] for key in order if key in wanted}


def _merge_entries(
    ledger: Ledger,
    events: Sequence[EntryEvent],
    base: dict[str, EntriesById],
    ours: dict[str, EntriesById],
    choices: Mapping[str, Side],
) -> list[Edit]:
    """Return the edits that take today's entries from `base` to `ours`."""
    log = ledger.log
    for event in events:
        _follow_entry(log, event, base, ours)
    edits: list[Edit] = []
    conflicts: list[MergeConflict] = []
    for path in base:
        if not _is_readable(ledger, path, log.version(path)):
            raise Unreadable(msg("%(path)s cannot be read as it is now. Repair it, then undo.", path=path))
        theirs = log.entries(path)
        merged = merge_keyed(base[path], ours[path], theirs, Referee(path, choices, conflicts))
        if merged != list(theirs.values()):
            edits.append(
                Edit(path, log.read(log.version(path)), ledger.formats.of(path).from_entries(merged))
            )
    if conflicts:
        raise UnresolvedConflicts(conflicts)
    return edits


def _earlier(before: EntriesById, after: EntriesById, kept: set[str]) -> EntriesById:
    """Return the entries before a change, but with what it did to `kept` left in place."""
    if not kept:
        return before
    wanted = {key: text for key, text in before.items() if key not in kept}
    wanted |= {key: text for key, text in after.items() if key in kept}
    return {key: wanted[key] for key in interleave(list(after), list(before)) if key in wanted}


def _follow_entry(
    log: Log, event: EntryEvent, base: dict[str, EntriesById], ours: dict[str, EntriesById]
) -> None:
    """If the entry has since moved to another file, undo its change there."""
    last = log.last_event(event.lineage)
    if not (event.after and last and last.after) or last.after.path == event.after.path:
        return
    for side in (base, ours):
        for entries in list(side.values()):
            if event.lineage in entries:
                side.setdefault(last.after.path, {})[event.lineage] = entries.pop(event.lineage)
        side.setdefault(last.after.path, {})


@lru_cache(maxsize=4096)
def _measure_undone(ledger: Ledger, change_id: str, undo_ids: tuple[str, ...]) -> Undone:
    change, undos = ledger.log.get(change_id), [ledger.log.get(key) for key in undo_ids]
    lineages = frozenset(event.lineage for undo in undos for event in undo.events)
    is_left = _has_entries_left(ledger, change, undos[-1], lineages) or _has_files_left(ledger, change, undos)
    return Undone(undos[-1].id, not is_left, lineages)


def _has_entries_left(ledger: Ledger, change: Change, undo: Change, taken_back: frozenset[str]) -> bool:
    """Return whether any entry is still as the change left it. An added one that is gone anyway is not."""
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
    """Return whether any file is still as the change left it. Our own records and Hermes's do not count."""
    files = [
        file
        for file in change.files
        if not ledger.formats.of(file.path).has_entries and not is_bookkeeping(file.path)
    ]
    if not files:
        return False
    differing = {file.path for file in ledger.log.compare(change, undos[-1])}
    # A deleted file returns at another path if its folder was moved since.
    returned = {file.after for undo in undos for file in undo.files if file.after and not file.before}
    if any(file.path == JOBS and _has_keys_left(ledger.log, file, undos[-1]) for file in files):
        return True
    return any(file.path not in differing and (file.after or file.before not in returned) for file in files)


def _has_keys_left(log: Log, file: FileChange, undo: Change) -> bool:
    """Return whether a key that the change set or removed, such as one job of several, is still so."""
    versions = (file.before, file.after, log.version(file.path, undo.seq))
    before, after, now = (decode_values(log.read(blob)) for blob in versions)
    return any(before.get(key) != after.get(key) == now.get(key) for key in {*before, *after})
