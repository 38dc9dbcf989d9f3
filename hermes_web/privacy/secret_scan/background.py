"""A scan that goes on while a page comes and goes. Its result is kept in memory only."""

import logging
import threading
import time
from pathlib import Path

from hermes_web.errors import Refusal
from hermes_web.history import tombstones
from hermes_web.message import Message, msg
from hermes_web.privacy.secret_scan import known
from hermes_web.privacy.secret_scan.finding import Scan, SecretFinding
from hermes_web.privacy.secret_scan.scan import scan
from hermes_web.workspace import Workspace

PATIENCE = 3.0
"""Seconds that a page waits for a scan before it shows the progress instead."""
_GRACE = 5.0
"""Seconds in which a page that waited can fetch its result. While Hermes writes, no scan is ever current."""

logger = logging.getLogger(__name__)
_runs: dict[Path, "Running"] = {}
_lock = threading.Lock()


class Running:
    def __init__(self, workspace: Workspace) -> None:
        self.result: Scan | None = None
        self.refusal: Refusal | None = None
        self.status: Message = msg("Scanning memory and skills")
        self.epoch = workspace.ledger.repo.head(tombstones.REF)
        self.state = known.state_of(workspace)
        self.kept_until = 0.0
        self.thread = threading.Thread(target=self._run, args=[workspace], name="secret-scan", daemon=True)
        self.thread.start()

    def is_current(self, workspace: Workspace) -> bool:
        """Whether nothing that a scan reads has changed since this one began."""
        return self.state == known.state_of(workspace) and not self.is_before_a_forget(workspace)

    def is_before_a_forget(self, workspace: Workspace) -> bool:
        return self.epoch != workspace.ledger.repo.head(tombstones.REF)

    def _report(self, stage: Message, _done: float | None = None) -> None:
        self.status = stage

    def _run(self, workspace: Workspace) -> None:
        began = time.monotonic()
        try:
            self.result = scan(workspace, self._report)
            if time.monotonic() - began > PATIENCE:
                self.kept_until = time.monotonic() + _GRACE
        except Refusal as refusal:
            self.refusal = refusal
        except Exception:
            logger.exception("Scanning for secrets failed")
            self.refusal = Refusal(msg("The scan failed. The terminal that runs hermes-web shows why."))


def latest(workspace: Workspace) -> Running:
    """Start a scan if the last is out of date, and wait a little for it. Raises what the scan raised."""
    workspace.ledger.catch_up()
    with _lock:
        run = _runs.get(workspace.folder)
        if not run or not (run.thread.is_alive() or _can_be_shown(workspace, run)):
            run = _runs[workspace.folder] = Running(workspace)
    run.thread.join(PATIENCE)
    if run.refusal:
        raise run.refusal
    return run


def find(workspace: Workspace, finding_id: str) -> SecretFinding:
    """Return the finding from the last scan if that is current, and otherwise from a new one."""
    workspace.ledger.catch_up()
    run = _runs.get(workspace.folder)
    result = run.result if run and run.is_current(workspace) else None
    return (result or scan(workspace)).get(finding_id)


def _can_be_shown(workspace: Workspace, run: Running) -> bool:
    if not run.result or run.is_before_a_forget(workspace):
        return False
    return time.monotonic() < run.kept_until or (run.is_current(workspace) and not run.result.problems)


def drop(workspace: Workspace) -> None:
    """The next request scans afresh, unless a scan is under way."""
    with _lock:
        if (run := _runs.get(workspace.folder)) and not run.thread.is_alive():
            del _runs[workspace.folder]
