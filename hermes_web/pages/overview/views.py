"""The overview, or a welcome where there is no home yet."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from hermes_web.app.site import DEMO
from hermes_web.doctor import doctor
from hermes_web.pages.overview import chart
from hermes_web.pages.request import Request
from hermes_web.pages.timeline.history.cards import cards
from hermes_web.setup import new_home
from hermes_web.upkeep.tidy.checks import of_memory
from memory import queries


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    if not workspace.home.path.is_dir():
        return render(request, "overview/welcome.html", {"demo_url": f"/p/{DEMO}/"})
    files = [file for file in queries.read_all(workspace) if not file.store.is_shelf]
    findings = doctor.examine(workspace, of_memory)
    context = {
        "files": files,
        "findings": [finding for finding in findings if finding.level in ("warning", "error")],
        "cards": cards(workspace, workspace.log.changes(limit=5)),
        "chart": chart.size_over_time(workspace, files),
    }
    return render(request, "overview/index.html", context)


@require_POST
def create_home(request: Request) -> HttpResponse:
    new_home.create(request.workspace)
    return redirect("memory:index")
