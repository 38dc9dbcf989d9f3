"""Leaving a record of one write in the spool, for hermes-web to pick up."""

import json
import os
import time
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from .files import Snapshot

FOLDER = "hermes-web-spool"
FORMAT = 1
MAX_RECORDS = 1000
MAX_BYTES = 64 * 1024 * 1024


def is_full(folder: Path) -> bool:
    """Return whether the spool is at a limit.

    A record's name ends in its size, so no file need be looked at.
    """
    names = os.listdir(folder)  # noqa: PTH208
    sizes = (name.partition(".")[0].rpartition("-")[2] for name in names)
    return len(names) >= MAX_RECORDS or sum(int(size) for size in sizes if size.isdecimal()) >= MAX_BYTES


def append(home: Path, about: Mapping[str, object], before: Snapshot, after: Snapshot) -> None:
    """Add a record, unless nothing changed or the spool is full.

    There is no flush to disk: Hermes is waiting.
    """
    files = [
        {"path": path, "before": _encode(before.get(path)), "after": _encode(after.get(path))}
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]
    if not files:
        return
    folder = home / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    if is_full(folder):
        return
    data = json.dumps({"format": FORMAT, **about, "ended": time.time(), "files": files}).encode()
    unfinished = folder / f"{time.time_ns():020}-{os.urandom(4).hex()}-{len(data)}.part"
    try:
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        unfinished.rename(unfinished.with_suffix(".json"))
    finally:
        unfinished.unlink(missing_ok=True)


def _encode(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
