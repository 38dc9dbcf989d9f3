"""What to show of a change, a preview or a comparison: entries where a file has them, and otherwise lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from hermes_web.cron import wording
from hermes_web.cron.wording import JobChange
from hermes_web.history.allowlist import JOBS, OWN_FOLDER, is_within
from hermes_web.history.formats import as_text
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change, FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Move, Plan, Revision, find_moves, moved
from hermes_web.message import Message
from hermes_web.providers import record
from hermes_web.saving import save
from hermes_web.setup import config_format
from hermes_web.text.align import align
from hermes_web.timeline.fields import FieldChange, of_job, of_settings
from hermes_web.workspace import Workspace
from skills.timeline import Step

_LONG_BYTES = 32_000
_HUGE_BYTES = 200_000
_LESSONS = f"{OWN_FOLDER}/lessons/"
_BOOKKEEPING = (f"{OWN_FOLDER}/pins/", f"{OWN_FOLDER}/decisions/", _LESSONS)


@dataclass(frozen=True)
class FileDifference:
    """How one file differs. Its contents are read only if they are shown."""

    path: str
    status: str
    """`added`, `removed` or `changed`."""
    read: Callable[[], tuple[bytes | None, bytes | None]]
    executable: bool | None = None
    """The new executable bit, if it changed."""
    job: JobChange | None = None
    """The list of scheduled jobs is shown job by job, in words."""
    location: str = ""
    """Where a project's file really is, which its path in history does not say."""
    blobs: tuple[Blob | None, Blob | None] | None = None
    """The two versions, if history holds them. They name the contents exactly."""
    size: Callable[[], int] = lambda: 0
    """Gives the bytes of the larger version without reading either, or 0 if history does not hold them."""

    @property
    def is_long(self) -> bool:
        """Whether comparing its lines would slow a list of changes down."""
        return self.size() > _LONG_BYTES

    @property
    def is_huge(self) -> bool:
        """Whether its lines are compared only on a page that was asked for them."""
        return self.size() > _HUGE_BYTES

    @cached_property
    def texts(self) -> tuple[str, str] | None:
        """The text before and after, or None unless both are text."""
        old, new = (as_text(data or b"") for data in self.read())
        if old is None or new is None:
            return None
        return (None if old else record.as_difference(self.path, new)) or (old, new)

    @cached_property
    def fields(self) -> list[FieldChange]:
        """The differences in words, for a scheduled job or Hermes's settings. Other files have none."""
        if self.job:
            return of_job(self.job)
        return of_settings(*self.read()) if self.path == config_format.PATH else []


@dataclass(frozen=True)
class Differences:
    entries: Sequence[EntryEvent]
    moves: Sequence[Move]
    files: Sequence[FileDifference]
    """Those that the entries and moves do not explain."""
    versions: tuple[Message | str, Message | str] | None = None
    """The names of the two sides, if they are rival versions and not a before and an after."""

    def __bool__(self) -> bool:
        return bool(self.entries or self.moves or self.files)


def of_change(workspace: Workspace, change: Change) -> Differences:
    """Return what a recorded change did."""
    explained = {place.path for event in change.events for place in (event.before, event.after) if place}
    files = [file for file in change.files if file.path not in explained]
    if change.actor == "you" and not all(is_within(path, OWN_FOLDER) for path in change.paths):
        # A pin that went along with its entry, or the record of an approval, tells the user nothing new.
        files = [file for file in files if not file.path.startswith(_BOOKKEEPING)]
    return Differences(change.events, change.moves, _file_differences(workspace, files, change.moves))


def between(workspace: Workspace, old: Change, new: Change, within: str = "") -> Differences:
    """Return how the files under `within` differ from one change to another."""
    log = workspace.log
    files = log.compare(old, new, within)
    entries, others = [], []
    for file in files:
        has_entries = workspace.ledger.formats.of(file.path).has_entries
        found = (
            _entry_events(workspace, file.path, log.read(file.before), log.read(file.after))
            if has_entries
            else []
        )
        entries += found
        others += [] if found else [file]
    moves = find_moves(log.files(old), {file.path: file.after for file in files})
    return Differences(entries, moves, _file_differences(workspace, others, moves))


def of_plan(workspace: Workspace, plan: Plan) -> Differences:
    """Return what saving the plan would do. Raises whatever saving it would."""
    return of_revisions(workspace, save(workspace, plan, dry_run=True).revisions, plan)


