"""Carrying out a write in steps, so that whoever comes next can finish it if we are killed.

New contents are first staged beside their targets. Until the journal is marked ready, nothing in the
home has changed and the write can be dropped. From then on it is finished, never rolled back: a staged
file that still exists is exactly a step that is still to do.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hermes_web.errors import Unavailable, Unreadable
from hermes_web.fs import is_link, make_folder, rename, replace_file, sync_to_disk
from hermes_web.history.allowlist import is_project_file
from hermes_web.history.disk import Disk, link_out_of_home
from hermes_web.history.plan import Move
from hermes_web.message import msg

VERSION = 1


@dataclass(frozen=True)
class Step:
    path: str
    staged: str | None
    """The temporary file with the new content; `None` to delete."""
    is_link: bool = False
    """The path is a link to a folder. The link is deleted, and nothing behind it."""


@dataclass(frozen=True)
class Intent:
    """A write that is about to start: its commit, and the steps that make the disk match it."""

    parent: str | None
    commit: str
    moves: Sequence[Move]
    steps: Sequence[Step]


class Journal:
    """Notes a write in the data folder, and performs its steps in the home."""

    def __init__(self, folder: Path, disk: Disk) -> None:
        self._disk, self._root = disk, disk.root
        self._staging = folder / "journal-staging.json"
        self._ready = folder / "journal.json"

    def begin(self, intent: Intent) -> None:
        """Note the intent, before anything is staged."""
        replace_file(self._staging, json.dumps({"version": VERSION, **asdict(intent)}).encode())

    def mark_ready(self) -> None:
        """Commit to the write: from here on it is finished, even after a crash."""
        rename(self._staging, self._ready)
        sync_to_disk(self._ready.parent)

    def unfinished(self) -> Intent | None:
        """Return the write that was marked ready and never cleared, if any."""
        return _load(self._ready)

    def clear(self) -> None:
        """Forget the write, and remove whatever it staged and did not use."""
        with suppress(FileNotFoundError):
            rename(self._ready, self._staging)  # First, or a removed file would pass for a finished step.
        if intent := _load(self._staging):
            for step in intent.steps:
                if step.staged:
                    with suppress(OSError):
                        Path(step.staged).unlink()
            self._staging.unlink()

    def is_pending(self, step: Step) -> bool:
        """Return whether a step of an interrupted write is still to do."""
        if step.is_link:
            return is_link(self._root / step.path)
        try:
            file = self._disk.locate(step.path)
        except Unreadable:  # Its project has gone meanwhile.
            return False
        return Path(step.staged).exists() if step.staged else file.is_file()

    def move_folders(self, moves: Sequence[Move]) -> None:
        """Rename the folders, skipping those that have been moved already."""
        for move in moves:
            source, destination = self._root / move.source, self._root / move.destination
            if not os.path.lexists(source) or os.path.lexists(destination):
                continue
            make_folder(destination.parent)
            if source.is_symlink() and not source.readlink().is_absolute():
                # A relative link would point elsewhere from its new place.
                destination.symlink_to(os.path.relpath(source.resolve(), destination.parent.resolve()))
                source.unlink()
            else:
                rename(source, destination)
            self._prune(move.source)

    def perform(self, step: Step) -> None:
        """Put a staged file in place, or delete a file."""
        file = self._disk.locate(step.path)
        if step.staged is None:
            if is_project_file(step.path):
                file.unlink(missing_ok=True)
            # The writer plans no such step, but a link may have appeared since an interrupted write.
            elif not link_out_of_home(self._root, step.path):
                file.unlink(missing_ok=True)
                self._prune(step.path)
            return
        target = file.resolve()  # Replace what a link leads to, so that the link survives.
        make_folder(target.parent)
        rename(Path(step.staged), target)
        sync_to_disk(target.parent)

    def _prune(self, path: str) -> None:
        """Remove the folders that this left empty, short of the top-level one."""
        with suppress(OSError):
            for folder in Path(path).parents[:-2]:
                (self._root / folder).rmdir()


def _load(file: Path) -> Intent | None:
    try:
        stored = json.loads(file.read_bytes())
        if stored["version"] != VERSION:
            raise ValueError(stored["version"])
        moves, steps = [Move(*m) for m in stored["moves"]], [Step(**step) for step in stored["steps"]]
        return Intent(stored["parent"], stored["commit"], moves, steps)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise Unavailable(
            msg(
                "%(path)s describes an interrupted save that this version cannot finish. "
                "Upgrade hermes-web, or delete that file to keep the home as it is.",
                path=str(file),
            )
        ) from error
