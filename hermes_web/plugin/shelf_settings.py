"""When each shelf is recalled. A shelf without a readable record never is."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FOLDER = "hermes-web/shelves"
FORMAT = 1
MODES = ("relevant", "always", "never")
BUDGET_ID = "budget"
"""The one record in the folder that is about no shelf: the most characters added to a message."""
DEFAULT_BUDGET, MIN_BUDGET, MAX_BUDGET = 1000, 300, 4000
_SHELF = re.compile(r"memories/(?!(?:MEMORY|USER)\.md$)[^./\\][^/\\]*\.md|MEMORY[^/\\]*\.md|USER\.md")
_MAX_RECORD_BYTES = 16 * 1024
_MALFORMED = (OSError, ValueError, LookupError, TypeError, RecursionError)


class Setting(NamedTuple):
    path: str
    """The shelf's file, relative to the home."""
    recall: str = "never"
    folder: str = ""
    """If set, the shelf is recalled only while Hermes works in this folder or below it."""
    platform: str = ""
    """If set, it is recalled only on this platform, such as `cli` or `telegram`."""


def record_id(shelf_path: str) -> str:
    return hashlib.sha256(shelf_path.encode(errors="replace")).hexdigest()[:12]


def record_path(shelf_path: str) -> str:
    """Return where a shelf's setting is kept, relative to the home."""
    return f"{FOLDER}/{record_id(shelf_path)}.json"


def encode(setting: Setting) -> bytes:
    return (json.dumps({"format": FORMAT, **setting._asdict()}, ensure_ascii=False, indent=2) + "\n").encode()


def parse(data: bytes) -> Setting | None:
    """Return the setting in a record, or None if it is damaged or from a newer release."""
    with suppress(*_MALFORMED):
        stored = json.loads(data)
        setting = Setting(
            stored["path"], stored["recall"], stored.get("folder", ""), stored.get("platform", "")
        )
        is_sound = all(isinstance(value, str) for value in setting) and setting.recall in MODES
        if stored["format"] == FORMAT and is_sound and _SHELF.fullmatch(setting.path):
            return setting
    return None


def read_all(home: Path) -> dict[str, Setting]:
    """Return the stored settings by shelf path. A stray copy of a record, under another name, is ignored."""
    found = ((file.stem, parse(_read(file))) for file in (home / FOLDER).glob("*.json"))
    return dict(sorted((s.path, s) for name, s in found if s and name == record_id(s.path)))


def read(home: Path, shelf_path: str) -> Setting:
    setting = parse(_read(home / record_path(shelf_path)))
    return setting if setting and setting.path == shelf_path else Setting(shelf_path)


def read_budget(home: Path) -> int:
    with suppress(*_MALFORMED, OverflowError):
        stored = json.loads(_read(home / FOLDER / f"{BUDGET_ID}.json"))
        if stored["format"] == FORMAT:
            return min(max(int(stored["characters"]), MIN_BUDGET), MAX_BUDGET)
    return DEFAULT_BUDGET


def _read(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_RECORD_BYTES:
            return file.read_bytes()
    return b""
