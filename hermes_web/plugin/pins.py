"""Putting back a pinned entry that a call changed or removed, and telling the agent why."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from . import ranking, status
from .events import FileChange, FinishedCall
from .evidence import is_similar
from .memory_files import DELIMITER, entries_of, holds_entries, replace_file

FOLDER = "hermes-web/pins"
FORMAT = 1
_QUOTED = 300
_LIMITS = {"memories/MEMORY.md": "memory.memory_char_limit", "memories/USER.md": "memory.user_char_limit"}


def put_back(done: FinishedCall) -> None:
    """Restore the pins, and the pinned entries, that the call harmed. The rest of its write stays."""
    if not done.changes:
        return
    unpinned = _restore_pin_files(done)
    pins = {p: data for p, data in done.before.items() if p.startswith(f"{FOLDER}/") and p not in unpinned}
    for path, change in list(done.changes.items()):
        pinned = pinned_texts(pins, path) if holds_entries(path) else set()
        gone = pinned - set(entries_of(change.after)) if pinned else pinned
        own = entries_of(change.before) if gone and change.suspected else change.removed
        if lost := [entry for entry in own if entry in gone]:
            _put_back(done, path, change, lost)


def _restore_pin_files(done: FinishedCall) -> set[str]:
    """Undo what the call did to the pins' own files. Return those that the user changed meanwhile."""
    changed = {path: done.changes.pop(path) for path in list(done.changes) if path.startswith(f"{FOLDER}/")}
    undone = {p: c for p, c in changed.items() if c.whole or (c.suspected and c.before is not None)}
    for path, change in undone.items():
        if change.before is None:
            (done.call.home / path).unlink(missing_ok=True)
        else:
            replace_file(done.call.home / path, change.before)
    if undone:
        done.notes.append(
            "Only the user may change pins, so that was undone. Ask them to do it in hermes-web."
        )
    return changed.keys() - undone.keys()


def _put_back(done: FinishedCall, path: str, change: FileChange, lost: list[str]) -> None:
    before, after = entries_of(change.before), entries_of(change.after)
    limit = status.settings(done.call.home).get(_LIMITS.get(path, ""))
    room = max(limit, len(DELIMITER.join(before))) if isinstance(limit, int) else None
    outcome = "Whatever else the call wrote was kept."

    def repair(entries: list[str]) -> list[str]:
        nonlocal outcome
        repaired = entries
        for pinned in lost:
            repaired = _with_entry(repaired, pinned, before, change)
        if room and len(DELIMITER.join(repaired)) > room and change.whole and entries == after:
            outcome = "The rest of your write does not fit beside it, so all of it was undone."
            return before
        return repaired

    done.update_entries(path, repair)
    done.notes += [
        f'Your change was undone: the user pinned this entry as a hard rule: "{text[:_QUOTED]}". '
        "Leave it exactly as it is. If it is out of date, ask the user to unpin it in hermes-web."
        for text in lost
    ]
    done.notes.append(outcome)


def _with_entry(entries: list[str], pinned: str, before: Sequence[str], change: FileChange) -> list[str]:
    """Return the entries with the pinned one in its place. Only the call's own rewording of it gives way."""
    if pinned in entries:
        return entries
    own = [entry for entry in change.added if entry in entries]
    named = [entry for entry in own if change.reworded.get(entry) == pinned]
    alike = (entry for entry in own if entry not in change.reworded and is_similar(pinned, entry))
    if rewording := next(iter(named), None) or next(alike, None) or _in_place_of(pinned, own, change):
        head, found, tail = f"\n{rewording}\n".partition(f"\n{pinned}\n")
        parts = [head.strip(), pinned, tail.strip()] if found else [pinned]  # Added lines become entries.
        place = entries.index(rewording)
        return [*entries[:place], *(p for p in parts if p.strip("§")), *entries[place + 1 :]]
    earlier = [entry for entry in before[: before.index(pinned)] if entry in entries]
    place = entries.index(earlier[-1]) + 1 if earlier else 0
    return [*entries[:place], pinned, *entries[place:]]


def _in_place_of(pinned: str, own: Sequence[str], change: FileChange) -> str | None:
    """Return the call's entry that stands where the pinned one stood, if it is on the same subject."""
    before, after = entries_of(change.before), entries_of(change.after)
    if len(before) != len(after):
        return None
    entry = after[before.index(pinned)]
    old, new = (set(ranking.question_terms(text.casefold().replace("用户", " "))) for text in (pinned, entry))
    return entry if entry in own and entry not in change.reworded and old & new else None


def pinned_texts(pins: Mapping[str, bytes | None], path: str) -> set[str]:
    texts = set()
    for data in pins.values():
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            pin = json.loads(data or b"")
            if pin["format"] == FORMAT and pin["path"] == path:
                texts.add(pin["text"])
    return texts
