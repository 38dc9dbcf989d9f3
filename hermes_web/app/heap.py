"""A server's heap: what lives for good is left alone, and what was needed for a moment is given back."""

import ctypes
import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hermes_web.jobs import PeriodicWorker

_M_ARENA_MAX = -8
_IDLE_SHARE = 0.1
_WORK_SECONDS = 0.5
"""Processor time between two trims, which keeps their own cost to a few percent of it."""


@contextmanager
def loading_modules() -> Iterator[None]:
    """Spare what is loaded inside every search for garbage, since it lives for good."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class HeapTrimmer(PeriodicWorker):
    """Frees garbage when work has ended. Start it before any other thread.

    glibc gives each thread a heap of its own and keeps what was freed there, so an idle server would hold
    the sum of every thread's largest task. Other C libraries give memory back by themselves.
    """

    delay = 1.0

    def __init__(self) -> None:
        super().__init__()
        libc = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._glibc = libc if hasattr(libc, "gnu_get_libc_version") else None
        self._seen = self._trimmed = 0.0

    def start(self) -> None:
        if self._glibc:
            self._glibc.mallopt(_M_ARENA_MAX, 1)
        super().start()

    def step(self) -> float:
        used = time.process_time()
        if used - self._seen < _IDLE_SHARE * self.delay and used - self._trimmed > _WORK_SECONDS:
            gc.collect()
            if self._glibc:
                self._glibc.malloc_trim(0)
            self._trimmed = used
        self._seen = time.process_time()
        return self.delay
