"""The history pages: the list of changes, memory at a point in time, comparing, undo and restore."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import ClassVar
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.cron.service import revert_job
from hermes_web.errors import NotFound, OverLimit, Refusal
from hermes_web.history import revert
from hermes_web.history.allowlist import JOBS
from hermes_web.history.log import Change, Filter
from hermes_web.history.plan import Plan, UnresolvedConflicts
from hermes_web.history.revert import Undone
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.saving import save
from hermes_web.text import inputs
from hermes_web.text.merge import Side
from hermes_web.timeline import changes, differences
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Finding, Workspace
from memory import queries, stores

PAGE_SIZE = 20
_FILE_CHIPS = (
    (stores.MEMORY, "MEMORY.md"),
    (stores.USER, "USER.md"),
    (stores.SOUL, "SOUL.md"),
    ("skills", msg("Skills")),
    (JOBS, msg("Scheduled jobs")),
    ("config.yaml", msg("Settings")),
)
Build = Callable[[Mapping[str, Side]], Plan]
"""Makes the plan, given the user's choices on conflicts."""


class FilterForm(forms.Form):
    path = forms.Text()
    actor = forms.Text()
    since = forms.Text()
    until = forms.Text()


class OlderForm(forms.Form):
    before = forms.Text()


class JsonLimitForm(forms.Form):
    limit = forms.Number()


class PointForm(forms.Form):
    """A point in history, by a change's id or by a time."""

    html_names: ClassVar = {"time": "point-time"}
    point = forms.Text()
    time = forms.Text()


class CompareForm(forms.Form):
    """Two points in history, and the path to compare between them."""

    html_names: ClassVar = {"old": "from", "old_time": "from-time", "new": "to", "new_time": "to-time"}
    old = forms.Text()
    old_time = forms.Text()
    new = forms.Text()
    new_time = forms.Text()
    path = forms.Text()


class UndoForm(forms.Form):
    entry = forms.Text()
    job = forms.Text()


class RestoreForm(forms.Form):
    """`seen` is the newest change that the user knew of."""

    path = forms.Text()
    seen = forms.Text()


@dataclass(frozen=True)
class Card:
    """A change with all that `history/_card.html` shows of it."""

    change: Change
    differences: Differences
    undone: Undone | None

    @property
    def undo_jobs_in(self) -> str:
        """The id for each job's own Undo button, if the change can be undone."""
        return "" if self.change.is_baseline else self.change.id

    @property
    def day(self) -> date:
        return self.change.time.date()


def cards(workspace: Workspace, changes: Iterable[Change]) -> list[Card]:
    return [
        Card(c, differences.of_change(workspace, c), revert.find_undone(workspace.ledger, c.id))
        for c in changes
    ]


@require_safe
def index(request: Request) -> HttpResponse:
    log, only = request.workspace.log, _filter(request)
    changes, older = _page(request, only)
    path = only.paths[0] if only.paths else ""
    location = request.workspace.ledger.projects.location(path)
    label = f"{location.parent.name}/{location.name}" if location else path
    context = {
        "cards": cards(request.workspace, changes),
        "form": FilterForm.from_query(request),
        "older": older,
        "path": path,
        "file_chips": dict(_FILE_CHIPS) | ({} if not path or path in dict(_FILE_CHIPS) else {path: label}),
        "actors": log.actors(),
        "is_filtered": only != Filter(),
    }
    return render(request, "history/index.html", context)


@require_safe
def change_page(request: Request, change_id: str) -> HttpResponse:
    found = request.workspace.log.get(change_id)
    return render(request, "history/change.html", {"card": cards(request.workspace, [found])[0]})


@require_safe
def entry_page(request: Request, lineage: str) -> HttpResponse:
    """List the changes to one entry, through its rewordings."""
    changes, older = _page(request, Filter(lineage=lineage))
    if not changes:
        raise NotFound(msg("History has no such entry."))
    steps = [(change, event) for change in changes for event in change.events if event.lineage == lineage]
    return render(request, "history/entry.html", {"steps": steps, "older": older})


@require_safe
def memory_at(request: Request) -> HttpResponse:
    """Show memory as it was after a change, or at a time."""
    form = PointForm.from_query(request)
    workspace = request.workspace
    point = _point(workspace, form.point, form.time)
    files = []
    for file in stores.LIMIT_KEYS if point else ():
        data = workspace.log.read(workspace.log.version(file, point.seq)) if point else None
        files.append(queries.describe(workspace, stores.find(workspace.home, file), data))
    return render(
        request, "history/at.html", {"point": point, "files": files, "began": workspace.log.began()}
    )


