"""What is wrong with a memory file's form, and what Hermes does as a result."""

from collections.abc import Iterator

from hermes_web.hermes import entries as hermes
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.encoding import BOM, bad_bytes
from hermes_web.workspace import Finding, Level
from memory import repair
from memory.stores import Store

REPAIRABLE = frozenset(
    {"encoding", "bom", "drift", "stray_delimiter", "glued_delimiter", "one_entry", "duplicate"}
)
_Problem = tuple[Level, str, Message]


def find(store: Store, data: bytes) -> list[Finding]:
    """The messages number entries and never quote them, so they are safe to share."""
    if repair.other_readings(data):
        found = [_encoding(store, data)]
    else:
        text = data.decode()
        found = [*_layout(store, text), *_entries(store, text), *_size(store, hermes.parse(text))]
    return [Finding(level, code, message, store.path) for level, code, message in found]


def _encoding(store: Store, data: bytes) -> _Problem:
    bad = bad_bytes(data)
    file = store.file_name
    if bad is None:
        message = msg("%(file)s is UTF-16, so the agent reads it as garbage. Repair converts it.", file=file)
    elif store.is_shelf:
        message = msg(
            "%(file)s is not UTF-8 (line %(line)s, bytes %(bytes)s). Repair converts it.",
            file=file,
            line=bad.line,
            bytes=bad.shown,
        )
    else:
        message = msg(
            "%(file)s is not UTF-8 (line %(line)s, bytes %(bytes)s). Hermes starts with neither MEMORY.md "
            "nor USER.md, and does not say so. Repair converts it.",
            file=file,
            line=bad.line,
            bytes=bad.shown,
        )
    return "error", "encoding", message


def _layout(store: Store, text: str) -> Iterator[_Problem]:
    if store.is_shelf:
        return
    if text.startswith(BOM):
        message = msg(
            "%(file)s starts with a byte-order mark, as Notepad saves it. Hermes 0.15 and later hide the "
            "first entry from the agent. Repair removes the mark.",
            file=store.file_name,
        )
        yield "error", "bom", message
    if hermes.has_drifted(text):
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


def _entries(store: Store, text: str) -> Iterator[_Problem]:
    entries, file = hermes.parse(text), store.file_name
    fenced = [number for number, entry in enumerate(entries, 1) if repair.has_open_fence(entry)]
    for number, entry in enumerate(entries, 1):
        if repair.has_stray_delimiter(entry):
            message = msg(
                "Entry %(number)s of %(file)s has a stray § that Hermes takes for text, not for a divider. "
                "Repair divides the entries there.",
                number=number,
                file=file,
            )
            yield "warning", "stray_delimiter", message
        elif repair.has_glued_delimiter(entry):
            message = msg(
                "Entry %(number)s of %(file)s has a § that is not on a line of its own. Hermes sees one "
                "entry; a single replace erases it all. Repair divides it there.",
                number=number,
                file=file,
            )
            yield "warning", "glued_delimiter", message
        elif not store.is_shelf and len(parts := repair.sections(entry, is_first=number == 1)) > 1:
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


def _size(store: Store, entries: list[str]) -> Iterator[_Problem]:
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
