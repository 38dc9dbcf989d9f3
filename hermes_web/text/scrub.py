"""Finding a text however a program spelled it, and replacing it while all else stays byte for byte.

A copy may be in another encoding, escaped for JSON, a URL or HTML, or cut short. Programs disagree on which
characters to escape and how, so the data is unescaped, and a match is traced back.
"""

import codecs
import html
import html.entities
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, takewhile
from typing import AnyStr, NamedTuple, Protocol

UTF8 = "utf-8"
ENCODINGS = (UTF8, "utf-16-le", "gb18030", "cp950", "cp1252")
# A tool's arguments are JSON inside JSON, and may write a JSON file that holds a URL inside a URL.
_MAX_DEPTH = 7
_MAX_UNESCAPINGS = 192


_HEX = rb"[0-9a-fA-F]"
_BACKSLASH = rb"""(\\(?:u[dD][89abAB]%s{2}\\u[dD][c-fC-F]%s{2}|u%s{4}|["'\\/bfnrt]))""" % (_HEX, _HEX, _HEX)

PLACEHOLDER = "(forgotten)"
"""It needs no escaping in JSON, and no quotes in YAML. Every machine must use the same one, for ever."""
_JSON_TOKEN = re.compile(r'(?P<string>"[^"\\]*+(?:\\.[^"\\]*+)*+")(?P<colon>\s*:)?|-?\d[\d.eE+-]*', re.DOTALL)
_STRUCTURAL_KEY = re.compile(r"(?:.*_)?id|role|type|action|target|path|lineage|subsystem|origin|timestamp")
_MARKDOWN = re.compile(r"\.md(?:~|\.bak[^/]*)?$")
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))

_ELLIPSES = (b"...", "…".encode())
_SHORTEST_BYTES = 16


class EncodedText(NamedTuple):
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
    return b"'" if escape == b"\\'" else _encode(json.loads(b'"%s"' % escape))


@lru_cache(maxsize=512)
def _decode_percent(escape: bytes) -> bytes:
    return bytes([int(escape[1:], 16)])


@lru_cache(maxsize=4096)
def _decode_entity(escape: bytes) -> bytes:
    """Decode an HTML entity. What only looks like one stays as it is."""
    name = escape[1:].decode()
    text = html.unescape(f"&{name}") if name.startswith("#") else html.entities.html5.get(name, "")
    return _encode(text) or escape


_ESCAPINGS = (
    _Escaping(b"\\", re.compile(_BACKSLASH), _decode_backslash),
    _Escaping(b"%", re.compile(b"(%" + _HEX + b"{2})"), _decode_percent),
    # A step of its own, since a plus is a space in a form and a plus in the rest of a URL.
    _Escaping(b"+", re.compile(rb"(\+)"), lambda escape: b" "),
    _Escaping(b"&", re.compile(rb"(&(?:#\d{1,7}|#[xX]%s{1,6}|\w{2,31});)" % _HEX), _decode_entity),
)


