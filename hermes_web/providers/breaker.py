"""Leaves a failing provider alone for a while. The count is a file, so commands and the server share it."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Unavailable
from hermes_web.fs import locked, replace_file
from hermes_web.message import msg
from hermes_web.stored import json_files

FORMAT = 1
FAILURES = 5
PAUSE = 120


class Paused(Unavailable):
    def __init__(self, title: str, seconds: int) -> None:
        text = msg(
            "%(name)s failed %(failures)s times in a row, so it is left alone. Try again in %(seconds)s s.",
            name=title,
            failures=FAILURES,
            seconds=seconds,
        )
        super().__init__(text, retry_in=seconds)


@dataclass(frozen=True)
class Breaker:
    file: Path
    key: str
    """The count starts again with another provider or address."""

    def read(self) -> tuple[int, int]:
        """The failures in a row, and the seconds until the next try is let through."""
        with suppress(OSError, *json_files.MALFORMED):
            stored = json_files.decode(FORMAT, self.file.read_bytes())
            if stored["key"] == self.key:
                failures, age = int(stored["failures"]), now() - stored["time"]
                is_open = failures >= FAILURES and 0 <= age < PAUSE
                return failures, math.ceil(PAUSE - age) if is_open else 0
        return 0, 0

    def fail(self) -> None:
        with suppress(OSError), locked(self.file.with_suffix(".lock")):
            stored = {"key": self.key, "failures": self.read()[0] + 1, "time": now()}
            replace_file(self.file, json_files.encode(FORMAT, stored))

    def reset(self) -> None:
        with suppress(OSError):
            self.file.unlink(missing_ok=True)


def now() -> float:
    return time.time()
