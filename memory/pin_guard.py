"""Putting pinned entries back by themselves, for the pins where the user chose that."""

from datetime import datetime, timedelta

from hermes_web.errors import Busy, Refusal
from hermes_web.history.log import Filter
from hermes_web.jobs import PeriodicWorker
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from memory import pins

MOST_IN_A_DAY = 3
"""An agent that insists must not be fought for ever. After this many, the pin waits in the inbox."""
_TICK = 1.0


def put_back_all(workspace: Workspace) -> list[str]:
    """Returns the ids of the changes made. A pin that cannot go back stays broken, and the inbox says why."""
    made = []
    for pin in pins.broken(workspace):
        if pin.put_back and is_the_users(workspace, pin) and not has_given_up(workspace, pin):
            try:
                made.append(save(workspace, pins.put_back(workspace, pin), actor="guard").change_id)
            except Busy:
                raise  # That passes, so the guard must look again although nothing has changed.
            except Refusal:
                continue
    return [change_id for change_id in made if change_id]


def has_given_up(workspace: Workspace, pin: pins.Pin) -> bool:
    since = datetime.now().astimezone() - timedelta(days=1)
    recent = workspace.log.changes(Filter(actors=["guard"], lineage=pin.lineage, since=since), MOST_IN_A_DAY)
    return len(recent) == MOST_IN_A_DAY


def is_the_users(workspace: Workspace, pin: pins.Pin) -> bool:
    """The agent can write files too, and must not get text into memory by making a pin of it."""
    last = workspace.log.latest(Filter(paths=[pin.file]))
    recorded = pins.parse(pin.file, workspace.log.read(workspace.log.version(pin.file)))
    is_unchanged = recorded is not None and recorded.encode() == pin.encode()
    return last is not None and last.actor in ("you", "sync", "baseline") and is_unchanged


class PinGuard(PeriodicWorker):
    delay = after_refusal = _TICK

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: str | None = None

    def step(self) -> float:
        if (head := self._workspace.ledger.repo.head()) != self._seen:
            put_back_all(self._workspace)
            self._seen = head
        return _TICK