@require_safe
def compare(request: Request) -> HttpResponse:
    """Show the differences between two points in history."""
    form = CompareForm.from_query(request)
    workspace = request.workspace
    old, new = _point(workspace, form.old, form.old_time), _point(workspace, form.new, form.new_time)
    if new and not any(vars(form).values()):
        # The page opens on the last week of changes rather than on no difference at all.
        old = workspace.log.latest(
            Filter(until=max(new.time - timedelta(weeks=1), workspace.log.began() or new.time))
        )
    within = changes.resolve_path(workspace, form.path)
    context = {
        "form": form,
        "old": old,
        "new": new,
        "differences": differences.between(workspace, old, new, within) if old and new else None,
        "began": workspace.log.began(),
    }
    return render(request, "history/compare.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    limit = JsonLimitForm.from_query(request).limit or changes.DEFAULT_LIMIT
    return responses.json_response(
        changes.list_as_json(request.workspace.log.changes(_filter(request), limit))
    )


@require_http_methods(["GET", "POST"])
def undo(request: Request, change_id: str) -> HttpResponse:
    """Preview or undo one change, or its part in one entry or job."""
    ledger, form = request.workspace.ledger, UndoForm.from_request(request)
    change = ledger.log.get(change_id)
    only = changes.find_event(change, form.entry) if form.entry else None
    at_once = not forms.ConflictForm.from_body(request).previewed
    if request.method == "POST" and at_once and change.leaves_home:
        return responses.navigate(request, request.path)
    return _preview_or_apply(
        request,
        "history/undo.html",
        change,
        {"job": form.job} if form.job else {"entry": only.lineage if only else ""},
        lambda choices: (
            revert_job(change, form.job, choices)
            if form.job
            else revert.revert(ledger, change, only, choices)
        ),
        # An Undo button beside a change names it exactly, and has no preview that could be out of date.
        at_once=at_once,
    )


@require_http_methods(["GET", "POST"])
def restore(request: Request, change_id: str) -> HttpResponse:
    """Preview or restore the state after a change, for one path or for all."""
    ledger, form = request.workspace.ledger, RestoreForm.from_request(request)
    change, path = ledger.log.get(change_id), form.path
    seen = ledger.log.get(form.seen) if form.seen else ledger.log.latest() or change
    return _preview_or_apply(
        request,
        "history/restore.html",
        change,
        {"path": path, "seen": seen.id},
        lambda _: revert.restore(ledger, change, path, seen),
    )


def _filter(request: Request) -> Filter:
    wanted = vars(FilterForm.from_query(request))
    return changes.build_filter(request.workspace, **wanted)


def _page(request: Request, only: Filter) -> tuple[list[Change], str | None]:
    """Return one page of changes, and the id to go on from if there are older ones."""
    log = request.workspace.log
    before = log.get(change_id) if (change_id := OlderForm.from_query(request).before) else None
    changes = log.changes(replace(only, before=before), PAGE_SIZE + 1)
    return changes[:PAGE_SIZE], changes[PAGE_SIZE - 1].id if len(changes) > PAGE_SIZE else None


def _point(workspace: Workspace, change_id: str, time: str) -> Change | None:
    """Return the last change up to `time`, or else the one with that id, or else the latest."""
    log = workspace.log
    if time:
        return log.latest(Filter(until=inputs.parse_time(time, end_of_day=True)))
    return log.get(change_id) if change_id else log.latest()


def _preview_or_apply(
    request: Request,
    template: str,
    change: Change,
    kept: Mapping[str, str],
    build: Build,
    *,
    at_once: bool = False,
) -> HttpResponse:
    """Preview on a GET. On a POST apply, or lead to the preview if something needs deciding.

    `kept` are the fields that say what to take back. `at_once` needs no confirmation token.
    """
    form = forms.ConflictForm.from_body(request)
    context = {"change": change, "kept": kept}
    if request.method == "GET":
        return _preview(request, template, context, build)
    if not at_once and (stale := writes.check_confirmation(request, _confirmed_values(request, build))):
        toasts.error(request, stale.message)
        return responses.navigate(request, f"{request.path}?{urlencode(kept)}")
    from hermes_web.pages import providers  # The first page shows changes, and needs no provider.

    try:
        plan = replace(build(form.choices), past_limit=form.past_limit)
        if at_provider := providers.undo(request, plan):
            return at_provider
        writes.apply(request, plan)
    except (UnresolvedConflicts, OverLimit):
        return responses.navigate(request, f"{request.path}?{forms.body_as_query(request)}")
    return responses.refresh(request, reverse("history:index") if form.previewed else "")


def _preview(request: Request, template: str, context: Mapping[str, object], build: Build) -> HttpResponse:
    # Made first: if the agent writes while the page is built, the token is the older of the two.
    token = writes.confirmation_token(request, _confirmed_values(request, build))
    found, refusal, choices = None, None, forms.ConflictForm.from_query(request).choices
    warnings: list[Finding] = []
    try:
        plan = replace(build(choices), choices=choices)
        found = differences.of_plan(request.workspace, replace(plan, past_limit=True))
        warnings = save(request.workspace, plan, dry_run=True).warnings
    except Refusal as refused:
        refusal = refused
    context = {**context, "differences": found, "warnings": warnings, "confirmation": token}
    return responses.render_form(request, template, context, refusal)


def _confirmed_values(request: Request, build: Build) -> object:
    """Return what would change, or the conflicts, before any choice is made on the page."""
    try:
        plan = replace(build({}), past_limit=True)
        return request.path, writes.content_of(differences.of_plan(request.workspace, plan))
    except UnresolvedConflicts as unresolved:
        return request.path, unresolved.conflicts
    except Refusal as refusal:
        return request.path, refusal.code


app_name = "history"
urlpatterns = [
    path("history/", index, name="index"),
    path("history/at/", memory_at, name="at"),
    path("history/compare/", compare, name="compare"),
    path("history/entries/<lineage>/", entry_page, name="entry"),
    path("history/<change_id>/", change_page, name="change"),
    path("history/<change_id>/undo/", undo, name="undo"),
    path("history/<change_id>/restore/", restore, name="restore"),
    path("api/history", as_json, name="api"),
]
