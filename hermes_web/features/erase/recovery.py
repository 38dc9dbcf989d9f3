"""Homes that are gone while we still hold their history."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from hermes_web.errors import Conflict, NotFound
from hermes_web.features.backup import moved
from hermes_web.hermes.home import Home
from hermes_web.history import revert
from hermes_web.history.change import Change
from hermes_web.history.disk import Disk
from hermes_web.history.files import make_folder
from hermes_web.message import msg
from hermes_web.workspace import Finding, Workspace

_DELETION = timedelta(minutes=1)


def is_gone(home: Home) -> bool:
    try:
        return Disk(home.path).is_empty()
    except OSError:
        return False


def last_whole(workspace: Workspace) -> Change:
    """The last state before the home went. A watcher may have recorded the first part of its deletion."""
    if not is_gone(workspace.home):
        raise Conflict(msg("This home is still there. To go back to an earlier state, use its history."))
    changes = workspace.log.changes(limit=50)
    if not changes:
        raise NotFound(msg("hermes-web has no history of this home, so there is nothing to bring back."))
    return next((c for c in changes if not _is_part_of_deletion(c, changes[0])), changes[-1])


def recover(workspace: Workspace) -> str | None:
    """Memory, skills and the settings that history holds. Keys and conversations were never in it."""
    wanted = last_whole(workspace)
    make_folder(workspace.home.memories)
    return workspace.ledger.apply(replace(revert.restore(workspace.ledger, wanted), past_limit=True))


def check(workspace: Workspace) -> Iterator[Finding]:
    """For the doctor. A deleted profile would otherwise never be mentioned again."""
    for path in moved.homeless(workspace):
        message = msg(
            "The home %(path)s is gone, and hermes-web still has its history. With that path as --home, "
            "“hermes-web recover” brings it back and “hermes-web erase” deletes that history.",
            path=str(path),
        )
        yield Finding("warning", "home_gone", message)


def _is_part_of_deletion(change: Change, last: Change) -> bool:
    only_deletes = bool(change.files) and not any(file.after for file in change.files)
    return change.actor == "outside" and only_deletes and last.time - change.time < _DELETION
