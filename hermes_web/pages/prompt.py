"""What the agent sees: a conversation's prompt by part, two prompts compared, and making it shorter."""

from collections.abc import Iterator
from contextlib import suppress

from django import template
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.errors import Refusal
from hermes_web.hermes import version
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.upkeep.prompt import queries, savings
from hermes_web.upkeep.prompt.queries import Part, Prompt
from memory import queries as memory_queries

register = template.Library()
_EDITED_AT = {
    "soul": "memory:soul",
    "memory": "memory:index",
    "user": "memory:index",
    "skills": "skills:index",
    "context": "projects:index",
    "other": "",
}


class PromptForm(forms.Form):
    session = forms.Text(strip=True)
    platform = forms.Text(strip=True)


class CompareForm(forms.Form):
    a = forms.Text(strip=True)
    b = forms.Text(strip=True)


class TrimForm(forms.Form):
    skill = forms.TextList()


@require_safe
def index(request: Request) -> HttpResponse:
    """Show a stored prompt, and below it the memory that a new conversation gets, which needs none."""
    workspace, form = request.workspace, PromptForm.from_query(request)
    files = [file for file in memory_queries.read_all(workspace) if not file.store.is_shelf]
    context: dict[str, object] = {
        "text": memory_queries.prompt_text(workspace),
        "hidden": [(file, entry) for file in files for entry in file.entries if entry.hidden],
        "unreadable": [file for file in files if not file.readable],
        "release": version.detect(workspace.home),
        "caveat": queries.CAVEAT,
    }
    try:
        found = queries.survey(workspace, form.session, form.platform)
        context["survey"] = found
        context["parts"] = [(part, _EDITED_AT[part.name]) for part in found.shown.parts]
        context["longest"] = max(p.chars for p in [found.shown, *found.by_platform, *found.over_time])
        context["saving"] = savings.find(workspace)
    except Refusal as refusal:
        context["problem"] = refusal.message
    return render(request, "prompt/index.html", context)


@require_safe
def compare(request: Request) -> HttpResponse:
    """Show what differs between two conversations' prompts. By default, between the latest two."""
    form, workspace = CompareForm.from_query(request), request.workspace
    recent = queries.recent_prompts(workspace)
    before, after = (
        queries.get_prompt(workspace, name) if name else next(iter(default), None)
        for name, default in ((form.a, recent[1:]), (form.b, recent))
    )
    choices = {prompt.session_id: prompt for prompt in [*recent, before, after] if prompt}
    context = {"before": before, "after": after, "choices": choices.values(), "caveat": queries.CAVEAT}
    changes = queries.compare(before, after) if before and after else []
    return render(request, "prompt/compare.html", {**context, "changes": changes})


@require_http_methods(["GET", "HEAD", "POST"])
def trim(request: Request) -> HttpResponse:
    """Preview switching off the unused skills, and switch off the ticked ones."""
    workspace, platform = request.workspace, PromptForm.from_query(request).platform
    ticked, saving, refusal = TrimForm.from_body(request).skill, None, None
    context: dict[str, object] = {"platform": platform, "platforms": []}
    try:
        with suppress(Refusal):
            context["platforms"] = savings.platforms(workspace)
        saving = savings.find(workspace, platform)
        if request.method == "POST":
            writes.require_confirmation(request, saving.platform, saving.names)
            chosen = saving.without(set(saving.names) - set(ticked))
            if writes.apply(request, savings.plan(workspace, chosen)).change_id:
                toasts.success(request, savings.RESTART_NOTE)
            return responses.navigate(request, reverse("prompt:index"))
    except Refusal as raised:
        refusal = raised
    if saving:
        listed = saving.index.skills
        context["saving"] = saving
        context["rows"] = [(s, listed[s.name], not refusal or s.name in ticked) for s in saving.skills]
        context["confirmation"] = writes.confirmation_token(request, saving.platform, saving.names)
    return responses.render_form(request, "prompt/trim.html", context, refusal)


@register.filter
def bar_segments(prompt: Prompt, longest: int) -> Iterator[tuple[Part, str, str]]:
    """Yield each part with its start and width, in percent of the longest prompt on the page."""
    start = 0.0
    for part in prompt.parts:
        if part.chars:
            width = 100 * part.chars / longest
            yield part, f"{start:.2f}", f"{width:.2f}"
            start += width


app_name = "prompt"
urlpatterns = [
    path("memory/prompt/", index, name="index"),
    path("memory/prompt/compare/", compare, name="compare"),
    path("memory/prompt/trim/", trim, name="trim"),
]
