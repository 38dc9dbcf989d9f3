"""What the author of a messy memory file most likely meant. A repair rearranges text and drops none."""

import re
from itertools import pairwise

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
_BULLET = re.compile(r"[-*•][ \t]+\S")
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
    return list(dict.fromkeys(part for entry in entries for part in sections(entry, alone=len(entries) == 1)))


def has_stray_delimiter(entry: str) -> bool:
    return _LONE.search(entry.lstrip(BOM)) is not None


def has_glued_delimiter(entry: str) -> bool:
    return any(_GLUED.search(piece) for piece in _LONE.split(entry.lstrip(BOM)))


def has_open_fence(entry: str) -> bool:
    return sum(1 for line in entry.split("\n") if _FENCE.match(line)) % 2 == 1


def sections(entry: str, *, alone: bool) -> list[str]:
    """A document cut at its headings. If it is the whole file, else at its bullets or paragraphs."""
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
    if alone and not cuts:
        is_list = _BULLET.match(lines[0]) or _HEADING.match(lines[0])
        bullets = [number for number in starts if is_list and _BULLET.match(lines[number])]
        paragraphs = [n for n in starts if not lines[n - 1].strip() and not _FENCE.match(lines[n])]
        cuts = next((found for found in (bullets, paragraphs) if len(found) >= 2), [])
    return ["\n".join(lines[a:b]).strip() for a, b in pairwise([0, *cuts, len(lines)])]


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
