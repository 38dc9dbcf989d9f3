"""Text files as people save them: other encodings, byte-order marks and line endings."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.errors import Invalid, Unreadable
from hermes_web.message import Message, listed, msg
from hermes_web.text import diff

BOM = "\ufeff"
CHOICES = ("gb18030", "cp950", "cp932", "cp949", "cp1252", "cp1251", "utf-16", "utf-16-le", "utf-8")
"""The encodings that a repair offers. Any other that Python knows can be given by name."""

_NAMES = {
    "gb18030": msg("Simplified Chinese"),
    "cp950": msg("Traditional Chinese"),
    "big5hkscs": msg("Traditional Chinese, Hong Kong"),
    "cp932": msg("Japanese"),
    "euc_jis_2004": msg("Japanese, Unix"),
    "cp949": msg("Korean"),
    "cp1250": msg("Central European"),
    "cp1251": msg("Cyrillic"),
    "cp1252": msg("Western European"),
    "cp1253": msg("Greek"),
    "cp1254": msg("Turkish"),
    "cp1255": msg("Hebrew"),
    "cp1256": msg("Arabic"),
    "cp1257": msg("Baltic"),
    "cp1258": msg("Vietnamese"),
    "cp874": msg("Thai"),
    "utf-16": msg("Notepad's Unicode"),
    "utf-16-le": msg("Unicode, unmarked"),
    "utf-8": msg("As it is, marking what cannot be read"),
}
# Below this, chardet is often wrong about a few short lines. Its own threshold would refuse most of them.
_MIN_CONFIDENCE = 0.1
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Any character beyond ASCII, but not the scripts that a few bytes of GBK can spell by chance.
_TYPED_AS_UTF8 = re.compile("[^\x00-\x9f\u0100-\u07ff]")
_ENDED_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class BadBytes:
    line: int


def bad_bytes(data: bytes) -> BadBytes | None:
    """Return where the data first fails to be UTF-8, or None if it is valid."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return BadBytes(data.count(b"\n", 0, error.start) + 1)
    return None


def require_utf8(text: str) -> str:
    """Return the text, or raise `Invalid` for a NUL or a lone surrogate.

    A terminal in another encoding hands Python bytes that it can only keep as such surrogates.
    """
    if "\0" in text or bad_bytes(text.encode(errors="surrogatepass")):
        raise Invalid(msg("The text is not valid UTF-8. Set your terminal or editor to UTF-8 and try again."))
    return text


def needs_conversion(data: bytes) -> bool:
    """Return whether a text file is not UTF-8. UTF-16 can pass for it, with a NUL beside each letter."""
    return bool(bad_bytes(data)) or (b"\0" in data and _detect(data)[0].startswith(("utf-16", "utf-32")))


def is_mixed(data: bytes) -> bool:
    """Return whether only some lines are UTF-8, as when another program appends to a file of Hermes's."""
    if not bad_bytes(data):
        return False
    lines = (line for line in data.split(b"\n") if b"\0" not in line and not bad_bytes(line))
    return any(_TYPED_AS_UTF8.search(line.decode()) for line in lines)


def detect_encoding(data: bytes) -> str | None:
    """Return the encoding of a file that is not UTF-8, or None if it cannot be told with confidence."""
    encoding, confidence = _detect(data)
    if confidence < _MIN_CONFIDENCE or is_mixed(data):
        return None
    with suppress(UnicodeDecodeError):
        data.decode(encoding)
        return encoding
    return None


