"""Keeping the bulletin from stating what memory no longer holds, even while hermes-web is stopped."""

import re
from contextlib import suppress
from pathlib import Path

from . import calls

STAMP = re.compile(r"<!-- hermes-web bulletin 1; budget ([0-9]{1,4}); (all|shelves) -->\n")
STAMP_CHARS = 100
_FILES = ("memories/[!.]*.md", "MEMORY*.md", "USER.md")


def still_true(home: Path, text: str) -> str:
    """The heading, and those entries that a memory file still has. A bulletin written by hand stays whole."""
    stamp = STAMP.match(text)
    if not stamp:
        return text
    pieces, present = calls.parse_entries(text[stamp.end() :]), _entries(home)
    kept = [entry for entry in pieces[1:] if entry in present]
    return calls.DELIMITER.join([pieces[0], *kept]) if kept else ""


def _entries(home: Path) -> set[str]:
    found: set[str] = set()
    for file in (file for pattern in _FILES for file in home.glob(pattern)):
        with suppress(OSError):
            if file.is_file():
                found.update(calls.parse_entries(file.read_text(encoding="utf-8-sig", errors="replace")))
    return found
