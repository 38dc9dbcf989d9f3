"""The entries and skills that get vectors. They are read from the files each time, which stay the truth."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.recall.meaning import passages, skill_cues
from hermes_web.recall.search import Hit
from hermes_web.text import secrets
from hermes_web.text.query import Query
from hermes_web.text.snippet import mark
from hermes_web.workspace import Workspace
from memory import queries
from skills import files, library
from skills.skill import Skill

ENTRY, PURPOSE, STEPS = "entry", "purpose", "steps"
"""Kinds of text. A skill has two: what it is for, and the opening of its instructions."""

_OF_ENTRY, _OF_DESCRIPTION, _OF_TRIGGERS, _OF_WHEN, _OF_STEPS = 16, 2, 2, 2, 4
"""The most passages."""


@dataclass(frozen=True)
class Text:
    kind: str
    key: str
    passages: Callable[[], list[str]]
    hit: Callable[[Query, int], Hit]
    """Given the number of the passage that was found."""
    id: str
    """Of the entry, or the skill's path."""
    whole: str
    """The entry or SKILL.md, of which the passages may be only the opening."""


def entries(workspace: Workspace) -> Iterator[Text]:
    """Shelves too."""
    for file in queries.read_all(workspace):
        for entry in file.entries:
            hit = partial(_entry_hit, file.store.file_name, entry)
            yield Text(ENTRY, entry.id, partial(of_entry, entry), hit, entry.id, entry.text)


def skills(workspace: Workspace) -> Iterator[Text]:
    for skill, content in read_skills(workspace):
        key = skill_key(skill, content)
        for kind, cut in ((PURPOSE, partial(purpose, skill, content)), (STEPS, partial(_steps, content))):
            yield Text(kind, key, cut, partial(_skill_hit, skill, cut), skill.path, content)


def read_skills(workspace: Workspace) -> Iterator[tuple[Skill, str]]:
    """Each that is not archived, with its SKILL.md."""
    for skill in library.load(workspace).live:
        with suppress(Refusal):  # The list of skills says what is wrong with it.
            yield skill, as_text(files.read(workspace, skill, skill.main)) or ""


def skill_key(skill: Skill, content: str) -> str:
    return hashlib.sha256(f"{skill.path}\0{content}".encode(errors="replace")).hexdigest()[:16]


def of_entry(entry: queries.Entry) -> list[str]:
    return passages.cut(entry.text, _OF_ENTRY)


def purpose(skill: Skill, content: str) -> list[str]:
    cues = skill_cues.read(content)
    return [
        *_described(skill),
        *passages.cut(", ".join(cues.triggers), _OF_TRIGGERS),
        *passages.cut(cues.when, _OF_WHEN),
    ]


def _described(skill: Skill) -> list[str]:
    return passages.cut(f"{skill.name.replace('-', ' ')}: {skill.description}", _OF_DESCRIPTION)


def _steps(content: str) -> list[str]:
    return passages.cut(skill_cues.read(content).body, _OF_STEPS)


def _entry_hit(file_name: str, entry: queries.Entry, query: Query, _part: int) -> Hit:
    return Hit(
        "memory", entry.id, file_name, mark(secrets.mask(entry.text), query), f"memory/#entry-{entry.id}"
    )


def _skill_hit(skill: Skill, cut: Callable[[], list[str]], query: Query, part: int) -> Hit:
    passage = "".join(cut()[part : part + 1])
    is_described = passage == "".join(_described(skill)[:1])
    shown = mark(" … ".join(filter(None, [skill.description, "" if is_described else passage])), query)
    return Hit("skill", skill.path, secrets.mask(skill.name), shown, f"skills/view/{quote(skill.path)}/")
