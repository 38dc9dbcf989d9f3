"""The background worker that keeps the search index in step with state.db."""

import time
from contextlib import closing

from hermes_web.jobs import PeriodicWorker
from hermes_web.workspace import Workspace
from sessions.index import refresh, store, update

_INTERVAL = 0.4
_IDLE_LOOK = 30.0
_TURN = 5.0
"""Seconds before the lock is offered to a command that waits for it."""


class Indexer(PeriodicWorker):
    """While nothing changes it only asks for the times of two files, and keeps no database open."""

    after_refusal = 1.0
    after_fault = _IDLE_LOOK
    stop_timeout = 3.0
    """What is indexed so far is kept. A purge is not waited for: cut short, it rolls back."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: tuple[str, bool] | None = None
        self._look_at = 0.0

    def step(self) -> float:
        state, now = self._state(), time.monotonic()
        if state == self._seen and now < self._look_at:
            return _INTERVAL
        if refresh.has_work(self._workspace):
            self._seen = None
            self._take_turn(state[0])
            return 0.05 if update.signature(self._workspace.home) == state[0] else _INTERVAL
        # Soon after a change there is one more look, for a write that was not yet readable.
        self._seen, self._look_at = state, now + (_IDLE_LOOK if state == self._seen else 1.1)
        return _INTERVAL

    def _state(self) -> tuple[str, bool]:
        return update.signature(self._workspace.home), store.path(self._workspace).exists()

    def _take_turn(self, signature: str) -> None:
        """Ends early when Hermes writes, so that its new messages come before the rest of a first build."""
        began = time.monotonic()
        with closing(refresh.work(self._workspace, wait=0)) as steps:
            for _ in steps:
                spent = time.monotonic() - began
                changed = spent > 1 and update.signature(self._workspace.home) != signature
                if self.stopping.is_set() or changed or spent > _TURN:
                    return
