"""The doctor's findings, and their fixes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from hermes_web.doctor import checks
from hermes_web.doctor.checks import CHECKS
from hermes_web.message import msg
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.timeline import differences

_TITLES = {
    "memory": msg("Memory"),
    "sessions": msg("Sessions"),
    "skills": msg("Skills"),
    "history": msg("History"),
    "provider": msg("Provider"),
}


class FixForm(forms.Form):
    path = forms.Text(default=None)


@require_safe
def index(request: Request) -> HttpResponse:
    with ThreadPoolExecutor() as pool:  # The history's check mostly waits for git.
        found = pool.map(partial(checks.examine, request.workspace), CHECKS.values())
        groups = [(name, _TITLES[name], findings) for name, findings in zip(CHECKS, found, strict=True)]
    return render(request, "doctor/index.html", {"groups": groups})


@require_http_methods(["GET", "POST"])
def fix(request: Request, check: str) -> HttpResponse:
    """Preview or apply the fixes for one file."""
    form = FixForm.from_query(request)
    if check not in CHECKS:
        raise Http404
    found = checks.examine(request.workspace, CHECKS[check])
    findings = [finding for finding in found if finding.fix and finding.path == form.path]
    plan = findings[0].fix if findings else None
    refusal = None
    if request.method == "POST" and not (refusal := writes.check_confirmation(request, plan)):
        writes.apply(request, plan or checks.fix_all([]))
        return redirect("doctor:index")
    context = {
        "findings": findings,
        "differences": differences.of_plan(request.workspace, plan) if plan else None,
        "confirmation": writes.confirmation_token(request, plan),
    }
    return responses.render_form(request, "doctor/fix.html", context, refusal)


app_name = "doctor"
urlpatterns = [
    path("doctor/", index, name="index"),
    path("doctor/<check>/fix/", fix, name="fix"),
]
