"""The list of skills, as a page and as JSON."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.message import msg
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.pages.skills import sidebar
from hermes_web.text.query import parse
from hermes_web.text.snippet import snippet
from hermes_web.timeline import skill_use
from skills import queries
from skills.library import Library
from skills.skill import Skill

_PAGE = 100
_ORDERS = {
    "category": msg("Category"),
    "name": msg("Name"),
    "uses": msg("Most used"),
    "recent": msg("Last used"),
    "size": msg("Size"),
    "state": msg("State"),
    "origin": msg("Origin"),
}


@require_safe
def index(request: Request) -> HttpResponse:
    found = skill_use.load_library(request.workspace)
    chosen = {key: request.GET.get(key, "") for key in ("q", "state", "origin", "category", "sort")}
    skills, matches = _select(request, found, chosen["state"])
    page = Paginator(skills, _PAGE).get_page(request.GET.get("page"))
    query = parse(chosen["q"])
    rows = [
        (skill, match, snippet(match.text, query) if match else None)
        for skill in page
        for match in [matches.get(skill.path)]
    ]
    context = {
        "library": found,
        "side": sidebar.build(found, chosen),
        "page": page,
        "rows": rows,
        "orders": _ORDERS,
    }
    return render(request, "skills/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    found = skill_use.load_library(request.workspace)
    state = request.GET.get("state") or ("all" if request.GET.get("all") == "1" else "")
    return api.answer(found.as_json(_select(request, found, state)[0]))


def _select(request: Request, found: Library, state: str) -> tuple[list[Skill], dict[str, queries.Match]]:
    origin, category, order, text = (request.GET.get(key, "") for key in ("origin", "category", "sort", "q"))
    skills = queries.select(found.skills, state, origin, category, order)
    if not text.strip():
        return skills, {}
    matches = queries.search(request.workspace, parse(text), skills, ranked=not order)
    return [match.skill for match in matches], {match.skill.path: match for match in matches}
