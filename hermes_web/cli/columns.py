"""Laying out text by the columns that it takes in a terminal, where a Han character takes two."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable

from hermes_web.cli.language import translate

# Chinese may break after any character, but not before a closing mark or after an opening one.
_HAN = "\u3400-\u9fff"
_UNBREAKABLE = re.compile(rf"\s*[“「（]*(?:[{_HAN}]|[^\s{_HAN}“「（，。、；：]+|\S)[，。、；：！？”」）]*")


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def pad(text: str, columns: int, *, right: bool = False) -> str:
    """Fill the text up to `columns` with spaces, which go before it if it is aligned to the `right`."""
    spaces = " " * (columns - width(text))
    return spaces + text if right else text + spaces


def table(rows: Iterable[Iterable[object]], *, right: Collection[int] = (), widest: int = 44) -> list[str]:
    """Return a line for each row, with its cells translated and aligned. `right` numbers such columns.

    A cell beyond `widest` pushes only its own row. Further lines of the last cell are indented to match.
    """
    cells = [[translate(cell) for cell in row] for row in rows]
    widths = [min(max(map(width, column)), widest) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        *start, last = (pad(cell, widths[n], right=n in right) for n, cell in enumerate(row))
        lines.append(hanging("".join(f"{cell}  " for cell in start), last).rstrip())
    return lines


def hanging(start: str, text: str) -> str:
    """Return `start` and the text, whose further lines begin under its first."""
    first, newline, rest = text.partition("\n")
    return start + first + newline + textwrap.indent(rest, " " * width(start))


def wrap(text: str, columns: int) -> list[str]:
    """Break a paragraph into lines of at most `columns`. A longer word gets a line of its own."""
    lines = [""]
    for piece in _UNBREAKABLE.findall(" ".join(text.split())):
        if lines[-1] and width(lines[-1] + piece) > columns:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines
