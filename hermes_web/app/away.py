"""The workers for while the user is away: the scheduled review, and notices. Both are off by default."""

from hermes_web.inbox import notices
from hermes_web.jobs import PeriodicWorker
from hermes_web.upkeep.assist import recent_review
from hermes_web.workspace import Workspace
from sessions import proposed


class Reviewer(PeriodicWorker):
    """Runs the review when it is due, and clears away what came of conversations that Hermes deleted."""

    delay = 60.0
    after_refusal = after_fault = 1800.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def step(self) -> float:
        proposed.drop_orphans(self._workspace)
        with self._workspace.redactor.active():
            recent_review.run_if_due(self._workspace)
        return self.after_refusal


class Notifier(PeriodicWorker):
    delay = after_refusal = 60.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def step(self) -> float:
        with self._workspace.redactor.active():
            notices.send_due(self._workspace)
        return self.delay