def convert(data: bytes, name: str, encoding: str | None = None) -> str:
    """Return the text of the file `name`, in the encoding that the user chose or else the detected one.

    In a mixed file, the user's choice is for the lines that are not UTF-8. Choosing UTF-8 marks each bad byte
    with U+FFFD. Raises `Unreadable` if the encoding cannot be told, and `Invalid` if the choice does not fit.
    """
    if not needs_conversion(data):
        return data.decode("utf-8-sig")
    if not (encoding := encoding or detect_encoding(data)):
        raise Unreadable(
            msg(
                "The encoding of %(file)s cannot be told for sure (line %(line)s is not UTF-8). "
                "Save it as UTF-8 in a text editor or, for a memory file, choose its encoding (--encoding).",
                file=name,
                line=bad.line if (bad := bad_bytes(data)) else 1,
            )
        )
    try:
        errors = "replace" if codecs.lookup(encoding).name == "utf-8" else "strict"
        if is_mixed(data):
            lines = data.split(b"\n")
            text = "\n".join(line.decode(encoding if bad_bytes(line) else "utf-8", errors) for line in lines)
        else:
            text = data.decode(encoding, errors)
        text.encode()  # A few codecs yield half characters, which could not be saved.
    except (LookupError, ValueError) as error:
        raise Invalid(
            msg(
                "The file cannot be read as %(encoding)s. Choose one of: %(names)s.",
                encoding=encoding,
                names=listed(
                    [
                        msg("%(name)s (%(detail)s)", name=name, detail=encoding_name(name))
                        for name in choices_for(data)
                    ]
                ),
            )
        ) from error
    return text.removeprefix(BOM)


def choices_for(data: bytes) -> list[str]:
    """Return the encodings to offer for a file: the detected one, then those of `CHOICES` that fit it."""
    parts = [line for line in data.split(b"\n") if bad_bytes(line)] if is_mixed(data) else [data]
    found = [detect_encoding(data)]
    for encoding in CHOICES:
        with suppress(UnicodeDecodeError):
            if encoding == "utf-8" or all(part.decode(encoding) for part in parts):
                found.append(encoding)
    return list(dict.fromkeys(filter(None, found)))


def encoding_name(encoding: str) -> Message | str:
    """Return the plain name of an encoding from `choices_for`: mostly that of the language it is for."""
    return _NAMES.get(codecs.lookup(encoding).name, encoding.upper())


def unix_newlines(text: str) -> str:
    """Turn CRLF and a lone CR into LF, as Python's text mode does, and so Hermes."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_text(data: bytes) -> str:
    """Return a file's text for searching, with Unix line ends. It never fails, so never save the result."""
    encoding = _detect(data)[0] if needs_conversion(data) and not is_mixed(data) else "utf-8"
    return unix_newlines(data.decode(encoding, errors="replace").removeprefix(BOM))


def decode_zip_name(name: bytes) -> str:
    """Return a file name that a ZIP archive does not mark as UTF-8, as macOS and Windows write them."""
    # A name is too short to tell among all encodings.
    encoding = _detect(name, ("gb18030", "cp950", "cp437"))[0] if bad_bytes(name) else "utf-8"
    return name.decode(encoding, errors="replace")


def for_editor(data: bytes) -> str:
    """Return a UTF-8 file's text without a BOM and with Unix line ends. Raises `UnicodeDecodeError`."""
    return unix_newlines(data.decode().removeprefix(BOM))


def from_editor(text: str, original: bytes | None) -> bytes:
    """Encode edited text. Untouched lines get their own endings back, and the file its BOM."""
    before = (original or b"").decode()
    old = _ENDED_LINE.findall(before.removeprefix(BOM))
    new = diff.lines(unix_newlines(text.removeprefix(BOM)))
    kept = {j: old[i] for i, j in diff.matches([unix_newlines(line) for line in old], new).items()}
    ending = "\r\n" if 2 * before.count("\r\n") > before.count("\n") else "\n"
    lines = (kept.get(j) or line.replace("\n", ending) for j, line in enumerate(new))
    return ((BOM if before.startswith(BOM) else "") + "".join(lines)).encode()


def _detect(data: bytes, among: tuple[str, ...] | None = None) -> tuple[str, float]:
    """Return chardet's encoding and confidence. It is imported here, since most homes are all UTF-8."""
    import chardet

    # Lines of plain English say nothing about the encoding, and would outweigh a few lines of Chinese.
    telling = dict.fromkeys(line for line in data.split(b"\n") if not line.isascii())
    sample = data if b"\0" in data or data.startswith(_UTF16_MARKS) else b"\n".join(telling)
    found = chardet.detect(
        sample,
        include_encodings=among,
        max_bytes=len(sample) + 1,
        encoding_era=chardet.EncodingEra.ALL if among else chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )
    return (found["encoding"], found["confidence"]) if found["encoding"] else ("utf-8", 0)
