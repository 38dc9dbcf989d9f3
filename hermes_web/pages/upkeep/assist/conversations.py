"""Summarising a conversation, reviewing it, and drafting a skill from it."""

from collections.abc import Mapping, Sequence
from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.assist import asking
from hermes_web.text.query import Query, parse
from hermes_web.upkeep.assist import candidates, lessons, proposal, replay, summaries
from hermes_web.upkeep.assist.dialogue import Dialogue


@require_http_methods(["GET", "POST"])
def summarise(request: Request, name: str) -> HttpResponse:
    talk = summaries.named(request.workspace, name)
    return _summaries(request, "assist/summary.html", {"conversation": talk.conversation}, [talk])


@require_http_methods(["GET", "POST"])
def summarise_top(request: Request) -> HttpResponse:
    query = parse(request.GET.get("q", ""))
    return _summaries(
        request, "assist/top.html", {"query": query}, summaries.top(request.workspace, query), query
    )


@require_http_methods(["GET", "POST"])
def review(request: Request, name: str) -> HttpResponse:
    talk = summaries.named(request.workspace, name)
    prepare = partial(lessons.prepare_review, talk=talk)
    return asking.for_proposals(request, "assist/review.html", {"conversation": talk.conversation}, prepare)


@require_http_methods(["GET", "POST"])
def draft(request: Request, name: str) -> HttpResponse:
    workspace, talk = request.workspace, summaries.named(request.workspace, name)
    context: dict[str, object] = {"conversation": talk.conversation, "signs": candidates.weigh(talk).signs}
    try:
        text = request.POST["text"] if "text" in request.POST else replay.draft(workspace, talk).text
        context["text"] = text
        if "create" in request.POST and "text" in request.POST:
            plan = proposal.plan(workspace, proposal.Proposal("skill", "", text.replace("\r\n", "\n")))
            writes.apply(request, plan)
            return writes.go(request, reverse("skills:detail", args=[plan.edits[0].path.split("/")[1]]))
    except Refusal as refusal:
        context["refusal"] = refusal
    return asking.for_proposals(
        request,
        "assist/draft.html",
        context,
        partial(lessons.prepare_draft, talk=talk),
        send="create" not in request.POST,
    )


def _summaries(
    request: Request,
    template: str,
    context: Mapping[str, object],
    talks: Sequence[Dialogue],
    query: Query | None = None,
) -> HttpResponse:
    state = asking.ask(request, partial(summaries.prepare, dialogues=talks, query=query))
    found = state.result or summaries.extracts(request.workspace, talks, query)
    return render(request, template, {**context, "asking": state, "summaries": found})
