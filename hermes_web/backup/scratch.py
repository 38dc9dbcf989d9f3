"""Scratch folders for backups and restores. They are in the data folder: private, and not in memory."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hermes_web import fs
from hermes_web.errors import Busy, Unwritable
from hermes_web.fs import is_locked, locked
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions.space import format_bytes

_PREFIX = "backup-"
_GUARD = "scratch.lock"
"""In the data folder. It keeps a sweep from seeing a new folder before that is marked as in use."""
_IN_USE, _ELSEWHERE = "in-use.lock", "temporary-elsewhere"
_TEMPORARY = ".hermes-web-*.tmp"


@contextmanager
def folder(workspace: Workspace) -> Iterator[Path]:
    """Give a new scratch folder, which is deleted afterwards, or by `sweep` if the process is killed."""
    sweep(workspace)
    with ExitStack() as held:
        with locked(workspace.folder / _GUARD):
            made = tempfile.TemporaryDirectory(
                prefix=_PREFIX, dir=workspace.folder, ignore_cleanup_errors=True
            )
            work = Path(held.enter_context(made))
            held.enter_context(locked(work / _IN_USE))
        yield work


def temporary_beside(target: Path, work: Path) -> Path:
    """Return a name for a file outside the scratch folder `work`, which is swept away with that folder."""
    temporary = fs.temporary_beside(target)
    fs.replace_file(work / _ELSEWHERE, os.fsencode(temporary))
    return temporary


def sweep(workspace: Workspace) -> None:
    """Delete what a killed backup or restore left, which may be a copy of every conversation."""
    with suppress(OSError, Busy), locked(workspace.folder / _GUARD):
        for work in workspace.folder.glob(f"{_PREFIX}*/"):
            if not is_locked(work / _IN_USE):
                with suppress(OSError):
                    if (stray := Path(os.fsdecode((work / _ELSEWHERE).read_bytes()))).match(_TEMPORARY):
                        stray.unlink()
                shutil.rmtree(work, ignore_errors=True)
        if not any(workspace.folder.glob(f"{_PREFIX}*/")):
            _remove_database_copies(workspace.home.state_db.resolve().parent)


def _remove_database_copies(place: Path) -> None:
    """Delete temporary copies of state.db, known by content, since the first release did not note them."""
    for stray in place.glob(_TEMPORARY):
        with stray.open("rb") as stream:
            is_database = stream.read(16) == b"SQLite format 3\0"
        if is_database:
            stray.unlink()


def require_room(place: Path, needed: int) -> None:
    """Raise `Unwritable` unless `needed` bytes are free. Filling the disk would stop Hermes too."""
    existing = next(path for path in (place, *place.parents) if path.is_dir())
    if (free := shutil.disk_usage(existing).free) < needed:
        raise Unwritable(
            msg(
                "This needs about %(needed)s of free space in %(path)s, and there is %(free)s. "
                "Free some first.",
                needed=format_bytes(needed),
                path=str(existing),
                free=format_bytes(free),
            )
        )
