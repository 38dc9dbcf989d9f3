"""One skill's steps and comparisons, in the form in which every front end shows differences."""

from collections.abc import Sequence
from functools import partial

from hermes_web.history.log import FileChange
from hermes_web.history.plan import Revision
from hermes_web.timeline.changes.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from skills.timeline import Step


def of_step(workspace: Workspace, step: Step) -> Differences:
    def read(file: FileChange) -> tuple[bytes | None, bytes | None]:
        return workspace.log.read(file.before), workspace.log.read(file.after)

    return Differences(
        [], [], [FileDifference(file.path, _status(file), partial(read, file)) for file in step.files]
    )


def of_revisions(revisions: Sequence[Revision]) -> Differences:
    def read(revision: Revision) -> tuple[bytes | None, bytes | None]:
        return revision.before, revision.after

    return Differences([], [], [FileDifference(r.path, _status(r), partial(read, r)) for r in revisions])


def _status(file: FileChange | Revision) -> str:
    return "added" if file.before is None else "removed" if file.after is None else "changed"
