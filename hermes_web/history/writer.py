"""Resolving a plan against the disk, and carrying it out. The ledger holds the locks meanwhile."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hermes_web import fs
from hermes_web.errors import Conflict, Invalid, NotFound, OverLimit, Unreadable
from hermes_web.history import allowlist, disk
from hermes_web.history.allowlist import MAX_FILE_BYTES, is_within
from hermes_web.history.disk import Content, Disk
from hermes_web.history.formats import Formats, Projection
from hermes_web.history.journal import Intent, Journal, Step
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Edit, Move, Outdated, Plan, Revision, UnresolvedConflicts, moved, unmoved
from hermes_web.history.recorder import Recorder
from hermes_web.history.repo import Repo
from hermes_web.history.trailers import Trailers
from hermes_web.message import Message, msg
from hermes_web.text.merge import MergeConflict, Referee

_MAX_LISTED_PATHS = 20


class Overtaken(Exception):
    """A program that takes no lock changed a file while we were staging. Nothing was written."""


@dataclass(frozen=True)
class Write:
    """One file of a plan, merged with what was found on disk."""

    revision: Revision
    found: Content | None
    data: bytes | None
    """The bytes for the disk. They differ from `revision.after` where history holds a projection."""
    link: str | None = None
    """For a deletion: the link to a folder above the file that is removed in its place."""


class Resolved(NamedTuple):
    writes: list[Write]
    left_alone: list[Message]
    """What the plan names, or leaves behind in a deleted skill, that stays as it is."""


class Writer:
    """Merges, validates and writes the files of a plan."""

    def __init__(
        self, disk: Disk, repo: Repo, recorder: Recorder, formats: Formats, journal: Journal
    ) -> None:
        self._disk, self._repo, self._recorder = disk, repo, recorder
        self._formats, self._journal = formats, journal

    def resolve(self, plan: Plan) -> Resolved:
        """Merge each edit with what is there now, and validate the results."""
        for move in plan.moves:
            self._check_move(move)
        conflicts: list[MergeConflict] = []
        untouched = {edit.path for edit in plan.edits if allowlist.is_passed_over(edit.path)}
        writes = [self._resolve(edit, plan, conflicts) for edit in plan.edits if edit.path not in untouched]
        if conflicts:
            raise UnresolvedConflicts(conflicts)
        writes = [write for write in writes if write.found != _content(write)]
        writes, notes = self._handle_linked_deletions(writes, plan)
        deleted = {write.revision.path for write in writes if write.data is None}
        for write in writes:
            self._formats.of(write.revision.path).validate(write.revision, plan)
            if allowlist.is_project_file(write.revision.path):
                notes.append(_outside_home(self._disk.locate(write.revision.path)))
            elif write.data is not None:
                self._check_not_blocked(write.revision.path, plan.moves, deleted)
        notes += [
            *map(_credentials_untouched, sorted(filter(allowlist.is_credential_file, untouched))),
            *self._describe_leftovers(writes, plan.moves),
        ]
        if plan.follows_history:
            notes += self._describe_missing(writes, untouched)
        return Resolved(writes, notes)

    def write(self, writes: Sequence[Write], plan: Plan, trailers: Trailers) -> None:
        """Stage the files, compare once more, put them in place and commit.

        Raise `Overtaken` if one changed.
        """
        parent = self._repo.head()
        if not plan.drafted:
            commit = self._recorder.draft(self._store_versions(writes, plan.moves), trailers, plan.rewordings)
        elif plan.drafted.parent == parent:
            commit = plan.drafted.last
        else:
            raise Outdated
        steps = [self._step(write) for write in writes]
        self._journal.begin(Intent(parent, commit, plan.moves, steps))
        try:
            for write, step in zip(writes, steps, strict=True):
                self._stage(write, step, plan.moves)
            if any(self._recorder.read(unmoved(w.revision.path, plan.moves)) != w.found for w in writes):
                raise Overtaken
            self._journal.mark_ready()
            self._journal.move_folders(plan.moves)
            for step in _in_order(steps):
                self._journal.perform(step)
        except Exception:
            # Trying again would fail again. The next catch-up records whatever did reach the disk.
            self._journal.clear()
            raise
        self._run_after_write(steps, plan.moves)
        self._repo.advance(commit, parent)
        self._journal.clear()

    def finish(self, intent: Intent) -> None:
        """Complete a write that was interrupted. What others wrote since is merged, or else kept."""
        if self._repo.head() != intent.parent:
            return
        versions = list(self._repo.diff(self._repo.tree_of(intent.parent), self._repo.tree_of(intent.commit)))
        before = {moved(path, intent.moves): blob for path, blob, _ in versions if blob}
        after = {path: blob for path, _, blob in versions if blob}
        self._journal.move_folders(intent.moves)
        for step in _in_order(intent.steps):
            if not self._journal.is_pending(step):
                continue
            if step.is_link:
                self._journal.perform(step)
            else:
                self._redo(step, before.get(step.path), after.get(step.path))
        self._run_after_write(intent.steps, intent.moves)
        self._repo.advance(intent.commit, intent.parent)

    def _run_after_write(self, steps: Sequence[Step], moves: Sequence[Move]) -> None:
        """Let each format update what Hermes records about the files that were written or moved."""
        arrived = [
            path
            for move in moves
            for path in self._recorder.recorded("skills")
            if is_within(path, move.source)
        ]
        by_format = defaultdict(list)
        for path in (*(step.path for step in steps), *(moved(path, moves) for path in arrived)):
            by_format[self._formats.of(path)].append(path)
        for kind, paths in by_format.items():
            with suppress(OSError):  # The files are written, so the change must be recorded all the same.
                kind.after_write(paths)

    def _redo(self, step: Step, before: Blob | None, after: Blob | None) -> None:
        """Repeat one step of an interrupted write, merged with what is there now."""
        base, data = (self._repo.read(blob.id) if blob else None for blob in (before, after))
        try:
            write = self._resolve(
                Edit(step.path, base, data, after.executable if after else None), Plan(), []
            )
        except (Unreadable, Invalid):
            return
        if write.found == _content(write):
            return
        fresh = self._step(write)
        self._stage(write, fresh, ())
        self._journal.perform(fresh)

    def _stage(self, write: Write, step: Step, moves: Sequence[Move]) -> None:
        if not step.staged or write.data is None:
            return
        staged, like = Path(step.staged), self._disk.locate(unmoved(step.path, moves))
        fs.write_temporary(staged, write.data, like=like, executable=write.revision.executable)
        if allowlist.is_project_file(step.path) and not write.found:
            with suppress(PermissionError):  # Whoever may read the project may read it, unlike the home's.
                staged.chmod(staged.stat().st_mode | staged.parent.stat().st_mode & 0o044)

    def _resolve(self, edit: Edit, plan: Plan, conflicts: list[MergeConflict]) -> Write:
        source = unmoved(edit.path, plan.moves)
        self._check_recordable(source)
        if len(edit.data or b"") > MAX_FILE_BYTES:
            raise OverLimit(
                msg(
                    "%(path)s would be larger than %(limit)s MB. Keep large data outside the home.",
                    path=edit.path,
                    limit=MAX_FILE_BYTES >> 20,
                )
            )
        found = self._recorder.read(source)
        now = self._recorder.project(edit.path, found)
        referee = Referee(edit.path, plan.choices, conflicts)
        after = self._formats.merge(edit.base, edit.data, now, referee, plan.rewordings)
        data = found.data if found else None
        if after != now:
            data = self._formats.of(edit.path).apply(data, after)
        executable = bool(found and found.executable) if edit.executable is None else edit.executable
        if isinstance(self._formats.of(edit.path), Projection):
            after = self._recorder.project(edit.path, None if data is None else Content(data, executable))
        return Write(Revision(edit.path, now, after, executable), found, data)

    def _handle_linked_deletions(self, writes: list[Write], plan: Plan) -> Resolved:
        """Turn deletions behind a link into the removal of the link, or else leave those files."""
        root = self._disk.root
        deleted = {write.revision.path for write in writes if write.data is None}
        deleted = {path for path in deleted if not allowlist.is_project_file(path)}
        paths = chain(
            (moved(path, plan.moves) for path in self._recorder.recorded("skills")),
            (write.revision.path for write in writes),
        )
        found = disk.find_linked_deletions(
            root, sorted(deleted), (p for p in paths if p not in deleted), plan.moves
        )
        by_path, notes = {write.revision.path: write for write in writes}, []
        for link, behind in found.unlinked.items():
            by_path |= {path: replace(by_path[path], link=link) for path in behind}
            notes.append(_link_removed(link, disk.link_target(root, unmoved(link, plan.moves))))
        for link, behind in found.spared.items():
            target, spared = disk.link_target(root, unmoved(link, plan.moves)), []
            for path in behind:
                write = by_path.pop(path)
                if not self._formats.of(path).has_entries:
                    spared.append(path)
                elif write.revision.before:  # To Hermes, a file without entries is as good as none.
                    by_path[path] = Write(replace(write.revision, after=b""), write.found, b"")
            if spared and not plan.follows_history:
                raise Invalid(_behind_link(spared, link, target))
            notes += [_behind_link(spared, link, target)] if spared else []
        return Resolved(list(by_path.values()), notes)

    def _describe_leftovers(self, writes: Sequence[Write], moves: Sequence[Move]) -> Iterator[Message]:
        """Name what stays in the folder of a skill that is deleted."""
        deleted = {write.revision.path for write in writes if write.data is None}
        for write in writes:
            folder, name = posixpath.split(write.revision.path)
            if name != "SKILL.md" or write.data is not None or write.link:
                continue
            known = chain(
                self._recorder.recorded("skills"),
                self._recorder.skipped["skills"],
                self._recorder.excluded["skills"],
            )
            source = unmoved(folder, moves)
            inside = (moved(path, moves) for path in known if is_within(path, source))
            if staying := sorted({p.removeprefix(f"{folder}/") for p in inside if p not in deleted}):
                yield msg(
                    "These stay in %(folder)s, although the skill is gone: %(paths)s.",
                    folder=folder,
                    paths=_listed(staying),
                )

    def _describe_missing(self, writes: Sequence[Write], named: set[str]) -> Iterator[Message]:
        """Name the files that a skill had beyond those in history, when the skill comes back."""
        created = (write.revision.path for write in writes if not write.found)
        folders = {posixpath.dirname(path) for path in created if path.endswith("/SKILL.md")}
        if missing := [
            path
            for path in (self._recorder.unrecorded.paths() if folders else ())
            if any(is_within(path, folder) for folder in folders)
            and path not in named
            and not os.path.lexists(self._disk.root / path)
        ]:
            yield msg(
                "History did not keep these as they were, so restore them from your own copy: %(paths)s.",
                paths=_listed(missing),
            )

    def _store_versions(self, writes: Sequence[Write], moves: Sequence[Move]) -> dict[str, Blob | None]:
        """Store the written files, and return all that the commit changes, moved files included."""
        changes: dict[str, Blob | None] = {}
        for path, blob in self._recorder.recorded("skills").items() if moves else ():
            if (destination := moved(path, moves)) != path:
                changes |= {path: None, destination: blob}
        for revision in (write.revision for write in writes):
            data = revision.after
            changes[revision.path] = (
                None if data is None else Blob(self._repo.store(data), revision.executable)
            )
        return changes

    def _step(self, write: Write) -> Step:
        if write.link:
            return Step(write.link, None, is_link=True)
        path = write.revision.path
        staged = None if write.data is None else fs.temporary_beside(self._disk.locate(path).resolve())
        return Step(path, str(staged) if staged else None)

    def _check_recordable(self, path: str) -> None:
        """Refuse to write over what history cannot hold, since it could not be brought back."""
        for skipped in self._recorder.skipped.values():
            for folder, reason in skipped.items():
                if is_within(path, folder):
                    raise Unreadable(reason)

    def _check_move(self, move: Move) -> None:
        for folder in move:
            is_kept = allowlist.area_of(f"{folder}/SKILL.md") == "skills" and "/" in folder
            if not is_kept or is_within(move.destination, move.source):
                raise Invalid(msg("A folder cannot be moved from or to %(path)s.", path=folder))
            self._check_recordable(folder)
        if not (self._disk.root / move.source).is_dir():
            raise NotFound(
                msg("The folder %(path)s is no longer there. Reload and try again.", path=move.source)
            )
        if os.path.lexists(self._disk.root / move.destination):
            raise _in_the_way(move.destination)
        self._check_not_blocked(move.destination, (), set())
        link = disk.link_out_of_home(self._disk.root, move.source)
        if link and not is_within(move.destination, link):
            raise Invalid(_behind_link([move.source], link, disk.link_target(self._disk.root, link)))

    def _check_not_blocked(self, path: str, moves: Sequence[Move], deleted: set[str]) -> None:
        """Refuse a file in the place of a folder, or the reverse, unless the plan clears it."""
        root = self._disk.root
        place = root / unmoved(path, moves)
        if place.is_dir():
            inside = {f"{path}/{f.relative_to(place).as_posix()}" for f in place.rglob("*") if not f.is_dir()}
            if not inside or not inside <= deleted:
                raise _in_the_way(path)
        for folder in (parent.as_posix() for parent in Path(path).parents):
            if (root / unmoved(folder, moves)).is_file() and folder not in deleted:
                raise _in_the_way(folder)


def _content(write: Write) -> Content | None:
    return None if write.data is None else Content(write.data, write.revision.executable)


def _in_order(steps: Sequence[Step]) -> list[Step]:
    """Sort deletions first: they may clear the way, as when only the case of a name changes."""
    return sorted(dict.fromkeys(steps), key=lambda step: step.staged is not None)


def _in_the_way(path: str) -> Conflict:
    return Conflict(
        msg("%(path)s already exists. Rename or remove it first, or choose another name.", path=path)
    )


def _outside_home(file: Path) -> Message:
    return msg("This changes %(path)s, a file of your project outside the Hermes home.", path=str(file))


def _link_removed(link: str, target: str) -> Message:
    return msg(
        "For %(link)s, only the link is removed. Its files stay in %(target)s.", link=link, target=target
    )


def _behind_link(paths: Sequence[str], link: str, target: str) -> Message:
    return msg(
        "Left in place: %(paths)s. %(link)s is a link to %(target)s, and hermes-web takes nothing away "
        "outside the home. Delete or move it there yourself.",
        paths=_listed(paths),
        link=link,
        target=target,
    )


def _credentials_untouched(path: str) -> Message:
    return msg(
        "%(path)s is named like a file of passwords or keys, so it is neither written nor deleted.", path=path
    )


def _listed(paths: Sequence[str]) -> str:
    more = len(paths) - _MAX_LISTED_PATHS
    return ", ".join(paths[:_MAX_LISTED_PATHS]) + (f" … (+{more})" if more > 0 else "")
