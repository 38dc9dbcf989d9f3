"""What search by meaning adds to the search page, and the page that matches skills to a request."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.pages.request import Request
from hermes_web.recall.meaning import building, fusion, skill_match
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace

_SHOWN, _MORE = 20, 100
_SKILLS = 10
_PATIENCE = 0.5


def mode(request: Request) -> dict[str, object]:
    """Meaning counts whenever the model is there, unless the address says `semantic=0`."""
    status = building.status(request.workspace)
    return {"meaning": status, "by_meaning": status.is_ready and request.GET.get("semantic") != "0"}


def results(request: Request, query: Query) -> dict[str, object]:
    limit = _MORE if "all" in request.GET else _SHOWN
    _catch_up(request.workspace)
    fused = fusion.search(request.workspace, query, limit, ask_provider=False)  # It has a section of its own.
    return {
        "query": query,
        "base": get_script_prefix(),
        "matches": fused.matches,
        "has_more": len(fused.matches) == limit == _SHOWN,
        "meaning": fused.status,
        "coverage": fused.found.coverage,
        "problems": fused.found.problems,
        "any": bool(fused.matches),
    }


def as_json(workspace: Workspace, query: Query, limit: int) -> dict[str, object]:
    _catch_up(workspace)
    return fusion.as_json(fusion.search(workspace, query, limit), get_script_prefix())


@require_safe
def skills(request: Request) -> HttpResponse:
    context: dict[str, object] = {}
    if text := request.GET.get("q", "").strip():
        _catch_up(request.workspace)
        try:
            context["ranking"] = skill_match.rank(request.workspace, text, _SKILLS)
        except Refusal as refusal:
            context["refusal"] = refusal
    return render(request, "meaning/skills.html", context | {"meaning": building.status(request.workspace)})


def _catch_up(workspace: Workspace) -> None:
    """An entry that was just saved is found at once. Messages and long builds are the worker's job."""
    if not building.status(workspace).is_building:
        building.briefly(workspace, _PATIENCE, messages=False)
