"""What conversations say about skills: which ones used a skill, and which skills the agent made in one."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.text.query import parse
from hermes_web.workspace import Workspace
from sessions import messages, search, state_db
from sessions.messages import ChatMessage, parse_json
from skills import library
from skills.library import Library
from skills.skill import Skill

_MOST_MESSAGES = 100
_MOST_CREATED = 2000
_created: dict[Path, tuple[str | None, frozenset[str]]] = {}


@dataclass(frozen=True)
class Use:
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
    """The library, with the origins that only conversations reveal."""
    return library.load(workspace, _made_by_agent(workspace))


def conversations(workspace: Workspace, skill: Skill) -> list[Use]:
    """The latest ones that loaded the skill, were given it by a slash command, or changed it."""
    names = {skill.name, skill.folder_name, skill.path}
    either = " OR ".join(f'"{name[:200]}"' for name in sorted(names) if '"' not in name)
    if not either:
        return []
    uses: dict[str, Use] = {}
    for tool in ("skill_manage", "skill_view"):
        for group, message in _found(
            workspace, f"({either}) tool:{tool} role:assistant", _MOST_MESSAGES
        ).messages:
            arguments = (call.arguments for call in message.calls if call.name == tool)
            if any(isinstance(given, dict) and str(given.get("name")) in names for given in arguments):
                uses.setdefault(
                    group.id, Use(group.id, group.title, message.id, message.time, tool == "skill_manage")
                )
    for group, message in _found(
        workspace, f'"invoked the {skill.name[:200]} skill" role:user', _MOST_MESSAGES
    ).messages:
        if f'invoked the "{skill.name}" skill' in message.content[:500]:
            uses.setdefault(group.id, Use(group.id, group.title, message.id, message.time, False))
    return sorted(uses.values(), key=lambda use: use.time, reverse=True)


def _made_by_agent(workspace: Workspace) -> frozenset[str]:
    """Remembered until the database changes, since every list of skills asks."""
    database = workspace.home.state_db
    signature = state_db.signature(workspace.home)
    if database not in _created or _created[database][0] != signature:
        names, found = set(), _found(workspace, "skill_md tool:skill_manage role:tool", _MOST_CREATED)
        for _, message in found.messages:
            result = parse_json(message.content)
            if isinstance(result, dict) and result.get("success") and isinstance(result.get("skill_md"), str):
                names.add(Path(result["skill_md"]).parent.name)
        _created[database] = (signature if found.is_complete else None, frozenset(names))
    return _created[database][1]


def _found(workspace: Workspace, query: str, limit: int) -> _Found:
    """Skills can be browsed without conversations, so a database that cannot be read holds none."""
    with suppress(Refusal):
        if workspace.home.state_db.is_file():
            results = search.best_messages(workspace, parse(query), limit=limit, order="newest")
            groups = {hit.message_id: group for group in results.groups for hit in group.hits}
            with state_db.connect(workspace.home) as db:
                read = list(messages.read(db, list(groups)))
            return _Found([(groups[message.id], message) for message in read], results.coverage.complete)
    return _Found([], False)
