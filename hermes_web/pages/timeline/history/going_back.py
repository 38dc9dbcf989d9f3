"""Undo and restore. GET previews; POST applies, or leads to the preview if something needs deciding."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import OverLimit, Refusal
from hermes_web.history import revert
from hermes_web.history.change import Change
from hermes_web.history.plan import Clashing, Plan
from hermes_web.pages import confirming, toasts, writes
from hermes_web.pages.providers import changing as provider_writes
from hermes_web.pages.request import Request
from hermes_web.saving import save
from hermes_web.text.merge import Side
from hermes_web.timeline.changes import differences, timeline
from hermes_web.workspace import Finding

Build = Callable[[Mapping[str, Side]], Plan]
"""Makes the plan, given the user's choices on conflicts."""


@require_http_methods(["GET", "POST"])
def undo(request: Request, change_id: str) -> HttpResponse:
    ledger, fields = request.workspace.ledger, request.POST or request.GET
    change = ledger.log.get(change_id)
    only = timeline.find_event(change, entry) if (entry := fields.get("entry")) else None
    return _go_back(
        request,
        "history/undo.html",
        change,
        {"entry": only.lineage if only else ""},
        lambda choices: revert.revert(ledger, change, only, choices),
        # An Undo button beside a change names it exactly, and has no preview that could be out of date.
        at_once="previewed" not in request.POST,
    )


@require_http_methods(["GET", "POST"])
def restore(request: Request, change_id: str) -> HttpResponse:
    ledger, fields = request.workspace.ledger, request.POST or request.GET
    change, path = ledger.log.get(change_id), fields.get("path", "")
    seen = ledger.log.get(seen_id) if (seen_id := fields.get("seen")) else ledger.log.latest() or change
    return _go_back(
        request,
        "history/restore.html",
        change,
        {"path": path, "seen": seen.id},
        lambda _: revert.restore(ledger, change, path, seen),
    )


def _go_back(
    request: Request,
    template: str,
    change: Change,
    kept: Mapping[str, str],
    build: Build,
    *,
    at_once: bool = False,
) -> HttpResponse:
    """`kept` are the fields that say what to take back."""
    context = {"change": change, "kept": kept}
    if request.method == "GET":
        return _preview(request, template, context, build)
    if not at_once and (stale := confirming.check(request, _shown(request, build))):
        toasts.error(request, stale.message)
        return writes.go(request, f"{request.path}?{urlencode(kept)}")
    try:
        plan = replace(build(writes.choices(request.POST)), past_limit=bool(request.POST.get("past_limit")))
        if at_provider := provider_writes.undo(request, plan):
            return at_provider
        writes.apply(request, plan)
    except (Clashing, OverLimit):
        return writes.go(request, f"{request.path}?{_without_token(request.POST)}")
    return writes.done(request, reverse("history:index") if request.POST.get("previewed") else "")


def _preview(request: Request, template: str, context: Mapping[str, object], build: Build) -> HttpResponse:
    # Made first: if the agent writes while the page is built, the token is the older of the two.
    token = confirming.token(request, _shown(request, build))
    found, refusal, choices = None, None, writes.choices(request.GET)
    warnings: list[Finding] = []
    try:
        plan = replace(build(choices), choices=choices)
        found = differences.of_plan(request.workspace, replace(plan, past_limit=True))
        warnings = save(request.workspace, plan, dry_run=True).warnings
    except Refusal as refused:
        refusal = refused
    context = {**context, "differences": found, "warnings": warnings, "confirmation": token}
    return writes.form(request, template, context, refusal)


def _shown(request: Request, build: Build) -> object:
    """What would change, or the conflicts, before any choice is made on the page."""
    try:
        plan = replace(build({}), past_limit=True)
        return request.path, confirming.content_of(differences.of_plan(request.workspace, plan))
    except Clashing as conflict:
        return request.path, conflict.clashes
    except Refusal as refusal:
        return request.path, refusal.code


def _without_token(fields: QueryDict) -> str:
    query = fields.copy()
    for name in ("csrfmiddlewaretoken", confirming.FIELD):
        query.pop(name, None)
    return query.urlencode()
