"""What the plugin's features are given: a turn of a conversation, a tool call, and a finished call."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import memory_files


@dataclass(frozen=True)
class Turn:
    """A message from the user, about to go to the model. Reviews and the curator have none."""

    home: Path
    session_id: str = ""
    user_message: str = ""
    is_first: bool = False
    platform: str = ""
    sender_id: str = ""
    history: Sequence[Mapping[str, Any]] = ()
    """The conversation so far, as Hermes holds it. Do not change it."""


@dataclass(frozen=True)
class Call:
    """A tool call. Its arguments are named differently from one release of Hermes to the next."""

    home: Path
    tool: str
    arguments: Mapping[str, Any]
    actor: str | None = "agent"
    """`agent`, `review`, `curator`, or None if that cannot be told."""
    session_id: str = ""
    call_id: str = ""
    after_web: bool = False
    began: float = 0.0
    turn: Turn | None = None
    """The conversation's latest turn, if this process saw it."""


@dataclass
class FileChange:
    """A file that changed during a call, and how much of that the call accounts for."""

    before: bytes | None
    after: bytes | None
    whole: bool = False
    """The call accounts for all of it. Otherwise a person or another call wrote too."""
    added: list[str] = field(default_factory=list)
    """The memory entries that the call added, new wordings included."""
    removed: list[str] = field(default_factory=list)
    """The memory entries that the call removed, old wordings included."""
    reworded: dict[str, str] = field(default_factory=dict)
    """The old wording of an entry, by its new one."""
    suspected: bool = False
    """The call was aimed at this file, whatever it accounts for."""

    @property
    def is_credited(self) -> bool:
        return self.whole or bool(self.added or self.removed)


@dataclass
class FinishedCall:
    """A call that has ended. What a handler writes through it is recorded with the call's own write."""

    call: Call
    result: object
    """What the tool answered, usually JSON text. None if Hermes did not say."""
    before: Mapping[str, bytes | None]
    """The watched files as the call found them: always memory, shelves and pins. None if unreadable."""
    changes: dict[str, FileChange]
    notes: list[str] = field(default_factory=list)
    """Sentences for the agent, added to the result."""
    replacement: str | None = None
    """A result for the agent to read in place of the tool's."""

    @property
    def answer(self) -> Mapping[str, Any]:
        """The result as a JSON object, or an empty one if it is something else."""
        return parse_answer(self.result)

    def update_entries(self, path: str, change: Callable[[list[str]], Sequence[str]]) -> None:
        """Rewrite a memory file or shelf under Hermes's lock, from the entries that it has now."""
        old, new = memory_files.update(self.call.home, path, change)
        if old == new:
            return
        known = self.changes.setdefault(path, FileChange(old, old, whole=True))
        known.whole &= known.after == old
        known.after = new
        was, now = memory_files.entries_of(old), memory_files.entries_of(new)
        had, has = set(was), set(now)
        known.added = [e for e in (*known.added, *(e for e in now if e not in had)) if e in has]
        known.removed = [e for e in (*known.removed, *(e for e in was if e not in has)) if e not in has]
        first = set(memory_files.entries_of(known.before))
        known.added = [entry for entry in known.added if entry not in first]
        known.removed = [entry for entry in known.removed if entry in first]
        known.reworded = {n: o for n, o in known.reworded.items() if n in has and o not in has}

    def write_file(self, path: str, data: bytes) -> None:
        """Replace a file that is not a memory file, such as one of ours in `hermes-web/`."""
        file = self.call.home / path
        old = file.read_bytes() if file.is_file() else None
        memory_files.replace_file(file, data)
        self.changes.setdefault(path, FileChange(old, old, whole=True)).after = data


def parse_answer(result: object) -> Mapping[str, Any]:
    """Return the JSON object that a tool's result is, or an empty one."""
    try:
        answer = json.loads(result) if isinstance(result, str) else result
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def is_web_tool(name: str) -> bool:
    return name.startswith(("web_", "browser_")) or name == "x_search"
