"""Salted digests by which a text is known again in any bytes, without being held."""

import hashlib
import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from hermes_web.text.scrub import Span, encoded_forms, positions

SKETCH_BYTES = 6
"""Also the least that a text can have. A shorter tombstone from another machine would shred a history."""


class Mark(NamedTuple):
    """One spelling of the text."""

    encoding: str
    length: int
    sketch: str
    """Two salted bits of each of its last bytes, so that only one place in thousands needs hashing."""
    digest: str


@dataclass(frozen=True, order=True)
class Fingerprint:
    """The digests of one text, in each of its spellings."""

    salt: str
    marks: tuple[Mark, ...]

    @classmethod
    def of(cls, text: str, salt: str = "") -> Self:
        blank = cls(salt or secrets.token_hex(16), ())
        marks = (
            Mark(encoding, len(data), blank._sketch(data[-SKETCH_BYTES:]).decode(), blank._digest(data))
            for data, encoding in encoded_forms(text)
        )
        return cls(blank.salt, tuple(marks))

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]:
        """Yield each place where the text stands in `data`, in one of these encodings."""
        sketch = self._sketch(data)
        for mark in self.marks:
            if mark.encoding in encodings and mark.length <= len(data):
                for at in positions(sketch, mark.sketch.encode()):
                    end = at + len(mark.sketch)
                    if end >= mark.length and self._digest(data[end - mark.length : end]) == mark.digest:
                        yield Span(end - mark.length, end, mark.encoding)

    @cached_property
    def _classes(self) -> bytes:
        return bytes(b"abcd"[byte & 3] for byte in hashlib.shake_128(self.salt.encode()).digest(256))

    def _sketch(self, data: bytes) -> bytes:
        return data.translate(self._classes)

    def _digest(self, data: bytes) -> str:
        return hashlib.sha256(self.salt.encode() + data).hexdigest()[:32]
