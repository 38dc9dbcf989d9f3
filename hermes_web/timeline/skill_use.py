"""What conversations say about skills: which ones used a skill, and which skills the agent made in one."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.hermes import calls
from hermes_web.text.query import parse
from hermes_web.workspace import Workspace
from sessions import messages, search, state_db
from sessions.messages import ChatMessage
from skills import library
from skills.library import Library
from skills.skill import Skill

_MAX_MESSAGES = 100
_MAX_CREATED = 2000
_created: dict[Path, tuple[str | None, frozenset[str]]] = {}


@dataclass(frozen=True)
class Use:
    """A conversation that used a skill."""

    session_id: str
    title: str
    message_id: int
    time: datetime
    changed: bool
    """The agent wrote to the skill there, rather than only reading it."""

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "time": self.time.isoformat()}


class _Found(NamedTuple):
    messages: list[tuple[search.Group, ChatMessage]]
    is_complete: bool
    """Every conversation was searched."""


def load_library(workspace: Workspace) -> Library:
    """Return the library, with the origins that only conversations reveal."""
    return library.load(workspace, _made_by_agent(workspace))


def conversations(workspace: Workspace, skill: Skill) -> list[Use]:
    """Return the latest conversations that loaded the skill, got it by a slash command, or changed it."""
    names = {skill.name, skill.folder_name, skill.path}
    either = " OR ".join(f'"{name[:200]}"' for name in sorted(names) if '"' not in name)
    if not either:
        return []
    uses: dict[str, Use] = {}
    for tool in ("skill_manage", "skill_view"):
        found = _search(workspace, f"({either}) tool:{tool} role:assistant", _MAX_MESSAGES)
        for group, message in found.messages:
            given = (c.arguments for c in message.calls if c.name == tool and isinstance(c.arguments, dict))
            if any(step["name"] in names for arguments in given for step in calls.skill_steps(arguments)):
                uses.setdefault(
                    group.id, Use(group.id, group.title, message.id, message.time, tool == "skill_manage")
                )
    found = _search(workspace, f'"invoked the {skill.name[:200]} skill" role:user', _MAX_MESSAGES)
    for group, message in found.messages:
        if f'invoked the "{skill.name}" skill' in message.content[:500]:
            uses.setdefault(group.id, Use(group.id, group.title, message.id, message.time, False))
    return sorted(uses.values(), key=lambda use: use.time, reverse=True)


def _made_by_agent(workspace: Workspace) -> frozenset[str]:
    """Return the names of the skills that the agent created. Cached, since every list of skills asks."""
    database = workspace.home.state_db
    signature = state_db.signature(workspace.home)
    if database not in _created or _created[database][0] != signature:
        found = _search(
            workspace, "(skill_md OR operations_applied) tool:skill_manage role:tool", _MAX_CREATED
        )
        names = {name for _, message in found.messages for name in calls.skills_created(message.content)}
        _created[database] = (signature if found.is_complete else None, frozenset(names))
    return _created[database][1]


def _search(workspace: Workspace, query: str, limit: int) -> _Found:
    """Return the newest matching messages, or none if state.db is unreadable: skills work without it."""
    with suppress(Refusal):
        if workspace.home.state_db.is_file():
            results = search.best_messages(workspace, parse(query), limit=limit, order="newest")
            groups = {hit.message_id: group for group in results.groups for hit in group.hits}
            with state_db.connect(workspace.home) as db:
                read = list(messages.read(db, list(groups)))
            return _Found([(groups[message.id], message) for message in read], results.coverage.complete)
    return _Found([], False)
