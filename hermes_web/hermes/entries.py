"""How Hermes 0.13 to 0.19 split, join and count a memory file."""

from collections.abc import Iterable

from hermes_web.text.encoding import unix_newlines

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


def has_drifted(text: str) -> bool:
    """Return whether Hermes 0.15 and later refuse to rewrite this file because of its spacing."""
    return unix_newlines(text).strip() != join(split(text))
