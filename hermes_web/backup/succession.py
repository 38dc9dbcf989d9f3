"""Putting another history in the place of a home's own: from a backup, or from where the home was."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Literal

from hermes_web.fs import sync_to_disk
from hermes_web.history import upkeep
from hermes_web.history.log import Log
from hermes_web.history.repo import Damaged
from hermes_web.workspace import Workspace

Standing = Literal["behind", "ahead", "apart", "damaged"]
"""Of a home's history beside another. `behind`: it has nothing that the other and the disk do not have.
`ahead`: it has all of the other. `apart`: each has changes of its own."""

_SET_ASIDE = "history-set-aside-"


def standing(workspace: Workspace, other: Log) -> Standing:
    try:
        if workspace.ledger.repo.head() is None:
            return "behind"
        upkeep.verify(workspace.ledger.repo)
        ours, theirs = set(workspace.log.ids()), set(other.ids())
    except Damaged:
        return "damaged"
    if theirs <= ours:
        return "ahead"
    return "behind" if len(ours) == 1 or ours <= theirs else "apart"


def replace_history(workspace: Workspace, repository: Path, *, spent: str | None) -> Path | None:
    """Move `repository` into place. Returns where the home's own history is kept.

    That is deleted instead if its last commit is still `spent`, which says that nothing in it is needed.
    """
    ledger = workspace.ledger
    aside = workspace.folder / f"{_SET_ASIDE}{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}.git"
    with ledger.exclusive():
        try:
            is_needed = ledger.repo.head() not in (None, spent)
        except Damaged:
            is_needed = True
        ledger.close()
        ledger.repo.path.rename(aside)
        try:
            repository.rename(ledger.repo.path)
        except OSError:
            aside.rename(ledger.repo.path)
            raise
        sync_to_disk(workspace.folder)
    if is_needed:
        return aside
    shutil.rmtree(aside, ignore_errors=True)
    return None


def set_aside(workspace: Workspace) -> list[Path]:
    return sorted(workspace.folder.glob(f"{_SET_ASIDE}*.git"))
