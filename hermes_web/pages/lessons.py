"""The Lessons pages: the list, one lesson, the preview of a fix, and marking a message in a transcript."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from django import template
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.history.plan import Plan
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.recall import embeddings
from hermes_web.text import secrets
from hermes_web.text.inputs import whole_number
from hermes_web.timeline import differences
from hermes_web.upkeep.lessons import candidates, index, queries, service
from skills.skill import Skill

register = template.Library()
register.filter("remedies", service.remedies)
PAGE_SIZE = 10
_QUOTED = 4
_OFFERED_TO_MERGE = 30


class ListForm(forms.PageForm):
    dismissed = forms.Flag()


class PulseForm(forms.Form):
    seen = forms.Text()


class DraftForm(forms.Form):
    text = forms.Text(default=None)
    store = forms.OneOf(["memory", "user"])
    save = forms.Flag()


class DecisionForm(forms.Form):
    verb = forms.OneOf(["split", "merge", "fixed", "dismiss", "undismiss"])
    other = forms.Text()
    message = forms.TextList()


@require_safe
def list_lessons(request: Request) -> HttpResponse:
    """Show a page of lessons as last indexed. The worker does the indexing."""
    workspace, form = request.workspace, ListForm.from_query(request)
    context: dict[str, object] = {"form": form, "has_model": not embeddings.model_problem(workspace)}
    try:
        revision, groups = index.revision(workspace), queries.groups(workspace)
        listed = [group for group in groups if (group.state == "dismissed") == form.dismissed]
        end = form.page * PAGE_SIZE
        context |= {
            "lessons": queries.describe(workspace, listed[end - PAGE_SIZE : end], _QUOTED),
            "has_more": len(listed) > end,
            "counts": Counter(group.state for group in groups),
            "revision": revision,
        }
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "lessons/index.html", context)


@require_safe
def pulse(request: Request) -> HttpResponse:
    """Have the list update itself once the worker has found something since it was shown."""
    with suppress(Refusal):
        if request.htmx and PulseForm.from_query(request).seen != index.revision(request.workspace):
            return responses.refresh(request)
    return HttpResponse(status=204)


@require_safe
def detail(request: Request, lesson_id: str) -> HttpResponse:
    """Show all of a lesson, with the forms that merge and split it."""
    workspace = request.workspace
    lesson = queries.get_lesson(workspace, lesson_id)
    others = [g for g in queries.groups(workspace) if g.id != lesson_id and g.state != "dismissed"]
    context = {"lesson": lesson, "others": queries.describe(workspace, others[:_OFFERED_TO_MERGE], 1)}
    return render(request, "lessons/detail.html", context)


@require_POST
def decide(request: Request, lesson_id: str) -> HttpResponse:
    """Merge, split or dismiss a lesson, or start its watch."""
    workspace, form = request.workspace, DecisionForm.from_body(request)
    lesson = queries.get_lesson(workspace, lesson_id)
    if form.verb == "merge":
        plan = service.merge(workspace, lesson, queries.get_lesson(workspace, form.other))
    elif form.verb == "split":
        plan = service.split(workspace, lesson, [whole_number(text) for text in form.message])
    elif form.verb == "fixed":
        plan = service.mark_fixed(workspace, lesson)
    else:
        plan = service.dismiss(workspace, lesson, undo=form.verb == "undismiss")
    writes.apply(request, plan)
    return responses.navigate(request, reverse("lessons:index"))


@require_http_methods(["GET", "POST"])
def fix(request: Request, lesson_id: str, remedy_id: str) -> HttpResponse:
    workspace = request.workspace
    lesson = queries.get_lesson(workspace, lesson_id)
    remedy = service.find_remedy(lesson, remedy_id)
    context = {"lesson": lesson, "remedy": remedy, "title": remedy.label, "has_store": remedy.verb == "add"}
    return _preview_or_save(
        request,
        {**context, "back": reverse("lessons:index")},
        remedy.draft,
        lambda text, store: service.plan_remedy(workspace, remedy, text, store),
        lambda plan: service.fix(workspace, lesson, remedy, plan),
    )


@require_http_methods(["GET", "POST"])
def remember(request: Request, session: str, number: int) -> HttpResponse:
    """Make an entry of a message, in the words that the user settles on."""
    workspace = request.workspace
    said = service.find_message(workspace, session, number)
    back = f"{reverse('sessions:conversation', args=[session])}?at={number}#m{number}"
    return _preview_or_save(
        request,
        {"title": service.REMEMBER, "has_store": True, "back": back},
        secrets.mask(candidates.own_words(said)),
        lambda text, store: service.remember(workspace, text, store),
        lambda plan: plan,
    )


@require_POST
def mark_wrong(request: Request, session: str, number: int) -> HttpResponse:
    workspace = request.workspace
    lesson_id, plan = service.mark_wrong(workspace, service.find_message(workspace, session, number))
    writes.apply(request, plan)
    index.update_briefly(workspace, 3)
    is_indexed = any(group.id == lesson_id for group in queries.groups(workspace))
    url = reverse("lessons:detail", args=[lesson_id]) if is_indexed else reverse("lessons:index")
    return responses.navigate(request, url)


@register.inclusion_tag("lessons/_by_version.html", takes_context=True)
def skill_record(context: template.RequestContext, skill: Skill) -> dict[str, object]:
    """Render a skill's uses, corrections and failures by version. Its page works without them."""
    with suppress(Refusal):
        return {"versions": queries.by_version(context["request"].workspace, skill)[:8], "skill": skill}
    return {}


def _preview_or_save(
    request: Request,
    context: dict[str, object],
    draft: str | None,
    plan_for: Callable[[str, str], Plan],
    complete: Callable[[Plan], Plan],
) -> HttpResponse:
    """Show what the typed text would change, and save it only if that very change was shown.

    A new entry needs no preview: the text in the form is the whole change.
    """
    form, refusal, shown = DraftForm.from_body(request), None, None
    text = draft if form.text is None else form.text
    try:
        if request.method == "POST" or text != "":
            plan = plan_for(text or "", form.store)
            if plan.edits and not context["has_store"]:
                shown = differences.of_plan(request.workspace, plan)
            if form.save:
                writes.require_confirmation(request, request.path, writes.content_of(shown))
                writes.apply(request, complete(plan))
                return responses.navigate(request, str(context["back"]))
    except Refusal as refused:
        refusal = refused
    token = writes.confirmation_token(request, request.path, writes.content_of(shown))
    context |= {"text": text, "has_text": draft is not None, "store": form.store, "differences": shown}
    return responses.render_form(request, "lessons/fix.html", {**context, "confirmation": token}, refusal)


app_name = "lessons"
urlpatterns = [
    path("lessons/", list_lessons, name="index"),
    path("lessons/pulse", pulse, name="pulse"),
    path("lessons/remember/<path:session>/<int:number>/", remember, name="remember"),
    path("lessons/wrong/<path:session>/<int:number>", mark_wrong, name="wrong"),
    path("lessons/<lesson_id>/", detail, name="detail"),
    path("lessons/<lesson_id>/decide", decide, name="decide"),
    path("lessons/<lesson_id>/fix/<remedy_id>/", fix, name="fix"),
]
