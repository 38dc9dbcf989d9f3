"""The system prompts that Hermes stored: one by its parts, the latest of each platform, and their course."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from hermes_web.errors import NotFound
from hermes_web.hermes import prompt_parts
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.hermes.prompt_parts import PartName, Section
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from sessions import layout, queries, state_db
from sessions.chains import read_chains
from sessions.state_db import StateDb

TITLES: dict[PartName, Message] = {
    "soul": msg("Persona"),
    "memory": msg("Memory"),
    "user": msg("User profile"),
    "skills": msg("Index of skills"),
    "context": msg("Project files"),
    "other": msg("Hermes’s own instructions"),
}
CAVEAT = msg(
    "Tokens are an estimate: each model counts in its own way. The stored prompt lacks the definitions of "
    "tools, the messages, skills once loaded, and what is added for one turn or channel, such as recalled "
    "memory or a chosen personality."
)
_WIDE = re.compile(r"[\u2e80-\U0003ffff]+")
_DAYS_SHOWN = 14
_CHOICES = 40


@dataclass(frozen=True)
class Part:
    name: PartName
    text: str

    @property
    def title(self) -> Message:
        return TITLES[self.name]

    @property
    def chars(self) -> int:
        return len(self.text)

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


@dataclass(frozen=True)
class Prompt:
    """The system prompt of one session."""

    session_id: str
    title: str
    platform: str
    started: datetime
    folder: str
    sections: Sequence[Section]

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections)

    @cached_property
    def parts(self) -> list[Part]:
        """Every part, even an empty one. `other` has the blank lines between the rest."""
        return [Part(name, "".join(s.text for s in self.sections if s.part == name)) for name in TITLES]

    @property
    def chars(self) -> int:
        return sum(part.chars for part in self.parts)

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    @property
    def context_files(self) -> list[str]:
        return prompt_parts.context_files(self.part("context").text)

    def part(self, name: PartName) -> Part:
        return next(part for part in self.parts if part.name == name)

    def as_json(self, *, with_text: bool = False) -> dict[str, object]:
        return {
            "session_id": self.session_id,
            "title": self.title,
            "platform": self.platform,
            "started": self.started.isoformat(),
            "folder": self.folder,
            "context_files": self.context_files,
            "chars": self.chars,
            "tokens": self.tokens,
            "parts": [{"name": p.name, "chars": p.chars, "tokens": p.tokens} for p in self.parts],
            **({"text": self.text} if with_text else {}),
        }


@dataclass(frozen=True)
class Survey:
    """One prompt, with others to set beside it."""

    shown: Prompt
    by_platform: Sequence[Prompt]
    """The latest of each platform."""
    over_time: Sequence[Prompt]
    """On the platform of `shown`: the last of each day, spread from the latest day back to the first."""


class PartChange(NamedTuple):
    before: Part
    after: Part

    @property
    def chars(self) -> int:
        return self.after.chars - self.before.chars

    @property
    def tokens(self) -> int:
        return self.after.tokens - self.before.tokens


class _Stored(NamedTuple):
    id: str
    platform: str
    started: datetime


def estimate_tokens(text: str) -> int:
    """Count a Chinese, Japanese or Korean character as one token, and four of any other."""
    narrow = len(_WIDE.sub("", text))
    return math.ceil(narrow / 4) + len(text) - narrow


def survey(workspace: Workspace, session: str = "", platform: str = "") -> Survey:
    """Return the prompt of this conversation, or else the latest on the platform. Raises `NotFound`."""
    with state_db.connect(workspace.home) as db:
        stored, soul = _list_stored(db), _read_soul(workspace.home)
        shown = _find(db, session) if session else next(iter(_on(stored, platform)), None)
        if shown is None:
            raise none_stored(platform)
        latest = {item.platform: item for item in reversed(stored)}
        days = {item.started.date(): item for item in reversed(stored) if item.platform == shown.platform}
        return Survey(
            _read(db, shown, soul),
            [_read(db, item, soul) for item in sorted(latest.values(), key=lambda item: item.platform)],
            [_read(db, item, soul) for item in _spread(list(days.values())[::-1])],
        )


def get_prompt(workspace: Workspace, session: str) -> Prompt:
    """Return a conversation's prompt, by the id of one of its sessions or the start of one."""
    with state_db.connect(workspace.home) as db:
        return _read(db, _find(db, session), _read_soul(workspace.home))


