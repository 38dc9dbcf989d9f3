"""The background worker that keeps the vectors in step with memory, skills and conversations."""

import logging
import threading
import time
from contextlib import closing, suppress

from hermes_web.errors import Refusal
from hermes_web.features.meaning import building
from hermes_web.llm import vectors
from hermes_web.llm.embedding import model
from hermes_web.workspace import Workspace
from sessions.index import store

_INTERVAL = 2.0
_IDLE_LOOK = 300.0
"""For what history does not record, such as external skills."""
_AFTER_FAILURE = 60.0
_REST = 10
"""Looking for work takes longer in a large home, so it is followed by this many times as much rest."""

log = logging.getLogger(__name__)


class Builder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="vector-builder", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(timeout=10)

    def _run(self) -> None:
        seen, look_at, pause = None, 0.0, 0.0
        while not self._stopping.wait(pause):
            pause, began = _INTERVAL, time.monotonic()
            try:
                if (state := self._state()) is None or (state == seen and began < look_at):
                    continue
                if self._work():
                    seen, pause = None, 0
                else:
                    seen, look_at = state, began + _IDLE_LOOK
                    pause = max(_INTERVAL, _REST * (time.monotonic() - began))
            except Refusal as refusal:
                log.debug("Not building vectors: %s", refusal)  # A search meets the same cause, and shows it.
                pause = _AFTER_FAILURE
            except Exception:
                log.exception("Building vectors failed")
                pause = _AFTER_FAILURE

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
                if self._stopping.is_set():
                    break
        return again
