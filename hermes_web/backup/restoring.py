"""Restoring a verified backup: the preview, the restore, and the sentences that describe both."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hermes_web.backup import database, history_swap
from hermes_web.backup.archive import Backup, machine_of
from hermes_web.backup.history_swap import HistoryRelation
from hermes_web.cron import format as cron_format
from hermes_web.errors import Conflict, HistoryDamaged, Refusal, Unreadable
from hermes_web.fs import make_folder, replace_file
from hermes_web.history import disk, rewrite, unreviewed
from hermes_web.history.allowlist import AREAS, JOBS, PROJECTED, is_project_file, is_within
from hermes_web.history.disk import Content, Disk, is_executable
from hermes_web.history.formats import encode_values
from hermes_web.history.plan import Edit, Plan, Revision
from hermes_web.history.portability import unwritable_here
from hermes_web.history.recorder import HomeMissing
from hermes_web.history.tombstones import Tombstones
from hermes_web.message import Message, msg, msg_n
from hermes_web.saving import save
from hermes_web.timeline import differences
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Finding, Workspace
from skills import layout, records
from skills.records import Origins


@dataclass(frozen=True)
class Choices:
    history_only: bool = False
    """Leave the files and the conversations as they are."""
    take_history: bool = False
    """Set the home's own history aside, although it has changes that the backup lacks."""
    replace_conversations: bool = False


@dataclass(frozen=True)
class Preview:
    """What a restore would do, under any `Choices`."""

    backup: Backup
    plan: Plan
    differences: Differences
    standing: HistoryRelation
    is_empty: bool
    """The home has no tracked file."""
    has_database: bool
    may_hold_forgotten: bool
    """The backup's conversations may hold text that was forgotten here."""
    warnings: list[Message]

    def shown(self, choices: Choices) -> object:
        """Return the values that a confirmation token stands for."""
        return self.plan, self.standing, self.has_database, self.may_hold_forgotten, choices

    def takes_history(self, choices: Choices) -> bool:
        return self.standing in ("behind", "damaged") or (self.standing == "apart" and choices.take_history)

    def takes_conversations(self, choices: Choices) -> bool:
        wanted = choices.replace_conversations or not (self.has_database or self.may_hold_forgotten)
        return wanted and self.backup.database is not None and not choices.history_only


@dataclass(frozen=True)
class Restored:
    change: str | None
    """The change to undo. There is none if the home was empty and took the backup's history."""
    old_history: Path | None
    old_database: Path | None
    warnings: Sequence[Finding] = ()
    mended: bool = False
    """Origins or credential files came back, which history does not hold."""


def preview(workspace: Workspace, backup: Backup) -> Preview:
    """Work out what a restore would do. It needs neither the home nor its history to be there."""
    with suppress(HomeMissing, HistoryDamaged):
        workspace.ledger.catch_up()
    forgotten = _forgotten_since(workspace, backup)
    if forgotten:
        backup.ledger.close()
        rewrite.rewrite_copy(backup.ledger.path, backup.ledger.formats, forgotten)
    present, skipped = _read_home(workspace)
    skipped |= unwritable_here(workspace.home.path, backup.files(), present)
    revisions = list(_revisions(backup, present, skipped))
    paused: list[Message] = []
    if backup.manifest.machine != machine_of(workspace):
        revisions, paused = _pause_arriving_jobs(revisions)
    edits = [
        Edit(r.path, r.before, r.after, None if r.after is None or r.path in PROJECTED else r.executable)
        for r in revisions
    ]
    # Bytes that come back are not judged as new text. That takes a target, but no change here need match.
    plan = Plan(edits, "restore", target="", past_limit=True)
    return Preview(
        backup,
        plan,
        differences.of_revisions(workspace, revisions, plan),
        history_swap.compare_histories(workspace, backup.ledger.log),
        not present,
        database.size(workspace.home) > 0,
        forgotten != Tombstones(),
        [
            *_forgetting_warnings(forgotten, backup),
            *_gap_warnings(backup),
            *paused,
            *{str(reason): reason for reason in skipped.values()}.values(),
            *_left_alone_warnings(workspace, plan),
        ],
    )


def _pause_arriving_jobs(revisions: Sequence[Revision]) -> tuple[list[Revision], list[Message]]:
    """Pause each job that does not already run here just so: where it came from, it may still be running."""
    jobs = next((revision for revision in revisions if revision.path == JOBS), None)
    if not jobs:
        return list(revisions), []
    here, wanted = cron_format.decode(jobs.before), cron_format.decode(jobs.after)
    paused = {
        key: dict(sorted({**job, "paused": True}.items()))
        for key, job in wanted.items()
        if job != here.get(key) and not job.get("paused")
    }
    after = encode_values(wanted | paused)
    kept = [
        replace(r, after=after) if r is jobs else r for r in revisions if r is not jobs or after != r.before
    ]
    warning = msg_n(
        "%(count)s scheduled job arrives paused, as the backup was made elsewhere. "
        "Resume it with “hermes cron resume”.",
        "%(count)s scheduled jobs arrive paused, as the backup was made elsewhere. "
        "Resume them with “hermes cron resume”.",
        len(paused),
    )
    return kept, [warning] if paused else []


