"""Copies of a text that a program cut short, as Hermes does with a skill's description in its prompt."""

from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import AnyStr

from hermes_web.text.encoding import bad_bytes
from hermes_web.text.scrub import Span
from hermes_web.text.spellings import UTF8, positions

_ELLIPSES = (b"...", "…".encode())
_LEAST_BYTES = 16


class CutShort:
    """Finds at least the first half of the text with an ellipsis after it, and notes each such copy."""

    def __init__(self, text: str) -> None:
        self._whole = text.encode()
        self._least = max(_LEAST_BYTES, len(self._whole) // 2)
        self.seen: set[str] = set()

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]:
        for at in positions(data, self._whole[: self._least]):
            shared = shared_start(self._whole, data[at : at + len(self._whole)])
            if shared < len(self._whole) and (copy := self._copy(data, at, shared)):
                self.seen.add(copy.decode())
                yield Span(at, at + len(copy), UTF8)

    def _copy(self, data: bytes, at: int, shared: int) -> bytes | None:
        # The text may happen to go on with the first bytes of the ellipsis.
        copies = (self._whole[:end] + mark for end in range(shared, shared - 3, -1) for mark in _ELLIPSES)
        return next((copy for copy in copies if data.startswith(copy, at) and not bad_bytes(copy)), None)


def shared_start(one: AnyStr, other: AnyStr) -> int:
    """The length of what both start with."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
