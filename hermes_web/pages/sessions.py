"""Listing, searching and deleting conversations. `transcript` has the pages of a single one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import urlencode

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.jobs import Job
from hermes_web.message import Message, msg
from hermes_web.pages import forms, responses, toasts, transcript, writes
from hermes_web.pages.request import Request
from hermes_web.pages.responses import streamed_download
from hermes_web.pages.transcript import conversations_pulse
from hermes_web.recall import search as everything
from hermes_web.text import inputs
from hermes_web.text.inputs import whole_number
from hermes_web.text.query import Filter, Query, parse
from sessions import as_json as session_json
from sessions import deletion, export, indexer, queries, search, service
from sessions.deletion import Deletion
from sessions.queries import Period
from sessions.search import ORDERS
from sessions.state_db import NoDatabase

_KIND_LABELS = {
    "own": msg("Yours"),
    "cron": msg("Scheduled jobs"),
    "subagent": msg("Subagents"),
    "file": msg("Only in files"),
    "archived": msg("Archived"),
    "hidden": msg("Hidden"),
}
_USUAL_FILTERS = {
    "role:user": msg("You said"),
    "role:assistant": msg("The agent said"),
    "role:tool": msg("Tool output"),
    "-source:cron": msg("No scheduled jobs"),
    "after:7d": msg("Past week"),
    "after:30d": msg("Past month"),
}
_PAGE_SIZE = 30
_RESULTS_PER_PAGE = 15
_MAX_TITLE_MATCHES = 5
_ORDER_LABELS = {"relevance": msg("Best match"), "newest": msg("Newest"), "oldest": msg("Oldest")}
_DEFAULT_DAYS = "90"
_QUICK_DELETE = 5
"""Seconds that a request waits for a deletion, before a page shows its progress."""
_FILTERS = ("source", "kind", "model", "since", "until", "folder")
"""Named as on the list of conversations, which hands them on."""


class ListForm(forms.SearchForm):
    """The search box and the filters. `within` comes from the box beside a transcript."""

    html_names: ClassVar = {"within": "in"}
    within = forms.Text()
    source = forms.Text()
    model = forms.Text()
    kind = forms.Text()
    since = forms.Text()
    until = forms.Text()
    folder = forms.Text()


class OrderForm(forms.Form):
    sort = forms.OneOf(ORDERS)


class JsonSearchForm(OrderForm, forms.LimitForm):
    q = forms.Text()
    offset = forms.Number(0, minimum=0)


class DeleteForm(forms.Form):
    """Conversations by id, or else by age and by the filters that the list hands on."""

    id = forms.TextList()
    days = forms.Text(default=_DEFAULT_DAYS, strip=True)
    q = forms.Text()
    source = forms.Text(strip=True)
    kind = forms.Text(strip=True)
    model = forms.Text(strip=True)
    since = forms.Text(strip=True)
    until = forms.Text(strip=True)
    folder = forms.Text()
    shrink = forms.Flag()
    preview = forms.Flag()


@dataclass(frozen=True)
class Chip:
    """A button that turns one filter of the query on or off."""

    label: Message | str
    is_on: bool
    query: str
    """The query once it is clicked."""


@require_safe
def index(request: Request) -> HttpResponse:
    """List or search. A fault of state.db is shown on the page, which recovers when that is mended."""
    form = ListForm.from_query(request)
    if form.within:
        fields = {"q": f"{Filter('in', form.within)} {form.q}", "sort": OrderForm.from_query(request).sort}
        return redirect(f"{request.path}?{urlencode(fields)}")
    context: dict[str, Any] = {"form": form, "state": conversations_pulse(request.workspace)}
    try:
        query, page = parse(form.q), forms.PageForm.from_query(request).page
        selection = _selection(form)
        context |= _listing(request, selection, page, 0 if query else _PAGE_SIZE)
        if query and "file" in context["listing"].kinds:
            found = everything.in_files(request.workspace, query, _PAGE_SIZE if page == 1 else 0, selection)
            context |= {"in_files": found, "problems": found.problems}
        context |= _results(request, query, selection, page) if query else {}
    except NoDatabase as refusal:
        context["nothing_yet"] = refusal.message
    except Refusal as refusal:
        context["problems"] = [refusal]
    return render(request, "sessions/index.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    form = JsonSearchForm.from_query(request)
    query, limit = parse(form.q), form.limit
    found = search.all_messages(request.workspace, query, limit=limit, offset=form.offset, order=form.sort)
    return responses.json_response(session_json.results(found))


@require_safe
def pulse(request: Request) -> HttpResponse:
    """Answer the pages that poll for changes to conversations."""
    return HttpResponse(conversations_pulse(request.workspace), content_type="text/plain")


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: Request) -> HttpResponseBase:
    """Preview the deletion of conversations, and carry it out once confirmed."""
    form = DeleteForm.from_body(request)

    workspace, jobs = request.workspace, request.served.deletions

    def carry_out(plan: Deletion) -> HttpResponse:
        job = jobs.reuse_or_start(
            workspace.folder,
            lambda _, progress: service.delete(workspace, plan, shrink=form.shrink, progress=progress),
            lambda _: False,
        )
        if not job.wait(_QUICK_DELETE):
            return redirect("sessions:deleting")
        if job.refusal:
            job.end()
            raise job.refusal
        return _report_deletion(request, job)

    if jobs.current(workspace.folder):  # It is running, or ended while the user was away.
        return redirect("sessions:deleting")
    if form.preview:
        return redirect(f"{request.path}?{urlencode(_selection_fields(form), doseq=True)}")
    return _preview_or_run(request, "delete", carry_out)


@require_safe
def deleting(request: Request) -> HttpResponse:
    """Show how far a long deletion is, and its outcome once it has ended."""
    job = request.served.deletions.current(request.workspace.folder)
    if job and not job.wait():
        return render(request, "sessions/deleting.html", {"job": job})
    return _report_deletion(request, job)


@require_POST
def stop_deleting(request: Request) -> HttpResponse:
    """Stop before the next conversation. What Hermes's command has deleted stays deleted."""
    if job := request.served.deletions.current(request.workspace.folder):
        if job.wait():
            return _report_deletion(request, job)
        job.end()
        toasts.warning(request, msg("Deleting was stopped. Some conversations may be gone already."))
    return redirect("sessions:index")


