"""The Health page: the doctor's findings and their fixes. Its part on secrets comes from `pages.secrets`."""

from collections.abc import Mapping

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.doctor import checks, hermes, report
from hermes_web.doctor.checks import GROUPS_BY_NAME
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request
from hermes_web.timeline import differences


class FixForm(forms.Form):
    path = forms.Text(default=None)


class OfferForm(forms.Form):
    code = forms.Text(default=None)
    path = forms.Text(default=None)


@require_safe
def index(request: Request) -> HttpResponse:
    """Show the findings. A scan for secrets can take long, so the page fetches that part afterwards."""
    return render_health(request, {})


def render_health(request: Request, secrets: Mapping[str, object]) -> HttpResponse:
    return render(request, "doctor/index.html", {"report": report.build(request.workspace), **secrets})


@require_http_methods(["GET", "POST"])
def fix(request: Request, check: str) -> HttpResponse:
    """Preview or apply the fixes for one file."""
    form = FixForm.from_query(request)
    if check not in GROUPS_BY_NAME:
        raise Http404
    found = GROUPS_BY_NAME[check].run(request.workspace)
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


@require_POST
def accept(request: Request) -> HttpResponse:
    """Make the change that a warning offers. If the warning has gone meanwhile, nothing changes."""
    form = OfferForm.from_body(request)
    found = checks.examine(request.workspace, *hermes.LOSS_CHECKS)
    offer = next((one.offer for one in found if (one.code, one.path) == (form.code, form.path)), None)
    writes.apply(request, offer.plan() if offer else checks.fix_all([]))
    return redirect("doctor:index")


app_name = "doctor"
urlpatterns = [
    path("doctor/", index, name="index"),
    path("doctor/accept", accept, name="accept"),
    path("doctor/<check>/fix/", fix, name="fix"),
]
