"""Questions about skills: filtering, searching, and everything that is wrong with one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hermes_web.errors import Refusal
from hermes_web.hermes import version
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.text.fold import fold
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from skills import content, files, layout, library, search_cache, validate
from skills.format import as_draft
from skills.skill import ORIGINS, STATES, Skill
from skills.validate import Problem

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


@dataclass(frozen=True)
class Match:
    skill: Skill
    file: str
    text: str
    """The whole file that matched, unmasked."""
    score: float


def select(
    skills: Iterable[Skill], state: str = "", origin: str = "", category: str = "", order: str = "category"
) -> list[Skill]:
    """`state` may also be one of `VIEWS`, or `all`. Archived skills come only when asked for."""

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


def search(
    workspace: Workspace, query: Query, among: Sequence[Skill] | None = None, *, ranked: bool = True
) -> list[Match]:
    """One match for each skill, best first if `ranked`. Names count most, and support files least."""
    if not query or query.filters:
        return []
    matches = []
    skills = library.load(workspace).skills if among is None else among
    for skill, folded in search_cache.folded(workspace, skills):
        with suppress(Refusal):
            if match := _match(workspace, skill, folded, query):
                matches.append(match)
    return sorted(matches, key=lambda match: -match.score) if ranked else matches


def problems(workspace: Workspace, skill: Skill) -> list[Problem]:
    """The list's problems, and those that take reading every file to find. The worst come first."""
    found = list(skill.problems)
    with suppress(Refusal):
        listing = files.listing(skill)
        paths = [file.path for file in listing]
        found += [problem for file in listing for problem in content.too_large(file.path, file.size)]
        for path, held in files.read_all(workspace, skill, layout.MAX_SUPPORT_BYTES).items():
            found += content.check(path, as_text(held.data) or "", paths)
    return _in_order(found)


def draft_problems(workspace: Workspace, skill: Skill, file: str, text: str) -> list[Problem]:
    """What is wrong with a text that is not saved yet. Errors are exactly what would block the save."""
    found = content.check(file, text, [held.path for held in files.listing(skill)])
    if file == skill.main == layout.MAIN:
        checked = validate.check(text, skill.folder_name, version.detect(workspace.home))
        found += as_draft(checked, text, files.read(workspace, skill, file))
    return _in_order(found)


def _match(workspace: Workspace, skill: Skill, folded: Mapping[str, str], query: Query) -> Match | None:
    label = f"{skill.name} {skill.path}\n{skill.description}"
    weight = 0.5 if skill.state == "archived" else 1
    main, holds = f"{fold(label)}\n{folded[skill.main]}", query.node.holds
    if holds(main):
        text = as_text(files.read(workspace, skill, skill.main)) or ""
        score = 2 * query.score(skill.name) + query.score(label) + query.score(text)
        return Match(skill, skill.main, text, weight * score)
    for path, support in folded.items():
        # With the main text too, so that a word which the query rules out counts wherever it stands.
        if path != skill.main and holds(support) and holds(f"{main}\n{support}"):
            text = as_text(files.read(workspace, skill, path)) or ""
            return Match(skill, path, text, weight * query.score(text) / 2)
    return None


def _in_order(found: Iterable[Problem]) -> list[Problem]:
    return sorted(found, key=lambda p: (_LEVELS.index(p.level), p.file != layout.MAIN, p.file, p.line or 0))
