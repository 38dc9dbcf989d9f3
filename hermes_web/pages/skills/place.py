"""Turning an address into a skill and one of its files, and what the pages of one skill share."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.http import HttpResponse
from django.urls import reverse

from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.pages.skills import sidebar
from hermes_web.text import markdown
from hermes_web.text.encoding import for_editor
from hermes_web.timeline import skill_use
from skills import header, timeline
from skills.library import Library
from skills.skill import Skill


@dataclass(frozen=True)
class Place:
    library: Library
    skill: Skill
    file: str

    @property
    def address(self) -> str:
        return f"{self.skill.path}/{self.file}"

    @property
    def is_main(self) -> bool:
        return self.file == self.skill.main

    @property
    def url(self) -> str:
        if self.is_main:
            return reverse("skills:detail", args=[self.skill.path])
        return reverse("skills:file", args=[self.address])


def locate(request: Request, path: str) -> Place:
    """An address outlives a move or an archiving, and a skill's name will do for its path."""
    found = skill_use.load_library(request.workspace)
    if not found.holding(path):
        request.workspace.ledger.catch_up(["skills"])
        path = timeline.moved_to(request.workspace, path)
    if skill := found.holding(path):
        return Place(found, skill, path[len(skill.path) + 1 :] or skill.main)
    skill = found.find(path)
    return Place(found, skill, skill.main)


def show(
    request: Request,
    place: Place,
    template: str,
    context: Mapping[str, object],
    refusal: Refusal | None = None,
) -> HttpResponse:
    shared = {"place": place, "skill": place.skill, "side": sidebar.build(place.library, current=place.skill)}
    return writes.form(request, f"skills/{template}.html", {**shared, **context}, refusal)


def document(file: str, text: str | None) -> dict[str, object]:
    """What `skills/_text.html` needs: Markdown is rendered below its header, other text highlighted."""
    if text is None:
        return {"is_text": False}
    suffix = file.rpartition(".")[2].lower()
    if suffix not in ("md", "markdown"):
        # Whole lines, since half of a secret would not be masked.
        is_cut = len(text) > markdown.MAX_RENDERED
        code = text[: markdown.MAX_RENDERED].rpartition("\n")[0] + "\n" if is_cut else text
        return {"is_text": True, "code": code, "language": suffix, "is_cut": is_cut}
    parsed = header.parse(text)
    return {"is_text": True, "header": parsed.source.strip("\n"), "body": parsed.body}


def text_of(data: bytes) -> str | None:
    return None if as_text(data) is None else for_editor(data)
