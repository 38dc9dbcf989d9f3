"""Looking at history."""

from dataclasses import replace
from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import NotFound
from hermes_web.history.change import Change
from hermes_web.history.log import Filter
from hermes_web.message import msg
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.pages.timeline.history.cards import cards
from hermes_web.text import when
from hermes_web.timeline.changes import differences, timeline
from memory import queries, stores

PAGE_SIZE = 20
_FILE_CHIPS = (
    (stores.MEMORY, "MEMORY.md"),
    (stores.USER, "USER.md"),
    (stores.SOUL, "SOUL.md"),
    ("skills", msg("Skills")),
    ("config.yaml", msg("Settings")),
)


@require_safe
def index(request: Request) -> HttpResponse:
    log, only = request.workspace.log, _filter(request)
    changes, older = _page(request, only)
    path = only.paths[0] if only.paths else ""
    context = {
        "cards": cards(request.workspace, changes),
        "older": older,
        "path": path,
        "file_chips": dict(_FILE_CHIPS) | ({} if not path or path in dict(_FILE_CHIPS) else {path: path}),
        "actors": log.actors(),
        "is_filtered": only != Filter(),
    }
    return render(request, "history/index.html", context)


@require_safe
def change(request: Request, change_id: str) -> HttpResponse:
    found = request.workspace.log.get(change_id)
    return render(request, "history/change.html", {"card": cards(request.workspace, [found])[0]})


@require_safe
def entry(request: Request, lineage: str) -> HttpResponse:
    changes, older = _page(request, Filter(lineage=lineage))
    if not changes:
        raise NotFound(msg("History has no such entry."))
    steps = [(change, event) for change in changes for event in change.events if event.lineage == lineage]
    return render(request, "history/entry.html", {"steps": steps, "older": older})


@require_safe
def at(request: Request) -> HttpResponse:
    """Memory as it was after a change, or at a time."""
    workspace = request.workspace
    point = _point(request, "point")
    files = []
    for file in stores.LIMIT_KEYS if point else ():
        data = workspace.log.read(workspace.log.version(file, point.seq)) if point else None
        files.append(queries.describe(workspace, stores.find(workspace.home, file), data))
    return render(
        request, "history/at.html", {"point": point, "files": files, "began": workspace.log.began()}
    )


@require_safe
def compare(request: Request) -> HttpResponse:
    workspace = request.workspace
    old, new = _point(request, "from"), _point(request, "to")
    if new and not request.GET:
        # The page opens on the last week of changes rather than on no difference at all.
        old = workspace.log.latest(
            Filter(until=max(new.time - timedelta(weeks=1), workspace.log.began() or new.time))
        )
    within = timeline.resolve_path(workspace, request.GET.get("path", ""))
    context = {
        "old": old,
        "new": new,
        "differences": differences.between(workspace, old, new, within) if old and new else None,
        "began": workspace.log.began(),
    }
    return render(request, "history/compare.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    limit = api.number(request, "limit", timeline.DEFAULT_LIMIT)
    return api.answer(timeline.as_json(request.workspace.log.changes(_filter(request), limit)))


def _filter(request: Request) -> Filter:
    wanted = {name: request.GET.get(name, "") for name in ("path", "actor", "since", "until")}
    return timeline.build_filter(request.workspace, **wanted)


def _page(request: Request, only: Filter) -> tuple[list[Change], str | None]:
    """One page of changes, and the id to go on from if there are older ones."""
    log = request.workspace.log
    before = log.get(request.GET["before"]) if request.GET.get("before") else None
    changes = log.changes(replace(only, before=before), PAGE_SIZE + 1)
    return changes[:PAGE_SIZE], changes[PAGE_SIZE - 1].id if len(changes) > PAGE_SIZE else None


def _point(request: Request, name: str) -> Change | None:
    """`NAME-time` picks the last change up to then, and `NAME` a change by id. Without either, the latest."""
    log = request.workspace.log
    if time := request.GET.get(f"{name}-time"):
        return log.latest(Filter(until=when.parse(time, end_of_day=True)))
    return log.get(request.GET[name]) if request.GET.get(name) else log.latest()