def latest_prompts(db: StateDb, platform: str = "") -> Iterator[Prompt]:
    """Yield the stored prompts, the latest first. Each is read only when it is asked for."""
    soul = _read_soul(db.home)
    return (_read(db, item, soul) for item in _on(_list_stored(db), platform))


def recent_prompts(workspace: Workspace) -> list[Prompt]:
    """Return the latest prompts, to choose from."""
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        return list(islice(latest_prompts(db), _CHOICES))
    return []


def platforms(workspace: Workspace) -> list[str]:
    """Return the platforms for which a prompt is stored."""
    with state_db.connect(workspace.home) as db:
        return sorted({item.platform for item in _list_stored(db)})


def compare(before: Prompt, after: Prompt) -> list[PartChange]:
    return [PartChange(*pair) for pair in zip(before.parts, after.parts, strict=True)]


def none_stored(platform: str) -> NotFound:
    if platform:
        return NotFound(
            msg("Hermes has stored no prompt for “%(name)s”. Check the platform’s name.", name=platform)
        )
    return NotFound(msg("Hermes has stored no prompt yet. It does so when a conversation starts."))


def _list_stored(db: StateDb, where: str = "1", *values: object) -> list[_Stored]:
    """Return the sessions that have a prompt, the latest first. A subagent's must be asked for by id."""
    platform = db.select("sessions", {"source": "''"})
    rows = db.rows(
        f"SELECT id, {platform}, {state_db.session_start_sql()} AS start"
        f" FROM sessions WHERE id IS NOT NULL AND {where} AND {layout.prompt_sql(db)} > ''"
        " ORDER BY start DESC, id DESC",
        *values,
    )
    chains = read_chains(db)
    return [
        _Stored(session, source, state_db.local_time(start))
        for session, source, start in rows
        if values or chains.kind(chains.chain(session)[0], source) != "subagent"
    ]


def _on(stored: Sequence[_Stored], platform: str) -> list[_Stored]:
    return [item for item in stored if platform.lower() in ("", item.platform.lower())]


def _find(db: StateDb, name: str) -> _Stored:
    """Return the named session if it has a prompt, or else the last of its conversation that has one."""
    sessions = queries.find(db, read_chains(db), name).sessions
    found = _list_stored(db, f"id {state_db.IN_LIST}", state_db.as_list(sessions))
    if not found:
        raise NotFound(msg("Hermes did not keep this conversation’s prompt. Choose another conversation."))
    return next((item for item in found if item.id == name), found[0])


def _read(db: StateDb, item: _Stored, soul: str) -> Prompt:
    columns = db.select("sessions", {"title": "''", "cwd": "''"})
    rows = db.rows(f"SELECT {layout.prompt_sql(db)}, {columns} FROM sessions WHERE id = ?", item.id)
    text, title, folder = rows[0] if rows else ("", "", "")  # Hermes may have just deleted it.
    title = queries.display_title(db, item.id, title)
    return Prompt(item.id, title, item.platform, item.started, folder, prompt_parts.split(text or "", soul))


def _read_soul(home: Home) -> str:
    with suppress(OSError):
        return read_small_file(home.path / "SOUL.md").decode(errors="replace").replace("\r\n", "\n")
    return ""


def _spread(days: Sequence[_Stored]) -> Sequence[_Stored]:
    if len(days) <= _DAYS_SHOWN:
        return days
    return [days[number * (len(days) - 1) // (_DAYS_SHOWN - 1)] for number in range(_DAYS_SHOWN)]
