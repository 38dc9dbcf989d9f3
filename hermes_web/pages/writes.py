"""The shared end of every form that changes something: apply the plan, offer Undo, go back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from hermes_web.errors import Refusal
from hermes_web.history.plan import Plan
from hermes_web.message import msg, msg_n
from hermes_web.pages import errors, toasts
from hermes_web.pages.request import Request
from hermes_web.saving import Saved, save
from hermes_web.text.merge import Side
from hermes_web.timeline.changes import summary
from hermes_web.workspace import Finding

_CHOICE = "choice-"


def apply(request: Request, plan: Plan, notes: Sequence[Finding] = ()) -> Saved:
    """Save the plan with the form's conflict choices, and say what happened. Raises `Refusal`.

    `notes` are what only the plan's author knows, such as files that it left out.
    """
    saved = save(request.workspace, replace(plan, choices={**choices(request.POST), **plan.choices}))
    announce(request, saved.change_id, [*saved.warnings, *notes])
    return saved


def announce(request: Request, change_id: str | None, warnings: Sequence[Finding] = ()) -> None:
    """Say what a change did, with its Undo and its warnings."""
    if change_id:
        toasts.success(request, summary.summarise(request.workspace.log.get(change_id)), change_id)
    else:
        toasts.success(request, msg("Nothing needed changing."))
    warn(request, warnings)


def warn(request: Request, warnings: Sequence[Finding]) -> None:
    """Show one warning of each kind, and count the rest: toasts travel in a cookie, which is small."""
    first = {warning.code: warning for warning in reversed(warnings)}
    for warning in (warning for warning in warnings if warning is first[warning.code]):
        message = warning.message
        if others := sum(other.code == warning.code for other in warnings) - 1:
            message = msg_n(
                "%(warning)s There is %(count)s more like it.",
                "%(warning)s There are %(count)s more like it.",
                others,
                warning=message,
            )
        toasts.warning(request, message)


def done(request: Request, url: str = "") -> HttpResponse:
    """With htmx, update the page in place. Otherwise go to `url`, or back to where the form was."""
    return toasts.show_in_place("saved") if request.htmx else redirect(url or _origin(request))


def go(request: Request, url: str) -> HttpResponse:
    """Leave the page, with or without htmx."""
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def form(
    request: Request, template: str, context: Mapping[str, object], refusal: Refusal | None = None
) -> HttpResponse:
    """Show a form. After a refusal `context` holds the draft, and `_refusal.html` says what to do."""
    status = errors.status_of(refusal) if refusal and request.method == "POST" and not request.htmx else 200
    extra = {"refusal": refusal, "choices": choices(request.POST or request.GET)}
    return render(request, template, {**context, **extra}, status=status)


def choices(fields: QueryDict) -> dict[str, Side]:
    """The decisions that `_refusal.html` asked for."""
    chosen = {name.removeprefix(_CHOICE): fields[name] for name in fields if name.startswith(_CHOICE)}
    return {key: cast(Side, side) for key, side in chosen.items() if side in get_args(Side)}


def _origin(request: Request) -> str:
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else reverse("overview:index")
