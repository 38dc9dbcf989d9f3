"""The column of filters and categories beside the list and beside each skill."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from hermes_web.message import Message, msg
from skills import queries
from skills.library import Library
from skills.skill import ORIGINS, STATES, Skill

_VIEWS = {"problems": msg("Needs attention"), "pinned": msg("Pinned"), "unused": msg("Never used")}
_MOST_NEIGHBOURS = 40


@dataclass(frozen=True)
class Choice:
    label: Message
    count: int
    url: str
    is_current: bool
    skills: tuple[Skill, ...] = ()


def build(found: Library, chosen: Mapping[str, str] = {}, current: Skill | None = None) -> dict[str, object]:
    """Choosing what is already chosen lets go of it."""
    index, live = reverse("skills:index"), found.live

    def choice(key: str, value: str, label: Message, count: int, skills: tuple[Skill, ...] = ()) -> Choice:
        is_current = chosen.get(key) == value
        wanted = {name: text for name, text in {**chosen, key: "" if is_current else value}.items() if text}
        return Choice(label, count, f"{index}?{urlencode(wanted)}", is_current, skills)

    def neighbours(category: str) -> tuple[Skill, ...]:
        if not current or _top(current) != category:
            return ()
        return tuple(skill for skill in live if _top(skill) == category)[:_MOST_NEIGHBOURS]

    states, origins = Counter(skill.state for skill in found.skills), Counter(skill.origin for skill in live)
    views = {view: sum(map(queries.VIEWS[view], live)) for view in _VIEWS}
    categories = Counter(filter(None, map(_top, live)))
    return {
        "chosen": chosen,
        "is_filtered": any(chosen.get(key) for key in ("state", "origin", "category")),
        "total": len(live),
        "states": [
            *(choice("state", key, _VIEWS[key], count) for key, count in views.items() if count),
            *(choice("state", key, label, states[key]) for key, label in STATES.items() if states[key]),
        ],
        "origins": [
            choice("origin", key, label, origins[key]) for key, label in ORIGINS.items() if origins[key]
        ],
        "categories": [
            choice("category", key, Message("%(name)s", {"name": key}), n, neighbours(key))
            for key, n in sorted(categories.items())
        ],
        "loose": neighbours(""),
    }


def _top(skill: Skill) -> str:
    return skill.category.partition("/")[0]
