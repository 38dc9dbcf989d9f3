"""Offering a home its files again after it was deleted, made anew or rolled back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache

from hermes_web.backup import history_swap
from hermes_web.caching import cache_latest
from hermes_web.errors import Conflict, NotFound
from hermes_web.fs import make_folder
from hermes_web.hermes.home import Home
from hermes_web.history import revert, unreviewed
from hermes_web.history.allowlist import JOBS, PROJECTED, is_project_file
from hermes_web.history.disk import Disk
from hermes_web.history.facts import Fact
from hermes_web.history.formats import FINISHED
from hermes_web.history.log import Change, FileChange, Filter
from hermes_web.history.plan import Plan
from hermes_web.message import Message, command_line, msg
from hermes_web.privacy import losses
from hermes_web.privacy.losses import Files, Loss
from hermes_web.saving import Saved, save
from hermes_web.workspace import Finding, Workspace

WIPED = msg(
    "This home seems to have been wiped or rolled back. “hermes-web recover”, or the inbox, brings back "
    "what it lost and keeps what was written since."
)
_SETTLED = "loss"
"""The kind of fact that says that the user wants a loss left as it is."""
_ONE_EVENT = timedelta(minutes=1)
_RECENT_CHANGES = 200


@dataclass(frozen=True)
class Wipe:
    """Changes from outside that together emptied the home or set it back."""

    changes: Sequence[Change]
    """Oldest first."""
    loss: Loss

    @property
    def id(self) -> str:
        return self.changes[0].id


@dataclass(frozen=True)
class Offer:
    """What `recover` would do."""

    wanted: Change
    """The last change before the loss."""
    files: Sequence[FileChange]
    kept: Sequence[str] = ()
    """Lost files that were written anew since, and stay as they are now."""
    wipes: Sequence[Wipe] = ()

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    @property
    def changes(self) -> list[str]:
        """The ids of the changes that it mends."""
        return [change.id for wipe in self.wipes for change in wipe.changes]

    @property
    def remark(self) -> Message | None:
        if not self.kept:
            return None
        return msg(
            "These were written anew, and stay as they are; their earlier versions are in History: %(paths)s",
            paths=", ".join(self.kept),
        )


def is_gone(home: Home) -> bool:
    """Return whether the home is missing or empty."""
    try:
        return Disk(home.path).is_empty()
    except OSError:
        return False


def pending(workspace: Workspace) -> Offer | None:
    """Return the offer for a home that lost much at once, unless the user has settled that."""
    return _pending(workspace, *workspace.log.state()) if workspace.log.head() else None


def offer(workspace: Workspace) -> Offer:
    """Return what can be recovered. Raises a `Refusal` if there is nothing."""
    if is_gone(workspace.home):
        changes = workspace.log.changes(limit=50)
        if not changes:
            raise NotFound(msg("hermes-web has no history of this home, so there is nothing to bring back."))
        # A watcher may have recorded the first part of the deletion.
        wanted = next((c for c in changes if not _is_part_of_deletion(c, changes[0])), changes[-1])
        files = workspace.log.compare(None, wanted)
        return Offer(wanted, [file for file in files if not is_project_file(file.path)])
    workspace.ledger.catch_up()
    if found := _find_offer(workspace):
        return found
    raise Conflict(
        msg("This home was neither wiped nor rolled back. To go back to an earlier state, use its history.")
    )


def plan(workspace: Workspace, found: Offer) -> Plan:
    """Plan to restore memory, skills and the settings that history holds.

    Keys and conversations were never in it.
    """
    steps = revert.plan_from_changes(workspace.log, found.files, {})
    return replace(steps, action="restore", target=found.wanted.id, past_limit=True)


def recover(workspace: Workspace, found: Offer) -> Saved:
    """Save the offer's files, and mark the changes that lost them as reviewed."""
    make_folder(workspace.home.memories)  # The ledger writes only to a home that is there.
    last = workspace.log.latest()
    saved = save(workspace, plan(workspace, found))
    # The deletion of a home that was gone is recorded only now.
    recent = workspace.log.changes(Filter(actors=["outside"], since=last.time if last else None))
    mended = found.changes or [change.id for change in recent if change.seq > found.wanted.seq]
    unreviewed.mark(workspace.ledger, mended)
    return saved


def dismiss(workspace: Workspace, found: Offer) -> None:
    """Record that the user wants the loss left as it is."""
    workspace.ledger.record_facts([Fact(_SETTLED, wipe.id, {"as": "left"}) for wipe in found.wipes])


def check(workspace: Workspace) -> Iterator[Finding]:
    """Report each home that is gone but still has a history. It would otherwise never be mentioned again."""
    for path in history_swap.orphaned_histories(workspace):
        # Not the flags that this command was given: they name another home.
        flags = ["--home", str(path), "--data-dir", str(workspace.folder.parent)]
        message = msg(
            "The home %(path)s is gone, and hermes-web still has its history. "
            "“%(program)s recover” brings it back and “%(program)s erase” deletes that history.",
            path=str(path),
            program=command_line(["hermes-web", *flags]),
        )
        yield Finding("warning", "home_gone", message)


