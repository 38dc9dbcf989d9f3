"""The pages that use a language model: summaries, drafts, reviews, advice, and the model's settings.

A GET shows what would be sent, and only a POST sends it. The key goes in through a form and never comes out.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Refusal
from hermes_web.llm import endpoint
from hermes_web.llm.endpoint import RANGES, Settings
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.text.inputs import whole_number
from hermes_web.text.query import Query, parse
from hermes_web.timeline import skill_use
from hermes_web.upkeep.assist import (
    conversation_review,
    drafting,
    memory_review,
    proposals,
    skill_review,
    summaries,
    tasks,
    vetting,
)
from hermes_web.upkeep.assist.dialogue import Dialogue
from hermes_web.upkeep.assist.proposals import ReviewResult
from hermes_web.upkeep.assist.tasks import Asker, Task
from hermes_web.upkeep.tidy import rules, survey

Result = TypeVar("Result")


class EndpointForm(forms.Form):
    """The limits stay text, so that a mistyped one is shown again as it was typed."""

    url = forms.Text(strip=True)
    model = forms.Text()
    key = forms.Text()
    remove_key = forms.Checkbox()

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields.update({name: forms.Text() for name in RANGES})


class DraftForm(forms.Form):
    text = forms.Text(default=None)
    create = forms.Flag()


@dataclass
class TaskState(Generic[Result]):
    """A request to the model, before or after it was sent, as `assist/_ask.html` shows it."""

    task: Task[Result] | None = None
    result: Result | None = None
    refusal: Refusal | None = None
    confirmation: str = ""


@sensitive_post_parameters("key")
@require_http_methods(["GET", "POST"])
def model_settings(request: Request) -> HttpResponse:
    """Show or save the endpoint and its limits."""
    form = EndpointForm.from_body(request)
    workspace, saved, refusal = request.workspace, Settings(), None
    context: dict[str, object] = {"trial": preview_task(request, tasks.prepare_connection_test)}
    try:
        saved = endpoint.read_settings(workspace)
        context["endpoint"] = endpoint.find_endpoint(workspace, saved)
    except Refusal as missing:
        context["problem"] = missing
    fields = {"url": saved.url, "model": saved.model, **{name: str(n) for name, n in saved.limits().items()}}
    if request.method == "POST":
        try:
            endpoint.save_settings(workspace, _entered(saved, form))
            toasts.success(request, msg("Saved. Nothing was sent."))
            return redirect("assist:settings")
        except Refusal as refused:
            refusal, fields = refused, {name: getattr(form, name) for name in fields}
            fields["url"] = "" if set(fields["url"]) & set("@?") else fields["url"]  # It may hold a key.
    return responses.render_form(
        request, "assist/settings.html", {**context, **fields, "has_key": bool(saved.key)}, refusal
    )


@require_POST
def reset(request: Request) -> HttpResponse:
    """Delete the user's endpoint, key and limits."""
    endpoint.reset_settings(request.workspace)
    toasts.success(request, msg("Your model's address, its key and your limits were deleted."))
    return redirect("assist:settings")


@require_POST
def test_endpoint(request: Request) -> HttpResponse:
    """Send the trial request, and report the answer in a toast."""
    state = run_task(request, tasks.prepare_connection_test)
    if state.refusal:
        toasts.error(request, state.refusal.message)
    elif state.result:
        toasts.success(request, state.result)
    return redirect("assist:settings")


@require_http_methods(["GET", "POST"])
def summarise(request: Request, name: str) -> HttpResponse:
    talk = summaries.read_by_name(request.workspace, name)
    return _summaries(request, "assist/summary.html", {"conversation": talk.conversation}, [talk])


@require_http_methods(["GET", "POST"])
def summarise_top(request: Request) -> HttpResponse:
    """Summarise the conversations that match a search best."""
    query = parse(forms.SearchForm.from_query(request).q)
    return _summaries(
        request,
        "assist/top.html",
        {"query": query},
        summaries.read_best_matches(request.workspace, query),
        query,
    )


@require_http_methods(["GET", "POST"])
def review(request: Request, name: str) -> HttpResponse:
    """Ask what a conversation should have taught the agent."""
    talk = summaries.read_by_name(request.workspace, name)
    prepare = partial(conversation_review.prepare_review, dialogue=talk)
    return _render_proposals(request, "assist/review.html", {"conversation": talk.conversation}, prepare)


@require_http_methods(["GET", "POST"])
def draft(request: Request, name: str) -> HttpResponse:
    """Draft a skill from a conversation, with or without the model, and create it."""
    form = DraftForm.from_body(request)
    workspace, talk = request.workspace, summaries.read_by_name(request.workspace, name)
    context: dict[str, object] = {
        "conversation": talk.conversation,
        "signs": drafting.as_candidate(talk).signs,
    }
    try:
        text = form.text if form.text is not None else drafting.draft_skill(workspace, talk).text
        context["text"] = text
        if form.create and form.text is not None:
            plan = proposals.build_plan(
                workspace, proposals.Proposal("skill", "", text.replace("\r\n", "\n"))
            )
            writes.apply(request, plan)
            return responses.navigate(
                request, reverse("skills:detail", args=[plan.edits[0].path.split("/")[1]])
            )
    except Refusal as refusal:
        context["refusal"] = refusal
    return _render_proposals(
        request,
        "assist/draft.html",
        context,
        partial(conversation_review.prepare_draft, dialogue=talk),
        send=not form.create,
    )