def _report_deletion(request: Request, job: Job | None) -> HttpResponse:
    if job:
        if isinstance(done := job.result, service.Deleted):
            toasts.success(request, done.message)
            for warning in done.warnings[:2]:
                toasts.warning(request, warning)
        elif job.refusal:
            toasts.warning(request, job.refusal.message)
        job.end()
    return responses.navigate(request, reverse("sessions:index"))


@require_http_methods(["GET", "HEAD", "POST"])
def export_all(request: Request) -> HttpResponseBase:
    """Download the conversations that the deletion's preview lists."""

    def carry_out(plan: Deletion) -> HttpResponseBase:
        pieces = export.export_many(request.workspace, plan.conversations)
        return streamed_download(pieces, "conversations.jsonl", "application/jsonl")

    return _preview_or_run(request, "export", carry_out)


def _chips(query: Query) -> list[Chip]:
    """Return the query's own filters and the usual ones."""
    applied = {
        str(item): Chip(_USUAL_FILTERS.get(str(item), str(item)), True, query.without(item))
        for item in query.filters
    }
    # A filter goes in front, where an open quote cannot swallow it and the last word stays the last.
    offered = {
        text: Chip(label, False, f"{text} {query.text.strip()}") for text, label in _USUAL_FILTERS.items()
    }
    return list((offered | applied).values())


def _results(request: Request, query: Query, selection: queries.Selection, page: int) -> dict[str, object]:
    """Search. If nothing matches, the last word is tried as a prefix."""

    def find(wanted: Query) -> search.Results:
        return search.by_conversation(
            request.workspace,
            wanted,
            limit=_RESULTS_PER_PAGE,
            offset=(page - 1) * _RESULTS_PER_PAGE,
            order=order,
            within=selection,
        )

    order, typed = OrderForm.from_query(request).sort, query
    if within := next((item for item in query.filters if item.name == "in" and not item.negated), None):
        results = search.best_messages(
            request.workspace,
            query,
            limit=_PAGE_SIZE,
            offset=(page - 1) * _PAGE_SIZE,
            order=order,
            within=selection,
        )
    else:
        results = find(query)
        if not results.total and (wider := query.as_prefix()) and (more := find(wider)).total:
            query, results = wider, more
    has_more = results.total > page * _PAGE_SIZE if within else len(results.counts) > page * _RESULTS_PER_PAGE
    titled = (
        queries.search_titles(request.workspace, query, _MAX_TITLE_MATCHES, selection) if page == 1 else []
    )
    return {
        "query": query,
        "widened": query is not typed,
        "results": results,
        "coverage": results.coverage,
        "titled": titled[:_MAX_TITLE_MATCHES],
        "chips": _chips(typed),
        "orders": _ORDER_LABELS,
        "order": order,
        **_pager(page, has_more),
    }


def _selection(form: forms.Values) -> queries.Selection:
    return queries.Selection(
        form.source,
        form.model,
        form.kind,
        inputs.parse_time(since) if (since := form.since) else None,
        inputs.parse_time(until, end_of_day=True) if (until := form.until) else None,
        folder=form.folder,
    )


