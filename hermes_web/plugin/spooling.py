"""Leaving a record of one write in the spool, for hermes-web to pick up."""

import json
import os
import time
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from .events import Call, FileChange
from .memory_files import entries_of, rename

FOLDER = "hermes-web-spool"
FORMAT = 2
MAX_RECORDS = 1000
MAX_BYTES = 64 * 1024 * 1024
_ABOUT = ("actor", "session_id", "tool", "call_id", "after_web", "began")


class SpoolFull(Exception):
    """hermes-web has not taken the records for a long time."""


def is_full(folder: Path) -> bool:
    """Return whether the spool is at a limit.

    A record's name ends in its size, so no file need be looked at.
    """
    names = os.listdir(folder)  # noqa: PTH208
    sizes = (name.partition(".")[0].rpartition("-")[2] for name in names)
    return len(names) >= MAX_RECORDS or sum(int(size) for size in sizes if size.isdecimal()) >= MAX_BYTES


def append(call: Call, changes: Mapping[str, FileChange]) -> None:
    """Add a record of the changes that the call accounts for, if there are any.

    There is no flush to disk: Hermes is waiting.
    """
    files = [
        _describe(path, change)
        for path, change in sorted(changes.items())
        if change.is_credited and change.before != change.after
    ]
    if not files:
        return
    folder = call.home / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    if is_full(folder):
        raise SpoolFull
    about = {key: getattr(call, key) for key in _ABOUT}
    data = json.dumps({"format": FORMAT, **about, "ended": time.time(), "files": files}).encode()
    unfinished = folder / f"{time.time_ns():020}-{os.urandom(4).hex()}-{len(data)}.part"
    try:
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        rename(unfinished, unfinished.with_suffix(".json"))
    finally:
        unfinished.unlink(missing_ok=True)


def _describe(path: str, change: FileChange) -> dict[str, object]:
    """Entries are named by position, so that their text stands in the record only where forget looks."""
    was, now = (
        {text: position for position, text in enumerate(entries_of(data))}
        if change.added or change.removed
        else {}
        for data in (change.before, change.after)
    )
    return {
        "path": path,
        "before": _encode(change.before),
        "after": _encode(change.after),
        "whole": change.whole,
        "added": [now[text] for text in change.added if text in now],
        "removed": [was[text] for text in change.removed if text in was],
        "replaced": [
            (was[old], now[new]) for new, old in change.reworded.items() if old in was and new in now
        ],
    }


def _encode(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
