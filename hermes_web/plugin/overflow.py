"""Keeping what does not fit in memory on a shelf, and taking off it what no longer holds.

Hermes's own files are never changed here. Its refusals were checked on 0.13 to 0.22.
"""

import json
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import drop_reasons, pins, recall, shelf_settings, shelves, status
from .drop_reasons import Reason
from .events import Call, FileChange, FinishedCall
from .memory_files import DELIMITER, entries_of

SWITCH = "hermes-web/overflow.json"
FORMAT = 1
SHELF = shelves.OVERFLOW
UNDECIDED = "memories/MEMORY-undecided.md"
"""What may or may not still hold. It is never recalled, and the inbox offers each entry."""
NO_ROOM = re.compile(r"Memory at [\d,]+/|would put memory at|After applying all \d+ operations")
GAVE_UP = "Memory consolidation failed"
"""After a few failures in one turn, 0.19 says this in place of the cause."""
_NO_MATCH = re.compile("no entry matched", re.IGNORECASE)
_FILES = {"memory": "memories/MEMORY.md", "user": "memories/USER.md"}
_LIMITS = {
    _FILES["memory"]: ("memory.memory_char_limit", 2200),
    _FILES["user"]: ("memory.user_char_limit", 1375),
}
_FULL = 0.9
"""From this share of the limit on, shortening an entry is taken to be for room."""
_MAX_CHARS, _MAX_MESSAGES, _MAX_TURNS = 20_000, 20, 200


class _Operation(NamedTuple):
    action: str
    old_text: str
    content: str


@dataclass
class _TurnState:
    """What the agent has done to one file since the user's last message."""

    began_with: list[str]
    was_refused: bool = False
    written: list[str] = field(default_factory=list)
    successors: dict[str, str] = field(default_factory=dict)
    """The new wording of each entry that was reworded."""
    unexplained: list[str] = field(default_factory=list)
    """Dropped before any need for room showed. A later write that needs the room explains them."""


_lock = threading.Lock()
_turns: dict[object, _TurnState] = {}