@dataclass(frozen=True)
class Unescaped:
    """Data with some layers of escapes undone."""

    data: bytes
    source: tuple["Unescaped", _Escaping] | None = None

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Return where these bytes stand in the data as it was given. No escape is cut in two."""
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
        unescaped, escaping = self.source
        pieces = escaping.pattern.split(unescaped.data)
        return [0, *accumulate(map(len, pieces))], [0, *accumulate(map(len, _decoded(pieces, escaping)))]


def unescapings(data: bytes) -> Iterator[Unescaped]:
    """Yield the data as it is, then with its escapes undone, layer by layer and in every order."""
    level, seen = [Unescaped(data)], {hash(data)}
    yield level[0]
    for _ in range(_MAX_DEPTH):
        sources = [
            (unescaped, way) for unescaped in level for way in _ESCAPINGS if way.sign in unescaped.data
        ]
        level = []
        for unescaped, escaping in sources:
            decoded = b"".join(_decoded(escaping.pattern.split(unescaped.data), escaping))
            if hash(decoded) not in seen and len(seen) < _MAX_UNESCAPINGS:
                seen.add(hash(decoded))
                level.append(Unescaped(decoded, (unescaped, escaping)))
                yield level[-1]
        if not level:
            return


def occurrences(text: str, values: Iterable[str]) -> list[Occurrence]:
    """Return where any of the values stands in the text, plain or escaped, in order. They can overlap."""
    data = _encode(text)
    wanted = [(_encode(form), value) for value in values if value for form in _line_ends(value)]
    found = {
        (*unescaped.original(at, at + len(form)), value)
        for unescaped in (unescapings(data) if wanted else ())
        for form, value in wanted
        if form in unescaped.data
        for at in positions(unescaped.data, form)
    }
    characters, previous = {0: 0}, 0
    for offset in sorted({offset for start, end, _ in found for offset in (start, end)}):
        characters[offset] = characters[previous] + len(data[previous:offset].decode(errors="surrogatepass"))
        previous = offset
    return [Occurrence(characters[start], characters[end], value) for start, end, value in sorted(found)]


def encoded_forms(text: str) -> list[EncodedText]:
    """Return the text as bytes: with either line end, and in the encodings of older editors."""
    found: dict[bytes, str] = {}
    for encoding in ENCODINGS:
        for form in _line_ends(text):
            with suppress(UnicodeEncodeError):
                found.setdefault(form.encode(encoding), encoding)
    return [EncodedText(*item) for item in found.items()]


def positions(data: AnyStr, wanted: AnyStr) -> Iterator[int]:
    """Yield every index of `wanted` in the data, overlapping ones included."""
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


class Span(NamedTuple):
    start: int
    end: int
    encoding: str


class Needle(Protocol):
    """A text to look for, whether or not we still know it."""

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]: ...


class WholeText:
    """A needle for a text that we still know."""

    def __init__(self, text: str) -> None:
        self._spellings = encoded_forms(text)

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]:
        for wanted, encoding in self._spellings:
            if encoding in encodings:
                yield from (Span(at, at + len(wanted), encoding) for at in positions(data, wanted))


class Scrubber:
    """Counts the copies of some texts, and replaces them with `PLACEHOLDER`."""

    def __init__(self, needles: Iterable[Needle]) -> None:
        self._needles = list(needles)

    @classmethod
    def of(cls, *texts: str) -> "Scrubber":
        return cls(map(WholeText, texts))

    def count(self, data: bytes | str) -> int:
        return len(self._spans(_encode(data) if isinstance(data, str) else _from_utf16(data)[0]))

    def first_text(self, data: bytes) -> str | None:
        """Return the text itself, read from its first copy. A tombstone does not know it otherwise."""
        for unescaped, span in self._matches(_from_utf16(data)[0]):
            return unescaped.data[span.start : span.end].decode(span.encoding, errors="replace")
        return None

    def data(self, data: bytes) -> bytes:
        """Scrub any file. One that is JSON stays JSON, unless the text takes in some of its structure."""
        narrow, encoding = _from_utf16(data)
        if encoding:
            return _decode(self.data(narrow)).encode(encoding)
        if not self._spans(data):
            return data
        with suppress(UnicodeDecodeError):
            data = _encode(self._scrub_json(data.decode(), every=True))
        pieces, position, is_plain = [], 0, _is_plain_utf8(data)
        for span in self._spans(data):
            pieces += [data[position : span.start], PLACEHOLDER.encode(UTF8 if is_plain else span.encoding)]
            position = span.end
        return b"".join(pieces) + data[position:]

    def text(self, text: str) -> str:
        return _decode(self.data(_encode(text)))

    def patches(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Yield an offset for each copy, and as many bytes as it has to write over it. Nothing else moves."""
        for start, end, encoding in self._spans(data):
            is_wide = b"\0" in data[start:end] or data.startswith(codecs.BOM_UTF16_LE)
            width = (end - start) // 2 if is_wide else end - start
            filler = (PLACEHOLDER if width >= len(PLACEHOLDER) else "").ljust(width, "*")
            yield start, filler.encode(encoding if is_wide else UTF8).ljust(end - start, b"*")

    def record(self, data: bytes) -> bytes:
        """Scrub JSON, or lines of it, that a program reads back. Keys, ids and numbers stay."""
        if not self.count(data):
            return data
        text = data.decode(errors="surrogateescape")
        parts = [text] if _is_json(text) else text.split("\n")
        if not any(map(_is_json, parts)):
            return self.data(data)
        return b"\n".join(
            self._scrub_json(part, every=False).encode(errors="surrogateescape")
            if _is_json(part)
            else self.data(part.encode(errors="surrogateescape"))
            for part in parts
        )

    def _spans(self, data: bytes) -> list[Span]:
        """Return the matches in order. Those that overlap become one."""
        merged: list[Span] = []
        found = (
            Span(*unescaped.original(start, end), encoding)
            for unescaped, (start, end, encoding) in self._matches(data)
        )
        for span in sorted(found):
            if merged and span.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
            else:
                merged.append(span)
        return merged

    def _matches(self, data: bytes) -> Iterator[tuple[Unescaped, Span]]:
        for unescaped in unescapings(data) if self._needles else ():
            # A URL can hold GBK, so what was UTF-8 need not be once it is decoded.
            encodings = (UTF8,) if _is_plain_utf8(unescaped.data) else ENCODINGS
            for needle in self._needles:
                yield from ((unescaped, span) for span in needle.find(unescaped.data, encodings))

    def _scrub_json(self, text: str, *, every: bool) -> str:
        """Replace inside the decoded values of JSON, so that no escape is cut in two."""
        key = ""

        def rewritten(token: re.Match[str]) -> str:
            nonlocal key
            if token["colon"]:
                key = token["string"][1:-1]
            if token["colon"] or not self.count(token[0]):
                return token[0]
            if not every and (not token["string"] or _STRUCTURAL_KEY.fullmatch(key)):
                return token[0]
            old = json.loads(token[0]) if token["string"] else token[0]
            is_call = key == "arguments" and _is_json(old)
            new = self._scrub_json(old, every=True) if is_call else self.text(old)
            return token[0] if new == old else _json_string(new, narrow=token[0].isascii())

        return _JSON_TOKEN.sub(rewritten, text) if _is_json(text) else text


