"""What a `skill_manage` patch makes of a file in Hermes 0.19.

Hermes looks for the old text with ever looser matchers, in the order of `_MATCHERS`.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Indel

from hermes_web.errors import Ambiguous, Invalid, NotFound
from hermes_web.message import msg

Span = tuple[int, int]

_PLAIN_PUNCTUATION = str.maketrans(
    {"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "…": "...", "\xa0": " "}
)
_BLANKS = re.compile(r"[ \t]+")


def _match_exact(text: str, wanted: str) -> list[Span]:
    return [found.span() for found in re.finditer(re.escape(wanted), text)]


def _match_trimmed_lines(text: str, wanted: str) -> list[Span]:
    lines = [line.strip() for line in wanted.split("\n")]
    return [span for span, block in _blocks(text, len(lines)) if [x.strip() for x in block] == lines]


def _match_any_spacing(text: str, wanted: str) -> list[Span]:
    squeezed = _BLANKS.sub(" ", text)
    # A run of blanks counts as one up to its first space. The rest goes with the next character.
    pieces = re.finditer(r"(\t* |\t+)[ \t]*|(.)", text, re.DOTALL)
    cuts = [0, *(piece.end(piece.lastindex or 0) for piece in pieces)]
    spans = []
    for start, end in _match_exact(squeezed, _BLANKS.sub(" ", wanted)):
        rest = _BLANKS.match(text, cuts[end]) if squeezed[end - 1] == " " and end < len(squeezed) else None
        spans.append((cuts[start], rest.end() if rest else cuts[end]))
    return spans


def _match_unescaped(text: str, wanted: str) -> list[Span]:
    return _match_exact(text, wanted.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r"))


def _match_plain_punctuation(text: str, wanted: str) -> list[Span]:
    plain, sought, offsets = (
        text.translate(_PLAIN_PUNCTUATION),
        wanted.translate(_PLAIN_PUNCTUATION),
        _plain_offsets(text),
    )
    starts = set(offsets[:-1])
    return [
        (bisect_left(offsets, start), bisect_left(offsets, end))
        for start, end in _match_exact(plain, sought) or _match_trimmed_lines(plain, sought)
        if start in starts
    ]


def _match_same_ends(text: str, wanted: str) -> list[Span]:
    """Find blocks whose first and last lines agree, and whose middle is alike."""

    def ends(lines: list[str]) -> list[str]:
        return [lines[at].translate(_PLAIN_PUNCTUATION).strip() for at in (0, -1)]

    def middle(lines: list[str]) -> str:
        return "\n".join(lines[1:-1]).translate(_PLAIN_PUNCTUATION)

    lines = wanted.split("\n")
    found = [(span, b) for span, b in _blocks(text, len(lines)) if len(lines) > 1 and ends(b) == ends(lines)]
    least = 0.5 if len(found) == 1 else 0.7
    return [span for span, block in found if _is_alike(middle(block), middle(lines), least)]


def _match_half_alike(text: str, wanted: str) -> list[Span]:
    """Find blocks in which at least half of the lines are alike."""
    lines = [line.strip() for line in wanted.split("\n")]
    return [
        span
        for span, block in _blocks(text, len(lines))
        if 2 * sum(_is_alike(a, b.strip(), 0.8) for a, b in zip(lines, block, strict=True)) >= len(lines)
    ]


_MATCHERS: tuple[Callable[[str, str], list[Span]], ...] = (
    _match_exact,
    _match_trimmed_lines,
    _match_any_spacing,
    _match_unescaped,
    _match_plain_punctuation,
    _match_same_ends,
    _match_half_alike,
)


def _plain_offsets(text: str) -> list[int]:
    """Return where each character starts, and the text ends, once its punctuation is plain."""
    return list(accumulate((len(character.translate(_PLAIN_PUNCTUATION)) for character in text), initial=0))


def _blocks(text: str, height: int) -> Iterator[tuple[Span, list[str]]]:
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for top in range(len(lines) - height + 1):
        yield (starts[top], starts[top + height] - 1), lines[top : top + height]


def _is_alike(a: str, b: str, least: float) -> bool:
    # The common subsequence bounds difflib's measure from above.
    return Indel.normalized_similarity(a, b) >= least - 1e-9 and SequenceMatcher(None, a, b).ratio() >= least


class Patched(NamedTuple):
    text: str
    is_exact: bool
    """Whether the old text was there word for word."""
    holds_later: bool
    """Whether 0.20.3 and the fork of 0.22 agree. They treat escapes, likeness and indents otherwise."""


def patch(text: str, old: str, new: str, *, everywhere: bool = False) -> Patched:
    """Replace `old` with `new` as Hermes would. Raises a `Refusal` where Hermes refuses."""
    if not old or old == new:
        raise Invalid(msg("This would change nothing. Reject it."))
    attempts = ((matcher, matcher(text, old)) for matcher in _MATCHERS)
    matcher, spans = next((attempt for attempt in attempts if attempt[1]), (None, []))
    if len(spans) > 1 and not everywhere:
        raise Ambiguous(msg("The text to replace occurs more than once. Edit the change, or reject it."))
    found, is_exact = "".join(text[start:end] for start, end in spans), matcher is _match_exact
    if not spans or any(quote in old and quote in new and quote not in found for quote in ("\\'", '\\"')):
        raise NotFound(msg("The text to replace is no longer there. Edit the change, or reject it."))
    for escape, character in (("\\t", "\t"), ("\\r", "\r")):
        new = new.replace(escape, character) if character in found else new
    is_plain = matcher not in (_match_same_ends, _match_half_alike) and "\\" not in old + new
    if matcher is _match_plain_punctuation:
        is_plain = is_plain and not _cuts_a_character(found, old, new)
        new = _with_punctuation_of(found, old, new)
    fitted = [(a, b, new if is_exact else _indented_like(text[a:b], old, new)) for a, b in spans]
    is_unshifted = matcher is _match_trimmed_lines or all(put == new for _, _, put in fitted)
    holds_later = bool(old.strip()) and (is_exact or (is_plain and is_unshifted and len(spans) == 1))
    for start, end, replacement in reversed(fitted):
        text = text[:start] + replacement + text[end:]
    return Patched(text, is_exact, holds_later)


def _cuts_a_character(found: str, old: str, new: str) -> bool:
    """Return whether the patch changes only a part of what stands for a dash or an ellipsis."""
    steps = SequenceMatcher(None, old.translate(_PLAIN_PUNCTUATION), new).get_opcodes()
    return not {start for _, start, *_ in steps} <= set(_plain_offsets(found))


def _with_punctuation_of(found: str, old: str, new: str) -> str:
    """Return `new`, with the file's own quotes and dashes in what the patch leaves as it was."""
    plain = old.translate(_PLAIN_PUNCTUATION)
    if plain != found.translate(_PLAIN_PUNCTUATION):
        return new
    offsets = _plain_offsets(found)

    def original(start: int, end: int) -> str:
        # Hermes goes back to the beginning if a kept stretch starts inside a dash or an ellipsis.
        return found[offsets.index(start) if start in offsets else 0 : bisect_left(offsets, end)]

    steps = SequenceMatcher(None, plain, new).get_opcodes()
    return "".join(original(a, b) if step == "equal" else new[c:d] for step, a, b, c, d in steps)


def _indented_like(found: str, old: str, new: str) -> str:
    given, real = _indent(old), _indent(found)
    if given is None or real is None or given == real:
        return new

    def shifted(line: str) -> str:
        return real + (line.removeprefix(given) if line.startswith(given) else line.lstrip(" \t"))

    return "\n".join(shifted(line) if line.strip() else line for line in new.split("\n"))


def _indent(text: str) -> str | None:
    lines = (line for line in text.split("\n") if line.strip())
    return next((line.removesuffix(line.lstrip(" \t")) for line in lines), None)
