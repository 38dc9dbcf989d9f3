"""The scheduled jobs, as a tab of Skills. They are edited in Hermes, and undone in History."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import Unreadable
from hermes_web.pages.request import Request
from hermes_web.timeline import scheduled


@require_safe
def index(request: Request) -> HttpResponse:
    try:
        return render(request, "skills/jobs.html", {"jobs": scheduled.list_jobs(request.workspace)})
    except Unreadable as refusal:
        return render(request, "skills/jobs.html", {"refusal": refusal})
