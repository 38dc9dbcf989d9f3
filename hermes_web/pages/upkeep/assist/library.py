"""Conversations worth a skill, and the model's review and merge of skills."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Refusal
from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.assist import asking
from hermes_web.timeline import skill_use
from hermes_web.upkeep.assist import candidates, skill_review


@require_safe
def worth_a_skill(request: Request) -> HttpResponse:
    context: dict[str, object] = {"looked_at": candidates.LOOKED_AT}
    try:
        context["candidates"] = candidates.find(request.workspace)
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "assist/candidates.html", context)


@require_http_methods(["GET", "POST"])
def review(request: Request, path: str) -> HttpResponse:
    skill = skill_use.load_library(request.workspace).find(path)
    prepare = partial(skill_review.prepare_review, skill=skill)
    return asking.for_proposals(request, "assist/skill.html", {"skill": skill}, prepare)


@require_http_methods(["GET", "POST"])
def merge(request: Request) -> HttpResponse:
    found = skill_use.load_library(request.workspace)
    kept, other = (found.find(request.GET.get(key, "")) for key in "ab")
    prepare = partial(skill_review.prepare_merge, kept=kept, other=other)
    return asking.for_proposals(request, "assist/merge.html", {"kept": kept, "other": other}, prepare)
