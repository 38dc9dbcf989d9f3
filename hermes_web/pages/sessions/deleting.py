"""Deleting conversations: the preview, the export that it offers, and the deletion."""

from collections.abc import Callable, Sequence
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.pages import confirming, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.pages.sessions import chips
from hermes_web.pages.sessions.reading import attachment
from hermes_web.text import when
from hermes_web.text.numbers import whole_number
from hermes_web.text.query import parse
from sessions import deletion, export, queries, service, tally
from sessions.deletion import Deletion

_DEFAULT_DAYS = "90"
_FILTERS = ("source", "kind", "model", "since", "until")
"""Named as on the list of conversations, which hands them on."""


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: Request) -> HttpResponseBase:
    def carry_out(plan: Deletion) -> HttpResponse:
        done = service.delete(request.workspace, plan, shrink="shrink" in request.POST)
        toasts.success(request, done.message)
        for warning in done.warnings[:2]:
            toasts.warning(request, warning)
        return redirect("sessions:index")

    if "preview" in request.POST:
        return redirect(f"{request.path}?{urlencode(_wanted(request.POST), doseq=True)}")
    return _confirmed(request, "delete", carry_out)


@require_http_methods(["GET", "HEAD", "POST"])
def export_all(request: Request) -> HttpResponseBase:
    def carry_out(plan: Deletion) -> HttpResponseBase:
        pieces = export.export_many(request.workspace, plan.conversations)
        return attachment(pieces, "conversations.jsonl", "application/jsonl")

    return _confirmed(request, "export", carry_out)


def _confirmed(
    request: Request, action: str, carry_out: Callable[[Deletion], HttpResponseBase]
) -> HttpResponseBase:
    """Carry the action out if this very selection was shown, and otherwise show it."""
    fields = request.POST if request.method == "POST" else request.GET
    wanted, plan, refusal = _wanted(fields), None, None
    try:
        plan = _plan(request, wanted)
        if request.method == "POST":
            confirming.redeem(request, action, wanted, plan.token, plan.files)
            return carry_out(plan)
        service.check(request.workspace, plan)
    except Refusal as error:
        refusal = error
    context: dict[str, object] = {"plan": plan, "wanted": wanted, "shrink": "shrink" in fields}
    if plan:
        context |= {
            "named": plan.conversations[: deletion.NAMED],
            "more": len(plan.conversations[deletion.NAMED :]),
            "by_source": tally.by_source(plan.conversations),
            "by_age": tally.by_age(plan.conversations),
            "confirmation": confirming.token(request, "delete", wanted, plan.token, plan.files),
            "export_confirmation": confirming.token(request, "export", wanted, plan.token, plan.files),
        }
    if "id" not in wanted:  # Raises if state.db cannot be read.
        listing = queries.list_conversations(request.workspace, queries.Selection(), limit=0)
        # A value that no conversation has is still offered: dropping it would widen the selection.
        context |= {
            "sources": dict.fromkeys(filter(None, [*listing.sources, *wanted["source"]])),
            "models": dict.fromkeys(filter(None, [*listing.models, *wanted["model"]])),
            "kinds": chips.KINDS,
            "searched": request.GET.get("q", ""),
        }
    return writes.form(request, "sessions/delete.html", context, refusal)


def _wanted(fields: QueryDict) -> dict[str, Sequence[str]]:
    """The fields that choose the conversations. A search hands on its `source:` filter."""
    if "id" in fields:
        return {"id": fields.getlist("id")}
    wanted = {name: fields.get(name, "").strip() for name in _FILTERS}
    for found in parse(fields.get("q", "")).filters:
        if found.name == "source" and not found.negated:
            wanted["source"] = found.value
    wanted["days"] = fields.get("days", _DEFAULT_DAYS).strip()
    return {name: [value] for name, value in wanted.items()}


def _plan(request: Request, wanted: dict[str, Sequence[str]]) -> Deletion:
    if "id" in wanted:
        return deletion.plan_delete(request.workspace, wanted["id"])
    days, source, kind, model, since, until = (wanted[name][0] for name in ("days", *_FILTERS))
    within = queries.Selection(
        model=model,
        kind=kind,
        after=when.parse(since) if since else None,
        before=when.parse(until, end_of_day=True) if until else None,
    )
    return deletion.plan_prune(request.workspace, whole_number(days), source, within=within)
