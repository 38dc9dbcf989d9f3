"""Credential files that an earlier release recorded: finding them, and taking them out of history.

Only history changes. The files on disk stay, here and on every machine that syncs.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from hermes_web.backup import history_swap
from hermes_web.errors import Invalid
from hermes_web.history import allowlist, rewrite
from hermes_web.history.repo import HistoryDamaged, Repo
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import msg
from hermes_web.privacy.forget import places, service
from hermes_web.privacy.forget.report import Outcome
from hermes_web.workspace import Finding, Workspace

AFTERWARDS = msg(
    "Backups and exports made earlier still hold these files, and a sync remote does until you let sync "
    "replace its history. Change the passwords and keys in any file that left this machine."
)
_HISTORIES = ("history", "set_aside")


@dataclass(frozen=True)
class RecordedFile:
    path: str
    on_disk: bool
    """If not, history has the last copy."""


def find(workspace: Workspace) -> list[RecordedFile]:
    """List the credential files in any version of the history, or of one that was set aside."""
    paths = rewrite.credential_files(workspace.ledger.repo)
    for folder in history_swap.set_aside_histories(workspace):
        # Damage is one reason for setting a history aside, and must not stop the doctor.
        with suppress(HistoryDamaged), closing(Repo(folder)) as repo:
            paths |= rewrite.credential_files(repo)
    return [RecordedFile(path, (workspace.home.path / path).is_file()) for path in sorted(paths)]


def without(found: Sequence[RecordedFile], keep: Collection[str]) -> list[RecordedFile]:
    """Leave out the files to keep. A path that matches none is refused: a typo must not remove its file."""
    if unknown := sorted(set(keep) - {file.path for file in found}):
        raise Invalid(msg("History holds no credential file %(path)s. Check the path.", path=unknown[0]))
    return [file for file in found if file.path not in keep]


def remove(workspace: Workspace, files: Sequence[RecordedFile], progress: Progress = no_progress) -> Outcome:
    """Remove every version of the files. Like a forget, it reaches other machines and can be finished."""
    stones = Tombstones.of_files(file.path for file in files)
    skip = [key for key in places.KEYS if key not in _HISTORIES]
    return service.apply_stones(workspace, stones, skip, progress)


def check(workspace: Workspace) -> Iterator[Finding]:
    """Name each file for the doctor."""
    for file in find(workspace):
        message = msg(
            "History holds %(path)s, which is named like a file of passwords or keys, so backups and a sync "
            "remote may hold it too. “hermes-web forget --credential-files” removes it from history; "
            "the file on disk stays.",
            path=allowlist.printable(file.path),
        )
        yield Finding("warning", "credential_file_in_history", message, file.path)
