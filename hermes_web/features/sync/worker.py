"""Syncing at the interval that the user chose, for as long as a recorder runs."""

import logging
import threading
import time
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.features.sync import service, settings
from hermes_web.workspace import Workspace

logger = logging.getLogger(__name__)
TICK = 5.0


class Syncer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._stopping.wait(TICK):
            try:
                with suppress(Refusal):  # It is kept in the settings, and shown from there.
                    self._sync_if_due()
            except Exception:
                logger.exception("Sync failed.")

    def _sync_if_due(self) -> None:
        chosen = settings.read(self._workspace)
        if chosen and chosen.interval and abs(time.time() - chosen.tried) >= chosen.interval * 60:
            service.sync(self._workspace)
