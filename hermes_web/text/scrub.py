"""Replacing a text with the placeholder wherever it stands, and leaving what is round it byte for byte."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from hermes_web.text.spellings import ENCODINGS, UTF8, Reading, positions, readings, spellings

PLACEHOLDER = "(forgotten)"
"""It needs no escaping in JSON, and no quotes in YAML. Every machine must use the same one, for ever."""

_TOKEN = re.compile(r'(?P<string>"[^"\\]*+(?:\\.[^"\\]*+)*+")(?P<colon>\s*:)?|-?\d[\d.eE+-]*', re.DOTALL)
_STRUCTURAL_KEY = re.compile(r"(?:.*_)?id|role|type|action|target|path|lineage|subsystem|origin|timestamp")
_MARKDOWN = re.compile(r"\.md(?:~|\.bak[^/]*)?$")
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))


class Span(NamedTuple):
    start: int
    end: int
    encoding: str


class Needle(Protocol):
    """A text to look for, whether or not we still know it."""

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]: ...


class Known:
    def __init__(self, text: str) -> None:
        self._spellings = spellings(text)

    def find(self, data: bytes, encodings: Collection[str]) -> Iterator[Span]:
        for wanted, encoding in self._spellings:
            if encoding in encodings:
                yield from (Span(at, at + len(wanted), encoding) for at in positions(data, wanted))


class Scrubber:
    def __init__(self, needles: Iterable[Needle]) -> None:
        self._needles = list(needles)

    @classmethod
    def of(cls, *texts: str) -> "Scrubber":
        return cls(map(Known, texts))

    def count(self, data: bytes | str) -> int:
        return len(self._spans(_encode(data) if isinstance(data, str) else _from_utf16(data)[0]))

    def first_text(self, data: bytes) -> str | None:
        """Return the text itself, read from its first copy. A tombstone does not know it otherwise."""
        for reading, span in self._matches(_from_utf16(data)[0]):
            return reading.data[span.start : span.end].decode(span.encoding, errors="replace")
        return None

    def data(self, data: bytes) -> bytes:
        """Any file. One that is JSON stays JSON, unless the text itself takes in some of its structure."""
        narrow, encoding = _from_utf16(data)
        if encoding:
            return _decode(self.data(narrow)).encode(encoding)
        if not self._spans(data):
            return data
        with suppress(UnicodeDecodeError):
            data = _encode(self._values(data.decode(), every=True))
        pieces, position, is_plain = [], 0, _is_plain(data)
        for span in self._spans(data):
            pieces += [data[position : span.start], PLACEHOLDER.encode(UTF8 if is_plain else span.encoding)]
            position = span.end
        return b"".join(pieces) + data[position:]

    def text(self, text: str) -> str:
        return _decode(self.data(_encode(text)))

    def record(self, data: bytes) -> bytes:
        """JSON, or lines of it, that a program reads back: its keys, ids and numbers stay as they are."""
        if not self.count(data):
            return data
        text = data.decode(errors="surrogateescape")
        parts = [text] if _is_json(text) else text.split("\n")
        if not any(map(_is_json, parts)):
            return self.data(data)
        return b"\n".join(
            self._values(part, every=False).encode(errors="surrogateescape")
            if _is_json(part)
            else self.data(part.encode(errors="surrogateescape"))
            for part in parts
        )

    def _spans(self, data: bytes) -> list[Span]:
        """In order. Those that overlap become one."""
        merged: list[Span] = []
        found = (
            Span(*reading.original(start, end), encoding)
            for reading, (start, end, encoding) in self._matches(data)
        )
        for span in sorted(found):
            if merged and span.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
            else:
                merged.append(span)
        return merged

    def _matches(self, data: bytes) -> Iterator[tuple[Reading, Span]]:
        for reading in readings(data) if self._needles else ():
            # A URL can hold GBK, so what was UTF-8 need not be once it is decoded.
            encodings = (UTF8,) if _is_plain(reading.data) else ENCODINGS
            for needle in self._needles:
                yield from ((reading, span) for span in needle.find(reading.data, encodings))

    def _values(self, text: str, *, every: bool) -> str:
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
            new = self._values(old, every=True) if is_call else self.text(old)
            return token[0] if new == old else _literal(new, narrow=token[0].isascii())

        return _TOKEN.sub(rewritten, text) if _is_json(text) else text


def is_binary(data: bytes, path: str = "") -> bool:
    """Whether replacing a text in the file could break it, since such formats count on lengths and offsets.

    A Markdown file, or a spare copy of one, is text whatever stray bytes it has.
    """
    if _MARKDOWN.search(path):
        return False
    data = _from_utf16(data)[0]
    if b"\0" in data or data.startswith(b"%PDF-"):
        return True
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return controls > 0 and (controls * 50 > len(data) or not _is_plain(data))


def _from_utf16(data: bytes) -> tuple[bytes, str]:
    """A UTF-16 file as UTF-8, with its encoding. Other data comes back as it is, with none."""
    if encoding := _UTF16.get(data[:2]):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).encode(), encoding
    return data, ""


def _is_plain(data: bytes) -> bool:
    try:
        return b"\0" not in data and (data.isascii() or bool(data.decode()))
    except UnicodeDecodeError:
        return False


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.removeprefix("\ufeff")), dict | list)
    except (ValueError, RecursionError):
        return False


def _literal(value: str, *, narrow: bool) -> str:
    """Half of a surrogate pair can only be written as an escape."""
    return json.dumps(value, ensure_ascii=narrow).encode(errors="backslashreplace").decode()


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")
