"""Replacing a home's history with another: a backup's, or its own from before the home was moved."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from hermes_web import data_folder
from hermes_web.errors import Conflict, HistoryDamaged, NotFound
from hermes_web.fs import rename
from hermes_web.hermes.home import DEFAULT_PROFILE, Home
from hermes_web.history import rewrite
from hermes_web.history.disk import Disk
from hermes_web.history.ledger import Ledger
from hermes_web.history.log import Log
from hermes_web.history.recorder import HomeMissing
from hermes_web.message import msg
from hermes_web.workspace import Workspace

HistoryRelation = Literal["behind", "ahead", "apart", "damaged"]
"""Of a home's history beside another. `behind`: it has nothing that the other and the disk do not have.
`ahead`: it has all of the other. `apart`: each has changes of its own."""

_SET_ASIDE = "history-set-aside-"
# Indexes are rebuilt, and a journal names files of the old place.
_STAYS_BEHIND = ("*.db", "*.db-*", "*.lock", "journal*.json", "backup-*")


def compare_histories(workspace: Workspace, other: Log) -> HistoryRelation:
    """Return how the home's history relates to `other`."""
    try:
        if workspace.log.head() is None:
            return "behind"
        workspace.ledger.verify()
        ours, theirs = set(workspace.log.ids()), set(other.ids())
    except HistoryDamaged:
        return "damaged"
    if theirs <= ours:
        return "ahead"
    return "behind" if len(ours) == 1 or ours <= theirs else "apart"


def replace_history(workspace: Workspace, repository: Path, *, redundant_head: str | None) -> Path | None:
    """Move `repository` into place, and return where the home's own history is kept.

    That is deleted instead if its last commit is still `redundant_head`, since nothing in it is needed then.
    """
    aside = workspace.folder / f"{_SET_ASIDE}{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}.git"
    is_kept = workspace.ledger.replace_history(repository, aside, redundant_head=redundant_head)
    return aside if is_kept else None


def set_aside_histories(workspace: Workspace) -> list[Path]:
    """Return the histories that `replace_history` has kept, oldest first."""
    return sorted(workspace.folder.glob(f"{_SET_ASIDE}*.git"))


def orphaned_histories(workspace: Workspace) -> Iterator[Path]:
    """Yield the homes that have a history in the data folder, but are no longer there."""
    for path in data_folder.known_homes(workspace.folder.parent):
        with suppress(OSError, ValueError):
            if path != workspace.home.path and has_history(workspace, Home(path)) and Disk(path).is_empty():
                yield path


def has_history(workspace: Workspace, old: Home) -> bool:
    repository = data_folder.path_for(old, workspace.folder.parent) / workspace.ledger.path.name
    return (repository / "refs/heads/main").exists() or (repository / "packed-refs").exists()


def homes_to_follow(workspace: Workspace, old: Path) -> dict[Home, Home]:
    """Map each moved home to where it was. A default profile has taken the other profiles along."""
    # Not resolved first: the old place may by now be a link to the new.
    now, was = workspace.home, Home(Path(os.path.abspath(old.expanduser())))  # noqa: PTH100
    was = was if has_history(workspace, was) else Home(was.path.resolve())
    check_move(workspace, was)
    pairs = {now: was}
    if now.profile == was.profile == DEFAULT_PROFILE:
        pairs |= {now.sibling(name): Home(was.path / "profiles" / name) for name in now.profiles()[1:]}
    return {home: before for home, before in pairs.items() if has_history(workspace, before)}


def check_move(workspace: Workspace, old: Home) -> None:
    """Raise `Refusal` unless the home can take over the history of `old`."""
    if not has_history(workspace, old):
        known = ", ".join(map(str, orphaned_histories(workspace))) or "—"
        raise NotFound(
            msg(
                "There is no history of %(path)s. Homes that have one and are missing: %(known)s",
                path=str(old.path),
                known=known,
            )
        )
    if old.path.resolve() != workspace.home.path and not Disk(old.path).is_empty():
        raise Conflict(
            msg(
                "%(path)s is still there, and keeps its history. To give a copy of a home the same history, "
                "restore a backup into it.",
                path=str(old.path),
            )
        )
    if old == workspace.home:
        raise Conflict(msg("That is where the home is now. Give the path that it had before."))
    if Disk(workspace.home.path).is_empty():
        raise HomeMissing(workspace.home.path)


def follow_move(workspace: Workspace, old: Home) -> Path | None:
    """Give the home the history and settings that it had at `old`.

    Returns where the history made at the new place is kept, if that was more than a first record.
    """
    check_move(workspace, old)
    folder = data_folder.path_for(old, workspace.folder.parent)
    with closing(Ledger(old.path, folder, workspace.ledger.formats)) as ledger, ledger.exclusive():
        if forgotten := workspace.log.tombstones() - ledger.log.tombstones():
            ledger.close()
            rewrite.rewrite_copy(ledger.path, ledger.formats, forgotten)
        is_redundant = compare_histories(workspace, ledger.log) == "behind"
        redundant_head = workspace.log.head() if is_redundant else None
        ledger.close()
        aside = replace_history(workspace, ledger.path, redundant_head=redundant_head)
        for item in list(folder.iterdir()):
            if not any(map(item.match, _STAYS_BEHIND)) and not (workspace.folder / item.name).exists():
                rename(item, workspace.folder / item.name)
    shutil.rmtree(folder, ignore_errors=True)
    workspace.ledger.catch_up()
    return aside
