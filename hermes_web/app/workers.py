"""What runs in the background while a home is served or watched, and has not been erased."""

from hermes_web.app.supervisor import Attendant
from hermes_web.app.watcher import Watcher
from hermes_web.jobs.workers import Worker
from hermes_web.recall.meaning.builder import Builder
from hermes_web.sync.worker import Syncer
from hermes_web.timeline.origins.attribution import Attributor
from hermes_web.workspace import Workspace
from memory.pin_guard import PinGuard
from sessions.indexer import Indexer


def all_workers(workspace: Workspace) -> list[Worker]:
    return [Attendant(workspace, _attended)]


def _attended(workspace: Workspace) -> list[Worker]:
    return [
        Watcher(workspace),
        Indexer(workspace),
        Builder(workspace),
        Attributor(workspace),
        PinGuard(workspace),
        Syncer(workspace),
    ]