def _listing(request: Request, selection: queries.Selection, page: int, limit: int) -> dict[str, object]:
    listing = queries.list_conversations(request.workspace, selection, limit=limit, offset=(page - 1) * limit)
    return {
        "listing": listing,
        "selection": selection,
        "is_filtered": selection != queries.Selection(),
        "kinds": [
            (kind, label, listing.kinds[kind])
            for kind, label in _KIND_LABELS.items()
            if kind in listing.kinds
        ],
        "bars": _bars(listing.activity),
        "coverage": indexer.coverage(request.workspace),
        **_pager(page, listing.total > page * _PAGE_SIZE),
    }


def _pager(page: int, has_more: bool) -> dict[str, object]:
    return {"previous_page": page - 1, "next_page": page + 1 if has_more else 0}


def _bars(periods: Sequence[Period]) -> list[dict[str, object]]:
    """Lay out the activity chart, in a drawing 100 high with 10 for each bar."""
    most = max((period.count for period in periods), default=1)
    heights = [max(100 * period.count // most, 5 if period.count else 0) for period in periods]
    return [
        {"period": period, "x": 10 * number, "y": 100 - height, "height": height}
        for number, (period, height) in enumerate(zip(periods, heights, strict=True))
    ]


def _preview_or_run(
    request: Request, action: str, carry_out: Callable[[Deletion], HttpResponseBase]
) -> HttpResponseBase:
    """Carry the action out if this very selection was shown, and otherwise show it."""
    form = DeleteForm.from_request(request)
    wanted, plan, refusal, note = _selection_fields(form), None, None, None
    try:
        plan = _plan(request, wanted)
        if request.method == "POST":
            writes.require_confirmation(request, action, wanted, plan.token, plan.files)
            return carry_out(plan)
        note = service.check(request.workspace, plan)
    except Refusal as error:
        refusal = error
    context: dict[str, object] = {"plan": plan, "wanted": wanted, "shrink": form.shrink, "note": note}
    if plan:
        context |= {
            "named": plan.conversations[: deletion.NAMED],
            "more": len(plan.conversations[deletion.NAMED :]),
            "by_source": deletion.count_by_source(plan.conversations),
            "by_age": deletion.count_by_age(plan.conversations),
            "confirmation": writes.confirmation_token(request, "delete", wanted, plan.token, plan.files),
            "export_confirmation": writes.confirmation_token(
                request, "export", wanted, plan.token, plan.files
            ),
        }
    if "id" not in wanted:  # Raises if state.db cannot be read.
        listing = queries.list_conversations(request.workspace, queries.Selection(), limit=0)
        # A value that no conversation has is still offered: dropping it would widen the selection.
        context |= {
            "sources": dict.fromkeys(filter(None, [*listing.sources, *wanted["source"]])),
            "models": dict.fromkeys(filter(None, [*listing.models, *wanted["model"]])),
            "folders": dict.fromkeys(filter(None, [*listing.folders, *wanted["folder"]])),
            "kinds": _KIND_LABELS,
            "searched": DeleteForm.from_query(request).q,
        }
    return responses.render_form(request, "sessions/delete.html", context, refusal)


def _selection_fields(form: forms.Values) -> dict[str, Sequence[str]]:
    """Return the fields that choose the conversations. A search hands on its `source:` filter."""
    if form.id:
        return {"id": form.id}
    wanted = {name: getattr(form, name) for name in _FILTERS}
    for found in parse(form.q).filters:
        if found.name == "source" and not found.negated:
            wanted["source"] = found.value
    wanted["days"] = form.days
    return {name: [value] for name, value in wanted.items()}


def _plan(request: Request, wanted: dict[str, Sequence[str]]) -> Deletion:
    if "id" in wanted:
        return deletion.plan_delete(request.workspace, wanted["id"])
    days, source, kind, model, since, until, folder = (wanted[name][0] for name in ("days", *_FILTERS))
    within = queries.Selection(
        model=model,
        kind=kind,
        folder=folder,
        after=inputs.parse_time(since) if since else None,
        before=inputs.parse_time(until, end_of_day=True) if until else None,
    )
    return deletion.plan_prune(request.workspace, whole_number(days), source, within=within)


app_name = "sessions"
# Only a conversation's address ends in a slash, so no id can be taken for another page.
urlpatterns = [
    path("sessions/", index, name="index"),
    path("sessions/state", pulse, name="state"),
    path("sessions/delete", delete, name="delete"),
    path("sessions/deleting", deleting, name="deleting"),
    path("sessions/deleting/stop", stop_deleting, name="stop_deleting"),
    path("sessions/export", export_all, name="export_all"),
    path("sessions/<path:name>/memory", transcript.memory, name="memory"),
    path("sessions/<path:name>/export", transcript.download, name="export"),
    path("sessions/<path:name>/messages/<int:number>", transcript.whole_message, name="message"),
    path("sessions/<path:name>/messages/<int:number>/around", transcript.around, name="around"),
    path("sessions/<path:name>/", transcript.conversation_page, name="conversation"),
    path("api/sessions/search", as_json, name="api"),
]