def is_binary(data: bytes, path: str = "") -> bool:
    """Return whether replacing a text could break the file, as its format counts on lengths and offsets.

    A Markdown file, or a spare copy of one, is text whatever stray bytes it has.
    """
    if _MARKDOWN.search(path):
        return False
    data = _from_utf16(data)[0]
    if b"\0" in data or data.startswith(b"%PDF-"):
        return True
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return controls > 0 and (controls * 50 > len(data) or not _is_plain_utf8(data))


def _from_utf16(data: bytes) -> tuple[bytes, str]:
    """Return a file with a UTF-16 BOM as UTF-8, with its encoding. Other data comes back as it is."""
    if encoding := _UTF16.get(data[:2]):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).encode(), encoding
    return data, ""


def _is_plain_utf8(data: bytes) -> bool:
    try:
        return b"\0" not in data and (data.isascii() or bool(data.decode()))
    except UnicodeDecodeError:
        return False


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.removeprefix("\ufeff")), dict | list)
    except (ValueError, RecursionError):
        return False


def _json_string(value: str, *, narrow: bool) -> str:
    """Write a JSON string. Half of a surrogate pair can only be written as an escape."""
    return json.dumps(value, ensure_ascii=narrow).encode(errors="backslashreplace").decode()


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


class TruncatedText:
    """A needle for copies that were cut short, as Hermes does with a skill's description in its prompt.

    It finds at least the first half of the text with an ellipsis after it, and notes each copy in `seen`.
    """

    def __init__(self, text: str) -> None:
        self._whole = text.encode()
        self._shortest = max(_SHORTEST_BYTES, len(self._whole) // 2)
        self.seen: set[str] = set()

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]:
        for at in positions(data, self._whole[: self._shortest]):
            shared = common_prefix_length(self._whole, data[at : at + len(self._whole)])
            if shared < len(self._whole) and (copy := self._copy(data, at, shared)):
                self.seen.add(copy.decode())
                yield Span(at, at + len(copy), UTF8)

    def _copy(self, data: bytes, at: int, shared: int) -> bytes | None:
        # The text may happen to go on with the first bytes of the ellipsis.
        copies = (self._whole[:end] + mark for end in range(shared, shared - 3, -1) for mark in _ELLIPSES)
        whole = (copy for copy in copies if copy.decode(errors="ignore").encode() == copy)
        return next((copy for copy in whole if data.startswith(copy, at)), None)


def common_prefix_length(one: AnyStr, other: AnyStr) -> int:
    """Return the length of what both start with."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
