"""The background worker that keeps the search index in step with state.db."""

import logging
import threading
import time
from contextlib import closing

from hermes_web.errors import Refusal
from hermes_web.workspace import Workspace
from sessions.index import refresh, store, update

_INTERVAL = 0.4
_IDLE_LOOK = 30.0
_TURN = 5.0
"""Seconds before the lock is offered to a command that waits for it."""

log = logging.getLogger(__name__)


class Indexer:
    """While nothing changes it only asks for the times of two files, and keeps no database open."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="session-indexer", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """What is indexed so far is kept. A purge is not waited for: cut short, it rolls back."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout=3)

    def _run(self) -> None:
        seen, look_at, pause = None, 0.0, 0.0
        while not self._stopping.wait(pause):
            state, pause = self._state(), _INTERVAL
            if state == seen and time.monotonic() < look_at:
                continue
            # Soon after a change there is one more look, for a write that was not yet readable.
            seen, look_at = state, time.monotonic() + (_IDLE_LOOK if state == seen else 1.1)
            try:
                if refresh.has_work(self._workspace):
                    self._take_turn(state[0])
                    seen, pause = None, 0.05 if update.signature(self._workspace.home) == state[0] else pause
            except Refusal as refusal:
                log.debug("Not indexing: %s", refusal)  # The pages meet the same cause, and show it.
                look_at = time.monotonic() + 1
            except Exception:
                log.exception("Indexing conversations failed")

    def _state(self) -> tuple[str, bool]:
        return update.signature(self._workspace.home), store.path(self._workspace).exists()

    def _take_turn(self, signature: str) -> None:
        """Ends early when Hermes writes, so that its new messages come before the rest of a first build."""
        began = time.monotonic()
        with closing(refresh.work(self._workspace, wait=0)) as steps:
            for _ in steps:
                spent = time.monotonic() - began
                changed = spent > 1 and update.signature(self._workspace.home) != signature
                if self._stopping.is_set() or changed or spent > _TURN:
                    return
