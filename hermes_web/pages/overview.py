"""The overview, or a welcome where there is no home yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from hermes_web.app.site import DEMO
from hermes_web.demo import QUESTION
from hermes_web.doctor import checks
from hermes_web.hermes.entries import DELIMITER
from hermes_web.pages.history import cards
from hermes_web.pages.request import Request
from hermes_web.setup import profiles, pruning
from hermes_web.workspace import Workspace
from memory import queries
from memory.queries import MemoryFile

_SAMPLES = 45
_CHART_SPAN = timedelta(days=90)


@dataclass(frozen=True)
class Chart:
    """How full each memory file was over time."""

    start: datetime
    lines: Sequence[tuple[MemoryFile, str]]
    """Each file with its SVG points, in a box 100 wide and 100 high whose top is the limit."""


def size_over_time(workspace: Workspace, files: Sequence[MemoryFile]) -> Chart | None:
    """Return the chart, or `None` until there is more than a first record to draw."""
    began, last = workspace.log.began(), workspace.log.last_recorded()
    if began is None or last is None or last[0] < 2:
        return None
    now = datetime.now().astimezone()
    start = max(began, now - _CHART_SPAN)
    moments = [start + (now - start) * i / _SAMPLES for i in range(_SAMPLES + 1)]
    return Chart(start, [(file, _points(workspace, file, moments)) for file in files])


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    if not workspace.home.path.is_dir():
        return render(request, "overview/welcome.html", {"demo_url": f"/p/{DEMO}/"})
    files = [file for file in queries.read_all(workspace) if not file.store.is_shelf]
    findings = checks.GROUPS_BY_NAME["memory"].run(workspace) + checks.examine(workspace, pruning.check)
    context = {
        "files": files,
        "demo_question": QUESTION,
        "findings": [finding for finding in findings if finding.level in ("warning", "error")],
        "cards": cards(workspace, workspace.log.changes(limit=5)),
        "chart": size_over_time(workspace, files),
    }
    return render(request, "overview/index.html", context)


@require_POST
def create_home(request: Request) -> HttpResponse:
    profiles.create_home(request.workspace)
    return redirect("memory:index")


def _points(workspace: Workspace, file: MemoryFile, moments: Sequence[datetime]) -> str:
    points = []
    for i, moment in enumerate(moments):
        sizes = workspace.log.sizes(file.store.path, moment) or []
        chars = sum(sizes) + len(DELIMITER) * max(len(sizes) - 1, 0)
        points.append(f"{100 * i / _SAMPLES:.1f},{100 - min(100, 100 * chars / (file.store.limit or 1)):.1f}")
    return " ".join(points)


app_name = "overview"
urlpatterns = [
    path("", index, name="index"),
    path("create-home", create_home, name="create_home"),
]