@require_http_methods(["GET", "POST"])
def review_skill(request: Request, path: str) -> HttpResponse:
    skill = skill_use.load_library(request.workspace).find(path)
    prepare = partial(skill_review.prepare_review, skill=skill)
    return _render_proposals(request, "assist/skill.html", {"skill": skill}, prepare)


@require_http_methods(["GET", "POST"])
def merge_skills(request: Request) -> HttpResponse:
    form = forms.SkillPairForm.from_query(request)
    found = skill_use.load_library(request.workspace)
    kept, other = found.find(form.a), found.find(form.b)
    prepare = partial(skill_review.prepare_merge, kept=kept, other=other)
    return _render_proposals(request, "assist/merge.html", {"kept": kept, "other": other}, prepare)


@require_http_methods(["GET", "POST"])
def advise(request: Request) -> HttpResponse:
    """Show the model's wordings and scores for memory, and on a POST ask for new ones."""
    taken = survey.take_survey(request.workspace)
    state = run_task(request, partial(memory_review.prepare, survey=taken))
    found = sorted(rules.current_opinions(taken), key=lambda pair: pair[0].score)
    context = {
        "survey": taken,
        "asking": state,
        "reasons": [(vetting.REASONS[code], count) for code, count in (state.result or {}).items()],
        "wordings": [pair for pair in found if pair[0].kind != "score"],
        "scores": [(opinion, items[0]) for opinion, items in found if opinion.kind == "score"],
    }
    return render(request, "assist/tidy.html", context)


@require_POST
def clear_advice(request: Request) -> HttpResponse:
    rules.discard_opinions(request.workspace)
    return redirect("assist:tidy")


def preview_task(request: Request, prepare: Callable[[Asker], Task[Result]]) -> TaskState[Result]:
    """Prepare the task, and send nothing."""
    try:
        task = prepare(tasks.make_asker(request.workspace))
    except Refusal as refusal:
        return TaskState(refusal=refusal)
    return TaskState(task, confirmation=writes.confirmation_token(request, task.endpoint.id, task.outgoing))


def run_task(request: Request, prepare: Callable[[Asker], Task[Result]]) -> TaskState[Result]:
    """On a POST, send the task if its text and its destination are those that the page showed."""
    state = preview_task(request, prepare)
    if state.task and request.method == "POST":
        try:
            writes.require_confirmation(request, state.task.endpoint.id, state.task.outgoing)
            state.result = state.task.run()
        except Refusal as refusal:
            state.refusal = refusal
    return state


def _render_proposals(
    request: Request,
    template: str,
    context: Mapping[str, object],
    prepare: Callable[[Asker], Task[ReviewResult]],
    *,
    send: bool = True,
) -> HttpResponse:
    """Run or preview a task whose result is proposals, and render them as inbox items."""
    state = run_task(request, prepare) if send else preview_task(request, prepare)
    found = state.result.proposals if state.result else []
    items = [proposals.inbox_item(request.workspace, proposal.id) for proposal in found]
    return render(request, template, {**context, "asking": state, "items": items})


def _entered(saved: Settings, form: forms.Values) -> Settings:
    """Return the saved settings with the form's changes. An empty key field keeps the saved key."""
    limits = {name: whole_number(getattr(form, name)) for name in RANGES}
    url, key = form.url, form.key or ("" if form.remove_key else None)
    is_emptied = not url and form.model == saved.model
    return endpoint.changed_settings(saved, url, None if is_emptied else form.model, key, **limits)


def _summaries(
    request: Request,
    template: str,
    context: Mapping[str, object],
    talks: Sequence[Dialogue],
    query: Query | None = None,
) -> HttpResponse:
    """Render the model's summaries, or extracts until it has been asked."""
    state = run_task(request, partial(summaries.prepare, dialogues=talks, query=query))
    found = state.result or summaries.extracts(request.workspace, talks, query)
    return render(request, template, {**context, "asking": state, "summaries": found})


app_name = "assist"
urlpatterns = [
    path("settings/model/", model_settings, name="settings"),
    path("settings/model/reset", reset, name="reset"),
    path("settings/model/test", test_endpoint, name="test"),
    path("sessions/summary", summarise_top, name="top"),
    path("sessions/<path:name>/summary", summarise, name="summary"),
    path("sessions/<path:name>/review", review, name="review"),
    path("sessions/<path:name>/draft", draft, name="draft"),
    path("skills/review/<path:path>/", review_skill, name="review_skill"),
    path("skills/merge/", merge_skills, name="merge"),
    path("tidy/advise/", advise, name="tidy"),
    path("tidy/advise/clear", clear_advice, name="clear"),
]
