"""The doctor's checks of where things lie: who owns the home, whether it can be written, and on what disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hermes_web.backup import history_swap
from hermes_web.message import msg
from hermes_web.workspace import Finding, Workspace
from sessions.checks import shared_file_system

_HERMES_WRITES = (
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


def run(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.home.path
    if home.is_dir() and sys.platform != "win32":
        yield from _access(home)
        yield from _strays(home)
    if kind := shared_file_system(workspace.folder):
        message = msg(
            "The data folder is on a shared file system (%(kind)s), where SQLite's write-ahead log and file "
            "locks are not safe. Put it on a local disk or a named Docker volume, with --data-dir.",
            kind=kind,
        )
        yield Finding("warning", "data_file_system", message)
    yield from _other_histories(workspace)


def _other_histories(workspace: Workspace) -> Iterator[Finding]:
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


def _access(home: Path) -> Iterator[Finding]:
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


def _strays(home: Path) -> Iterator[Finding]:
    """What one run of either program under sudo leaves behind. A home of root's shuts nobody out."""
    owner = home.stat().st_uid
    for path in _HERMES_WRITES if owner else ():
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
