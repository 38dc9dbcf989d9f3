"""Reading the records that the plugin leaves in the home, one for each write."""

import json
import time
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hermes_web.history import allowlist
from hermes_web.history.origin import Origin
from hermes_web.plugin.spooling import FOLDER, FORMAT

_MAX_RECORD_BYTES = 16 * 1024 * 1024
_ABANDONED = 3600
_ACTORS = ("agent", "review", "curator")


class Seen(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class Record:
    began: float
    ended: float
    origin: Origin | None
    """`None` if something else changed the file during the call."""
    files: list[Seen]
    replaced: list[tuple[int, int]]
    """The positions, before and after, of each memory entry that the call named and replaced."""


def waiting(root: Path) -> list[Path]:
    """Oldest first. What a killed Hermes left half written is removed."""
    try:
        files = sorted((root / FOLDER).iterdir()) if not (root / FOLDER).is_symlink() else []
    except OSError:
        return []
    for file in files:
        with suppress(OSError):
            if file.suffix == ".part" and file.stat().st_mtime < time.time() - _ABANDONED:
                file.unlink()
    return [file for file in files if file.suffix == ".json"]


def read(file: Path) -> Record | None:
    """`None` if it is damaged or of another format. Paths that history does not keep are left out."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if file.is_file() and file.stat().st_size <= _MAX_RECORD_BYTES:
            return _decode(json.loads(file.read_bytes()))
    return None


def clear(root: Path) -> None:
    """Remove the spool with all that it holds. The plugin makes a new one when it needs to."""
    folder = root / FOLDER
    if folder.is_dir() and not folder.is_symlink():
        for file in folder.iterdir():
            file.unlink(missing_ok=True)
        with suppress(OSError):  # Hermes has just written another record.
            folder.rmdir()


def _decode(stored: dict[str, Any]) -> Record | None:
    began, ended = float(stored["began"]), float(stored["ended"])
    if stored["format"] != FORMAT or stored["actor"] not in _ACTORS or not 0 < began <= ended < 2**33:
        return None
    session_id, tool, call_id = (_word(stored[key]) for key in ("session_id", "tool", "call_id"))
    origin = Origin(
        stored["actor"], "certain", session_id, tool, call_id, time=ended, after_web=bool(stored["after_web"])
    )
    files = [
        Seen(file["path"], *(None if file[s] is None else b64decode(file[s]) for s in ("before", "after")))
        for file in stored["files"]
        if allowlist.area_of(file["path"]) in ("memory", "skills") and file["path"] not in allowlist.PROJECTED
    ]
    replaced = [(int(old), int(new)) for old, new in stored.get("replaced", [])]
    return Record(began, ended, origin if stored["alone"] else None, files, replaced)


def _word(value: object) -> str | None:
    return value[:200] if isinstance(value, str) and value.isprintable() and value else None
