"""Changing memory. Each verb returns a plan, for the ledger to preview or apply.

`seen` is the token from `Ledger.remember` that an editor was opened with. With it, the edit is made to
that version and merged with whatever the agent wrote since; without it, to the file as it is now.
"""

from collections.abc import Sequence

from hermes_web.errors import Invalid, Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.text.encoding import (
    BOM,
    bad_bytes,
    convert,
    from_editor,
    needs_conversion,
    require_utf8,
    unix_newlines,
)
from hermes_web.workspace import Workspace
from memory import repair, stores
from memory.format import decode, encode, has_delimiter_line, lone_delimiter, not_utf8
from memory.queries import match
from memory.stores import Store


def add_entry(workspace: Workspace, store: Store, text: str) -> Plan:
    base, entries = read_for_edit(workspace, store)
    return Plan(edits_to(store, base, [*entries, clean_entry(text)]))


def replace_entry(
    workspace: Workspace, store: Store, wanted: str, text: str, seen: str | None = None
) -> Plan:
    base, entries = read_for_edit(workspace, store, seen)
    old, new = match(store, entries, wanted), clean_entry(text)
    return Plan(edits_to(store, base, [new if e == old else e for e in entries]), rewordings={new: old})


def remove_entry(workspace: Workspace, store: Store, wanted: str) -> Plan:
    base, entries = read_for_edit(workspace, store)
    entries.remove(match(store, entries, wanted))
    return Plan(edits_to(store, base, entries))


def reorder_entry(workspace: Workspace, store: Store, wanted: str, position: int) -> Plan:
    """Plan to move an entry to `position`, counted from 1. One past either end means that end."""
    base, entries = read_for_edit(workspace, store)
    text = match(store, entries, wanted)
    entries.remove(text)
    entries.insert(min(max(position - 1, 0), len(entries)), text)
    return Plan(edits_to(store, base, entries))


def move_entry(workspace: Workspace, store: Store, wanted: str, to: Store) -> Plan:
    """Plan to move an entry to another store."""
    base, entries = read_for_edit(workspace, store)
    text = match(store, entries, wanted)
    if to == store:
        return Plan()
    entries.remove(text)
    # The copy is written first, so that the agent is never without the entry.
    return Plan([*add_entry(workspace, to, text).edits, *edits_to(store, base, entries)])


def save_raw(workspace: Workspace, store: Store, text: str, seen: str | None = None) -> Plan:
    """Plan to replace the whole file, in the form that Hermes writes. Untouched text changes nothing."""
    base, _ = read_for_edit(workspace, store, seen)
    text = require_utf8(text)
    if from_editor(text, base) == (base or b""):
        return Plan()
    return Plan([Edit(store.path, base, encode(hermes.parse(text)))])


def save_soul(workspace: Workspace, text: str, seen: str | None = None) -> Plan:
    base = _edit_base(workspace, stores.SOUL, seen)
    if bad_bytes(base or b""):
        raise soul_not_utf8()
    data = from_editor(require_utf8(text), base)
    return Plan([Edit(stores.SOUL, base, data)] if data != (base or b"") else [])


def soul_not_utf8() -> Unreadable:
    return Unreadable(
        msg("SOUL.md is not UTF-8, so Hermes cannot read it. The fix on the Health page converts it.")
    )


def repair_soul(workspace: Workspace) -> Plan:
    """Plan to convert SOUL.md to UTF-8."""
    base = workspace.ledger.read(stores.SOUL)
    if not base or not needs_conversion(base):
        return Plan(action="repair")
    return Plan([Edit(stores.SOUL, base, convert(base, stores.SOUL).encode())], "repair")


def repair_file(workspace: Workspace, store: Store, encoding: str | None = None) -> Plan:
    """Plan to repair a file's form and encoding.

    Dividing a file adds delimiters, so a repair may pass the limit: it never drops text to fit.
    """
    base = _edit_base(workspace, store.path, None)
    if not base or not any(
        problem.code in repair.REPAIRABLE for problem in repair.find_problems(store, base)
    ):
        return Plan(action="repair")
    return Plan(
        [Edit(store.path, base, encode(repair.intended_entries(base, encoding, store.file_name)))],
        "repair",
        past_limit=True,
    )


def clean_text(text: str) -> str:
    """Return typed text with LF endings, and without outer spaces or a byte-order mark."""
    return unix_newlines(require_utf8(text)).strip().lstrip(BOM).strip()


def clean_entry(text: str) -> str:
    """Return the cleaned text, or refuse it if it cannot be one entry."""
    entry = clean_text(text)
    if not entry:
        raise Invalid(msg("An entry cannot be empty. Type some text, or delete the entry instead."))
    if has_delimiter_line(entry):
        raise lone_delimiter()
    return entry


def read_for_edit(
    workspace: Workspace, store: Store, seen: str | None = None
) -> tuple[bytes | None, list[str]]:
    """Return the bytes that an edit starts from, and their entries."""
    base = _edit_base(workspace, store.path, seen)
    entries = decode(base)
    if entries is None or needs_conversion(base or b""):
        raise not_utf8(store.path)
    return base, entries


def edits_to(store: Store, base: bytes | None, entries: Sequence[str]) -> list[Edit]:
    """Return the edit that gives the store these entries.

    There is none if they are the same, so that an idle save leaves even a messy file byte for byte.
    """
    return [] if list(dict.fromkeys(entries)) == decode(base) else [Edit(store.path, base, encode(entries))]


def _edit_base(workspace: Workspace, path: str, seen: str | None) -> bytes | None:
    return workspace.ledger.read(path) if seen is None else workspace.ledger.load_edit_base(seen)
