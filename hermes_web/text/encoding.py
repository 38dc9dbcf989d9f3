"""Text files as people save them: other encodings, byte-order marks and line endings."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.text import diff

BOM = "\ufeff"
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_ESCAPED = re.compile("[\udc80-\udcff]+")
_ENDED_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SAMPLE = 20_000


@dataclass(frozen=True)
class BadBytes:
    line: int
    shown: str
    """The first few, in hexadecimal."""


@dataclass(frozen=True)
class Reading:
    encoding: str
    text: str


def bad_bytes(data: bytes) -> BadBytes | None:
    """Where the data first fails to be UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return BadBytes(data.count(b"\n", 0, error.start) + 1, data[error.start : error.end].hex(" ").upper())
    return None


def require_utf8(text: str) -> str:
    """A terminal in another encoding hands Python bytes that it can only keep as lone surrogates."""
    if "\0" in text or bad_bytes(text.encode(errors="surrogatepass")):
        raise Invalid(msg("The text is not valid UTF-8. Set your terminal or editor to UTF-8 and try again."))
    return text


def readings(data: bytes) -> list[Reading]:
    """What data that is not plain UTF-8 may say, likeliest first. Only a person can be sure."""
    if wide := _wide_encoding(data):
        return [Reading(wide, data.decode(wide, errors="replace").removeprefix(BOM))]
    # Files are often part UTF-8: Hermes wrote some lines, and another program the rest.
    lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    foreign = [i for i, line in enumerate(lines) if not _is_utf8(line)]
    scored = []
    for encoding, is_common in _COMMON.items():
        with suppress(UnicodeDecodeError):
            decoded = {i: _decode(lines[i], encoding) for i in foreign}
            text = "\n".join(decoded[i] if i in decoded else line.decode() for i, line in enumerate(lines))
            scored.append((_score(list(decoded.values()), is_common), Reading(encoding, text)))
    return [reading for _, reading in sorted(scored, key=lambda pair: -pair[0])]


def unix_newlines(text: str) -> str:
    """As Python's text mode reads, and so Hermes: CRLF and a lone CR both become LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_text(data: bytes) -> str:
    """Return the likeliest reading of a text file, with Unix line ends."""
    is_foreign = bad_bytes(data) or b"\0" in data
    return unix_newlines(readings(data)[0].text if is_foreign else data.decode("utf-8-sig"))


def for_editor(data: bytes) -> str:
    """Raises `UnicodeDecodeError`."""
    return unix_newlines(data.decode().removeprefix(BOM))


def from_editor(text: str, original: bytes | None) -> bytes:
    """Undo what a browser does to text: untouched lines get their own endings back, and the file its BOM."""
    before = (original or b"").decode()
    old = _ENDED_LINE.findall(before.removeprefix(BOM))
    new = diff.lines(unix_newlines(text.removeprefix(BOM)))
    kept = {j: old[i] for i, j in diff.matches([unix_newlines(line) for line in old], new).items()}
    ending = "\r\n" if 2 * before.count("\r\n") > before.count("\n") else "\n"
    lines = (kept.get(j) or line.replace("\n", ending) for j, line in enumerate(new))
    return ((BOM if before.startswith(BOM) else "") + "".join(lines)).encode()


def _wide_encoding(data: bytes) -> str | None:
    if marked := next((encoding for mark, encoding in _WIDE_MARKS if data.startswith(mark)), None):
        return marked
    even, odd = data[::2].count(0), data[1::2].count(0)
    if len(data) % 2 == 0 and abs(even - odd) > len(data) / 40 and min(even, odd) * 4 <= max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_utf8(line: bytes) -> bool:
    """A few characters of GBK can happen to be valid UTF-8, for letters that nobody types alone."""
    if bad_bytes(line):
        return False
    unusual = "".join(_NON_ASCII.findall(line.decode()))
    return len(unusual) > 3 or not any("\u0180" <= character < "\u2000" for character in unusual)


def _decode(line: bytes, encoding: str) -> str:
    if encoding == "utf-8":
        return line.decode(errors="replace")
    if encoding != "cp1252":
        return line.decode(encoding)
    mixed = line.decode(errors="surrogateescape")
    return _ESCAPED.sub(lambda run: run[0].encode(errors="surrogateescape").decode(encoding), mixed)


def _score(lines: list[str], is_common: Callable[[str, str], float]) -> float:
    """How everyday the characters are. A § alone on a line settles it, as each encoding has its own."""
    runs = _NON_ASCII.findall("\n".join(lines)[:_SAMPLE])
    marks = [is_common(character, run) for run in runs for character in run]
    return sum(marks) / max(len(marks), 1) + any(line.strip() == "§" for line in lines)


def _lead(character: str, encoding: str) -> int:
    """Each of these encodings puts its punctuation and everyday characters under a few lead bytes."""
    encoded = character.encode(encoding, errors="ignore")
    return encoded[0] if len(encoded) == 2 else 0


_COMMON: dict[str, Callable[[str, str], float]] = {
    "gb18030": lambda c, _: _lead(c, "gb2312") in (0xA1, 0xA3, *range(0xB0, 0xD8)),
    "cp950": lambda c, _: 0.99 * (0xA1 <= _lead(c, "cp950") <= 0xC6),
    "cp932": lambda c, _: 1.1 if "ぁ" <= c <= "ヿ" else 0.9 * (0x81 <= _lead(c, "cp932") <= 0x98),
    "cp949": lambda c, run: (1.05 if 1 < len(run) < 7 else 0.8) * (0xB0 <= _lead(c, "euc_kr") <= 0xC8),
    "cp1252": lambda c, run: 1.01 * (len(run) <= 2 and (c.isalpha() or c in "§“”‘’–—…•€£°±×©®«»¿¡\xa0")),
    "cp1251": lambda c, run: 0.95 * (c in "§«»—ёЁ" or ("А" <= c <= "я" and run[1:].islower())),
    "utf-8": lambda c, _: 1.1 * ("\u2000" <= c != "\ufffd"),
}
