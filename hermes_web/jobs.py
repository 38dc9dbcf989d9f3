"""Background work: jobs, which a page starts and polls, and workers, which run while a home is served."""

import logging
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from hermes_web.errors import Refusal, Unwritable
from hermes_web.message import Message, msg


class Progress(Protocol):
    def __call__(self, stage: Message, done: float | None = None, /) -> None:
        """Report the stage and, if known, the share of it that is done. It may raise to stop the work."""


def no_progress(stage: Message, done: float | None = None, /) -> None:
    """Ignore a report of progress, for a caller that shows nothing."""


logger = logging.getLogger(__name__)

RESULT_LIFETIME = 1800
"""Seconds that a result waits for the user. It holds a copy of their data, so it does not stay."""

Work = Callable[[ExitStack, Progress], object]
"""What it puts on the stack lasts as long as its result."""


class _Cancelled(Exception):
    pass


class Job:
    """Work on a thread of its own, which a page polls. It ends with a `result` or a `refusal`."""

    def __init__(self, work: Work, held: ExitStack | None = None) -> None:
        self.id = secrets.token_hex(8)
        self.stage: Message = msg("Starting")
        self.done: float | None = None
        self.result: object = None
        self.refusal: Refusal | None = None
        self.in_use = threading.Lock()
        """Held while the result is used, which keeps it from being cleared away."""
        self.ended = threading.Event()
        """Set once the job is cancelled, or its result has expired."""
        self._finished = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=[work, held or ExitStack()], name="Job", daemon=True
        )
        self._thread.start()

    def wait(self, seconds: float = 0) -> bool:
        """Wait for the work to finish, and return whether it has."""
        return self._finished.wait(seconds)

    def end(self) -> None:
        """Stop the work at its next report of progress, and clear away what it made."""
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
            finally:
                self._finished.set()
            self.ended.wait(RESULT_LIFETIME)
            with self.in_use:
                self.ended.set()
                self.result = None

    def _report(self, stage: Message, done: float | None = None) -> None:
        if self.ended.is_set():
            raise _Cancelled
        self.stage, self.done = stage, done


class JobRunner:
    """Runs one job at a time for each workspace, which is known by its data folder."""

    def __init__(self) -> None:
        self._jobs: dict[Path, Job] = {}
        self._lock = threading.RLock()

    def current(self, folder: Path) -> Job | None:
        """Return the job that is running, or whose outcome still waits for the user."""
        job = self._jobs.get(folder)
        return None if job is None or job.ended.is_set() else job

    def start(self, folder: Path, work: Work, held: ExitStack | None = None) -> Job:
        """End the earlier job and start this one, which closes `held`: what it needs, such as an upload."""
        with self._lock:
            if earlier := self._jobs.get(folder):
                earlier.end()
            job = self._jobs[folder] = Job(work, held)
            return job

    def reuse_or_start(self, folder: Path, work: Work, is_usable: Callable[[Job], bool]) -> Job:
        """Return the current job if it is still running or `is_usable`, and otherwise start one."""
        with self._lock:
            job = self.current(folder)
            return job if job and (not job.wait() or is_usable(job)) else self.start(folder, work)

    def close(self) -> None:
        """End every job."""
        for job in list(self._jobs.values()):
            job.end()


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return Unwritable.because(error)
    logger.error("A background job failed", exc_info=error)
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
    stop_timeout: float | None = 10.0
    """How long `stop` waits for a step to end."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        """A long step looks at this, and ends early."""
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    @abstractmethod
    def step(self) -> float:
        """Do what is due, and return how long to rest."""

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        if self._thread.is_alive():
            self._thread.join(self.stop_timeout)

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


@contextmanager
def running(workers: Iterable[Worker]) -> Iterator[None]:
    """Start the workers in order, and stop them in reverse order, also if one fails to start."""
    with ExitStack() as started:
        for worker in workers:
            worker.start()
            started.callback(worker.stop)
        yield
