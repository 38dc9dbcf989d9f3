"""How long work says where it is."""

import logging
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from hermes_web.errors import Refusal, Unwritable
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace


class Progress(Protocol):
    def __call__(self, stage: Message, done: float | None = None, /) -> None:
        """`done` is the share of the stage that is done, if that is known. It may raise to stop the work."""


def no_progress(stage: Message, done: float | None = None, /) -> None:
    """For a caller that shows nothing."""


logger = logging.getLogger(__name__)

RESULT_LIFETIME = 1800
"""Seconds that a result waits for the user. It holds a copy of their data, so it does not stay."""

Work = Callable[[ExitStack, Progress], object]
"""What it puts on the stack lasts as long as its result."""


class _Cancelled(Exception):
    pass


class Job:
    def __init__(self, work: Work, held: ExitStack) -> None:
        self.id = secrets.token_hex(8)
        self.stage: Message = msg("Starting")
        self.done: float | None = None
        self.result: object = None
        self.refusal: Refusal | None = None
        self.in_use = threading.Lock()
        """Held while the result is used, which keeps it from being cleared away."""
        self.ended = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[work, held], name="backup", daemon=True)
        self._thread.start()

    def end(self) -> None:
        """Stop the work, and clear away what it made."""
        self.ended.set()
        self._thread.join(5)

    def _run(self, work: Work, held: ExitStack) -> None:
        with held:
            try:
                self.result = work(held, self._report)
            except _Cancelled:
                return
            except Exception as error:  # The page must hear of it, or it would wait for ever.
                held.close()
                self.refusal = _as_refusal(error)
            self.ended.wait(RESULT_LIFETIME)
            with self.in_use:
                self.ended.set()
                self.result = None

    def _report(self, stage: Message, done: float | None = None) -> None:
        if self.ended.is_set():
            raise _Cancelled
        self.stage, self.done = stage, done


class JobRunner:
    """One at a time for each profile."""

    def __init__(self) -> None:
        self._jobs: dict[Path, Job] = {}
        self._lock = threading.Lock()

    def current(self, workspace: Workspace) -> Job | None:
        job = self._jobs.get(workspace.folder)
        return None if job is None or job.ended.is_set() else job

    def start(self, workspace: Workspace, work: Work, held: ExitStack | None = None) -> None:
        """`held` is what the work needs, such as an upload. The job closes it."""
        with self._lock:
            if earlier := self._jobs.get(workspace.folder):
                earlier.end()
            self._jobs[workspace.folder] = Job(work, held or ExitStack())

    def close(self) -> None:
        for job in self._jobs.values():
            job.end()


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return Unwritable.because(error)
    logger.error("A backup failed", exc_info=error)
    return Refusal(msg("An unexpected error occurred: %(error)s. Please report it.", error=repr(error)))


class Worker(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...


class PeriodicWorker(ABC):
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
