"""Telling which part of a file's change a tool call accounts for.

The bytes say what changed, but not who changed it: a person or another conversation may write while a call
runs. A call accounts for the text that it supplied or quoted. Only its arguments' values are read, never
their names, so this holds for tools that do not exist yet.
"""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice, permutations, takewhile
from pathlib import Path, PurePosixPath

from .events import Call, FileChange
from .files import CONTEXT_NAME
from .memory_files import entries_of, holds_entries, parse_entries

QUICK_SECONDS = 3.0
"""A call that does not name a file is credited only if it was this quick, and had the exact text."""
_STORES = ("memories/MEMORY.md", "memories/USER.md")
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")
_PIECE = re.compile(r"[^\s\"'`;|&<>()=,]+")
_SCRIPT = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".ps1", ".bat")
_JOB_VERBS = "(create|add|update|edit|pause|resume|remove|rm|delete)"
_MAX_INPUT_BYTES = 256 * 1024
_MAX_INPUTS = 200
_MAX_GROUP = 12
_MAX_COMPARED = 2000
"""Words or entries. Comparing them takes quadratic time."""


def string_groups(value: object, depth: int = 0) -> list[list[str]]:
    """Return the strings in a call's arguments: a list for each object or array, such as a batch's step."""
    if depth > 8 or not isinstance(value, Mapping | list | tuple):
        return []
    inner = list(value.values() if isinstance(value, Mapping) else value)
    own = [item for item in inner if isinstance(item, str)]
    below = (group for item in inner for group in string_groups(_parsed(item), depth + 1))
    return [own, *below] if own else list(below)


def is_similar(old: str, new: str) -> bool:
    """Return whether one text reads as an edit of the other."""
    was, now = (_words(text)[:_MAX_COMPARED] for text in (old, new))
    return old in new or SequenceMatcher(None, was, now, autojunk=False).ratio() >= 0.6


