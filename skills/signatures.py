"""Telling without reading them that a skill's files are the same as before, or as Hermes installed them."""

import hashlib
import os
import re
import time
from functools import lru_cache
from pathlib import Path

from hermes_web.fs import is_link
from hermes_web.history.allowlist import MAX_DEPTH, MAX_FILE_BYTES
from skills import records

Signature = tuple[int, int, int, int]
Signatures = tuple[tuple[str, Signature], ...]
"""Each file's path in the skill with its signature, by path."""

# Timestamps are coarse, so a file this recently changed could change again and look the same.
_SETTLED_NS = 2_000_000_000
_MAX_ENTRIES = 10_000
_INSTALLED = frozenset({".git", ".venv", "venv", "node_modules"})
_CACHE = re.compile(r"(?:^|/)(?:__pycache__/|\.\w+_cache/|\.DS_Store\Z)|\.py[co]\Z")


def settled_signature(status: os.stat_result) -> Signature | None:
    """Return a value that differs once the file changes, or None if it changed too recently to tell."""
    return _signature(status) if status.st_ctime_ns <= time.time_ns() - _SETTLED_NS else None


def is_settled(files: Signatures) -> bool:
    """Return whether any further change to these files will show in their signatures."""
    settled = time.time_ns() - _SETTLED_NS
    return all(changed <= settled for _, (_, _, _, changed) in files)


def of_folder(folder: str) -> Signatures | None:
    """Return the signatures of the files below a folder, or None if it cannot be listed.

    Links and folders of installed packages count as files: no check looks behind them.
    """
    found: list[tuple[str, Signature]] = []
    waiting = [""]
    try:
        for inside in waiting:
            with os.scandir(f"{folder}/{inside}") as entries:
                for entry in entries:
                    if entry.is_dir() and not is_link(entry) and entry.name not in _INSTALLED:
                        waiting.append(f"{inside}{entry.name}/")
                    else:
                        status = entry.stat(follow_symlinks=entry.is_file())
                        found.append((inside + entry.name, _signature(status)))
            if len(found) + len(waiting) > _MAX_ENTRIES or inside.count("/") > MAX_DEPTH:
                return None
    except OSError:
        return None
    return tuple(sorted(found))


def digest(*values: object) -> str:
    return hashlib.blake2b(ascii(values).encode(), digest_size=12).hexdigest()


def is_as_shipped(folder: str, checksum: str) -> bool:
    """Return whether the folder has the checksum that Hermes noted when it installed the skill."""
    if not checksum or not (files := of_folder(folder)):
        return False
    return (_cached_has_checksum if is_settled(files) else _has_checksum)(folder, files, checksum)


def _has_checksum(folder: str, files: Signatures, checksum: str) -> bool:
    """Try without the caches that running a script leaves, and with them, as Hermes up to 0.20 counts."""
    paths = {path: Path(folder, path) for path, _ in files}
    if any(size > MAX_FILE_BYTES for _, (_, size, _, _) in files):
        return False
    try:
        held = {path: file.read_bytes() for path, file in paths.items() if file.is_file()}
    except OSError:
        return False
    own = {path: data for path, data in held.items() if not _CACHE.search(path)}
    return records.checksum(own) == checksum or (own != held and records.checksum(held) == checksum)


_cached_has_checksum = lru_cache(maxsize=1000)(_has_checksum)


def _signature(status: os.stat_result) -> Signature:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
