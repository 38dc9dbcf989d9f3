"""Searching everything at once."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.pages import api
from hermes_web.pages.recall.meaning import finding as meaning
from hermes_web.pages.request import Request
from hermes_web.pages.sessions import finding
from hermes_web.recall import search
from hermes_web.text.query import Query, parse
from sessions import search as messages

_EACH_KIND = 5
_CONVERSATIONS = 8
_HEADINGS = {
    "memory": msg("Memory"),
    "history": msg("Deleted from memory"),
    "skill": msg("Skills"),
    "session": msg("Conversation titles"),
}


@require_safe
def index(request: Request) -> HttpResponse:
    context: dict[str, object] = {"state": finding.state_of(request.workspace)} | meaning.mode(request)
    try:
        query = parse(request.GET.get("q", ""))
    except Refusal as refusal:
        return render(request, "search/index.html", context | {"problems": [refusal]})
    if query and context["by_meaning"]:
        context |= meaning.results(request, query)
    elif query:
        found = _find(request, query)
        if not found["any"] and (wider := query.as_prefix()) and (more := _find(request, wider))["any"]:
            found = more | {"widened": True}
        context |= found
    return render(request, "search/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    query, limit = parse(request.GET.get("q", "")), api.number(request, "limit", 20)
    if request.GET.get("semantic") == "1":
        return api.answer(meaning.as_json(request.workspace, query, limit))
    return api.answer(search.as_json(search.everything(request.workspace, query, limit), get_script_prefix()))


def _find(request: Request, query: Query) -> dict[str, object]:
    found = search.without_messages(request.workspace, query, 1000 if "all" in request.GET else _EACH_KIND)
    problems, results = found.problems, None
    try:
        results = messages.by_conversation(request.workspace, query, limit=_CONVERSATIONS)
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
