"""Keeping the bulletin from stating what memory no longer holds, even while hermes-web is stopped."""

import re
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import calls

STAMP = re.compile(r"<!-- hermes-web bulletin 1; budget ([0-9]{1,4}); (all|shelves) -->\n")
STAMP_CHARS = 100
_FILES = ("memories/[!.]*.md", "MEMORY*.md", "USER.md")
_SWITCHES = {"memories/MEMORY.md": "memory_enabled", "memories/USER.md": "user_profile_enabled"}
ARCHIVES = ("memories/MEMORY-archive.md", "memories/archive.md", "MEMORY-archive.md")
"""Where the archive shelf may be. What is there never reaches the agent."""


def still_true(home: Path, text: str, switched_off: Collection[str] | None = None) -> str:
    """Return the heading, and the entries still in a file that is neither switched off nor the archive.

    Inside Hermes, `switched_off` comes from its settings. A bulletin written by hand stays whole.
    """
    stamp = STAMP.match(text)
    if not stamp:
        return text
    closed = {*ARCHIVES, *(_switched_off() if switched_off is None else switched_off)}
    pieces, present = calls.parse_entries(text[stamp.end() :]), _entries(home, closed)
    kept = [entry for entry in pieces[1:] if entry in present]
    return calls.DELIMITER.join([pieces[0], *kept]) if kept else ""


def _switched_off() -> list[str]:
    config = sys.modules.get("hermes_cli.config")
    settings = (config and config.load_config().get("memory")) or {}
    return [path for path, key in _SWITCHES.items() if not settings.get(key, True)]


def _entries(home: Path, closed: Collection[str]) -> set[str]:
    found: set[str] = set()
    for file in (file for pattern in _FILES for file in home.glob(pattern)):
        with suppress(OSError):
            if file.relative_to(home).as_posix() not in closed and file.is_file():
                found.update(calls.parse_entries(file.read_text(encoding="utf-8-sig", errors="replace")))
    return found
