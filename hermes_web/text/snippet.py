"""The part of a text that shows why a search found it, with secrets masked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hermes_web.text import secrets
from hermes_web.text.fold import fold, unfold
from hermes_web.text.query import Query
from hermes_web.text.terms import Term

Span = tuple[int, int]

_BEFORE, _AFTER = 40, 110
_MAX_FRAGMENTS = 3
# Of a very long line, more than any rule needs on either side of an unbroken run to know a secret.
_CONTEXT = 400
_UNBROKEN = re.compile("[!-~]*")
_PART_OF_WORD = re.compile("[A-Za-z0-9]{0,15}")


@dataclass(frozen=True)
class Snippet:
    parts: tuple[tuple[str, bool], ...]
    """Pieces of text, each with whether it matched."""

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.parts)


def snippet(text: str, query: Query) -> Snippet:
    return mark(excerpt(text, query), query)


def excerpt(text: str, query: Query) -> str:
    """One line around the first mention of each term, or the opening of the text if none is there."""
    folded = fold(text)
    windows: list[Span] = []
    for term in query.terms:
        span = next(term.spans(folded), None)
        if span and len(windows) < _MAX_FRAGMENTS:
            start, end = _locate(text, folded, span)
            if not any(left <= start and end <= right for left, right in windows):
                windows.append(_whole_words(text, start - _BEFORE, end + _AFTER // (len(windows) + 1)))
    windows = merged(windows) or [_whole_words(text, 0, _BEFORE + _AFTER)]
    return _cut(text, windows)


def opening(text: str, length: int) -> str:
    """About `length` characters from the start, masked, on one line."""
    return _cut(text, [_whole_words(text, 0, length)])


def mark(text: str, query: Query) -> Snippet:
    """The whole text, with its matches marked. Nothing is masked here."""
    parts, position = [], 0
    for start, end in merged(_matches(text, query.terms)):
        parts += [(text[position:start], False), (text[start:end], True)]
        position = end
    return Snippet(tuple(part for part in [*parts, (text[position:], False)] if part[0]))


def _matches(text: str, terms: Iterable[Term]) -> list[Span]:
    folded = fold(text)
    return [_locate(text, folded, span) for term in terms for span in term.spans(folded)]


def _locate(text: str, folded: str, span: Span) -> Span:
    start, end = span
    if len(text) == len(folded) and fold(text[start:end]) == folded[start:end]:
        return span
    first = unfold(text, start)
    return first, max(unfold(text, end), first + 1)


def merged(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _whole_words(text: str, start: int, end: int) -> Span:
    # A few characters at either end are not worth an ellipsis.
    start, end = start if start > 15 else 0, end if end < len(text) - 15 else len(text)
    backwards = text[max(start - 15, 0) : start][::-1]
    return start - _length(_PART_OF_WORD, backwards), end + _length(_PART_OF_WORD, text, end)


def _length(pattern: re.Pattern[str], text: str, position: int = 0) -> int:
    match = pattern.match(text, position)
    return match.end() - position if match else 0


def _cut(text: str, windows: list[Span]) -> str:
    line = " … ".join(" ".join(masked_part(text, *window).split()) for window in windows)
    return f"{'…' if windows[0][0] else ''}{line}{'…' if windows[-1][1] < len(text) else ''}"


def masked_part(text: str, start: int, end: int) -> str:
    """Secrets are sought in the surroundings too: a cut could part one from the words that give it away."""
    end = min(end, len(text))
    left, right = text.rfind("\n", 0, start) + 1, text.find("\n", end)
    right = len(text) if right < 0 else right
    if start - left > _CONTEXT:
        left = max(left, start - _length(_UNBROKEN, text[left:start][::-1]) - _CONTEXT)
    if right - end > _CONTEXT:
        right = min(right, end + _length(_UNBROKEN, text, end) + _CONTEXT)
    # A private key is the one kind that runs over several lines.
    if (key := text.find("PRIVATE KEY", 0, right)) >= 0:
        left, right = min(left, key), len(text)
    pieces, position = [], start
    for secret in secrets.find_all(text[left:right]):
        if left + secret.end > start and left + secret.start < end:
            pieces += [text[position : left + secret.start], secrets.MASK]
            position = left + secret.end
    return "".join(pieces) + text[position:end]
