"""Putting pinned entries back by themselves, for the pins where the user chose that."""

import logging
import threading
from contextlib import suppress
from datetime import datetime, timedelta

from hermes_web.errors import Refusal
from hermes_web.history.log import Filter
from hermes_web.workspace import Workspace
from memory import pins

logger = logging.getLogger(__name__)

MOST_IN_A_DAY = 3
"""An agent that insists must not be fought for ever. After this many, the pin waits in the inbox."""
_TICK = 1.0


def put_back_all(workspace: Workspace) -> list[str]:
    """Returns the ids of the changes made. A pin that cannot go back stays broken, and the inbox says why."""
    made = []
    for pin in pins.broken(workspace):
        if pin.put_back and is_the_users(workspace, pin) and not has_given_up(workspace, pin):
            with suppress(Refusal):
                made.append(workspace.ledger.apply(pins.put_back(workspace, pin), "guard"))
    return [change_id for change_id in made if change_id]


def has_given_up(workspace: Workspace, pin: pins.Pin) -> bool:
    since = datetime.now().astimezone() - timedelta(days=1)
    recent = workspace.log.changes(Filter(actors=["guard"], lineage=pin.lineage, since=since), MOST_IN_A_DAY)
    return len(recent) == MOST_IN_A_DAY


def is_the_users(workspace: Workspace, pin: pins.Pin) -> bool:
    """The agent can write files too, and must not get text into memory by making a pin of it."""
    last = workspace.log.latest(Filter(paths=[pin.file]))
    recorded = pins.parse(pin.file, workspace.log.read(workspace.log.version(pin.file)))
    return last is not None and last.actor in ("you", "sync", "baseline") and recorded == pin


class PinGuard:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="pin-guard", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(10)

    def _watch(self) -> None:
        seen = None
        while not self._stopping.wait(_TICK):
            try:
                if (head := self._workspace.ledger.repo.head()) != seen:
                    seen = head
                    put_back_all(self._workspace)
            except (Refusal, OSError):
                continue  # Recording fails too, and every page says so.
            except Exception:
                logger.exception("Cannot guard the pins.")
