"""Work that is usually instant and now and then long, such as bringing an index up to date."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hermes_web.errors import Busy
from hermes_web.message import Message, msg

_LOOK_EVERY = 0.05


class Gauge:
    """Shows other threads how far such work is, whenever it is long, and lets them stop it."""

    def __init__(self, stage: Message) -> None:
        self.stage = stage
        self.done: float | None = None
        """The share that is done, or None while there is no long work to show."""
        self._has_failed = False
        self._is_stopped = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the work, unless it failed last time: then a page must meet the cause, not wait for ever."""
        self.done = None if self._has_failed else 0
        try:
            self.report(0)
            yield
        except Exception:
            self._has_failed = not self._is_stopped
            raise
        else:
            self._has_failed = False
        finally:
            self.done = None

    def report(self, done: float) -> None:
        """Note the share that is done. Raises `Busy` between `stop` and `resume`."""
        self.raise_if_stopped()
        if self.done is not None:
            self.done = done

    def raise_if_stopped(self) -> None:
        if self._is_stopped:
            raise Busy(msg("hermes-web is stopping. It will catch up at its next start."))

    def stop(self) -> None:
        self._is_stopped = True

    def resume(self) -> None:
        self._is_stopped = False


def wait_unless_long(work: Callable[[], object], *gauges: Gauge) -> Gauge | None:
    """Do the work and return None, or return the gauge that shows it to be long and let it go on.

    The work only prepares, so its errors are left for whoever needs its result to meet.
    """

    def showing() -> Gauge | None:
        return next((gauge for gauge in gauges if gauge.done is not None), None)

    def attempt() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=attempt, name="Preparing", daemon=True)
    if not (long := showing()):
        thread.start()
    while not long and thread.is_alive():
        thread.join(_LOOK_EVERY)
        long = showing()
    return long
