"""Finding what is wrong with a memory file's form, and the entries that its author most likely meant.

A repair rearranges text and drops none.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from hermes_web.hermes import entries as hermes
from hermes_web.hermes.version import LATEST, Release
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.encoding import BOM, bad_bytes, convert, needs_conversion, unix_newlines
from hermes_web.workspace import Finding, Level
from memory.stores import Store

REPAIRABLE = frozenset(
    {"encoding", "bom", "drift", "stray_delimiter", "glued_delimiter", "one_entry", "duplicate"}
)
_Problem = tuple[Level, str, Message]
# A § before a number cites a section, and one in the middle of a sentence is text.
_GLUED = re.compile(
    r"^[ \t]*§(?![ \t]*[\d§]|[ \t]*$)|(?<=[.!?。！？])[ \t]?§(?![ \t]*[\d§])|(?<=[^\s§])[ \t]?§[ \t]*(?=\n)",
    re.MULTILINE,
)
_LONE = re.compile(r"^[^\S\n]*(?:§[^\S\n]*)+$", re.MULTILINE)
_HEADING = re.compile(r"#{1,6}[ \t]+\S")
_BULLET = re.compile(r"(?:[-*+][ \t]+|[•·・][ \t]*)\S")
_NUMBERED = re.compile(r"\d{1,3}(?:[.)][ \t]+|[、．）])\S")
_FENCE = re.compile(r"[ \t]*(```|~~~)")


def find_problems(store: Store, data: bytes, release: Release = LATEST) -> list[Finding]:
    """Return the file's problems, each with what Hermes does as a result.

    The messages number entries and never quote them, so they are safe to share.
    """
    if needs_conversion(data):
        found = [_encoding_problem(store, data)]
    else:
        text = hermes.as_loaded(data.decode(), release)
        found = [
            *_layout_problems(store, text, release),
            *_entry_problems(store, text),
            *_size_problems(store, hermes.parse(text)),
        ]
    return [Finding(level, code, message, store.path) for level, code, message in found]


def _encoding_problem(store: Store, data: bytes) -> _Problem:
    bad = bad_bytes(data)
    file = store.file_name
    if bad is None:
        message = msg("%(file)s is UTF-16, so the agent reads it as garbage. Repair converts it.", file=file)
    elif store.is_shelf:
        message = msg(
            "%(file)s is not UTF-8 (line %(line)s). Repair converts it.",
            file=file,
            line=bad.line,
        )
    else:
        message = msg(
            "%(file)s is not UTF-8 (line %(line)s). Hermes starts with neither MEMORY.md "
            "nor USER.md, and does not say so. Repair converts it.",
            file=file,
            line=bad.line,
        )
    return "error", "encoding", message


def _layout_problems(store: Store, text: str, release: Release) -> Iterator[_Problem]:
    if store.is_shelf:
        return
    if text.startswith(BOM):
        message = msg(
            "%(file)s starts with a byte-order mark, as Notepad saves it. Hermes 0.15 and later hide the "
            "first entry from the agent. Repair removes the mark.",
            file=store.file_name,
        )
        yield "error", "bom", message
    if hermes.has_drifted(text, release):
        message = msg(
            "%(file)s has blank lines, spaces or an empty entry beside a §. Hermes 0.15 and later refuse to "
            "replace or remove any entry in it. Repair tidies the spacing.",
            file=store.file_name,
        )
        yield "error", "drift", message
    if repeats := len(hermes.split(text)) - len(hermes.parse(text)):
        message = msg_n(
            "%(file)s repeats %(count)s entry. Hermes reads only the first copy. Repair drops the other.",
            "%(file)s repeats %(count)s entries. Hermes reads only the first copies. Repair drops the rest.",
            repeats,
            file=store.file_name,
        )
        yield "warning", "duplicate", message


def _entry_problems(store: Store, text: str) -> Iterator[_Problem]:
    entries, file = hermes.parse(text), store.file_name
    fenced = [number for number, entry in enumerate(entries, 1) if has_open_fence(entry)]
    for number, entry in enumerate(entries, 1):
        if has_stray_delimiter(entry):
            message = msg(
                "Entry %(number)s of %(file)s has a stray § that Hermes takes for text, not for a divider. "
                "Repair divides the entries there.",
                number=number,
                file=file,
            )
            yield "warning", "stray_delimiter", message
        elif has_glued_delimiter(entry):
            message = msg(
                "Entry %(number)s of %(file)s has a § that is not on a line of its own. Hermes sees one "
                "entry; a single replace erases it all. Repair divides it there.",
                number=number,
                file=file,
            )
            yield "warning", "glued_delimiter", message
        elif not store.is_shelf and len(parts := sections(entry, is_first=number == 1)) > 1:
            message = msg(
                "Entry %(number)s of %(file)s has %(parts)s parts with no § between them. Hermes sees one "
                "entry; a single replace erases it all. Repair makes each part an entry.",
                number=number,
                file=file,
                parts=len(parts),
            )
            yield "warning", "one_entry", message
    if len(fenced) > 1:
        message = msg(
            "A § line inside a code block splits it over entries %(first)s and %(second)s of %(file)s. "
            "If they belong together, put both in one entry without that line.",
            first=fenced[0],
            second=fenced[1],
            file=store.file_name,
        )
        yield "warning", "split_code_block", message


def _size_problems(store: Store, entries: list[str]) -> Iterator[_Problem]:
    if store.limit is None or (size := hermes.size(entries)) <= store.limit:
        return
    if any(len(entry) > store.limit for entry in entries):
        message = msg(
            "One entry of %(file)s is longer than the whole limit of %(limit)s characters. Hermes 0.15 and "
            "later refuse every write to the file. Split or shorten that entry.",
            file=store.file_name,
            limit=f"{store.limit:,}",
        )
        yield "error", "entry_over_limit", message
    message = msg(
        "%(file)s holds %(size)s of %(limit)s characters. The agent still reads all of it, but can add "
        "nothing. Shorten or remove entries, or raise the limit.",
        file=store.file_name,
        size=f"{size:,}",
        limit=f"{store.limit:,}",
    )
    yield "error", "over_limit", message


def intended_entries(data: bytes, encoding: str | None = None, name: str = "") -> list[str]:
    """Return the entries that a repair would leave in the file."""
    text = unix_newlines(convert(data, name, encoding)).replace(BOM, "")
    pieces = (piece.strip() for piece in _LONE.split(text))
    entries = [part.strip() for piece in pieces for part in _split_at_glued_delimiters(piece) if part.strip()]
    has_headings = sum(1 for line in text.split("\n") if _HEADING.match(line)) > 1
    divided = (sections(entry, is_first=not at) for at, entry in enumerate(entries))
    found = (part for parts in divided for part in (_under_headings(parts) if has_headings else parts))
    return list(dict.fromkeys(found))


def has_stray_delimiter(entry: str) -> bool:
    """Return whether a line holds only § and spaces, which Hermes takes for text."""
    return _LONE.search(entry.lstrip(BOM)) is not None


def has_glued_delimiter(entry: str) -> bool:
    """Return whether a § that was meant as a delimiter shares its line with text."""
    return any(_GLUED.search(piece) for piece in _LONE.split(entry.lstrip(BOM)))


def has_open_fence(entry: str) -> bool:
    """Return whether a code block starts or ends in the entry without its other fence."""
    return sum(1 for line in entry.split("\n") if _FENCE.match(line)) % 2 == 1


def sections(entry: str, *, is_first: bool) -> list[str]:
    """Cut a document at its headings, and a list at its bullets, until no part can be cut further.

    A file written by hand is one entry, and stays the first when the agent adds others. So the first
    entry is also cut at its paragraphs, or at the items of a list that follows an introduction.
    """
    lines = entry.lstrip(BOM).split("\n")
    prose, fenced = [], False
    for number, line in enumerate(lines):
        fenced ^= bool(_FENCE.match(line))
        if not fenced and line.strip():
            prose.append(number)
    # A heading stays with what follows it, even if that is another heading.
    starts = [b for a, b in pairwise(prose) if not _HEADING.match(lines[a])]
    cuts = [number for number in starts if _HEADING.match(lines[number])]
    if sum(1 for number in prose if _HEADING.match(lines[number])) < 2:
        cuts = []
    if not cuts and (_BULLET.match(lines[0]) or _HEADING.match(lines[0])):
        cuts = [number for number in starts if _BULLET.match(lines[number])]
    if not cuts and is_first:
        numbered = [n for n in starts if _NUMBERED.match(lines[0]) and _NUMBERED.match(lines[n])]
        bullets = [number for number in starts if _BULLET.match(lines[number])][1:]
        paragraphs = [n for n in starts if not lines[n - 1].strip() and not _FENCE.match(lines[n])]
        cuts = next((found for found in (numbered, bullets, paragraphs) if len(found) >= 2), [])
    parts = ["\n".join(lines[a:b]).strip() for a, b in pairwise([0, *cuts, len(lines)])]
    if not cuts:
        return parts
    return [piece for at, part in enumerate(parts) for piece in sections(part, is_first=is_first and not at)]


def _under_headings(parts: list[str]) -> Iterator[str]:
    """Give each bullet its heading again. Where a file has several, the heading says what it is about."""
    heading = ""
    for part in parts:
        if headings := list(takewhile(_HEADING.match, filter(None, part.split("\n")))):
            heading = headings[-1]
        yield f"{heading}\n{part}" if heading and _BULLET.match(part) else part


def _split_at_glued_delimiters(piece: str) -> list[str]:
    parts = _GLUED.split(piece)
    return parts if len(parts) == 1 else hermes.split(hermes.join(_LONE.sub("", part) for part in parts))
