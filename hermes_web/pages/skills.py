"""The whole skill library: its list, the curator's rules, suggestions, and the routes of all skill pages."""

from contextlib import suppress
from datetime import datetime

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.pages import cron, forms, responses, search, skill_detail, skill_editing, writes
from hermes_web.pages.request import Request
from hermes_web.pages.skill_detail import document_context, text_of
from hermes_web.text.query import parse, snippet
from hermes_web.timeline import skill_use
from hermes_web.upkeep.assist import drafting
from hermes_web.upkeep.prompt import savings
from skills import curator, files, queries
from skills.library import Library
from skills.search import Match, find_overlaps, search_skills
from skills.skill import Skill

_PAGE_SIZE = 100
_ORDERS = {
    "category": msg("Category"),
    "name": msg("Name"),
    "uses": msg("Most used"),
    "recent": msg("Last used"),
    "size": msg("Size"),
    "state": msg("State"),
    "origin": msg("Origin"),
}


class FilterForm(forms.Form):
    q = forms.Text()
    state = forms.Text()
    origin = forms.Text()
    category = forms.Text()
    sort = forms.Text()


class ListForm(FilterForm):
    page = forms.Text()
    all = forms.Flag("1")


class CurateForm(forms.Form):
    """`yours` includes the skills that the curator leaves alone. `step` lists the ticked steps."""

    yours = forms.Flag("1")
    step = forms.TextList()


@require_safe
def index(request: Request) -> HttpResponse:
    form = ListForm.from_query(request)
    found = skill_use.load_library(request.workspace)
    chosen = {key: getattr(form, key) for key in FilterForm.base_fields}
    skills, matches = _select(request, found, form)
    if not form.sort and not matches:
        skills = queries.own_first(skills)
    page = Paginator(skills, _PAGE_SIZE).get_page(form.page)
    query = parse(chosen["q"])
    rows = [
        (skill, match, snippet(match.text, query) if match else None)
        for skill in page
        for match in [matches.get(skill.path)]
    ]
    context = {
        "library": found,
        "side": skill_detail.build_sidebar(found, chosen),
        "page": page,
        "rows": rows,
        "orders": _ORDERS,
    }
    return render(request, "skills/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    found = skill_use.load_library(request.workspace)
    form = ListForm.from_query(request)
    form.state = form.state or ("all" if form.all else "")
    return responses.json_response(found.as_json(_select(request, found, form)[0]))


@require_http_methods(["GET", "POST"])
def curate(request: Request) -> HttpResponse:
    """Show what the curator will do, and carry out the ticked steps that are due."""
    workspace, yours = request.workspace, CurateForm.from_query(request).yours
    ticked = CurateForm.from_body(request).step
    found = skill_use.load_library(workspace)
    due = curator.due(workspace, found, yours=yours)
    steps, refusal = [f"{step.to} {step.skill.path}" for step in due], None
    if request.method == "POST" and not (refusal := writes.check_confirmation(request, steps)):
        chosen = [step for step, name in zip(due, steps, strict=True) if name in ticked]
        writes.apply(request, curator.plan(workspace, chosen))
        return responses.refresh(request)
    forecast = curator.forecast(workspace, found)
    times: dict[str, dict[str, datetime]] = {}
    for step in forecast.transitions:
        times.setdefault(step.skill.path, {})[step.to] = step.when
    coming = [(found.at(path), when) for path, when in times.items()]
    context: dict[str, object] = {"rules": forecast.rules, "coming": coming, "due": due, "yours": yours}
    # After a refusal, what the user had unticked stays so.
    context["ticked"] = ticked if refusal else steps
    context["confirmation"] = writes.confirmation_token(request, steps)
    return responses.render_form(request, "skills/curate.html", context, refusal)


@require_safe
def suggestions(request: Request) -> HttpResponse:
    """List the skills that are unused or say much the same, and the conversations worth a skill."""
    pairs = find_overlaps(request.workspace, skill_use.load_library(request.workspace).live)
    context: dict[str, object] = {"pairs": pairs, "looked_at": drafting.RECENT_CONVERSATIONS}
    with suppress(Refusal):  # The page that switches them off gives the reason.
        context["saving"] = savings.find(request.workspace)
    try:
        context["candidates"] = drafting.find_candidates(request.workspace)
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "skills/suggestions.html", context)


@require_safe
def compare(request: Request) -> HttpResponse:
    """Show two skills side by side."""
    form = forms.SkillPairForm.from_query(request)
    found = skill_use.load_library(request.workspace)
    skills = [found.find(form.a), found.find(form.b)]
    texts = [text_of(files.read(request.workspace, skill, skill.main)) for skill in skills]
    sides = [(skill, document_context(skill.main, text)) for skill, text in zip(skills, texts, strict=True)]
    return render(request, "skills/compare.html", {"sides": sides})


def _select(request: Request, found: Library, form: forms.Values) -> tuple[list[Skill], dict[str, Match]]:
    """Return the skills that pass the filters, and each one's match if there is a query."""
    skills = queries.select(found.skills, form.state, form.origin, form.category, form.sort)
    if not form.q.strip():
        return skills, {}
    matches = search_skills(request.workspace, parse(form.q), skills, ranked=not form.sort)
    return [match.skill for match in matches], {match.skill.path: match for match in matches}


app_name = "skills"
# A skill's page ends in a slash and its files lie below it, so the relative links in a skill work.
urlpatterns = [
    path("skills/", index, name="index"),
    path("skills/view/<path:path>/", skill_detail.detail, name="detail"),
    path("skills/view/<path:path>", skill_detail.detail, name="file"),
    path("skills/raw/<path:path>", skill_detail.raw, name="raw"),
    path("skills/edit/<path:path>", skill_editing.edit, name="edit"),
    path("skills/preview/<path:path>", skill_editing.preview, name="preview"),
    path("skills/new/", skill_editing.new, name="new"),
    path("skills/act", skill_editing.bulk_action, name="act"),
    path("skills/remove/", skill_editing.remove, name="remove"),
    path("skills/files/<path:path>", skill_editing.change_files, name="files"),
    path("skills/move/<path:path>/", skill_editing.move, name="move"),
    path("skills/repair/<path:path>/", skill_editing.repair_skill, name="repair"),
    path("skills/history/<path:path>/", skill_detail.history, name="history"),
    path("skills/original/<path:path>/", skill_detail.against_original, name="original"),
    path("skills/deleted/", skill_detail.deleted, name="deleted"),
    path("skills/export/<path:path>/", skill_editing.export, name="export"),
    path("skills/import/", skill_editing.upload, name="import"),
    path("skills/import/<token>/", skill_editing.review, name="review"),
    path("skills/match/", search.match_skills, name="match"),
    path("skills/jobs/", cron.index, name="jobs"),
    path("skills/curate/", curate, name="curate"),
    path("skills/overlaps/", suggestions, name="overlaps"),
    path("skills/draft/", suggestions, name="candidates"),
    path("skills/compare/", compare, name="compare"),
    path("api/skills", as_json, name="api"),
]