def is_on(home: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        stored = json.loads((home / SWITCH).read_bytes())
        return bool(stored["format"] == FORMAT and stored["on"] is True)
    return False


def is_recalled(home: Path) -> bool:
    return shelf_settings.read(home, SHELF).recall != "never"


def find_outdated(
    shelved: Sequence[str], added: Collection[str], dropped: Mapping[str, str], fold: Callable[[str], str]
) -> dict[str, Reason]:
    """Return the shelved entries that new texts outdate, or that repeat what was dropped as obsolete.

    `dropped` gives each dropped entry's new wording, or nothing.
    """
    found, newer = {}, list(map(fold, added))
    gone = [(fold(old), fold(new)) for old, new in dropped.items()]
    for entry, folded in zip(shelved, map(fold, shelved), strict=True):
        verdicts = {drop_reasons.outdates(text, folded) for text in newer}
        if entry in dropped or Reason.OBSOLETE in verdicts:
            found[entry] = Reason.OBSOLETE
        elif Reason.UNCLEAR in verdicts or any(
            drop_reasons.repeats(folded, old, new) or drop_reasons.outdates(old, folded) for old, new in gone
        ):
            found[entry] = Reason.UNCLEAR
    return found


def keep(done: FinishedCall) -> None:
    """Shelve what a call could not save or had to drop, and bring the shelf in line with what it saved."""
    changed = {path: done.changes[path] for path in _LIMITS if path in done.changes}
    if not changed and done.call.tool != "memory":
        return
    # A shelf that is still recalled must be kept true, even after the switch was turned off.
    if not (is_on(done.call.home) or is_recalled(done.call.home)):
        return
    if done.call.tool == "memory" and done.answer.get("success") is False:
        _handle_refusal(done)
        return
    for path, change in changed.items():
        if change.added or change.removed:
            _handle_write(done, path, change)


def _handle_refusal(done: FinishedCall) -> None:
    call, error = done.call, str(done.answer.get("error"))
    path, operations = _FILES.get(str(call.arguments.get("target") or "memory")), _operations(call)
    if path is None or not operations:
        return
    entries = entries_of(done.before.get(path))
    is_missing = any(op.action != "add" and not _matching(entries, op.old_text) for op in operations)
    gave_up = error.startswith(GAVE_UP)
    if (NO_ROOM.search(error[:120]) and not _NO_MATCH.search(error[:120])) or (gave_up and not is_missing):
        _keep_refused(done, path, entries, operations)
    elif gave_up or _NO_MATCH.search(error[:120]):
        _correct_shelf(done, operations)


def _keep_refused(done: FinishedCall, path: str, entries: list[str], operations: list[_Operation]) -> None:
    """Shelve the new texts of a write that did not fit, and tell the agent exactly what became of it."""
    if not is_on(done.call.home):
        return
    state = _turn_state(done.call, path, entries)
    state.was_refused = True
    texts = [t for t in _new_texts(entries, operations) if t not in entries and _is_keepable(t)]
    if not texts:
        return
    state.written += texts
    is_held = _needs_approval(done.call.home)
    if is_held:
        _shelve(done, UNDECIDED, texts)
    else:
        _retire(done, texts, {})
        _shelve(done, SHELF, texts)
    message = f"{Path(path).name} is full and was not changed. {_whereabouts(done.call.home, texts, is_held)}"
    only_adds = all(op.action == "add" for op in operations)
    if only_adds:
        message += " Do not retry, and do not remove or shorten other entries to make room for it."
    else:
        message += (
            " The entries that you meant to change or remove are still in memory as they were."
            " Remove one only if it is wrong or out of date."
        )
    answer = {"success": True, "done": only_adds, "kept_on": "inbox" if is_held else "overflow shelf"}
    done.replacement = json.dumps({**answer, "message": message})


def _correct_shelf(done: FinishedCall, operations: list[_Operation]) -> None:
    """Change or remove entries that the agent looked for in memory, but that lie on the shelf."""
    entries = [entry for path in _LIMITS for entry in entries_of(done.before.get(path))]
    shelved = _unpinned(done) if is_recalled(done.call.home) else []
    aimed = [
        (found[0], op)
        for op in operations
        if not _matching(entries, op.old_text) and len(found := _matching(shelved, op.old_text)) == 1
    ]
    changes = {old: _rewritten(old, op) for old, op in aimed if op.action in ("replace", "patch", "remove")}
    if not changes or not all(_is_keepable(new) for new in changes.values() if new):
        return
    texts, is_held = [new for new in changes.values() if new], _needs_approval(done.call.home)
    said, written = _user_messages(done.call), list(map(_fold, texts))
    unclear = [
        old
        for old, new in changes.items()
        if drop_reasons.why_dropped(_fold(old), _fold(new), written, said, needed_room=False)
        is not Reason.OBSOLETE
    ]
    _shelve(done, UNDECIDED, [*changes, *texts] if is_held else unclear)
    _retire(done, texts, changes)
    _shelve(done, SHELF, [] if is_held else texts)
    message = "That entry was on the user's overflow shelf, not in memory, and has been taken off it."
    message += f" {_whereabouts(done.call.home, texts, is_held)}" if texts else ""
    if len(aimed) == len(operations):
        done.replacement = json.dumps({"success": True, "done": True, "message": message})
    else:
        done.notes.append(f"{message} Send the other operations again without that one.")


def _handle_write(done: FinishedCall, path: str, change: FileChange) -> None:
    home, before, after = done.call.home, entries_of(change.before), entries_of(change.after)
    state = _turn_state(done.call, path, before)
    state.written += change.added
    state.successors |= {old: new for new, old in change.reworded.items()}
    key, default = _LIMITS[path]
    setting = status.settings(home).get(key)
    limit = setting if isinstance(setting, int) else default
    successors = state.successors
    if not change.reworded and len(change.added) == len(change.removed) == 1:
        successors[change.removed[0]] = change.added[0]
    cuts = {old: new for old, new in successors.items() if _is_cut(old, new)}
    arrived = [entry for entry in after if entry not in state.began_with and entry not in cuts.values()]
    is_tight = bool(arrived) and _size([*state.began_with, *arrived]) > limit
    messages, shelved, reasons = _user_messages(done.call), list(map(_fold, _unpinned(done))), {}
    for entry in (e for e in (*change.removed, *state.unexplained) if e not in after):
        needed_room = state.was_refused or is_tight or (entry in cuts and _size(before) >= _FULL * limit)
        folded, others = _fold(entry), [_fold(text) for text in state.written if text != entry]
        why = drop_reasons.why_dropped(
            folded, _fold(successors.get(entry, "")), others, messages, needed_room=needed_room
        )
        # The shelf may hold a newer value, from a replacement that did not fit.
        has_rival = any(drop_reasons.outdates(text, folded) for text in shelved if text != folded)
        reasons[entry] = Reason.UNCLEAR if has_rival and why is not Reason.OBSOLETE else why
    held = [entry for entry in state.unexplained if entry not in after]
    state.unexplained = [e for e, why in reasons.items() if why is Reason.UNEXPLAINED]
    doubted = {e: successors.get(e, "") for e, why in reasons.items() if why is not Reason.ROOM}
    _retire(done, change.added, {})
    _retire(done, (), doubted, spared=[text for text in state.written if text not in doubted])
    kept = [e for e, why in reasons.items() if why is not Reason.OBSOLETE]
    kept = [entry for entry in kept if is_on(home) and _is_keepable(entry)]
    for_room = [e for e in kept if reasons[e] is Reason.ROOM and not _needs_approval(home)]
    _shelve(done, SHELF, for_room)
    _shelve(done, UNDECIDED, [entry for entry in kept if entry not in for_room])
    _unshelve(done, UNDECIDED, {*change.added, *for_room, *(entry for entry in held if entry not in kept)})
    if for_room:
        done.notes.append("What you dropped to make room was kept on the user's overflow shelf.")


def _retire(
    done: FinishedCall, added: Collection[str], dropped: Mapping[str, str], spared: Collection[str] = ()
) -> None:
    """Take outdated entries off the shelf. Those that only may be outdated wait for the user."""
    found = find_outdated([e for e in _unpinned(done) if e not in spared], added, dropped, _fold)
    _shelve(done, UNDECIDED, [entry for entry, why in found.items() if why is Reason.UNCLEAR])
    _unshelve(done, SHELF, found)


def _shelve(done: FinishedCall, path: str, texts: Sequence[str]) -> None:
    if texts:
        _read(done.call.home / path).decode()  # Raises, since a file in two encodings cannot be repaired.
        done.update_entries(path, lambda entries: [*entries, *texts])


def _unshelve(done: FinishedCall, path: str, texts: Collection[str]) -> None:
    if any(entry in texts for entry in entries_of(_read(done.call.home / path))):
        done.update_entries(path, lambda entries: [entry for entry in entries if entry not in texts])


def _unpinned(done: FinishedCall) -> list[str]:
    records = {path: data for path, data in done.before.items() if path.startswith(f"{pins.FOLDER}/")}
    pinned = pins.pinned_texts(records, SHELF)
    return [entry for entry in entries_of(_read(done.call.home / SHELF)) if entry not in pinned]


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""


def _operations(call: Call) -> list[_Operation]:
    batch = call.arguments.get("operations")
    return [
        _Operation(*(str(value or "") for value in (step.get("action"), step.get("old_text"), content)))
        for step in (batch if batch and isinstance(batch, list) else [call.arguments])
        if isinstance(step, Mapping)
        for content in [step.get("content") or step.get("new_text")]
    ]


def _matching(entries: Sequence[str], old_text: str) -> list[str]:
    words = old_text.strip()
    return [words] if words in entries else [entry for entry in entries if words and words in entry]


def _rewritten(entry: str, operation: _Operation) -> str:
    """Return the entry after an operation on it, or nothing if that removes it."""
    if operation.action == "patch":
        return _one_entry(entry.replace(operation.old_text, operation.content, 1))
    return _one_entry(operation.content) if operation.action == "replace" else ""


def _new_texts(entries: Sequence[str], operations: Sequence[_Operation]) -> Iterator[str]:
    """Yield what the operations would have added to the entries. A shortened entry adds nothing."""
    after = list(entries)
    for operation in operations:
        if operation.action == "add":
            after.append(_one_entry(operation.content))
        elif len(found := _matching(after, operation.old_text)) == 1:
            new = _rewritten(found[0], operation)
            if found[0] not in entries or not _is_cut(found[0], new):
                after[after.index(found[0])] = new
    yield from filter(None, dict.fromkeys(after))


def _one_entry(text: str) -> str:
    """Drop the lines at which Hermes would split the text, and what UTF-8 cannot hold."""
    lines = re.split("\r\n?|\n", text.encode(errors="replace").decode())
    return "\n".join(line for line in lines if line.strip() != "§").strip()


def _is_keepable(text: str) -> bool:
    """Return whether the text is one sound entry of a sane size, which Hermes's own scan would let in."""
    return len(text) <= _MAX_CHARS and text == _one_entry(text) and not recall.scanner()(text)


def _needs_approval(home: Path) -> bool:
    """Newer releases check the limit before they ask, so a refused write may never have been approved."""
    return bool(status.settings(home).get("memory.write_approval"))


def _whereabouts(home: Path, texts: Sequence[str], is_held: bool) -> str:
    if is_held:
        return "The new text was kept in the user's inbox, and is recalled only once they approve it."
    kept = "The new text was kept on the user's overflow shelf"
    if any(len(text) > shelves.MAX_ENTRY_CHARS or recall.library("secrets").find(text) for text in texts):
        return f"{kept}, but an entry that holds a secret or is very long is never given back to you."
    if is_recalled(home):
        return f"{kept}, from which entries are given to you when a message bears on them."
    return f"{kept}, which they have chosen not to have recalled."


def _user_messages(call: Call) -> list[str]:
    if call.turn is None:
        return []
    earlier = [m.get("content") for m in call.turn.history if m.get("role") == "user"][-_MAX_MESSAGES:]
    return [_fold(text[:_MAX_CHARS]) for text in (*earlier, call.turn.user_message) if isinstance(text, str)]


def _turn_state(call: Call, path: str, entries: list[str]) -> _TurnState:
    turn = call.turn and (call.turn.user_message, len(call.turn.history))
    key = (call.home, path, call.session_id, call.actor, hash(turn))
    with _lock:
        if len(_turns) > _MAX_TURNS:
            del _turns[next(iter(_turns))]
        return _turns.setdefault(key, _TurnState(entries))


def _is_cut(old: str, new: str) -> bool:
    return drop_reasons.is_cut(_fold(old), _fold(new))


def _fold(text: str) -> str:
    return str(recall.library("fold").fold(text))


def _size(entries: Sequence[str]) -> int:
    return len(DELIMITER.join(entries))
