"""Reading Hermes's settings and records, which are small unless something has gone wrong."""

import errno
from pathlib import Path

MAX_BYTES = 16 * 1024 * 1024


def read(file: Path) -> bytes:
    """Raises `OSError`, also for a file that is too large to be what its name says."""
    if file.stat().st_size > MAX_BYTES:
        raise OSError(errno.EFBIG, f"Larger than {MAX_BYTES >> 20} MB", str(file))
    return file.read_bytes()
