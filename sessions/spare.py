"""Keeping a connection for a moment after use. Opening one takes longer than most searches do."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Spare(Generic[T]):
    """Holds one thing at most, for whichever thread asks next, and closes it if none does."""

    def __init__(self, seconds: float, close: Callable[[T], None]) -> None:
        self._seconds = seconds
        self._close = close
        self._lock = threading.Lock()
        self._held: tuple[object, T] | None = None
        self._until = 0.0
        self._watched = False

    def take(self, key: object) -> T | None:
        """What was kept under this key. Anything else is closed."""
        with self._lock:
            if self._held and self._held[0] == key:
                (_, thing), self._held = self._held, None
                return thing
            self._release()
        return None

    def keep(self, key: object, thing: T) -> None:
        with self._lock:
            self._release()
            self._held, self._until = (key, thing), time.monotonic() + self._seconds
            if not self._watched:
                self._watched = True
                threading.Thread(target=self._expire, name="spare-connection", daemon=True).start()

    def drop(self) -> None:
        with self._lock:
            self._release()

    def _expire(self) -> None:
        while True:
            time.sleep(max(self._until - time.monotonic(), 0))
            with self._lock:
                if time.monotonic() >= self._until:
                    self._watched = False
                    self._release()
                    return

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            self._close(held[1])
