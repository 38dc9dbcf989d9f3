"""The workers of a home, apart from the watcher. They need most of the program, so they are loaded late."""

from collections.abc import Callable
from functools import partial

from hermes_web.inbox import notices
from hermes_web.jobs import PeriodicWorker, Worker
from hermes_web.recall.embeddings import VectorBuilder
from hermes_web.sync.service import Syncer
from hermes_web.timeline.attribution import Attributor
from hermes_web.upkeep.assist import recent_review
from hermes_web.upkeep.graph import bulletin
from hermes_web.upkeep.lessons.index import LessonFinder
from hermes_web.workspace import Workspace
from memory import pins
from memory.recall import Publisher
from sessions import proposed
from sessions.indexer import Indexer


class AfterChanges(PeriodicWorker):
    """Calls `action` when the history has a new change, and again later if that was refused."""

    def __init__(self, action: Callable[[Workspace], object], interval: float, workspace: Workspace) -> None:
        super().__init__()
        self._action, self._workspace = action, workspace
        self.delay = self.after_refusal = interval
        self._seen: str | None = None

    def step(self) -> float:
        if (head := self._workspace.log.head()) != self._seen:
            self._action(self._workspace)
            self._seen = head
        return self.delay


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


WORKERS: tuple[Callable[[Workspace], Worker], ...] = (
    Indexer,
    VectorBuilder,
    Attributor,
    partial(AfterChanges, pins.put_back_all, 1.0),
    partial(AfterChanges, bulletin.refresh, 30.0),
    LessonFinder,
    Publisher,
    Syncer,
    Reviewer,
    Notifier,
)
