"""The log of what recall gave the agent: when, where, and the entries' ids. Never their text."""

import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .shelves import FOLDER

FILES = (f"{FOLDER}/log.1.jsonl", f"{FOLDER}/log.jsonl")
"""The older and the present part."""
FORMAT = 1
_MAX_BYTES = 2 * 1024 * 1024


class Recall(NamedTuple):
    time: float
    session_id: str
    message: int
    """The checksum of the user's message, or 0 if the agent searched by itself."""
    entries: Sequence[str]


def checksum(message: str) -> int:
    """Return enough to find a message in its conversation, and too little to confirm a guess at it."""
    return 1 + zlib.crc32(message.strip().encode(errors="replace")) % 4096


def encode(recall: Recall) -> bytes:
    return json.dumps({"format": FORMAT, **recall._asdict()}).encode() + b"\n"


def append(home: Path, session_id: str, message: int, entry_ids: Iterable[str]) -> None:
    """Add a line, in one write, so that several processes need no lock."""
    older, file = (home / name for name in FILES)
    with open(file, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as opened:
        opened.write(encode(Recall(time.time(), session_id, message, list(entry_ids))))
        is_full = opened.tell() > _MAX_BYTES
    if is_full:
        file.replace(older)


def read(file: Path) -> Iterator[Recall]:
    """Yield the recalls in one part, oldest first. A damaged line is passed over."""
    lines = []
    with suppress(OSError):
        lines = file.read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            stored = json.loads(line)
            if stored["format"] == FORMAT and 0 < stored["time"] < 2**33:
                entries = list(map(str, stored["entries"]))
                yield Recall(stored["time"], str(stored["session_id"]), int(stored["message"]), entries)
