"""How Hermes splits, joins and counts a memory file. Checked on 0.13 to 0.20.3, and a fork of 0.22."""

from collections.abc import Iterable

from hermes_web.hermes.version import Release
from hermes_web.text.encoding import BOM, unix_newlines

DELIMITER = "\n§\n"


def split(text: str) -> list[str]:
    """Return every entry in the file, repeats included."""
    pieces = (piece.strip() for piece in unix_newlines(text).split(DELIMITER))
    return [piece for piece in pieces if piece]


def parse(text: str) -> list[str]:
    """Return the entries that Hermes loads: the first of any repeats."""
    return list(dict.fromkeys(split(text)))


def join(entries: Iterable[str]) -> str:
    return DELIMITER.join(entries)


def size(entries: Iterable[str]) -> int:
    """Return what counts against the limit: code points, delimiters included."""
    return len(join(entries))


def as_loaded(text: str, release: Release) -> str:
    """Return a file's text as that release reads it: from 0.20, without a byte-order mark."""
    return text.removeprefix(BOM) if release >= Release.V0_20 else text


def has_drifted(text: str, release: Release) -> bool:
    """Return whether the file's spacing keeps Hermes from rewriting it, as it does from 0.15 to 0.20."""
    return release < Release.V0_22 and unix_newlines(text).strip() != join(split(text))
