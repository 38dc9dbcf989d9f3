"""Giving a new conversation the bulletin, without what memory no longer holds."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import status
from .events import Turn
from .memory_files import DELIMITER, parse_entries
from .overflow import UNDECIDED

BULLETIN = "hermes-web/bulletin.md"
MAX_BULLETIN = 4000
"""Characters."""
STAMP = re.compile(r"<!-- hermes-web bulletin 1; budget ([0-9]{1,4}); (all|shelves) -->\n")
STAMP_CHARS = 100
_FILES = ("memories/[!.]*.md", "MEMORY*.md", "USER.md")
_SWITCHES = {"memories/MEMORY.md": "memory_enabled", "memories/USER.md": "user_profile_enabled"}
ARCHIVES = ("memories/MEMORY-archive.md", "memories/archive.md", "MEMORY-archive.md", UNDECIDED)
"""Where the archive shelf may be, and the undecided one. What is there never reaches the agent."""


def give(turn: Turn) -> str | None:
    """Return the bulletin for a conversation's first turn."""
    file = turn.home / BULLETIN
    if not turn.is_first or not file.is_file() or file.is_symlink():
        return None
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        published = stream.read(MAX_BULLETIN + STAMP_CHARS)
    return still_true(turn.home, published)[:MAX_BULLETIN].strip()


def still_true(home: Path, text: str, switched_off: Collection[str] | None = None) -> str:
    """Return the heading, and the entries still in a file that is neither switched off nor the archive.

    Inside Hermes, `switched_off` comes from its settings. A bulletin written by hand stays whole.
    """
    stamp = STAMP.match(text)
    if not stamp:
        return text
    closed = {*ARCHIVES, *(_switched_off(home) if switched_off is None else switched_off)}
    pieces, present = parse_entries(text[stamp.end() :]), _entries(home, closed)
    kept = [entry for entry in pieces[1:] if entry in present]
    return DELIMITER.join([pieces[0], *kept]) if kept else ""


def _switched_off(home: Path) -> list[str]:
    settings = status.settings(home)
    return [path for path, key in _SWITCHES.items() if not settings.get(f"memory.{key}", True)]


def _entries(home: Path, closed: Collection[str]) -> set[str]:
    found: set[str] = set()
    for file in (file for pattern in _FILES for file in home.glob(pattern)):
        with suppress(OSError):
            if file.relative_to(home).as_posix() not in closed and file.is_file():
                found.update(parse_entries(file.read_text(encoding="utf-8-sig", errors="replace")))
    return found
