"""Undo and restore. GET previews; POST applies, or leads to the preview if something needs deciding."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from hermes_web.errors import OverLimit, Refusal
from hermes_web.features.changes import differences, timeline
from hermes_web.history import revert
from hermes_web.history.plan import Clashing, Plan
from hermes_web.pages import writes
from hermes_web.pages.providers import changing as provider_writes
from hermes_web.pages.request import Request
from hermes_web.saving import save


@require_http_methods(["GET", "POST"])
def undo(request: Request, change_id: str) -> HttpResponse:
    ledger, fields = request.workspace.ledger, request.POST or request.GET
    change = ledger.log.get(change_id)
    only = timeline.find_event(change, entry) if (entry := fields.get("entry")) else None
    context = {"change": change, "kept": {"entry": only.lineage if only else ""}}
    return _go_back(
        request,
        "history/undo.html",
        context,
        lambda: revert.revert(ledger, change, only, writes.choices(fields)),
    )


@require_http_methods(["GET", "POST"])
def restore(request: Request, change_id: str) -> HttpResponse:
    ledger, fields = request.workspace.ledger, request.POST or request.GET
    change, path = ledger.log.get(change_id), fields.get("path", "")
    seen = ledger.log.get(seen_id) if (seen_id := fields.get("seen")) else ledger.log.latest() or change
    context = {"change": change, "kept": {"path": path, "seen": seen.id}}
    return _go_back(
        request, "history/restore.html", context, lambda: revert.restore(ledger, change, path, seen)
    )


def _go_back(
    request: Request, template: str, context: Mapping[str, object], build: Callable[[], Plan]
) -> HttpResponse:
    if request.method == "GET":
        return _preview(request, template, context, build)
    try:
        plan = replace(build(), past_limit=bool(request.POST.get("past_limit")))
        if at_provider := provider_writes.undo(request, plan):
            return at_provider
        writes.apply(request, plan)
    except (Clashing, OverLimit):
        return writes.go(request, f"{request.path}?{_without_token(request.POST)}")
    return writes.done(request, reverse("history:index") if request.POST.get("previewed") else "")


def _preview(
    request: Request, template: str, context: Mapping[str, object], build: Callable[[], Plan]
) -> HttpResponse:
    found, refusal = None, None
    try:
        plan = replace(build(), choices=writes.choices(request.GET))
        found = differences.of_plan(request.workspace, replace(plan, past_limit=True))
        save(request.workspace, plan, dry_run=True)
    except Refusal as refused:
        refusal = refused
    return writes.form(request, template, {**context, "differences": found}, refusal)


def _without_token(fields: QueryDict) -> str:
    query = fields.copy()
    query.pop("csrfmiddlewaretoken", None)
    return query.urlencode()