class Evidence:
    """What a call said: its arguments, and the scripts and other small files that they name."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._groups = string_groups(call.arguments)
        self._strings = [text for group in self._groups for text in group]

    def text_about(self, subject: str) -> list[str]:
        """Return the arguments, and the scripts among them that mention `subject`. Cheap, for every call."""
        short = (text for text in self._strings if len(text) < 2000 and any(s in text for s in _SCRIPT))
        names = (piece for text in short for piece in _PIECE.findall(text) if piece.endswith(_SCRIPT))
        return [*self._strings, *(text for text in self._read(list(islice(names, 4))) if subject in text)]

    def judge(self, path: str, before: bytes | None, after: bytes | None, seconds: float) -> FileChange:
        """Return the change to a file, with the part of it that the call accounts for."""
        is_named, is_quick = self._aims_at(path), seconds < QUICK_SECONDS
        is_its_store = path in _STORES and "memor" in self._call.tool.lower()
        change = FileChange(before, after, suspected=is_named or is_its_store)
        if path == "cron/jobs.json" and self._manages_jobs(seconds):
            change.suspected = change.whole = True
        elif holds_entries(path):
            if change.suspected or is_quick:
                self._judge_entries(path, change)
            # A memory call that waited, as for approval, gave a person time to edit.
            change.suspected = is_named or (is_its_store and is_quick)
        elif change.suspected:
            change.whole = self._explains_text(_decode(before), _decode(after), path)
        return change

    def names(self, name: str) -> bool:
        """Return whether the call holds this file or folder name, as a word of its own."""
        return bool(re.search(rf"(?<![A-Za-z0-9_-]){re.escape(name)}(?![A-Za-z0-9_-])", self._text))

    def _manages_jobs(self, seconds: float) -> bool:
        """Return whether the call asks Hermes to write a job. Hermes words the record, so no text matches."""
        if "cron" in self._call.tool.lower():
            return any(re.fullmatch(_JOB_VERBS, text.strip().lower()) for text in self._strings)
        return seconds < 10 * QUICK_SECONDS and bool(
            re.search(rf"hermes\b.* cron +{_JOB_VERBS}\b", self._text)
        )

    def _aims_at(self, path: str) -> bool:
        file = PurePosixPath(path)
        if path.startswith("skills/"):
            return any(map(self.names, file.parts[1:-1])) or "skills/*" in self._text
        if path.startswith("hermes-web/"):
            return self.names(file.name) or (self.names("hermes-web") and self.names(file.parent.name))
        in_folder = re.search(r"[/\\]memories(?![/\\]?[\w.])", self._text)
        return self.names(file.name) or bool(in_folder)

    def _judge_entries(self, path: str, change: FileChange) -> None:
        old, new = entries_of(change.before), entries_of(change.after)
        had, has = set(old), set(new)
        added, removed = [e for e in new if e not in had], [e for e in old if e not in has]
        is_named = self.names(PurePosixPath(path).name)
        if (is_named and (not new or new in map(parse_entries, self._texts))) or (
            change.suspected and change.after is None
        ):
            change.added, change.removed, change.whole = added, removed, True
            return
        if len(added) * len(removed) > _MAX_COMPARED:
            return
        kept = [entry for entry in old if entry in has]
        others = [
            PurePosixPath(path).stem.lower(),
            *added,
        ]  # These quote nothing.
        quotes = [_quotes(group, others, removed, kept) for group in self._groups]
        change.reworded = self._rewordings(added, removed, quotes, loosely=change.suspected)
        exact = {entry for text in self._strings for entry in parse_entries(text)}
        change.added = [
            entry
            for entry in added
            if entry in change.reworded or entry in exact or (change.suspected and self._has_words(entry))
        ]
        # A command quotes an entry by one of its words, as in `sed /word/d`.
        pieces = re.findall(r"\w{2,}", re.sub(r"\S*\.md\b", " ", self._text)) if is_named else []
        found = [quote for group in quotes for quote in group]
        found += _quotes([p for p in set(pieces) if len(p.encode()) > 2], others, removed, kept)
        change.removed = [
            entry
            for entry in removed
            if entry in change.reworded.values() or any(_is_quoted(entry, quote) for quote in found)
        ]
        is_all = (change.added, change.removed) == (added, removed)
        change.whole = is_all and (bool(added or removed) or (is_named and old != new))

    def _rewordings(
        self, added: list[str], removed: list[str], quotes: list[list[str]], *, loosely: bool
    ) -> dict[str, str]:
        """Pair each new entry with the one that it replaced, the surest evidence first."""

        def is_swap(old: str, new: str) -> bool:
            return any(_is_swap(old, new, group) for group in self._groups)

        def is_replacement(old: str, new: str) -> bool:
            return any(
                new in map(str.strip, group) and any(_is_quoted(old, quote) for quote in quoted)
                for group, quoted in zip(self._groups, quotes, strict=True)
            )

        def is_edit(old: str, new: str) -> bool:
            if not loosely or new in map(str.strip, self._strings) or not self._has_edits(old, new):
                return False
            quoted = any(
                _is_quoted(old, quote) and any(text and text != quote and text in new for text in group)
                for group, found in zip(self._groups, quotes, strict=True)
                for quote in found
            )
            is_cut_named = self._words.issuperset(set(_words(old)) - set(_words(new)))
            return quoted or is_similar(old, new) or (is_cut_named and not self._has_words(new))

        pairs: dict[str, str] = {}
        for fits in (is_swap, is_replacement, is_edit):
            for new in (entry for entry in added if entry not in pairs):
                if old := next((e for e in removed if e not in pairs.values() and fits(e, new)), None):
                    pairs[new] = old
        return pairs

    def _explains_text(self, old: str | None, new: str | None, path: str) -> bool:
        if new is None:
            file = PurePosixPath(path)
            return self.names(file.name) or self.names(file.parent.name)
        if any(new.split() == text.split() for text in self._texts if len(text) * 2 > len(new)):
            return True
        if old is None:
            return self._has_words(new)
        if path.startswith("projects/") and self._spells_out(new):
            return True
        return any(_is_swap(old, new, group) for group in self._groups) or self._has_edits(old, new)

    def _spells_out(self, text: str) -> bool:
        """Return whether the call holds all of the text in one piece, as `echo` or a here-document does."""
        wanted = " ".join(_words(text))
        forms = (self._text, re.sub(r"\\[nrt]", " ", self._text))
        return bool(wanted) and any(f" {wanted} " in f" {' '.join(_words(form))} " for form in forms)

    def _has_edits(self, old: str, new: str) -> bool:
        """Return whether the call holds every word that was put in, and quotes every passage that was cut."""
        lines = [text.splitlines() for text in (old, new)]
        passages = [
            (_words(" ".join(was)), _words(" ".join(now))) for was, now in _differences(lines[0], lines[1])
        ]
        edits = [edit for was, now in passages for edit in _differences(was, now)]
        return bool(edits) and all(
            self._words.issuperset(put) if put else not self._words.isdisjoint(cut) for cut, put in edits
        )

    def _has_words(self, text: str) -> bool:
        words = _words(text)
        return self._words.issuperset(words) if words else text in self._text

    @cached_property
    def _texts(self) -> list[str]:
        pieces = (piece for text in self._strings if len(text) < 2000 for piece in _PIECE.findall(text))
        return [*self._strings, *self._read(list(islice(pieces, _MAX_INPUTS)))]

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._texts)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset([*_words(self._text), *_words(re.sub(r"\\[nrt]", " ", self._text))])

    def _read(self, names: Sequence[str]) -> Iterator[str]:
        """Yield the text of the small files of these names. Memory is no evidence of itself."""
        folders = [os.environ.get("TERMINAL_CWD", "."), *(t for t in self._strings if t.startswith("/"))]
        for name in dict.fromkeys(names):
            for folder in folders[:3]:
                with suppress(OSError, ValueError, RuntimeError):
                    file = Path(folder, Path(os.path.expandvars(name)).expanduser())
                    if file.is_file() and file.stat().st_size <= _MAX_INPUT_BYTES and self._is_input(file):
                        yield file.read_text(encoding="utf-8", errors="replace")
                        break

    def _is_input(self, file: Path) -> bool:
        if CONTEXT_NAME.fullmatch(file.name):  # Or reading it while a person edits it would pass for a write.
            return False
        return file.suffix in _SCRIPT or not (
            file.resolve().is_relative_to(self._call.home.resolve()) or file.is_relative_to(self._call.home)
        )


def _parsed(value: object) -> object:
    """Return the value, or the object or array that it spells in JSON: models send both."""
    if isinstance(value, str) and value.startswith(('{"', "[{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _decode(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _quotes(group: Sequence[str], others: list[str], removed: list[str], kept: list[str]) -> list[str]:
    """Return the strings that could single out a removed entry: all of it, or a part that no other has."""
    texts = [text.strip() for text in group if text.strip()]
    for other in others:
        with suppress(ValueError):
            texts.remove(other)
    return [text for text in texts if text in removed or not any(text in entry for entry in kept)]


def _is_quoted(entry: str, quote: str) -> bool:
    """Return whether the entry holds the quotation, apart from its case, spacing and punctuation."""
    letters = "".join(_words(quote))
    return quote in entry or (bool(letters) and letters in "".join(_words(entry)))


def _is_swap(old: str, new: str, group: Sequence[str]) -> bool:
    """Return whether putting one of the strings in place of another turns `old` into `new`."""
    return any(
        new.strip() in (old.replace(cut, put, 1).strip(), old.replace(cut, put).strip())
        for cut, put in permutations(group[:_MAX_GROUP], 2)
        if cut and cut in old
    )


def _common_length(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))


def _differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Return each run that differs, as it was and as it is."""
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _MAX_COMPARED:
        return [(old, new)]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]
