"""Questions about skills: filtering the list, and everything that is wrong with one, down to its content."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hermes_web.hermes import version
from hermes_web.history.allowlist import is_within
from hermes_web.workspace import Workspace
from skills import content_checks, files, header, layout
from skills.format import as_draft
from skills.header import Problem
from skills.skill import ORIGINS, STATES, Skill

ORDERS: dict[str, Callable[[Skill], Any]] = {
    "category": lambda skill: (skill.category.casefold(), skill.name.casefold()),
    "name": lambda skill: skill.name.casefold(),
    "uses": lambda skill: (-skill.usage.uses, -skill.usage.views),
    "recent": lambda skill: -skill.usage.last_used.timestamp() if skill.usage.last_used else 0,
    "size": lambda skill: -skill.summary.chars,
    "state": lambda skill: list(STATES).index(skill.state),
    "origin": lambda skill: list(ORIGINS).index(skill.origin),
}
VIEWS: dict[str, Callable[[Skill], bool]] = {
    "problems": lambda skill: skill.needs_attention,
    "pinned": lambda skill: skill.usage.pinned,
    "unused": lambda skill: not (skill.usage.uses or skill.usage.views),
}
STATE_FILTERS = ("all", *STATES, *VIEWS)
_LEVELS = ("error", "warning", "info")


def select(
    skills: Iterable[Skill], state: str = "", origin: str = "", category: str = "", order: str = "category"
) -> list[Skill]:
    """Filter and sort skills. `state` may also be one of `VIEWS`, or `all`.

    Archived skills come only when asked for.
    """

    def fits(skill: Skill) -> bool:
        if skill.state == "archived" and state not in ("archived", "all"):
            return False
        in_state = VIEWS[state](skill) if state in VIEWS else state in ("", "all", skill.state)
        return (
            in_state
            and origin in ("", skill.origin)
            and (not category or is_within(skill.category, category))
        )

    return sorted(filter(fits, skills), key=ORDERS.get(order, ORDERS["category"]))


def own_first(skills: Iterable[Skill]) -> list[Skill]:
    """Put the user's and the agent's skills first and bundled ones last. Otherwise keep the order."""
    return sorted(
        skills, key=lambda skill: (skill.origin == "bundled", skill.origin not in ("yours", "agent"))
    )


def problems(workspace: Workspace, skill: Skill) -> list[Problem]:
    """Return the list's problems, and those that take reading every file to find, worst first."""
    return problems_of_each(workspace, [skill])[0]


def problems_of_each(
    workspace: Workspace, skills: Sequence[Skill], *, is_all: bool = False
) -> list[list[Problem]]:
    """Return `problems` for each of these skills. `is_all` says that the home has no other."""
    found = content_checks.check_skills(workspace, skills, is_all=is_all)
    return [_worst_first([*skill.problems, *more]) for skill, more in zip(skills, found, strict=True)]


def draft_problems(workspace: Workspace, skill: Skill, file: str, text: str) -> list[Problem]:
    """Return what is wrong with an unsaved text. The errors are exactly what would block the save."""
    found = content_checks.check_text(file, text, [held.path for held in files.listing(skill)])
    if file == skill.main == layout.MAIN:
        checked = header.validate(text, skill.folder_name, version.detect(workspace.home))
        found += as_draft(checked, text, files.read(workspace, skill, file))
    return _worst_first(found)


def _worst_first(found: Iterable[Problem]) -> list[Problem]:
    return sorted(found, key=lambda p: (_LEVELS.index(p.level), p.file != layout.MAIN, p.file, p.line or 0))
