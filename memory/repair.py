"""What the author of a messy memory file most likely meant. A repair rearranges text and drops none."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from hermes_web.errors import Invalid
from hermes_web.hermes import entries as hermes
from hermes_web.message import msg
from hermes_web.text.encoding import BOM, Reading, bad_bytes, readings, unix_newlines

# A § before a number cites a section, and one in the middle of a sentence is text.
_GLUED = re.compile(
    r"^[ \t]*§(?![ \t]*[\d§]|[ \t]*$)|(?<=[.!?。！？])[ \t]?§(?![ \t]*[\d§])|(?<=[^\s§])[ \t]?§[ \t]*(?=\n)",
    re.MULTILINE,
)
_LONE = re.compile(r"^[^\S\n]*(?:§[^\S\n]*)+$", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}[ \t]+\S")
_BULLET = re.compile(r"(?:[-*+][ \t]+|[•·・][ \t]*)\S")
_NUMBERED = re.compile(r"\d{1,3}(?:[.)][ \t]+|[、．）])\S")
_FENCE = re.compile(r"[ \t]*(```|~~~)")


def other_readings(data: bytes) -> list[Reading]:
    """Empty for a file that is plain UTF-8. UTF-16 can pass for it, with a NUL beside each letter."""
    if not bad_bytes(data) and b"\0" not in data:
        return []
    return [r for r in readings(data) if bad_bytes(data) or r.encoding.startswith("utf-16")]


def intended_entries(data: bytes, encoding: str | None = None) -> list[str]:
    text = unix_newlines(_read(data, encoding)).replace(BOM, "")
    pieces = (piece.strip() for piece in _LONE.split(text))
    entries = [part.strip() for piece in pieces for part in _unglue(piece) if part.strip()]
    has_headings = sum(1 for line in text.split("\n") if _HEADING.match(line)) > 1
    divided = (sections(entry, is_first=not at) for at, entry in enumerate(entries))
    found = (part for parts in divided for part in (_under_headings(parts) if has_headings else parts))
    return list(dict.fromkeys(found))


def has_stray_delimiter(entry: str) -> bool:
    return _LONE.search(entry.lstrip(BOM)) is not None


def has_glued_delimiter(entry: str) -> bool:
    return any(_GLUED.search(piece) for piece in _LONE.split(entry.lstrip(BOM)))


def has_open_fence(entry: str) -> bool:
    return sum(1 for line in entry.split("\n") if _FENCE.match(line)) % 2 == 1


def sections(entry: str, *, is_first: bool) -> list[str]:
    """Cut a document at its headings, and a list at its bullets, until no part can be cut further.

    A file written by hand is one entry, and stays the first when the agent adds others. So the first
    entry is also cut at its paragraphs, or at the items of a list that follows an introduction.
    """
    lines = entry.lstrip(BOM).split("\n")
    prose, fenced = [], False
    for number, line in enumerate(lines):
        fenced ^= bool(_FENCE.match(line))
        if not fenced and line.strip():
            prose.append(number)
    # A heading stays with what follows it, even if that is another heading.
    starts = [b for a, b in pairwise(prose) if not _HEADING.match(lines[a])]
    cuts = [number for number in starts if _HEADING.match(lines[number])]
    if sum(1 for number in prose if _HEADING.match(lines[number])) < 2:
        cuts = []
    if not cuts and (_BULLET.match(lines[0]) or _HEADING.match(lines[0])):
        cuts = [number for number in starts if _BULLET.match(lines[number])]
    if not cuts and is_first:
        numbered = [n for n in starts if _NUMBERED.match(lines[0]) and _NUMBERED.match(lines[n])]
        bullets = [number for number in starts if _BULLET.match(lines[number])][1:]
        paragraphs = [n for n in starts if not lines[n - 1].strip() and not _FENCE.match(lines[n])]
        cuts = next((found for found in (numbered, bullets, paragraphs) if len(found) >= 2), [])
    parts = ["\n".join(lines[a:b]).strip() for a, b in pairwise([0, *cuts, len(lines)])]
    if not cuts:
        return parts
    return [piece for at, part in enumerate(parts) for piece in sections(part, is_first=is_first and not at)]


def _under_headings(parts: list[str]) -> Iterator[str]:
    """Give each bullet its heading again. Where a file has several, the heading says what it is about."""
    heading = ""
    for part in parts:
        if headings := list(takewhile(_HEADING.match, filter(None, part.split("\n")))):
            heading = headings[-1]
        yield f"{heading}\n{part}" if heading and _BULLET.match(part) else part


def _unglue(piece: str) -> list[str]:
    parts = _GLUED.split(piece)
    return parts if len(parts) == 1 else hermes.split(hermes.join(_LONE.sub("", part) for part in parts))


def _read(data: bytes, encoding: str | None) -> str:
    candidates = other_readings(data)
    if not candidates:
        return data.decode()
    for reading in candidates:
        if encoding in (None, reading.encoding):
            return reading.text
    raise Invalid(
        msg(
            "The file cannot be read as %(encoding)s. Choose one of: %(names)s.",
            encoding=encoding,
            names=", ".join(reading.encoding for reading in candidates),
        )
    )