def _gap_warnings(backup: Backup) -> Iterator[Message]:
    for path in backup.manifest.left_out:
        yield msg(
            "%(path)s could not be recorded when the backup was made, so it may be missing or old.", path=path
        )
    if not backup.manifest.origins and _skill_main_files(backup):
        yield msg(
            "This older backup does not say where its skills came from. Hermes will not update one that it "
            "takes for yours: run “hermes skills reset NAME” for a bundled skill, or install a hub's again."
        )
    if any(map(is_project_file, backup.files())):
        yield msg(
            "The backup has context files of projects, and none is written. To get one back, switch it on "
            "and restore it from its history, or take it from files/projects in the backup."
        )
    for path in backup.credential_files():
        yield msg("%(path)s is put back only if it is missing, and undo will not remove it.", path=path)


def _left_alone_warnings(workspace: Workspace, plan: Plan) -> Sequence[Message]:
    with suppress(Refusal):  # The restore itself reports it, unless the user's choices avoid it.
        if any(edit.data is None for edit in plan.edits):
            expected = save(workspace, plan, dry_run=True, warn=False)
            return [warning.message for warning in expected.warnings]
    return ()


def _skill_main_files(backup: Backup) -> list[str]:
    return [path for path in backup.files() if path.endswith(f"/{layout.MAIN}")]


def restore(workspace: Workspace, seen: Preview, choices: Choices) -> Restored:
    """Carry out the preview. What was written since is merged, as with any other plan."""
    if _forgotten_since(workspace, seen.backup):
        raise Conflict(
            msg("Text was forgotten since this preview. Nothing was changed. Open the backup again.")
        )
    plan = Plan() if choices.history_only else seen.plan
    backup = seen.backup  # Read now: its history may be moved away below.
    skill_files = _skill_main_files(backup)
    credentials = {path: backup.ledger.log.contents(blob) for path, blob in backup.credential_files().items()}
    with ExitStack() as held:
        copy = seen.backup.database if seen.takes_conversations(choices) else None
        install = held.enter_context(database.installing(workspace.home, copy)) if copy else None
        if not choices.history_only and Disk(workspace.home.path).is_empty():
            make_folder(workspace.home.memories)
        if seen.takes_history(choices):
            restored = _restore_with_history(workspace, seen, plan)
        else:
            restored = _save_plan(workspace, plan)
        if not choices.history_only:
            mended = _restore_untracked(workspace, backup.manifest.origins, skill_files, credentials)
            restored = replace(restored, mended=mended)
        return replace(restored, old_database=install() if install else None)


def _save_plan(workspace: Workspace, plan: Plan) -> Restored:
    if not plan.edits:
        return Restored(None, None, None)
    saved = save(workspace, plan)
    return Restored(saved.change_id, None, None, saved.warnings)


def _restore_with_history(workspace: Workspace, seen: Preview, plan: Plan) -> Restored:
    """Save the plan, and make the backup's history this home's."""
    ledger, theirs = workspace.ledger, seen.backup.ledger
    redundant_head, has_edits = None, bool(plan.edits)
    if seen.standing != "damaged":
        if plan.edits:
            save(workspace, plan, dry_run=True)  # So that a refusal comes before anything has changed.
        is_redundant = history_swap.compare_histories(workspace, theirs.log) == "behind"
        if seen.is_empty and plan.edits:
            # Files first: then the backup's history goes on as if nothing had happened.
            save(workspace, plan, warn=False)
            plan = Plan()
        redundant_head = ledger.log.head() if is_redundant else None
        theirs.copy_facts_from(ledger)
    theirs.close()
    old_history = history_swap.replace_history(workspace, theirs.path, redundant_head=redundant_head)
    with suppress(HomeMissing):
        last = ledger.log.latest()
        # In a home that was empty, only the restore can have made a difference, such as a paused job.
        ledger.catch_up(actor="you" if seen.is_empty and has_edits else "outside")
        if has_edits:  # The step from the backup's state to this home's is the restore's own: no news.
            ids = ledger.log.ids()
            unreviewed.mark(ledger, ids[: ids.index(last.id)] if last else [])
    return replace(_save_plan(workspace, plan), old_history=old_history)


