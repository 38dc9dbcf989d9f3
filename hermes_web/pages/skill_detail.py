"""The pages of one skill: its files, history and bundled original, and the sidebar beside them."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlencode

from django import template
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template import Context
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Invalid, NotFound, Refusal, Unreadable
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.message import Message, msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request, translate
from hermes_web.pages.tags import mask
from hermes_web.text import markdown
from hermes_web.text.encoding import for_editor
from hermes_web.timeline import differences, skill_use
from skills import curator, files, header, queries, repair, timeline
from skills.library import Library
from skills.skill import ORIGINS, STATES, Origin, Skill, State

_VIEWS = {"problems": msg("Needs attention"), "pinned": msg("Pinned"), "unused": msg("Never used")}
_MAX_NEIGHBOURS = 40
# By their first bytes, never by name. SVG can hold scripts, so it is no picture here.
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_HISTORY_PAGE_SIZE = 15
register = template.Library()


class GoBackForm(forms.Form):
    """`verb` is `undo` for that one change. Any other restores the skill to it."""

    verb = forms.Text(required=True)
    change = forms.Text(required=True)


class SkillsForm(forms.Form):
    """The ticked skills."""

    path = forms.TextList()


@dataclass(frozen=True)
class SidebarLink:
    """A filter or category in the sidebar. The open skill's category also lists its skills."""

    label: Message
    count: int
    url: str
    is_current: bool
    skills: tuple[Skill, ...] = ()


@dataclass(frozen=True)
class SkillFile:
    """What an address names: a skill of the library, and one of its files."""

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


def build_sidebar(
    found: Library, chosen: Mapping[str, str] = {}, current: Skill | None = None
) -> dict[str, object]:
    """Return the sidebar's filters and categories. The link of a chosen one clears it."""
    index, live = reverse("skills:index"), found.live

    def choice(
        key: str, value: str, label: Message, count: int, skills: tuple[Skill, ...] = ()
    ) -> SidebarLink:
        is_current = chosen.get(key) == value
        wanted = {name: text for name, text in {**chosen, key: "" if is_current else value}.items() if text}
        return SidebarLink(label, count, f"{index}?{urlencode(wanted)}", is_current, skills)

    def neighbours(category: str) -> tuple[Skill, ...]:
        if not current or _top_category(current) != category:
            return ()
        return tuple(skill for skill in live if _top_category(skill) == category)[:_MAX_NEIGHBOURS]

    states, origins = Counter(skill.state for skill in found.skills), Counter(skill.origin for skill in live)
    views = {view: sum(map(queries.VIEWS[view], live)) for view in _VIEWS}
    categories = Counter(filter(None, map(_top_category, live)))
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


def locate(request: Request, path: str) -> SkillFile:
    """Find the skill and file at an address, even after a move or an archiving, or by the skill's name."""
    found = skill_use.load_library(request.workspace)
    if not found.holding(path):
        request.workspace.ledger.catch_up(["skills"])
        path = timeline.moved_to(request.workspace, path)
    if skill := found.holding(path):
        return SkillFile(found, skill, path[len(skill.path) + 1 :] or skill.main)
    skill = found.find(path)
    return SkillFile(found, skill, skill.main)


def render_skill_page(
    request: Request,
    place: SkillFile,
    template: str,
    context: Mapping[str, object],
    refusal: Refusal | None = None,
) -> HttpResponse:
    """Render `skills/TEMPLATE.html` with the skill and the sidebar."""
    shared = {"place": place, "skill": place.skill, "side": build_sidebar(place.library, current=place.skill)}
    return responses.render_form(request, f"skills/{template}.html", {**shared, **context}, refusal)


def document_context(file: str, text: str | None) -> dict[str, object]:
    """Prepare `skills/_text.html`: Markdown is rendered below its header, other text highlighted."""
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
    """Return a file's text for an editor, or `None` if it is not text."""
    return None if as_text(data) is None else for_editor(data)


@require_safe
def detail(request: Request, path: str) -> HttpResponse:
    workspace = request.workspace
    try:
        place = locate(request, path)
    except NotFound:
        if any(is_within(path, gone.path) for gone in timeline.deleted(workspace)):
            return redirect("skills:deleted")
        raise
    skill, listing = place.skill, files.listing(place.skill)
    if path != (skill.path if request.path.endswith("/") else place.address):
        return redirect(place.url)
    try:
        data, unreadable = files.read(workspace, skill, place.file), None
    except Unreadable as refusal:
        data, unreadable = b"\0", refusal.message
    problems = queries.problems(workspace, skill)
    context: dict[str, object] = {
        "files": listing,
        "support": {"count": len(listing) - 1, "size": sum(file.size for file in listing[1:])},
        "document": document_context(
            place.file, header.display_text(data) if b"\0" in data else text_of(data)
        ),
        "unreadable": unreadable,
        "is_picture": _picture_type(data) is not None,
        "problems": problems if place.is_main else [p for p in problems if p.file == place.file],
    }
    if place.is_main:
        coming = curator.forecast(workspace, place.library).transitions
        context["archiving"] = next(
            (t for t in coming if t.skill.path == skill.path and t.to == "archived"), None
        )
        context["can_repair"] = repair.offer(workspace, skill) is not None
        context["uses"] = skill_use.conversations(workspace, skill)[:10]
    return render_skill_page(request, place, "detail", context)


