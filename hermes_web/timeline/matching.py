"""Replaying tool calls over a file, to see which of them account for how it changed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from hermes_web.hermes import calls
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.calls import FileEdit, Operation
from hermes_web.history.facts import Confidence
from hermes_web.text.encoding import unix_newlines
from hermes_web.timeline.writes import Write

# Hermes 0.15 stores a secret in a call's arguments as its two ends, or as three stars.
_MASK = re.compile(r"((?<=\S{4})\.\.\.(?=\S{4})|\*\*\*)")
_HIDDEN = {"...": r"[^\s.]\S{7,}", "***": r"[^\s*]\S*"}
_MAX_MASKS = 6


class Match(NamedTuple):
    """A call that accounts for a change to one entry or file."""

    write: Write
    confidence: Confidence = "high"
    complete: bool = True
    """If not, something else changed the same part too."""


class EntryEdit(NamedTuple):
    """What a call did to one entry. Both texts are there for a replacement."""

    before: str | None
    after: str | None


def is_masked(stored: str) -> bool:
    """Return whether a stored text seems to hold a secret that Hermes masked."""
    return _MASK.search(stored) is not None


def resembles(stored: str, real: str) -> bool:
    """Return whether `stored` is `real` with its secrets masked."""
    pieces = _MASK.split(stored)
    if not 1 < len(pieces) <= 2 * _MAX_MASKS + 1 or not real.startswith(pieces[0]):
        return False
    pattern = "".join(_HIDDEN[piece] if i % 2 else re.escape(piece) for i, piece in enumerate(pieces))
    return re.fullmatch(pattern, real) is not None


def replay(entries: list[str], write: Write, path: str) -> Iterator[EntryEdit]:
    """Change `entries` as the call did, and yield each edit.

    They may lack an entry that the call met, or hold some that it did not.
    """
    for step in write.operations:
        old = _entry_met(entries, step)
        try:
            new = (step.applied(old) or "").strip() or None
        except ValueError:
            continue
        if old != new:
            entries[:] = [e for e in (new if e == old else e for e in entries) if e]
            entries += [new] if new and new not in entries else []
            yield EntryEdit(old, new)
    for edit in write.edits:
        if edit.path == path and not edit.skill:
            with suppress(ValueError):
                result = hermes.parse(_apply_edit(edit, hermes.join(entries))[0] or "")
                steps = [EntryEdit(e, None) for e in entries if e not in result]
                steps += [EntryEdit(None, e) for e in result if e not in entries]
                entries[:] = result
                yield from steps


def match_by_outcome(writes: Sequence[Write], before: str | None, after: str | None) -> Match | None:
    """Return a call with an action that we do not know, whose texts turn the entry `before` into `after`."""
    for write, step in ((w, step) for w in writes for step in w.operations if step.texts):
        names_entry = before is not None and (
            before == step.matched_entry or any(calls.select_entries([before], text) for text in step.texts)
        )
        if after is not None and calls.accounts_for(step.texts, before, after):
            return Match(write, "medium", complete=before is None or names_entry)
        # A lone text may as well be a new entry or a query, unless it is marked as the old one or is whole.
        is_removal = len(step.texts) == 1 and not step.content and (step.old_text or before in step.texts)
        if after is None and names_entry and is_removal:
            return Match(write, "medium")
    return None


@dataclass
class Authors:
    """Which call wrote each text of a memory file, and which took it out."""

    wrote: dict[str, Write] = field(default_factory=dict)
    removed: dict[str, Write] = field(default_factory=dict)
    writes: Sequence[Write] = ()

    @classmethod
    def of(cls, before: Sequence[str], writes: Sequence[Write], path: str, seen_at: float) -> "Authors":
        """Replay the writes over the entries `before`.

        A call that ended after `seen_at` need not be part of what was seen, so it cancels nothing.
        """
        authors, entries = cls(writes=writes), list(before)
        for write in writes:
            is_past = write.stored.latest < seen_at
            for old, new in replay(entries, write, path):
                for text, gains, loses in (
                    (old, authors.removed, authors.wrote),
                    (new, authors.wrote, authors.removed),
                ):
                    if text:
                        gains.setdefault(text, write)
                    if text and is_past:
                        loses.pop(text, None)
        return authors

    def match(self, before: str | None, after: str | None) -> Match | None:
        """Return the call that turned the text `before` into `after`, if any did."""
        return self._match_replayed(before, after) or match_by_outcome(self.writes, before, after)

    def _match_replayed(self, before: str | None, after: str | None) -> Match | None:
        if after is None:
            return Match(self.removed[before]) if before in self.removed else None
        complete = before is None or before in self.removed
        if after in self.wrote:
            return Match(self.wrote[after], "high", complete)
        masked = (write for text, write in self.wrote.items() if resembles(text, after))
        return next((Match(write, "medium", complete) for write in masked), None)


def match_file(
    path: str, before: bytes | None, after: bytes | None, writes: Sequence[Write], seen_at: float
) -> Match | None:
    """Return the call that left the file as it is, or else one whose patch is plainly part of it."""
    original, wanted = _text(before), _text(after)
    text, loose = original, False
    best = partial = None
    for write, edit in ((w, edit) for w in writes for edit in w.edits if _concerns(edit, path)):
        is_past = write.stored.latest < seen_at
        adds_new_text = edit.new in (wanted or "") and edit.new not in (original or "")
        if is_past and edit.action == "patch" and adds_new_text:
            partial = Match(write, "medium", complete=False)
        if wanted and calls.accounts_for([*map(unix_newlines, edit.texts)], text, wanted):
            text, best = wanted, Match(write, "medium")
        try:
            text, guessed = _apply_edit(edit, text)
        except ValueError:
            continue
        loose = guessed or (loose and edit.action == "patch")
        if text == wanted:
            found = Match(write, "medium" if loose else "high")
        elif text and wanted and ((loose and text.split() == wanted.split()) or resembles(text, wanted)):
            found = Match(write, "medium")
        else:
            found = None
        best = found if is_past else best or found
    return best or (partial if original is not None else None)


def _entry_met(entries: Sequence[str], step: Operation) -> str | None:
    """Return the entry that a step changed, by Hermes's own word where there is one."""
    if step.matched_entry and (step.matched_entry in entries or not is_masked(step.matched_entry)):
        return step.matched_entry
    found = [] if step.action == "add" else calls.select_entries(entries, step.old_text)
    return found[0] if len(found) == 1 else None


def _concerns(edit: FileEdit, path: str) -> bool:
    if not edit.skill:
        return edit.path == path
    return path.endswith(f"/{edit.skill}/{edit.path}") if edit.path else f"/{edit.skill}/" in path


def _apply_edit(edit: FileEdit, text: str | None) -> tuple[str | None, bool]:
    """Return the edited text, and whether spacing had to be ignored, as Hermes does. Raises `ValueError`."""
    edit = edit._replace(old=unix_newlines(edit.old), new=unix_newlines(edit.new))
    if edit.action == "patch" and text and edit.old.strip() and edit.old not in text:
        found = re.search(r"\s+".join(map(re.escape, edit.old.split())), text)
        if found:
            return edit._replace(old=found[0], new=edit.new.strip()).applied(text), True
    return edit.applied(text), False


def _text(data: bytes | None) -> str | None:
    return None if data is None else unix_newlines(data.decode(errors="replace"))
