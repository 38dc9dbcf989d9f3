"""Runs a home's background workers for as long as its data folder is there, so that erasing it lasts."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from hermes_web import data_folder
from hermes_web.fs import locked
from hermes_web.jobs import PeriodicWorker, Worker, running
from hermes_web.workspace import Workspace

_TICK = 0.5
_PRESENCE = "running-*.lock"


class Supervisor(PeriodicWorker):
    """Stops the workers when the data folder is erased, and starts new ones when it is prepared again.

    While they run it holds a lock file, which is how another process knows to wait for them.
    """

    delay = after_refusal = after_fault = _TICK
    stop_timeout = None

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
        with ExitStack() as held:
            with suppress(OSError):  # A full disk must not keep the dashboard from opening.
                held.callback(presence.unlink, missing_ok=True)
                held.enter_context(locked(presence))
            held.callback(self._workspace.ledger.close)
            held.enter_context(running(self._workers(self._workspace)))
            self._running = held.pop_all()

    def _pause(self) -> None:
        held, self._running = self._running, None
        if held:
            held.close()


def wait_for_workers(folder: Path) -> None:
    """Wait until every process has stopped its workers, once the folder's label is gone. Raises `Busy`."""
    for presence in list(folder.glob(_PRESENCE)):
        with locked(presence):
            pass
