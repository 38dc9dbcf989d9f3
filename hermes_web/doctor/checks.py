"""The list of the doctor's checks, running them, and the checks of the history and the home's placement.

A check takes the workspace and yields `Finding`s. It lives in its subject's package and is listed in
`CHECK_GROUPS`.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import memory.checks
import memory.recall
import sessions.checks
import skills.checks
from hermes_web.backup import history_swap, scratch
from hermes_web.cron.service import check_scripts
from hermes_web.doctor import hermes
from hermes_web.errors import HistoryDamaged, Refusal
from hermes_web.history import allowlist
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.privacy import forget, recovery
from hermes_web.providers import setup
from hermes_web.sync import status
from hermes_web.upkeep.tidy import refused
from hermes_web.workspace import Finding, Workspace
from sessions.checks import shared_file_system

Check = Callable[[Workspace], Iterable[Finding]]
_PATHS_HERMES_WRITES = (
    "memories",
    "memories/MEMORY.md",
    "memories/MEMORY.md.lock",
    "memories/USER.md",
    "memories/USER.md.lock",
    "skills",
    "state.db",
    "state.db-wal",
    "state.db-shm",
)


@dataclass(frozen=True)
class CheckGroup:
    """One section of the doctor's page, and one name that `doctor --check` takes."""

    name: str
    title: Message
    checks: Sequence[Check]
    online_checks: Sequence[Check] = ()
    """Run instead of `checks` when the user names this group, which allows the use of the network."""

    def run(self, workspace: Workspace, *, online: bool = False) -> list[Finding]:
        return examine(workspace, *(self.online_checks if online and self.online_checks else self.checks))


def examine(workspace: Workspace, *checks: Check) -> list[Finding]:
    """Run the checks in turn. A refusal ends them and becomes a finding, so other groups still run."""
    findings: list[Finding] = []
    try:
        for check in checks:
            findings.extend(check(workspace))
    except Refusal as refusal:
        findings.append(Finding("error", refusal.code, refusal.message))
    return findings


def fix_all(findings: Sequence[Finding]) -> Plan:
    """Plan every fix as one change. Where two touch a file, the second waits for the next run."""
    edits = {}
    for fix in (finding.fix for finding in findings if finding.fix and not finding.fix.moves):
        if not any(edit.path in edits for edit in fix.edits):
            edits.update({edit.path: edit for edit in fix.edits})
    return Plan(list(edits.values()), "repair", past_limit=True)


def check_placement(workspace: Workspace) -> Iterator[Finding]:
    """Check who owns the home, whether it can be written, and on what disk the data folder lies."""
    home = workspace.home.path
    if home.is_dir() and sys.platform != "win32":
        yield from _check_access(home)
        yield from _check_file_owners(home)
    if kind := shared_file_system(workspace.folder):
        message = msg(
            "The data folder is on a shared file system (%(kind)s), where its indexes can be damaged. Put "
            "it on a local disk or a named Docker volume, with --data-dir.",
            kind=kind,
        )
        yield Finding("warning", "data_file_system", message)
    yield from _check_other_histories(workspace)


def _check_other_histories(workspace: Workspace) -> Iterator[Finding]:
    for path in history_swap.orphaned_histories(workspace):
        message = msg(
            "There is a history of %(path)s, but no home there. If this home was moved from there, "
            "run “hermes-web backup follow” with that path.",
            path=str(path),
        )
        yield Finding("info", "history_without_home", message)
    for path in history_swap.set_aside_histories(workspace):
        message = msg(
            "An earlier history was set aside in %(path)s. Delete it once you do not need it.", path=str(path)
        )
        yield Finding("info", "history_set_aside", message)


def _check_access(home: Path) -> Iterator[Finding]:
    owner, user = home.stat().st_uid, os.geteuid()
    if user not in (owner, 0):
        message = msg(
            "The home belongs to user %(owner)s, but hermes-web runs as user %(user)s. Hermes saves memory "
            "so that only its owner can read it. Run both as the same user.",
            owner=owner,
            user=user,
        )
        yield Finding("warning", "owner_mismatch", message)
    elif not all(os.access(folder, os.W_OK) for folder in (home, home / "memories") if folder.is_dir()):
        message = msg(
            "The home is read-only here. Changes are recorded, but you cannot edit or undo, and "
            "conversations may be readable only while Hermes runs. To change that, make %(path)s "
            "writable.",
            path=str(home),
        )
        yield Finding("warning", "home_read_only", message)


def _check_file_owners(home: Path) -> Iterator[Finding]:
    """Find what a run of either program under sudo leaves behind. A home of root's shuts nobody out."""
    owner = home.stat().st_uid
    for path in _PATHS_HERMES_WRITES if owner else ():
        with suppress(OSError):
            if (found := (home / path).stat().st_uid) != owner:
                message = msg(
                    "%(path)s belongs to user %(found)s, but the home to user %(owner)s, so Hermes may be "
                    "unable to use it. Give it back with “chown %(owner)s”.",
                    path=path,
                    found=found,
                    owner=owner,
                )
                yield Finding("warning", "file_owner_mismatch", message, path)


def check_history(workspace: Workspace) -> Iterator[Finding]:
    ledger = workspace.ledger
    scratch.sweep(workspace)
    yield from forget.check_unfinished(workspace)
    yield from recovery.check(workspace)
    yield from check_placement(workspace)
    try:
        ledger.catch_up()
        ledger.verify()
    except HistoryDamaged as damage:
        message = msg(
            "The history is damaged: %(cause)s. Your Hermes files are not affected. If you have a backup, "
            "run “hermes-web backup restore FILE --history-only”. Otherwise rename %(path)s and keep it; "
            "a new history then starts from today's files.",
            cause=damage.details["cause"],
            path=str(ledger.path),
        )
        yield Finding("error", "history_damaged", message)
        return
    except Refusal as refusal:
        yield Finding("error", "not_recording", refusal.message)
        return
    yield from recovery.check_wiped(workspace)
    count, _ = workspace.log.last_recorded() or (0, None)
    message = msg_n(
        "History is intact: %(count)s change in %(path)s",
        "History is intact: %(count)s changes in %(path)s",
        count,
        path=str(ledger.path),
    )
    yield Finding("ok", "history_ok", message)
    yield from forget.check_credential_files(workspace)
    skipped = ledger.skipped()
    for path, reason in ledger.left_out().items():
        if path in skipped or allowlist.has_unsafe_name(path):  # Escaping a name leaves it unsafe.
            yield Finding("warning", "not_recorded", reason, path)
        else:
            yield Finding("info", "left_out", reason, path)


CHECK_GROUPS = [
    CheckGroup(
        "memory", msg("Memory"), [memory.checks.run, memory.recall.check, refused.check_refused_writes]
    ),
    CheckGroup("sessions", msg("Conversations"), [sessions.checks.run]),
    CheckGroup("skills", msg("Skills"), [skills.checks.run, check_scripts]),
    CheckGroup("history", msg("History"), [check_history, status.check]),
    CheckGroup("hermes", msg("Hermes"), hermes.CHECKS),
    CheckGroup("provider", msg("Provider"), [setup.check], online_checks=[setup.check_and_connect]),
]
GROUPS_BY_NAME = {group.name: group for group in CHECK_GROUPS}
