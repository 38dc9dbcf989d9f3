"""The page that searches everything at once, by words or by meaning, and matching skills to a request."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix, path
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.pages import forms, responses, transcript
from hermes_web.pages.request import Request
from hermes_web.recall import all_profiles, embeddings, fusion, search, skill_match
from hermes_web.text.query import Query, parse
from hermes_web.text.question import read_question
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace
from sessions import search as messages

_MATCHES_AT_FIRST, _MAX_MATCHES = 20, 100
_MAX_SKILLS = 10
_CATCH_UP_SECONDS = 0.5
_HITS_PER_KIND = 5
_MAX_CONVERSATIONS = 8
_OWN_KINDS = frozenset(search.KINDS) - {"provider"}
"""The provider has a section of its own."""
_HEADINGS = {
    "memory": msg("Memory"),
    "history": msg("Deleted from memory"),
    "skill": msg("Skills"),
    "job": msg("Jobs and scripts"),
    "session": msg("Conversation titles"),
}


class _ApiForm(forms.SearchForm, forms.LimitForm):
    best = forms.Flag("1")
    kind = forms.OneOf(["all", *search.KINDS])


@require_safe
def match_skills(request: Request) -> HttpResponse:
    """Rank the skills by how well they fit a request."""
    form = forms.SearchForm.from_query(request)
    context: dict[str, object] = {"form": form}
    if text := form.q.strip():
        _catch_up(request.workspace)
        try:
            context["ranking"] = skill_match.rank(request.workspace, text, _MAX_SKILLS)
        except Refusal as refusal:
            context["refusal"] = refusal
    return render(request, "meaning/skills.html", context | {"meaning": embeddings.status(request.workspace)})


@require_safe
def index(request: Request) -> HttpResponse:
    form = forms.SearchForm.from_query(request)
    context = _mode_context(request, form) | {
        "form": form,
        "state": transcript.conversations_pulse(request.workspace),
    }
    try:
        query = parse(form.q)
    except Refusal as refusal:
        return render(request, "search/index.html", context | {"problems": [refusal]})
    if query and form.profiles == "all":
        return render(request, "search/index.html", context | _find_in_profiles(request, query))
    if query and context["by_meaning"]:
        context |= _find_by_meaning(request, query, show_all=form.all)
    elif query:
        found = _find_by_words(request, query, show_all=form.all)
        if (
            not found["any"]
            and (wider := query.as_prefix())
            and (more := _find_by_words(request, wider, show_all=form.all))["any"]
        ):
            found = more | {"widened": True}
        context |= found | _add_best_matches(request, query, found, show_all=form.all)
    if query:
        context |= _add_files(request, query, context)
    return render(request, "search/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    form, workspace = _ApiForm.from_query(request), request.workspace
    query, kinds = parse(form.q), search.KINDS if form.kind == "all" else [form.kind]
    if form.profiles == "all":
        best, links = form.best or form.semantic == "1", find_links if form.semantic == "1" else None
        found = _search_profiles(request, query, form.limit, best=best, kinds=kinds, links=links)
        return responses.json_response(search.as_json(found))
    if not (form.best or form.semantic == "1"):
        found = search.everything(workspace, query, form.limit, kinds=kinds)
        return responses.json_response(search.as_json(found, get_script_prefix()))
    if form.semantic == "1":
        _catch_up(workspace)
    fused = fusion.search(
        workspace, query, form.limit, find_links if form.semantic == "1" else None, kinds=kinds
    )
    return responses.json_response(fusion.as_json(fused, get_script_prefix()))


def _mode_context(request: Request, form: forms.Values) -> dict[str, object]:
    """Decide how to search: by meaning whenever the model is there, unless the address says `semantic=0`."""
    status = embeddings.status(request.workspace)
    return {"meaning": status, "by_meaning": status.is_ready and form.semantic != "0"}


def _search_profiles(
    request: Request,
    query: Query,
    limit: int,
    *,
    best: bool,
    kinds: Collection[search.Kind] = _OWN_KINDS,
    links: fusion.FindLinks | None = None,
) -> search.Found:
    def find(workspace: Workspace) -> search.Found:
        if best:
            return fusion.search(workspace, query, limit, links, kinds=kinds).found
        return search.everything(workspace, query, limit, kinds=kinds)

    own, served = request.workspace, request.served
    return all_profiles.search(served.profiles(own), served.workspace, find, query, limit)


def _find_in_profiles(request: Request, query: Query) -> dict[str, object]:
    """Search every profile for the exact words, or if none has them, for the best matches."""
    found = _search_profiles(request, query, _MAX_MATCHES, best=False)
    if not (found.hits or read_question(query).is_exact):
        found = _search_profiles(request, query, _MATCHES_AT_FIRST, best=True)
    return {"query": query, "everywhere": found.hits, "problems": found.problems, "any": bool(found.hits)}


def _add_files(request: Request, query: Query, context: dict[str, Any]) -> dict[str, object]:
    found, problems = search.in_files(request.workspace, query, _MATCHES_AT_FIRST), context["problems"]
    for problem in found.problems:
        problems = search.with_problem(problems, problem)
    shown = {match.hit.path for match in context.get("matches", ())}
    found = replace(found, hits=[hit for hit in found.hits if hit.path not in shown])
    return {"in_files": found, "problems": problems, "any": bool(context["any"] or found.hits)}


def _find_by_meaning(request: Request, query: Query, *, show_all: bool) -> dict[str, object]:
    limit = _MAX_MATCHES if show_all else _MATCHES_AT_FIRST
    _catch_up(request.workspace)
    fused = fusion.search(request.workspace, query, limit, find_links, kinds=_OWN_KINDS)
    return {
        "query": query,
        "base": get_script_prefix(),
        "matches": fused.matches,
        "has_more": len(fused.matches) == limit == _MATCHES_AT_FIRST,
        "meaning": fused.status,
        "coverage": fused.found.coverage,
        "problems": fused.found.problems,
        "any": bool(fused.matches),
    }


def _add_best_matches(
    request: Request, query: Query, exact: dict[str, Any], *, show_all: bool
) -> dict[str, object]:
    """Return the best matches that are not shown already, if the exact words found little."""
    hits = [hit for section in exact["sections"] for hit in section["hits"]]
    for group in exact["results"].groups if exact["results"] else ():
        hits += [
            search.message_hit(group.id, group.title, h.message_id, h.snippet, h.time) for h in group.hits
        ]
    if len(hits) >= fusion.FEW_HITS or read_question(query).is_exact:
        return {}
    limit = _MAX_MATCHES if show_all else _MATCHES_AT_FIRST
    best = fusion.search(request.workspace, query, limit, kinds=_OWN_KINDS).matches
    matches = [match for match in best if match.hit.path not in {hit.path for hit in hits}]
    return {
        "matches": matches,
        "has_more": len(best) == limit == _MATCHES_AT_FIRST,
        "any": bool(hits or matches),
    }


def _catch_up(workspace: Workspace) -> None:
    """Embed what was just saved, so that it is found. Messages and long builds are the worker's job."""
    if not embeddings.status(workspace).is_building:
        embeddings.update_briefly(workspace, _CATCH_UP_SECONDS, messages=False)


def _find_by_words(request: Request, query: Query, *, show_all: bool) -> dict[str, object]:
    found = search.without_messages(request.workspace, query, 1000 if show_all else _HITS_PER_KIND)
    problems, results = found.problems, None
    try:
        results = messages.by_conversation(request.workspace, query, limit=_MAX_CONVERSATIONS)
    except Refusal as refusal:
        problems = search.with_problem(problems, refusal)
    sections = [
        {
            "kind": kind,
            "heading": _HEADINGS[kind],
            "total": total,
            "hits": [h for h in found.hits if h.kind == kind],
        }
        for kind, total in found.totals.items()
        if total
    ]
    return {
        "query": query,
        "base": get_script_prefix(),
        "sections": sections,
        "results": results,
        "coverage": results.coverage if results else None,
        "problems": problems,
        "any": bool(sections or (results and results.total)),
    }


app_name = "search"
urlpatterns = [
    path("search/", index, name="index"),
    path("api/search", as_json, name="api"),
]