def of_revisions(workspace: Workspace, revisions: Sequence[Revision], plan: Plan) -> Differences:
    """Return what the revisions of a plan do."""
    entries, files = [], []
    # The record that a lesson was fixed is only ids, and would bury the fix itself.
    for revision in [r for r in revisions if not r.path.startswith(_LESSONS)] or revisions:
        found = _entry_events(workspace, revision.path, revision.before, revision.after, plan)
        entries += found
        difference = replace(_of_revision(revision), location=_location(workspace, revision.path))
        files += [] if found else _by_job(difference)
    return Differences(entries, plan.moves, files)


def of_skill_step(workspace: Workspace, step: Step) -> Differences:
    """Return what one step in a skill's history did to its files."""

    def difference(file: FileChange) -> FileDifference:
        status, read = _status(file.before is not None, file.after is not None), workspace.log.read
        size = partial(_larger_size, workspace, file.before, file.after)
        return FileDifference(file.path, status, lambda: (read(file.before), read(file.after)), size=size)

    return Differences([], [], [difference(file) for file in step.files])


def of_skill_revisions(revisions: Sequence[Revision]) -> Differences:
    """Return a comparison of a skill's files, line by line."""
    return Differences([], [], [replace(_of_revision(revision), executable=None) for revision in revisions])


def _location(workspace: Workspace, path: str) -> str:
    """Return the real path of a project's file, or "" for any other, and for one unknown on this machine."""
    return str(workspace.ledger.projects.location(path) or "")


def _entry_events(
    workspace: Workspace, path: str, before: bytes | None, after: bytes | None, plan: Plan | None = None
) -> list[EntryEvent]:
    """Compare a file's entries. The events have no lineage, since no change recorded them."""
    kind = workspace.ledger.formats.of(path)
    old, new = kind.entries(before or b""), kind.entries(after or b"")
    if new is None:
        return []
    origins = align(old or [], new, plan.rewordings if plan else {})
    kept = set(origins.values())
    return [
        *(EntryEvent("", Place(path, text), None) for text in old or [] if text not in kept),
        *(
            EntryEvent("", Place(path, origins[text]) if text in origins else None, Place(path, text))
            for text in new
            if origins.get(text) != text
        ),
    ]


def _of_revision(revision: Revision) -> FileDifference:
    only_bit = revision.executable if revision.before == revision.after else None
    status = _status(revision.before is not None, revision.after is not None)
    return FileDifference(revision.path, status, lambda: (revision.before, revision.after), only_bit)


def _file_differences(
    workspace: Workspace, files: Sequence[FileChange], moves: Sequence[Move]
) -> list[FileDifference]:
    """Return the files that differ once the moves are taken into account."""
    before = {moved(file.path, moves): file.before for file in files if file.before}
    after = {file.path: file.after for file in files if file.after}

    def read(path: str) -> tuple[bytes | None, bytes | None]:
        return workspace.log.read(before.get(path)), workspace.log.read(after.get(path))

    found = []
    for path in sorted({*before, *after}):
        old, new = before.get(path), after.get(path)
        if old != new:
            bit = new.executable if old and new and old.executable != new.executable else None
            status, location = _status(bool(old), bool(new)), _location(workspace, path)
            size = partial(_larger_size, workspace, old, new)
            found += _by_job(
                FileDifference(
                    path, status, partial(read, path), bit, location=location, blobs=(old, new), size=size
                )
            )
    return found


def _larger_size(workspace: Workspace, *versions: Blob | None) -> int:
    return max((workspace.log.size(blob) for blob in versions if blob), default=0)


def _by_job(file: FileDifference) -> list[FileDifference]:
    """Split a difference in the list of jobs into one for each job. Any other stays whole."""

    def read(job: JobChange) -> tuple[bytes, bytes]:
        return wording.as_text(job.before).encode(), wording.as_text(job.after).encode()

    jobs = wording.compare(*file.read()) if file.path == JOBS else []
    return [
        FileDifference(
            JOBS, _status(job.before is not None, job.after is not None), partial(read, job), job=job
        )
        for job in jobs
    ] or [file]


def _status(existed: bool, exists: bool) -> str:
    return "changed" if existed and exists else "added" if exists else "removed"
