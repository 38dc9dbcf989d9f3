"""Work that goes on beside the pages, for as long as a home is served or watched."""

import logging
import threading
from abc import ABC, abstractmethod
from typing import Protocol

from hermes_web.errors import Refusal

logger = logging.getLogger(__name__)


class Worker(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...


class Repeater(ABC):
    """A worker that takes one step after another on its own thread, which outlives any fault.

    All times are in seconds.
    """

    delay = 0.0
    """Before the first step."""
    after_refusal = 5.0
    after_fault = 60.0
    patience: float | None = 10.0
    """How long `stop` waits for a step to end."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        """A long step looks at this, and ends early."""
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    @abstractmethod
    def step(self) -> float:
        """Do what is due. Returns how long to rest."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        if self._thread.is_alive():
            self._thread.join(self.patience)

    def _run(self) -> None:
        rest = self.delay
        while not self.stopping.wait(rest):
            try:
                rest = self.step()
            except (Refusal, OSError) as error:  # The pages meet the same cause, and show it.
                logger.debug("%s has to wait: %s", self._thread.name, error)
                rest = self.after_refusal
            except Exception:
                logger.exception("%s failed", self._thread.name)
                rest = self.after_fault
