"""The background worker that keeps the vectors in step with memory, skills and conversations."""

import time
from contextlib import closing, suppress

from hermes_web.jobs import PeriodicWorker
from hermes_web.llm import vectors
from hermes_web.llm.embedding import model
from hermes_web.recall.meaning import building
from hermes_web.workspace import Workspace
from sessions.index import store

_INTERVAL = 2.0
_IDLE_LOOK = 300.0
"""For what history does not record, such as external skills."""
_REST = 10
"""Looking for work takes longer in a large home, so it is followed by this many times as much rest."""


class Builder(PeriodicWorker):
    after_refusal = 60.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: object = None
        self._look_at = 0.0

    def step(self) -> float:
        began, state = time.monotonic(), self._state()
        if state is None or (state == self._seen and began < self._look_at):
            return _INTERVAL
        if self._work():
            self._seen = None
            return 0
        self._seen, self._look_at = state, began + _IDLE_LOOK
        return max(_INTERVAL, _REST * (time.monotonic() - began))

    def _state(self) -> object:
        """None while there is no model."""
        workspace, indexed = self._workspace, None
        if not model.is_installed(model.folder_in(workspace.folder.parent)):
            return None
        with suppress(store.Damaged), store.reading(workspace) as index:
            indexed = store.read_meta(index)
        return workspace.ledger.repo.head(), indexed, vectors.path(workspace.folder).exists()

    def _work(self) -> bool:
        again = False
        with closing(building.one_round(self._workspace)) as steps:
            for has_more in steps:
                again |= has_more
                if self.stopping.is_set():
                    break
        return again