@require_safe
def raw(request: Request, path: str) -> HttpResponse:
    """Serve a file as a picture or else a download, so that nothing the agent wrote runs in this origin."""
    place = locate(request, path)
    data = files.read(request.workspace, place.skill, place.file)
    kind = _picture_type(data)
    response = HttpResponse(data, content_type=kind or "application/octet-stream")
    response["Content-Disposition"] = (
        content_disposition_header(not kind, posixpath.basename(place.file)) or ""
    )
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"
    return response


@require_http_methods(["GET", "POST"])
def history(request: Request, path: str) -> HttpResponse:
    """List a skill's changes. A POST undoes one, or restores the skill to it."""
    workspace, place = request.workspace, locate(request, path)
    if request.method == "POST":
        workspace.ledger.catch_up(["skills"])
    # A restore takes back every later change, so it is confirmed for the newest one that was listed.
    shown = [step.change.id for step in islice(timeline.steps(workspace, place.skill.path), 1)]
    token = writes.confirmation_token(request, shown)
    if request.method == "POST":
        form = GoBackForm.from_body(request)
        verb, change = form.verb, form.change
        if verb != "undo" and (stale := writes.check_confirmation(request, shown)):
            toasts.error(request, stale.message)
            return redirect(request.path)
        try:
            writes.apply(
                request,
                (timeline.undo if verb == "undo" else timeline.roll_back)(workspace, place.skill, change),
            )
        except Refusal as refusal:
            fields = {"verb": verb, "change": change, "confirmation": token}
            return render_skill_page(request, place, "going_back", fields, refusal)
        if any(gone.path == place.skill.path for gone in timeline.deleted(workspace)):
            return redirect("skills:deleted")
        return redirect("skills:history", locate(request, place.skill.path).skill.path)
    page = forms.PageForm.from_query(request).page
    steps = list(
        islice(
            timeline.steps(workspace, place.skill.path),
            (page - 1) * _HISTORY_PAGE_SIZE,
            page * _HISTORY_PAGE_SIZE + 1,
        )
    )
    context = {
        "steps": [(step, differences.of_skill_step(workspace, step)) for step in steps[:_HISTORY_PAGE_SIZE]],
        "page": page,
        "confirmation": token,
        "has_more": len(steps) > _HISTORY_PAGE_SIZE,
    }
    return render_skill_page(request, place, "history", context)


@require_http_methods(["GET", "POST"])
def against_original(request: Request, path: str) -> HttpResponse:
    """Compare a skill with its bundled original, and reset it once confirmed."""
    place, stale = locate(request, path), None
    try:
        comparison = timeline.compare_with_original(request.workspace, place.skill)
    except Refusal as refusal:
        return render_skill_page(request, place, "original", {}, refusal)
    if request.method == "POST" and not (stale := writes.check_confirmation(request, comparison.revisions)):
        writes.apply(request, timeline.reset_to_original(request.workspace, place.skill))
        return responses.refresh(request, request.path)
    context = {
        "differences": differences.of_skill_revisions(comparison.revisions),
        "is_exact": comparison.is_exact,
        "confirmation": writes.confirmation_token(request, comparison.revisions),
    }
    return render_skill_page(request, place, "original", context, stale)


@require_http_methods(["GET", "POST"])
def deleted(request: Request) -> HttpResponse:
    """List the deleted skills, and bring back the ticked ones."""
    form = SkillsForm.from_body(request)
    gone = timeline.deleted(request.workspace)
    if request.method == "GET":
        return render(request, "skills/deleted.html", {"deleted": gone})
    wanted = [skill for skill in gone if skill.path in form.path]
    if not wanted:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    chosen, notes = timeline.choose_among_namesakes(request.workspace, wanted)
    writes.apply(request, timeline.bring_back(request.workspace, chosen), notes)
    return responses.refresh(request, request.path)


@register.filter
def state_name(state: State) -> str:
    return translate(STATES[state])


@register.filter
def origin_name(origin: Origin) -> str:
    return translate(ORIGINS[origin])


@register.simple_tag(takes_context=True)
def highlighted(context: Context, code: str, language: str) -> SafeString:
    return mark_safe(markdown.highlight(mask(context, code), language))


def _top_category(skill: Skill) -> str:
    return skill.category.partition("/")[0]


def _picture_type(data: bytes) -> str | None:
    return next((kind for kind, opening in _PICTURES.items() if re.match(opening, data)), None)
