"""Runs a home's background workers for as long as its data folder is there, so that erasing it lasts."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from hermes_web import data_folder
from hermes_web.fs import locked
from hermes_web.jobs import PeriodicWorker, Worker
from hermes_web.workspace import Workspace

_TICK = 0.5
_PRESENCE = "running-*.lock"


class Supervisor(PeriodicWorker):
    """While the workers run it holds a lock file, which is how another process knows to wait for them."""

    delay = after_refusal = after_fault = _TICK
    patience = None

    def __init__(self, workspace: Workspace, workers: Callable[[Workspace], Iterable[Worker]]) -> None:
        super().__init__()
        self._workspace, self._workers = workspace, workers
        self._running: ExitStack | None = None

    def start(self) -> None:
        self._resume()
        super().start()

    def stop(self) -> None:
        super().stop()
        self._pause()

    def step(self) -> float:
        if not data_folder.is_open(self._workspace.folder):
            self._pause()
        elif not self._running:
            self._resume()
        return _TICK

    def _resume(self) -> None:
        presence = self._workspace.folder / _PRESENCE.replace("*", secrets.token_hex(4))
        with ExitStack() as running:
            with suppress(OSError):  # A full disk must not keep the dashboard from opening.
                running.callback(presence.unlink, missing_ok=True)
                running.enter_context(locked(presence))
            running.callback(self._workspace.ledger.close)
            for worker in self._workers(self._workspace):
                worker.start()
                running.callback(worker.stop)
            self._running = running.pop_all()

    def _pause(self) -> None:
        running, self._running = self._running, None
        if running:
            running.close()


def wait_for_workers(folder: Path) -> None:
    """Call it once the folder's label is gone. Raises `Busy` if some process does not let go."""
    for presence in list(folder.glob(_PRESENCE)):
        with locked(presence):
            pass
