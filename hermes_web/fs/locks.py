"""Exclusive file locks, of the kind that Hermes takes: `flock`, or byte 0 on Windows."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from hermes_web.errors import Busy
from hermes_web.fs.files import give_away, make_folder
from hermes_web.message import msg

PATIENCE = 15.0
"""Seconds to wait for a lock."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other threads as well as other processes. The file stays: waiters must share its inode."""
    make_folder(path.parent)
    is_new = not path.exists()
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if is_new:
            give_away(path, path.parent)
        deadline = time.monotonic() + PATIENCE
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() > deadline:
                raise Busy(
                    msg(
                        "Another program is holding %(path)s. Nothing was changed. Try again; "
                        "if it lasts, restart Hermes or the other hermes-web. Do not delete that file.",
                        path=str(path),
                    )
                )
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    """Return whether a living process holds the lock."""
    try:
        descriptor = os.open(path, os.O_RDWR)
    except FileNotFoundError:
        return False
    try:
        if is_free := lock_descriptor(descriptor, blocking=False):
            unlock_descriptor(descriptor)
        return not is_free
    finally:
        os.close(descriptor)