def check_wiped(workspace: Workspace) -> Iterator[Finding]:
    """Report a wipe or rollback that the user has not settled."""
    if pending(workspace):
        yield Finding("warning", "home_wiped", WIPED)


@cache_latest
def _pending(workspace: Workspace, *_heads: str | None) -> Offer | None:
    return _find_offer(workspace)


def _find_offer(workspace: Workspace) -> Offer | None:
    log = workspace.log
    wipes = list(_wipes(workspace))
    settled = log.facts(_SETTLED, [wipe.id for wipe in wipes])
    if not (wipes := [wipe for wipe in wipes if wipe.id not in settled]) or not (latest := log.latest()):
        return None
    now = log.files(latest)
    wanted: Files = now
    waiting = []
    for wipe in wipes:
        loss = _still_missing(workspace, wipe)
        restored = losses.put_back(workspace, loss, wanted)
        if any(blob != wanted.get(path) for path, blob in restored.items() if path not in PROJECTED):
            wanted = restored
            waiting.append(wipe)
    if not waiting or not (before := log.latest(Filter(before=waiting[0].changes[0]))):
        return None
    files = [FileChange(p, now.get(p), blob) for p, blob in sorted(wanted.items()) if blob != now.get(p)]
    kept = {
        file.path
        for wipe in waiting
        for change in wipe.changes
        for file in change.files
        if file.before and wanted.get(file.path) not in (None, file.before)
        if file.path not in (*PROJECTED, JOBS) and losses.entries_of(workspace, file.path, None) is None
    }
    return Offer(before, files, sorted(kept), waiting)


def _wipes(workspace: Workspace) -> Iterator[Wipe]:
    """Yield the wipes, newest first. A watcher records one deletion as several changes, each file in one."""
    burst: list[Change] = []
    paths: set[str] = set()
    for change in workspace.log.changes(Filter(actors=["outside"]), _RECENT_CHANGES):
        if change.action == FINISHED or change.leaves_home:
            continue
        if not _loses_anything(workspace, change.id, change.commit):
            continue
        if burst and (burst[0].time - change.time >= _ONE_EVENT or paths.intersection(change.paths)):
            yield from filter(None, [_as_wipe(workspace, burst)])
            burst, paths = [], set()
        burst.insert(0, change)
        paths.update(change.paths)
    yield from filter(None, [_as_wipe(workspace, burst)] if burst else [])


@lru_cache(maxsize=4 * _RECENT_CHANGES)
def _loses_anything(workspace: Workspace, change_id: str, _commit: str) -> bool:
    """Return whether a change lost anything. `_commit` keeps the cache true once history is rewritten."""
    change = workspace.log.get(change_id)
    return bool(losses.measure(workspace, *_sides([change]), until=change.seq).files)


def _sides(changes: Sequence[Change]) -> tuple[Files, Files]:
    files = [file for change in changes for file in change.files]
    return {f.path: f.before for f in files if f.before}, {f.path: f.after for f in files if f.after}


def _as_wipe(workspace: Workspace, burst: Sequence[Change]) -> Wipe | None:
    """Return these changes as a wipe, or None. Rewriting one memory file is an ordinary change to review."""
    touched, results = _sides(burst)
    rough = losses.measure(workspace, touched, results, until=burst[0].seq)
    stores = {place.path for place in rough.entries}
    is_one_file = len(stores) == 1 and set(rough.deleted) <= stores and not rough.is_rollback
    if (rough.count < 2 or is_one_file) and stores <= results.keys():
        return None  # Most changes end here, before the whole home is listed.
    after = workspace.log.files(burst[-1])
    added = {file.path for change in burst for file in change.files if not file.before}
    before = {path: blob for path, blob in after.items() if path not in added} | dict(touched)
    folders = losses.skill_folders(before)
    now = workspace.log.files(workspace.log.latest() or burst[-1])
    items = {losses.item_of(path, folders) for path in touched}
    ignored = losses.untouched_skills(workspace, before, now, items)
    loss = losses.measure(workspace, before, after, until=burst[0].seq, ignored=ignored)
    lost_a_store = any(file.after is None and file.path in stores for file in loss.files)
    is_rollback = loss.count >= 2 and (loss.is_rollback or workspace.log.repeats_a_state(burst[-1]))
    is_wipe = lost_a_store or is_rollback or losses.is_mass_deletion(workspace, loss, before)
    return Wipe(list(burst), loss) if is_wipe else None


def _still_missing(workspace: Workspace, wipe: Wipe) -> Loss:
    """Leave out what has been back since: if that is gone again, someone removed it on purpose."""
    last = wipe.changes[-1]
    later = [c for c in workspace.log.changes(Filter(since=last.time)) if c.seq > last.seq]
    versions = {(file.path, file.after) for change in later for file in change.files}
    texts = {event.after.text for change in later for event in change.events if event.after}
    return replace(
        wipe.loss,
        files=[file for file in wipe.loss.files if (file.path, file.before) not in versions],
        entries=[place for place in wipe.loss.entries if place.text not in texts],
    )


def _is_part_of_deletion(change: Change, last: Change) -> bool:
    only_deletes = bool(change.files) and not any(file.after for file in change.files)
    return change.actor == "outside" and only_deletes and last.time - change.time < _ONE_EVENT
