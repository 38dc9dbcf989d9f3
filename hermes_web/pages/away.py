"""The page for reviewing new conversations, now or on a schedule, and for notices."""

from collections.abc import Mapping
from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.translation import get_language, to_locale
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Refusal
from hermes_web.inbox import notices
from hermes_web.llm.endpoint import Endpoint, find_endpoint
from hermes_web.message import msg
from hermes_web.pages import assist, forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.text.inputs import whole_number
from hermes_web.upkeep.assist import proposals, recent_review, review_log
from sessions import proposed


class ScheduleForm(forms.Form):
    hours = forms.Text(strip=True)
    tokens = forms.Text()


class NoticesForm(forms.Form):
    target = forms.Text(strip=True)
    urgent = forms.Checkbox()
    weekly = forms.Checkbox()


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    """Show what a review would send, and on a POST send it."""
    return _page(request, send=True)


@require_POST
def schedule(request: Request) -> HttpResponse:
    """Save the schedule, for the model that the page named."""
    form = ScheduleForm.from_body(request)
    try:
        hours, chosen = whole_number(form.hours or "0"), ""
        if hours:
            writes.require_confirmation(request, chosen := find_endpoint(request.workspace).id)
        review_log.save_schedule(
            request.workspace, review_log.Schedule(hours, whole_number(form.tokens), chosen)
        )
    except Refusal as refusal:
        return _page(request, {"schedule": form}, refusal)
    toasts.success(request, msg("Saved. Nothing was sent."))
    return redirect("away:index")


@require_POST
def save_notices(request: Request) -> HttpResponse:
    form = NoticesForm.from_body(request)
    try:
        if form.target:
            writes.require_confirmation(request, "notices")
        language = to_locale(get_language() or "en")
        notices.save_settings(request.workspace, notices.Settings(**vars(form), language=language))
    except Refusal as refusal:
        return _page(request, {"notices": form}, refusal)
    toasts.success(request, msg("Saved. Nothing was sent."))
    return redirect("away:index")


@require_POST
def test_notices(request: Request) -> HttpResponse:
    try:
        writes.require_confirmation(request, "test", notices.read_settings(request.workspace).target)
        notices.send_test(request.workspace)
        toasts.success(request, msg("Hermes sent the test message."))
    except Refusal as refusal:
        toasts.error(request, refusal.message)
    return redirect("away:index")


def _page(
    request: Request, typed: Mapping[str, object] = {}, refusal: Refusal | None = None, *, send: bool = False
) -> HttpResponse:
    workspace = request.workspace
    state = (assist.run_task if send else assist.preview_task)(request, recent_review.prepare)
    if state.result is not None:
        state.task = None  # Its messages are reviewed now.
    endpoint: Endpoint | None = None
    with suppress(Refusal):
        proposed.drop_orphans(workspace)
    with suppress(Refusal):
        endpoint = find_endpoint(workspace)
    planned, told = review_log.read_schedule(workspace), notices.read_settings(workspace)
    made = {proposal.id for proposal in state.result.proposals} if state.result else set()
    context = {
        "asking": state,
        "items": [proposals.inbox_item(workspace, i) for i in proposals.waiting_ids(workspace) if i in made],
        "days": recent_review.DAYS,
        "endpoint": endpoint,
        "schedule": planned,
        "is_paused": planned.is_paused(endpoint),
        "runs": [
            (run, review_log.read_sent(workspace, run)) for run in review_log.read_progress(workspace).runs
        ],
        "notices": told,
        "saved_target": told.target,
        "problem": notices.read_state(workspace).problem,
        "tokens": {
            "schedule": writes.confirmation_token(request, endpoint.id if endpoint else ""),
            "notices": writes.confirmation_token(request, "notices"),
            "test": writes.confirmation_token(request, "test", told.target),
        },
    }
    return responses.render_form(request, "inbox/away.html", {**context, **typed}, refusal)


app_name = "away"
urlpatterns = [
    path("inbox/away/", index, name="index"),
    path("inbox/away/schedule", schedule, name="schedule"),
    path("inbox/away/notices", save_notices, name="notices"),
    path("inbox/away/notices/test", test_notices, name="test"),
]
