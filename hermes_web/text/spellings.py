"""Finding a text however a program spelled it: in another encoding, or escaped for JSON or a URL.

Programs disagree on which characters to escape and how, so the data is decoded, and a match is traced back.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import AnyStr, NamedTuple

UTF8 = "utf-8"
ENCODINGS = (UTF8, "utf-16-le", "gb18030", "cp950", "cp1252")
# A tool's arguments are JSON inside JSON, and may write a JSON file that holds a URL inside a URL.
_MAX_DEPTH = 7
_MAX_READINGS = 96


class Spelling(NamedTuple):
    data: bytes
    encoding: str


class Occurrence(NamedTuple):
    start: int
    end: int
    value: str


class _Escaping(NamedTuple):
    sign: bytes
    pattern: re.Pattern[bytes]
    decode: Callable[[bytes], bytes]


@lru_cache(maxsize=16384)
def _decode_backslash(escape: bytes) -> bytes:
    return b"'" if escape == b"\\'" else _utf8(json.loads(b'"%s"' % escape))


@lru_cache(maxsize=512)
def _decode_percent(escape: bytes) -> bytes:
    return bytes([int(escape[1:], 16)])


_HEX = rb"[0-9a-fA-F]"
_BACKSLASH = rb"""(\\(?:u[dD][89abAB]%s{2}\\u[dD][c-fC-F]%s{2}|u%s{4}|["'\\/bfnrt]))""" % (_HEX, _HEX, _HEX)
_ESCAPINGS = (
    _Escaping(b"\\", re.compile(_BACKSLASH), _decode_backslash),
    _Escaping(b"%", re.compile(b"(%" + _HEX + b"{2})"), _decode_percent),
    # A step of its own, since a plus is a space in a form and a plus in the rest of a URL.
    _Escaping(b"+", re.compile(rb"(\+)"), lambda escape: b" "),
)


@dataclass(frozen=True)
class Reading:
    """Data with some layers of escapes undone."""

    data: bytes
    source: tuple["Reading", _Escaping] | None = None

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where these bytes stand in the data as it was given. No escape is cut in two."""
        if not self.source:
            return start, end
        before, after = self._offsets
        first, last = bisect_right(after, start) - 1, bisect_right(after, end - 1) - 1
        # The pieces alternate: plain bytes, then one escape.
        start = before[first] if first % 2 else before[first] + start - after[first]
        end = before[last + 1] if last % 2 else before[last] + end - after[last]
        return self.source[0].original(start, end)

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        """Where each piece starts, before and after decoding. Only a match needs them."""
        assert self.source
        reading, escaping = self.source
        pieces = escaping.pattern.split(reading.data)
        return [0, *accumulate(map(len, pieces))], [0, *accumulate(map(len, _decoded(pieces, escaping)))]


def readings(data: bytes) -> Iterator[Reading]:
    """The data as it is, then with its JSON and URL escapes undone, layer by layer and in every order."""
    level, seen = [Reading(data)], {hash(data)}
    yield level[0]
    for _ in range(_MAX_DEPTH):
        sources = [(reading, way) for reading in level for way in _ESCAPINGS if way.sign in reading.data]
        level = []
        for reading, escaping in sources:
            decoded = b"".join(_decoded(escaping.pattern.split(reading.data), escaping))
            if hash(decoded) not in seen and len(seen) < _MAX_READINGS:
                seen.add(hash(decoded))
                level.append(Reading(decoded, (reading, escaping)))
                yield level[-1]
        if not level:
            return


def occurrences(text: str, values: Iterable[str]) -> list[Occurrence]:
    """Where any of the values stands in the text, plain or escaped, in order. They can overlap."""
    data = _utf8(text)
    wanted = [(_utf8(form), value) for value in values if value for form in _line_ends(value)]
    found = {
        (*reading.original(at, at + len(form)), value)
        for reading in (readings(data) if wanted else ())
        for form, value in wanted
        if form in reading.data
        for at in positions(reading.data, form)
    }
    characters, previous = {0: 0}, 0
    for offset in sorted({offset for start, end, _ in found for offset in (start, end)}):
        characters[offset] = characters[previous] + len(data[previous:offset].decode(errors="surrogatepass"))
        previous = offset
    return [Occurrence(characters[start], characters[end], value) for start, end, value in sorted(found)]


def spellings(text: str) -> list[Spelling]:
    """The unescaped text as bytes: with either line end, and in the encodings of older editors."""
    found: dict[bytes, str] = {}
    for encoding in ENCODINGS:
        for form in _line_ends(text):
            with suppress(UnicodeEncodeError):
                found.setdefault(form.encode(encoding), encoding)
    return [Spelling(*item) for item in found.items()]


def positions(data: AnyStr, wanted: AnyStr) -> Iterator[int]:
    at = data.find(wanted)
    while at >= 0:
        yield at
        at = data.find(wanted, at + 1)


def _decoded(pieces: list[bytes], escaping: _Escaping) -> list[bytes]:
    decoded = pieces.copy()
    decoded[1::2] = map(escaping.decode, pieces[1::2])
    return decoded


def _line_ends(text: str) -> list[str]:
    return [text, text.replace("\n", "\r\n")] if "\n" in text else [text]


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
