"""The parts of a search query, and whether a folded text holds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from hermes_web.text.fold import Kind, kind

_LETTERS = (Kind.WORD, Kind.UNSPACED)


@dataclass(frozen=True)
class Term:
    """A word or phrase. `text` is folded, with single spaces.

    A word matches whole, unless `prefix` is set; text in a script without spaces matches anywhere.
    Symbols match as typed. A space between two words stands for any spaces and punctuation, which may
    also stand where the script changes: `Python脚本` finds `Python 脚本`.
    """

    text: str
    prefix: bool = False

    def holds(self, folded: str) -> bool:
        return any(self.spans(folded))

    def spans(self, folded: str) -> Iterator[tuple[int, int]]:
        first = self._pieces[0]
        whole_start = kind(first[0]) is Kind.WORD
        start = folded.find(first)
        while start >= 0:
            inside_word = whole_start and start > 0 and kind(folded[start - 1]) is Kind.WORD
            end = None if inside_word else self._end(folded, start + len(first))
            if end is not None:
                yield start, end
            start = folded.find(first, end or start + 1)

    @cached_property
    def _pieces(self) -> list[str]:
        """The stretches that must appear letter for letter."""
        pieces = [""]
        for before, char in zip(f" {self.text}", self.text, strict=False):
            if char == " ":
                pieces.append("")
            elif {kind(before), kind(char)} == set(_LETTERS):
                pieces.append(char)
            else:
                pieces[-1] += char
        return pieces

    def _end(self, folded: str, position: int) -> int | None:
        last = self._pieces[0][-1]
        for piece in self._pieces[1:]:
            between_words = kind(last) in _LETTERS and kind(piece[0]) in _LETTERS
            skipped = (Kind.SPACE, Kind.SYMBOL) if between_words else (Kind.SPACE,)
            start = position
            while start < len(folded) and kind(folded[start]) in skipped:
                start += 1
            needs_gap = between_words and kind(last) is kind(piece[0])
            if (needs_gap and start == position) or not folded.startswith(piece, start):
                return None
            position, last = start + len(piece), piece[-1]
        runs_on = position < len(folded) and kind(last) is kind(folded[position]) is Kind.WORD
        return None if runs_on and not self.prefix else position


@dataclass(frozen=True)
class All:
    """With no parts, it holds for every text."""

    parts: tuple["Node", ...] = ()

    def holds(self, folded: str) -> bool:
        return all(part.holds(folded) for part in self.parts)


@dataclass(frozen=True)
class Either:
    parts: tuple["Node", ...]

    def holds(self, folded: str) -> bool:
        return any(part.holds(folded) for part in self.parts)


@dataclass(frozen=True)
class Not:
    part: "Node"

    def holds(self, folded: str) -> bool:
        return not self.part.holds(folded)


Node = Term | All | Either | Not


def terms(node: Node, *, wanted: bool = True) -> Iterator[Term]:
    """The terms that the node asks for or, with `wanted` off, those that it rules out."""
    if isinstance(node, Term):
        yield from [node] if wanted else []
    elif isinstance(node, Not):
        yield from terms(node.part, wanted=not wanted)
    else:
        for part in node.parts:
            yield from terms(part, wanted=wanted)
