"""A scan that goes on while a page comes and goes. Its result is kept in memory only."""

import logging
import threading
import time
from pathlib import Path

from hermes_web.errors import Refusal
from hermes_web.features.secret_scan.finding import Scan, SecretFinding
from hermes_web.features.secret_scan.scan import scan
from hermes_web.history import tombstones
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace

_QUICK = 3.0
"""Seconds. A scan that takes less is simply made again whenever it is asked for."""

logger = logging.getLogger(__name__)
_runs: dict[Path, "Running"] = {}
_lock = threading.Lock()


class Running:
    def __init__(self, workspace: Workspace) -> None:
        self.result: Scan | None = None
        self.refusal: Refusal | None = None
        self.status: Message = msg("Scanning memory and skills")
        self.epoch = workspace.ledger.repo.head(tombstones.REF)
        self.seconds = 0.0
        self.thread = threading.Thread(target=self._run, args=[workspace], name="secret-scan", daemon=True)
        self.thread.start()

    def _report(self, stage: Message, _done: float | None = None) -> None:
        self.status = stage

    def _run(self, workspace: Workspace) -> None:
        began = time.monotonic()
        try:
            self.result = scan(workspace, self._report)
            self.seconds = time.monotonic() - began
        except Refusal as refusal:
            self.refusal = refusal
        except Exception:
            logger.exception("Scanning for secrets failed")
            self.refusal = Refusal(msg("The scan failed. The terminal that runs hermes-web shows why."))


def latest(workspace: Workspace, *, patience: float | None = _QUICK) -> Running:
    """Starts a scan if there is none to go by, and waits a little for it. Raises what the scan raised."""
    with _lock:
        run = _runs.get(workspace.folder)
        is_old = run and run.epoch != workspace.ledger.repo.head(tombstones.REF)
        if not run or (not run.thread.is_alive() and (is_old or run.seconds < _QUICK)):
            run = _runs[workspace.folder] = Running(workspace)
    run.thread.join(patience)
    if run.refusal:
        raise run.refusal
    return run


def find(workspace: Workspace, finding_id: str) -> SecretFinding:
    return (latest(workspace, patience=None).result or scan(workspace)).get(finding_id)


def drop(workspace: Workspace) -> None:
    """The next request scans afresh, unless a scan is under way."""
    with _lock:
        if (run := _runs.get(workspace.folder)) and not run.thread.is_alive():
            del _runs[workspace.folder]
