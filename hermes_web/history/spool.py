"""The plugin's spool: reading the record that it leaves for each write, and making a change of each."""

import json
import time
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hermes_web.errors import Unreadable
from hermes_web.fs import is_link
from hermes_web.history import allowlist, credit
from hermes_web.history.disk import Disk
from hermes_web.history.facts import Fact, Origin, record_facts
from hermes_web.history.formats import FINISHED, Formats
from hermes_web.history.log import Change, Filter, Log
from hermes_web.history.objects import Blob
from hermes_web.history.plan import find_moves
from hermes_web.history.repo import Repo
from hermes_web.history.trailers import Trailers
from hermes_web.plugin.memory_files import entries_of
from hermes_web.plugin.spooling import FOLDER, FORMAT

_MAX_RECORD_BYTES = 16 * 1024 * 1024
_ABANDONED_AFTER_SECONDS = 3600
_ACTORS = ("agent", "review", "curator")


class FileWrite(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None
    entries: frozenset[str] | None = None
    """The entries that the call added or removed, if something else changed the file too."""
    reworded: Mapping[str, str] = {}
    """The old wording of each entry that the call replaced, by its new one."""


@dataclass(frozen=True)
class Record:
    """One tool call that wrote files, as the plugin saw it."""

    began: float
    ended: float
    origin: Origin | None
    """`None` if the plugin could not tell who wrote."""
    files: list[FileWrite]


def list_records(root: Path) -> list[Path]:
    """Return the waiting records, oldest first, and remove what a killed Hermes left half written."""
    try:
        files = sorted((root / FOLDER).iterdir(), key=str) if not is_link(root / FOLDER) else []
    except OSError:
        return []
    for file in files:
        with suppress(OSError):
            if file.suffix == ".part" and file.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                file.unlink()
    return [file for file in files if file.suffix == ".json"]


def read(file: Path) -> Record | None:
    """Parse a record, without its untracked paths. Return None if it is damaged or of another format."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if file.is_file() and file.stat().st_size <= _MAX_RECORD_BYTES:
            return _decode(json.loads(file.read_bytes()))
    return None


def clear(root: Path) -> None:
    """Remove the spool with all that it holds. The plugin makes a new one when it needs to."""
    folder = root / FOLDER
    if folder.is_dir() and not is_link(folder):
        for file in folder.iterdir():
            file.unlink(missing_ok=True)
        with suppress(OSError):  # Hermes has just written another record.
            folder.rmdir()


def _decode(stored: dict[str, Any]) -> Record | None:
    began, ended = float(stored["began"]), float(stored["ended"])
    if stored["format"] == 1:
        stored = _upgrade(stored)
    if (
        stored["format"] != FORMAT
        or stored["actor"] not in (*_ACTORS, None)
        or not 0 < began <= ended < 2**33
    ):
        return None
    session_id, tool, call_id = (_printable_id(stored[key]) for key in ("session_id", "tool", "call_id"))
    origin = Origin(
        stored["actor"], "certain", session_id, tool, call_id, time=ended, after_web=bool(stored["after_web"])
    )
    files = [
        _decode_file(file)
        for file in stored["files"]
        if allowlist.area_of(file["path"]) and file["path"] not in allowlist.PROJECTED
    ]
    return Record(began, ended, origin if stored["actor"] else None, files)


def _upgrade(stored: dict[str, Any]) -> dict[str, Any]:
    """Convert a record of the first release's plugin, which judged a call as a whole."""
    files = [{**file, "whole": True, "replaced": stored.get("replaced", [])} for file in stored["files"]]
    return {**stored, "format": FORMAT, "actor": stored["actor"] if stored["alone"] else None, "files": files}


def _decode_file(file: dict[str, Any]) -> FileWrite:
    before, after = (None if file[side] is None else b64decode(file[side]) for side in ("before", "after"))
    old, new = (dict(enumerate(entries_of(data))) for data in (before, after))
    reworded = {new[j]: old[i] for i, j in file["replaced"] if i in old and j in new}
    own = (
        None
        if file["whole"]
        else frozenset([*map(new.__getitem__, file["added"]), *map(old.__getitem__, file["removed"])])
    )
    return FileWrite(file["path"], before, after, own, reworded)


def _printable_id(value: object) -> str | None:
    return value[:200] if isinstance(value, str) and value.isprintable() and value else None


if TYPE_CHECKING:
    from hermes_web.history.recorder import Recorder


_Versions = Mapping[str, Blob | None]
_Credits = list[Callable[[], None]]
"""Authors to add after the batch, since a fact must not name a change that is not on disk."""
_SLACK_SECONDS = 2
"""Seconds. A change's time is rounded down, and comes a little after the look at the disk."""
BATCH = 100
"""Records that reach the disk together."""
_LOOK_BACK = 2 * BATCH
"""Changes. A crash can leave a whole batch to be read again, and a record makes up to two."""


class SpoolRecorder:
    """Turns records into changes. The ledger's lock is held, and no tracked file is written."""

    def __init__(self, recorder: "Recorder", disk: Disk, repo: Repo, log: Log, formats: Formats) -> None:
        self._recorder, self._disk, self._repo, self._log, self._formats = recorder, disk, repo, log, formats
        self._stuck: set[Path] = set()

    def waiting(self) -> list[Path]:
        return [file for file in list_records(self._disk.root) if file not in self._stuck]

    def drain(self) -> None:
        """Record and delete every waiting record."""
        files = self.waiting()
        for start in range(0, len(files), BATCH):
            self.record(files[start : start + BATCH])

    def record(self, files: Sequence[Path]) -> None:
        """Record the oldest waiting records. They are deleted only once their changes are on disk."""
        credits: _Credits = []
        with self._log.batch():
            facts = [fact for record in map(read, files) if record for fact in self._take(record, credits)]
        for add_author in credits:
            add_author()
        record_facts(self._repo, facts)
        for file in files:
            try:
                file.unlink(missing_ok=True)
            except OSError:  # The home is read-only to us.
                self._stuck.add(file)

    def _take(self, record: Record, credits: _Credits) -> list[Fact]:
        """Commit a record's write, or credit the change that has it already. Return the facts to record."""
        before, after = self._versions(record)
        if not after:
            return []
        is_old = self._log.changed_since(list(after), record.ended + _SLACK_SECONDS + 1)
        reworded = {new: old for seen in record.files for new, old in seen.reworded.items()}
        if is_old or any(self._recorded(path) != blob for path, blob in before.items()):
            later = self._changes_since(record, after)
            if is_old or any((f.path, f.after) in after.items() for change in later for f in change.files):
                if record.origin:
                    credits.append(partial(self._credit, record, record.origin, later, after))
                # The watcher may have looked between two files of the call, so that one is still to record.
                whole = {seen.path for seen in record.files if seen.entries is None and not is_old}
                whole -= {path for change in later for path in change.paths}
                rest = {p: after[p] for p in after if p in whole and self._recorded(p) == before[p]}
                return self._commit_own(record, rest, reworded)
        if any(seen.entries is not None for seen in record.files):
            self._take_shared(record, before, after, reworded, credits)
            return []
        self._commit(before, None, record.began)
        return self._commit_own(record, after, reworded)

    def _commit_own(self, record: Record, after: _Versions, reworded: Mapping[str, str]) -> list[Fact]:
        change_id = self._commit(after, record.origin, record.ended, reworded)
        return [record.origin.about(change_id)] if record.origin and change_id else []

    def _take_shared(
        self,
        record: Record,
        before: _Versions,
        after: _Versions,
        reworded: Mapping[str, str],
        credits: _Credits,
    ) -> None:
        """Commit a write that others wrote beside, and credit only the call's own entries."""
        # A history that has moved on must not go back.
        if not self._log.changed_since(list(after), record.began):
            self._commit(before, None, record.began)
        self._commit(after, None, record.ended, reworded)
        if record.origin:
            later = self._changes_since(record, after)
            credits.append(partial(self._credit, record, record.origin, later, after))

    def _changes_since(self, record: Record, after: _Versions) -> list[Change]:
        """Return the changes to the record's files since its call began, newest first."""
        since = datetime.fromtimestamp(record.began, UTC)
        return self._log.changes(Filter(paths=list(after), since=since), _LOOK_BACK)

    def _versions(self, record: Record) -> tuple[_Versions, _Versions]:
        """Store the record's files, and return their versions before and after."""
        before, after = {}, {}
        for path, old, new, *_ in record.files:
            with suppress(Unreadable):  # What the recorder would refuse to read, it does not take from here.
                now = self._disk.read(path) or self._recorded(path)
                held = [None if data is None else self._formats.of(path).project(data) for data in (old, new)]
                if old != new and held[0] == held[1]:  # Only a job's run state changed.
                    continue
                before[path], after[path] = (
                    None if data is None else Blob(self._repo.store(data), bool(now and now.executable))
                    for data in held
                )
        return before, after

    def _recorded(self, path: str) -> Blob | None:
        return self._log.version(path)

    def _commit(
        self, versions: _Versions, by: Origin | None, when: float, rewordings: Mapping[str, str] = {}
    ) -> str | None:
        changes = {path: blob for path, blob in versions.items() if blob != self._recorded(path)}
        if not changes:
            return None
        in_skills = any(allowlist.area_of(path) == "skills" for path in changes)
        moves = find_moves(self._recorder.recorded("skills"), changes) if in_skills else []
        action = self._recorder.action_of(changes)
        if action == FINISHED:  # The scheduler did it, whatever call was running meanwhile.
            by = None
        trailers = Trailers(by.actor if by else "outside", action, by.session_id if by else None, moves=moves)
        parent = self._repo.head()
        self._repo.advance(self._recorder.draft(changes, trailers, rewordings, when), parent)
        return trailers.id if by else None

    def _credit(self, record: Record, by: Origin, later: list[Change], after: _Versions) -> None:
        """Add the author to the changes that the watcher recorded before the plugin's record arrived.

        Each file is credited once, in the first change that has its write.
        """
        files = [seen for seen in record.files if seen.path in after]
        for change in reversed(later):
            parts = {seen.path: set(self._parts(change, seen, after[seen.path])) for seen in files}
            files = [seen for seen in files if not parts[seen.path]]
            if found := set[str]().union(*parts.values()):
                known = credit.known_origins(self._log, change)
                bare = Origin.stamped(by.actor, by.session_id)  # A crash came between commit and facts.
                settled = {
                    p for p, origin in known.items() if origin.confidence == "certain" and origin != bare
                }
                fresh = dict.fromkeys(found - settled, by)
                record_facts(self._repo, credit.origin_facts(self._log, change, fresh) if fresh else [])

    def _parts(self, change: Change, seen: FileWrite, after: Blob | None) -> Iterator[str]:
        """Yield the parts of the change that this write explains."""
        old, new = (self._formats.of(seen.path).entries(data or b"") for data in (seen.before, seen.after))
        if old is None or new is None:
            yield from (file.path for file in change.files if (file.path, file.after) == (seen.path, after))
            return
        for event in change.events:
            if seen.entries is not None and event.place.text not in seen.entries:
                continue
            gained, lost = (new, old) if event.after else (old, new)
            if event.place.path == seen.path and event.place.text in gained and event.place.text not in lost:
                yield event.lineage