def _restore_untracked(
    workspace: Workspace,
    origins: Origins | None,
    skill_files: Sequence[str],
    credentials: Mapping[str, bytes],
) -> bool:
    """Bring back what history does not hold, and return whether any of it was missing."""
    home = workspace.home
    missing = [
        p for p in credentials if not (os.path.lexists(home.path / p) or disk.link_out_of_home(home.path, p))
    ]
    with workspace.ledger.exclusive():
        for path in missing:
            make_folder((home.path / path).parent)
            replace_file(home.path / path, credentials[path])
        return bool(
            origins and records.restore_origins(home, workspace.folder, origins, skill_files)
        ) or bool(missing)


def _forgotten_since(workspace: Workspace, backup: Backup) -> Tombstones | None:
    """Return what was forgotten here but not in the backup, or None if damage here hides that."""
    theirs = backup.ledger.log.tombstones()
    try:
        return workspace.log.tombstones() - theirs
    except (HistoryDamaged, Unreadable):
        return None


def _forgetting_warnings(forgotten: Tombstones | None, backup: Backup) -> Iterator[Message]:
    if forgotten is None:
        yield msg(
            "The record of what was forgotten here is damaged. Text that you forgot after this backup was "
            "made will come back: forget it again."
        )
    elif forgotten:
        yield msg("Text that was forgotten here is left out of the restored files and history.")
    if forgotten and backup.database:
        yield msg(
            "The backup's conversations may still hold that text, so they are restored only if you ask. "
            "If you do, forget it again."
        )


def _read_home(workspace: Workspace) -> tuple[dict[str, Content], dict[str, Message]]:
    """Return the tracked files as history would hold them, and why it could not hold the others."""
    disk = Disk(workspace.home.path)
    present: dict[str, Content] = {}
    skipped: dict[str, Message] = {}
    for listing in (disk.list(area) for area in AREAS if not disk.is_empty()):
        skipped |= listing.skipped
        for path, status in listing.files.items():
            try:
                if (data := workspace.ledger.read(path)) is not None:
                    present[path] = Content(data, is_executable(status) and path not in PROJECTED)
            except Unreadable as refusal:
                skipped[path] = refusal.message
    return present, skipped


def _revisions(
    backup: Backup, present: Mapping[str, Content], skipped: Mapping[str, Message]
) -> Iterator[Revision]:
    """Yield each file that differs from the backup's.

    What cannot be recorded is left alone, as is what the backup lacks only because it could not be recorded.
    """
    wanted, last = backup.files(), backup.ledger.log.latest()
    for path in sorted({*present, *wanted}):
        if is_project_file(path) or (last and not backup.ledger.first_records.covers(last, path)):
            continue
        old, blob = present.get(path), wanted.get(path)
        new = blob and Content(backup.ledger.log.contents(blob), blob.executable and path not in PROJECTED)
        spared = skipped if new else (*skipped, *backup.manifest.left_out)
        if old != new and not any(is_within(path, folder) for folder in spared):
            yield Revision(
                path, old.data if old else None, new.data if new else None, bool(new and new.executable)
            )


def describe_files(seen: Preview, choices: Choices) -> Message:
    if choices.history_only or not seen.plan.edits:
        return msg("The files stay as they are.")
    count = len(seen.plan.edits)
    if seen.is_empty:
        return msg_n(
            "%(count)s file is put into the empty home.",
            "%(count)s files are put into the empty home.",
            count,
        )
    return msg_n(
        "%(count)s file is added, changed or removed, as one change that you can undo.",
        "%(count)s files are added, changed or removed, as one change that you can undo.",
        count,
    )


def describe_history(seen: Preview, choices: Choices) -> Message:
    if seen.standing == "ahead":
        return msg("The history here already has everything in the backup's, and stays.")
    if seen.standing == "behind":
        return msg("The backup's history becomes this home's history.")
    if seen.standing == "damaged":
        return msg("The history here is damaged. It is set aside, and the backup's takes its place.")
    if choices.take_history:
        return msg("The history here is set aside, and the backup's takes its place.")
    return msg("This home has a history of its own, which stays. The backup's history is not brought in.")


def describe_conversations(seen: Preview, choices: Choices) -> Message:
    if not seen.backup.database:
        return msg("The backup has no conversations.")
    if not seen.takes_conversations(choices):
        return msg("The backup's conversations are not brought in.")
    if seen.has_database:
        return msg(
            "The backup's conversations replace those here. The present ones are kept in a spare file."
        )
    return msg("The backup's conversations are restored.")


def describe_result(restored: Restored) -> Iterator[Message]:
    """Say where the replaced history and conversations are kept."""
    if restored.old_history:
        yield msg("The earlier history is kept in %(path)s.", path=str(restored.old_history))
    if restored.old_database:
        yield msg("The earlier conversations are kept in %(path)s.", path=str(restored.old_database))
