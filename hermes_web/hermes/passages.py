"""Where Hermes 0.19 finds the text that a patch replaces. It tries ever looser readings, in this order."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from rapidfuzz.distance import Indel

Span = tuple[int, int]

PLAIN = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "…": "...", "\xa0": " "})
_BLANKS = re.compile(r"[ \t]+")


def exact(text: str, wanted: str) -> list[Span]:
    return [found.span() for found in re.finditer(re.escape(wanted), text)]


def trimmed_lines(text: str, wanted: str) -> list[Span]:
    lines = [line.strip() for line in wanted.split("\n")]
    return [span for span, block in _blocks(text, len(lines)) if [x.strip() for x in block] == lines]


def any_spacing(text: str, wanted: str) -> list[Span]:
    squeezed = _BLANKS.sub(" ", text)
    # A run of blanks counts as one up to its first space. The rest goes with the next character.
    pieces = re.finditer(r"(\t* |\t+)[ \t]*|(.)", text, re.DOTALL)
    cuts = [0, *(piece.end(piece.lastindex or 0) for piece in pieces)]
    spans = []
    for start, end in exact(squeezed, _BLANKS.sub(" ", wanted)):
        rest = _BLANKS.match(text, cuts[end]) if squeezed[end - 1] == " " and end < len(squeezed) else None
        spans.append((cuts[start], rest.end() if rest else cuts[end]))
    return spans


def unescaped(text: str, wanted: str) -> list[Span]:
    return exact(text, wanted.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r"))


def plain_punctuation(text: str, wanted: str) -> list[Span]:
    plain, sought, offsets = text.translate(PLAIN), wanted.translate(PLAIN), plain_offsets(text)
    starts = set(offsets[:-1])
    return [
        (bisect_left(offsets, start), bisect_left(offsets, end))
        for start, end in exact(plain, sought) or trimmed_lines(plain, sought)
        if start in starts
    ]


def same_ends(text: str, wanted: str) -> list[Span]:
    """The first and the last line agree, and what lies between is alike."""

    def ends(lines: list[str]) -> list[str]:
        return [lines[at].translate(PLAIN).strip() for at in (0, -1)]

    def middle(lines: list[str]) -> str:
        return "\n".join(lines[1:-1]).translate(PLAIN)

    lines = wanted.split("\n")
    found = [(span, b) for span, b in _blocks(text, len(lines)) if len(lines) > 1 and ends(b) == ends(lines)]
    least = 0.5 if len(found) == 1 else 0.7
    return [span for span, block in found if _is_alike(middle(block), middle(lines), least)]


def half_alike(text: str, wanted: str) -> list[Span]:
    lines = [line.strip() for line in wanted.split("\n")]
    return [
        span
        for span, block in _blocks(text, len(lines))
        if 2 * sum(_is_alike(a, b.strip(), 0.8) for a, b in zip(lines, block, strict=True)) >= len(lines)
    ]


READINGS: tuple[Callable[[str, str], list[Span]], ...] = (
    exact,
    trimmed_lines,
    any_spacing,
    unescaped,
    plain_punctuation,
    same_ends,
    half_alike,
)


def plain_offsets(text: str) -> list[int]:
    """Where each character starts, and the text ends, once its punctuation is plain."""
    return list(accumulate((len(character.translate(PLAIN)) for character in text), initial=0))


def _blocks(text: str, height: int) -> Iterator[tuple[Span, list[str]]]:
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for top in range(len(lines) - height + 1):
        yield (starts[top], starts[top + height] - 1), lines[top : top + height]


def _is_alike(a: str, b: str, least: float) -> bool:
    # The common subsequence bounds difflib's measure from above.
    return Indel.normalized_similarity(a, b) >= least - 1e-9 and SequenceMatcher(None, a, b).ratio() >= least
