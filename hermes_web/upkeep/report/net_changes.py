"""The net effect of a run of changes on entries and skills. What was added and taken back does not appear."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hermes_web.hermes import version
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import RETURNING_ACTIONS, Change, Filter, Log
from hermes_web.history.objects import Blob
from hermes_web.history.plan import moved
from hermes_web.inbox_items import is_set_aside
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from skills import layout, skill

Outcome = Literal["learned", "changed", "dropped", "returned"]
SkillKind = Literal["created", "returned", "restored", "edited", "moved", "archived", "deleted"]
_SKILL_KINDS = {
    "created": msg("Created"),
    "returned": msg("Brought back"),
    "restored": msg("Back from the archive"),
    "edited": msg("Edited"),
    "moved": msg("Moved"),
    "archived": msg("Archived"),
    "deleted": msg("Deleted"),
}


@dataclass(frozen=True)
class NetEntryChange:
    event: EntryEvent
    change: Change
    """The last one that touched it, unless that only brought back what an earlier one of them wrote."""
    has_returned: bool = False
    """It was known before, and the first of the changes brought it back."""

    @property
    def outcome(self) -> Outcome:
        if self.has_returned:
            return "returned"
        return "learned" if not self.event.before else "changed" if self.event.after else "dropped"


@dataclass(frozen=True)
class NetSkillChange:
    kind: SkillKind
    path: str
    name: str
    description: str
    change: Change

    @property
    def how(self) -> Message:
        return _SKILL_KINDS[self.kind]

    @property
    def outcome(self) -> Outcome:
        if self.kind == "returned":
            return "returned"
        if self.kind in ("created", "restored"):
            return "learned"
        return "dropped" if self.kind in ("archived", "deleted") else "changed"


def entry_changes(log: Log, changes: Sequence[Change]) -> list[NetEntryChange]:
    """Return each entry that differs after `changes`, which are oldest first."""
    news: dict[str, NetEntryChange] = {}
    writers: dict[Place | None, Change] = {}
    for change in changes:
        for event in change.events:
            if change.action not in RETURNING_ACTIONS and event.after:
                writers[event.after] = change
            writer = writers.get(event.after, change)
            if earlier := news.get(event.lineage):
                whole = EntryEvent(event.lineage, earlier.event.before, event.after)
                news[event.lineage] = NetEntryChange(whole, writer, earlier.has_returned)
            else:
                news[event.lineage] = NetEntryChange(event, writer, _brings_back(log, change, event))
    return [item for item in map(_as_known, news.values()) if item.event.before != item.event.after]


def _as_known(item: NetEntryChange) -> NetEntryChange:
    """Count an entry that overflow set aside as dropped, since the agent no longer sees it."""
    return replace(item, event=replace(item.event, after=None)) if is_set_aside(item.event) else item


def _brings_back(log: Log, change: Change, event: EntryEvent) -> bool:
    """Return whether the event restores a known entry. A file that was copied back by hand counts too."""
    if event.before:
        return False
    if change.actor == "outside":
        return bool(log.ids(Filter(lineage=event.lineage, before=change), 1))
    return change.action in RETURNING_ACTIONS


def skill_changes(workspace: Workspace, changes: Sequence[Change]) -> Iterator[NetSkillChange]:
    """Yield each skill that differs after `changes`, following it through moves."""
    log = workspace.log
    touching = [change for change in changes if any(path.startswith("skills/") for path in change.paths)]
    if not touching or not (start := log.latest(Filter(before=touching[0]))):
        return
    files = log.files(start, "skills")
    since = {file.path: file.after for file in log.compare(start, touching[-1], "skills")}
    before = _files_by_skill(files)
    after = _files_by_skill({path: blob for path, blob in {**files, **since}.items() if blob})
    moving = [change for change in touching if change.moves]
    origins = {_follow_moves(folder, moving, start): folder for folder in before}
    last = {
        _follow_moves(path, moving, change): change
        for change in touching
        for path in _touched_folders(change)
    }
    arrived = _first_arrivals(touching, moving)
    release = version.detect(workspace.home)
    for folder in sorted({*origins, *after}):
        was = origins.get(folder, "")
        if kind := _skill_change_kind(was, folder, before.get(was), after.get(folder)):
            change = last.get(folder, touching[-1])
            if kind in ("created", "restored") and (arrival := arrived.get(folder)):
                if arrival.action in RETURNING_ACTIONS:
                    kind = "returned"
                elif change.action in RETURNING_ACTIONS:
                    change = arrival
            main = (after.get(folder) or before[was])[layout.MAIN]
            about = skill.summarize(log.read(main) or b"", posixpath.basename(folder), release)
            path = folder.removeprefix("skills/")
            yield NetSkillChange(kind, path, about.name, about.description, change)


def _first_arrivals(changes: Sequence[Change], moving: Sequence[Change]) -> dict[str, Change]:
    """Return the first change that put a SKILL.md in each folder, by the path that the folder ends at."""
    return {
        _follow_moves(posixpath.dirname(file.path), moving, change): change
        for change in reversed(changes)
        for file in change.files
        if file.after and not file.before and posixpath.basename(file.path) == layout.MAIN
    }


def _skill_change_kind(
    was: str, now: str, old: Mapping[str, Blob] | None, new: Mapping[str, Blob] | None
) -> SkillKind | None:
    was_live = old is not None and not layout.is_archived(was.removeprefix("skills/"))
    is_live = new is not None and not layout.is_archived(now.removeprefix("skills/"))
    if was_live and is_live:
        return "edited" if old != new else "moved" if was != now else None
    if was_live:
        return "archived" if new else "deleted"
    return ("restored" if old else "created") if is_live else None


def _files_by_skill(files: Mapping[str, Blob]) -> dict[str, dict[str, Blob]]:
    """Return each skill's folder, with its files by their paths inside it."""
    skills: dict[str, dict[str, Blob]] = {
        posixpath.dirname(path): {} for path in files if posixpath.basename(path) == layout.MAIN
    }
    for path, blob in files.items():
        if folder := next((folder for folder in _parent_folders(path) if folder in skills), None):
            skills[folder][path.removeprefix(f"{folder}/")] = blob
    return skills


def _touched_folders(change: Change) -> set[str]:
    return {folder for path in change.paths for folder in _parent_folders(path)}


def _parent_folders(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _follow_moves(path: str, moving: Sequence[Change], since: Change) -> str:
    """Return where the moves after the change `since` took the path."""
    for change in moving:
        if change.seq > since.seq:
            path = moved(path, change.moves)
    return path
