"""Recording what is on disk as commits. Every method expects the ledger's lock to be held."""

import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hermes_web.errors import HistoryDamaged, Unavailable, Unreadable
from hermes_web.fs import replace_file
from hermes_web.history import allowlist, lineage, portability
from hermes_web.history.allowlist import AREAS, Area
from hermes_web.history.disk import Content, Disk
from hermes_web.history.first_records import FirstRecords
from hermes_web.history.formats import Formats, Projection
from hermes_web.history.log import Filter, Log
from hermes_web.history.objects import Blob, object_id
from hermes_web.history.plan import Actor, find_moves
from hermes_web.history.project_files import ProjectFiles
from hermes_web.history.repo import Repo
from hermes_web.history.spool import BATCH, SpoolRecorder
from hermes_web.history.trailers import Trailers
from hermes_web.message import Message, msg

UNRECORDED_FILE = "unrecorded.json"

Changes = Mapping[str, Blob | None]
# Timestamps are coarse, so a file this recently changed could change again and look the same.
_SETTLED_NS = 2_000_000_000
_MAX_RESCANS = 20


class UnrecordedFiles:
    """The files of skills that history left out, kept to name them when a skill is brought back."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / UNRECORDED_FILE

    def paths(self) -> list[str]:
        with suppress(OSError, ValueError, TypeError):
            return [path for path in json.loads(self._file.read_bytes()) if isinstance(path, str)]
        return []

    def update(self, left_out: Iterable[str], present: Collection[str]) -> None:
        """Store what is left out now, and keep the earlier paths of skills that are not `present`."""
        known = self.paths()
        of_gone_skills = (
            path
            for path in known
            if not any(f"{folder}/SKILL.md" in present for folder in PurePosixPath(path).parents)
        )
        paths = sorted({*of_gone_skills, *(path for path in left_out if path.count("/") > 1)})
        if paths != known:
            with suppress(OSError):  # Recording goes on without it.
                replace_file(self._file, json.dumps(paths).encode())


class HomeMissing(Unavailable):
    """The home is missing or empty. That pauses recording; it is not a deletion."""

    def __init__(self, root: Path, *, has_history: bool = False) -> None:
        gone = msg(
            "The Hermes home %(path)s is missing or empty, so recording is paused. Mount it, or name another "
            "with --home. If it was deleted, “hermes-web recover” brings back its memory and skills, and "
            "“hermes-web erase” deletes the copy that hermes-web keeps.",
            path=str(root),
        )
        super().__init__(
            gone
            if has_history
            else msg(
                "The Hermes home %(path)s is missing or empty, so recording is paused. "
                "Mount it or create it, or name another with --home.",
                path=str(root),
            )
        )


class Recorder:
    """Compares the disk with the last commit, and commits the differences."""

    def __init__(
        self,
        disk: Disk,
        repo: Repo,
        log: Log,
        formats: Formats,
        clock: Callable[[], float],
        projects: ProjectFiles,
    ) -> None:
        self._projects = projects
        self._disk, self._repo, self._log, self._formats, self._clock = disk, repo, log, formats, clock
        self._spool = SpoolRecorder(self, disk, repo, log, formats)
        self.unrecorded = UnrecordedFiles(repo.path.parent)
        self.first_records = FirstRecords(repo.path, log)
        self._keeps_bit: dict[int, bool] = {}
        self._scripts: set[Blob] = set()
        self._tree: str | None = None
        self._recorded: dict[Area, dict[str, Blob]] = {area: {} for area in AREAS}
        self._seen: dict[Area, dict[str, tuple[int, Blob | None]]] = {area: {} for area in AREAS}
        self.skipped: dict[Area, Mapping[str, Message]] = {area: {} for area in AREAS}
        self.excluded: dict[Area, Mapping[str, Message]] = {area: {} for area in AREAS}

    def catch_up(self, areas: Sequence[Area], actor: Actor = "outside") -> None:
        """Commit the plugin's records, then what still differs: a change for each area, or the first one."""
        head = self._repo.head()
        if not self._disk.root.is_dir() or (self._disk.is_empty() and any(map(self.recorded, AREAS))):
            raise HomeMissing(self._disk.root, has_history=head is not None)
        if head is None:
            everything = {path: blob for area in AREAS for path, blob in self._differences(area).items()}
            self.commit(everything, Trailers("baseline", "record"))
            self.first_records.note(filter(self._is_readable, allowlist.LOCAL_PARTS), 1)
            self._spool.drain()
            return
        self._record_new_parts()
        self._record_new_projects()
        for area in areas:
            head = self._repo.head()
            try:
                self._record(area, actor)
            except HistoryDamaged:
                # A writer that was killed gives up our lock at once, while its git may still move the ref.
                if self._repo.head() == head:
                    raise
                self._record(area, actor)

    def has_backlog(self) -> bool:
        """Return whether more records wait than one batch takes. This needs no lock."""
        return len(self._spool.waiting()) > BATCH

    def record_batch(self) -> None:
        """Commit the oldest of the plugin's records, and nothing that is newer."""
        self.catch_up(())
        self._spool.record(self._spool.waiting()[:BATCH])

    def recorded(self, area: Area) -> Mapping[str, Blob]:
        """Return the area's files at the last commit."""
        tree = self._repo.tree_of(self._repo.head())
        try:
            differences = list(self._repo.diff(self._tree, tree))
        except HistoryDamaged:  # The tree that we last saw may be gone because history was rewritten.
            differences = list(self._repo.diff(None, tree))
            self._recorded = {area: {} for area in AREAS}
        for path, _, blob in differences:
            if (where := allowlist.area_of(path)) and blob:
                self._recorded[where][path] = blob
                if blob.executable:
                    self._scripts.add(blob)
            elif where:
                self._recorded[where].pop(path, None)
        self._tree = tree
        return self._recorded[area]

    def commit(self, changes: Changes, trailers: Trailers, when: float | None = None) -> None:
        """Record the changes as the next commit."""
        parent = self._repo.head()
        self._repo.advance(self.draft(changes, trailers, when=when), parent)

    def draft(
        self,
        changes: Changes,
        trailers: Trailers,
        rewordings: Mapping[str, str] = {},
        when: float | None = None,
    ) -> str:
        """Store the commit that would follow the last one. It is not history until the ref moves."""
        parent = self._repo.head()
        entries = {
            path: found for path in changes if (found := self._entries(path, changes[path])) is not None
        }
        old = {path: self._log.entries(path) for path in entries}
        trailers = replace(trailers, lineages=lineage.assign(old, entries, rewordings, self._log.lineages_of))
        tree = self._repo.store_tree(self._repo.tree_of(parent), changes)
        moment = int(self._clock())
        if when is not None and parent:  # A write that was seen earlier, kept in order with the others.
            moment = min(moment, max(int(when), self._repo.commit(parent).time))
        return self._repo.store_commit(tree, parent, trailers.encode(list(changes)), moment)

    def read(self, path: str) -> Content | None:
        """Return a tracked file. Where the disk cannot store the executable bit, it is the recorded one."""
        area = allowlist.area_of(path)
        return self._read(path, self.recorded(area).get(path) if area else None)

    def _read(self, path: str, recorded: Blob | None) -> Content | None:
        content = self._disk.read(path)
        if content is None:
            return None
        if recorded:
            was_executable = recorded.executable
        else:  # It may be a script that was moved by hand.
            was_executable = Blob(object_id("blob", content.data), True) in self._scripts
        if was_executable == content.executable or self._keeps_executable_bit(path):
            return content
        return Content(content.data, was_executable)

    def _keeps_executable_bit(self, path: str) -> bool:
        """Try it once for each file system, and in our own folder if that is on the same one."""
        if allowlist.is_project_file(path):  # Trying would make a file in the project.
            return True
        folders = (self._repo.path.parent, self._disk.root, (self._disk.root / path).resolve().parent)
        try:
            devices = [folder.stat().st_dev for folder in folders]
        except OSError:
            return True
        if (device := devices[-1]) not in self._keeps_bit:
            self._keeps_bit[device] = portability.keeps_executable_bit(folders[devices.index(device)])
        return self._keeps_bit[device]

    def project(self, path: str, content: Content | None) -> bytes | None:
        """Return what history holds of a file that was read from disk."""
        kind = self._formats.of(path)
        if content is None or (path in allowlist.PROJECTED and not isinstance(kind, Projection)):
            return None
        return kind.project(content.data)

    def _entries(self, path: str, blob: Blob | None) -> list[str] | None:
        kind = self._formats.of(path)
        return kind.entries(self._log.read(blob) or b"") if kind.has_entries else None

    def _record_new_parts(self) -> None:
        """Make the first record of the local parts that this history has never covered."""
        new, found = self.first_records.missing(allowlist.LOCAL_PARTS), dict[str, Blob | None]()
        for part in new:
            if not self._log.ids(Filter(paths=[part]), 1):
                differences = self._differences(allowlist.LOCAL_PARTS[part])
                found |= {path: blob for path, blob in differences.items() if allowlist.is_within(path, part)}
        if found:
            self.commit(found, Trailers("baseline", "record"))
        if readable := list(filter(self._is_readable, new)):
            self.first_records.note(readable, self._log.count() + 1)

    def _record_new_projects(self) -> None:
        """Make the first record of each project's file that is newly on, or new to this history."""
        choices = self._projects.switched_on()
        recorded = self.recorded("projects") if choices else {}
        new = [
            path
            for path, choice in choices.items()
            if choice.is_new or not (path in recorded or self._log.ids(Filter(paths=[path]), 1))
        ]
        if new:
            if found := {path: blob for path, blob in self._differences("projects").items() if path in new}:
                self.commit(found, Trailers("baseline", "record"))
            self._projects.note_seen(path for path in new if path not in self.skipped["projects"])

    def _is_readable(self, part: str) -> bool:
        skipped = self.skipped[allowlist.LOCAL_PARTS[part]]
        return not any(allowlist.is_within(part, path) for path in skipped)

    def _record(self, area: Area, actor: Actor) -> None:
        if area == "projects":
            self._record_projects()
        elif changes := self._changes_after_spool(area):
            recorded = self.recorded(area)
            action = self.action_of(changes)
            self.commit(changes, Trailers(actor, action, moves=find_moves(recorded, changes)))

    def _record_projects(self) -> None:
        """Record each file as a change of its own, since projects have nothing to do with each other."""
        for path, blob in self._changes_after_spool("projects").items():
            self.commit({path: blob}, Trailers("outside"))
        self._projects.note_seen(self._projects.switched_on().keys() - self.skipped["projects"].keys())

    def action_of(self, changes: Changes) -> str:
        """Return the action for changes that were found on disk."""
        (path, blob), *others = changes.items()
        if others or not isinstance(kind := self._formats.of(path), Projection):
            return "edit"
        return kind.action_of(self._log.read(self._log.version(path)), self._log.read(blob)) or "edit"

    def _changes_after_spool(self, area: Area) -> Changes:
        """Drain the spool, then compare.

        Repeat if a record arrived meanwhile: it may be older than what was read.
        """
        for _ in range(_MAX_RESCANS):
            self._spool.drain()
            changes = self._differences(area)
            if not changes or not self._spool.waiting():
                break
        return changes

    def _differences(self, area: Area) -> Changes:
        """Return the area's files that differ from the last commit, reading only those whose status
        changed.
        """
        recorded, listing = self.recorded(area), self._disk.list(area)
        known, seen = self._seen[area], {}
        found: dict[str, Blob | None] = {}
        settled = time.time_ns() - _SETTLED_NS
        for path, status in listing.files.items():
            signature = _signature(status)
            try:
                unchanged = known.get(path) == (signature, recorded.get(path))
                found[path] = (
                    recorded.get(path) if unchanged else self._read_version(path, recorded.get(path))
                )
            except Unreadable as refusal:
                listing.skipped[path] = refusal.message
            else:
                if status.st_ctime_ns < settled:
                    seen[path] = (signature, found[path])
        self._seen[area], self.skipped[area], self.excluded[area] = seen, listing.skipped, listing.excluded
        if area == "skills":
            self.unrecorded.update([*listing.skipped, *listing.excluded], listing.files)
        missing = recorded.keys() - found.keys()
        if area == "projects":  # One that is switched off stays as it was last recorded.
            missing &= self._projects.switched_on().keys()
        for path in missing:
            if not any(allowlist.is_within(path, skipped) for skipped in listing.skipped):
                found[path] = None
        return {path: blob for path, blob in found.items() if blob != recorded.get(path)}

    def _read_version(self, path: str, recorded: Blob | None) -> Blob | None:
        """Read a file as a version, storing it if it is new."""
        content = self._read(path, recorded)
        data = self.project(path, content)
        if content is None or data is None:
            return None
        blob = Blob(object_id("blob", data), content.executable)
        if blob != recorded:
            self._repo.store(data)
        return blob


def _signature(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_mode))
