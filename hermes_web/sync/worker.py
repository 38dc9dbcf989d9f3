"""Syncing at the interval that the user chose, for as long as a recorder runs."""

import time

from hermes_web.jobs import PeriodicWorker
from hermes_web.sync import service, settings
from hermes_web.workspace import Workspace

_TICK = 5.0


class Syncer(PeriodicWorker):
    """Why a sync failed is kept in the settings, and shown from there."""

    delay = _TICK
    patience = 5.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def step(self) -> float:
        chosen = settings.read(self._workspace)
        if chosen and chosen.interval and abs(time.time() - chosen.tried) >= chosen.interval * 60:
            service.sync(self._workspace)
        return _TICK
