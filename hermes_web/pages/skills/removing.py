"""Removing skills, after a preview of their files and of what depends on them."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Invalid, Refusal
from hermes_web.message import msg
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.saving import save
from skills import library, manage


@require_http_methods(["GET", "POST"])
def remove(request: Request) -> HttpResponse:
    workspace, found, refusal = request.workspace, library.load(request.workspace), None
    skills = [found.at(path) or found.find(path) for path in request.GET.getlist("path")]
    if not skills:
        raise Invalid(msg("Tick at least one skill, then choose what to do."))
    plan = manage.remove(workspace, skills)
    warnings = [warning.message for warning in save(workspace, plan, dry_run=True).warnings]
    if request.method == "POST":
        try:
            confirming.redeem(request, plan, warnings)
            writes.apply(request, plan)
            return redirect("skills:index")
        except Refusal as raised:
            refusal = raised
    context = {
        "skills": skills,
        "files": [edit.path for edit in plan.edits],
        "warnings": warnings,
        "confirmation": confirming.token(request, plan, warnings),
    }
    return writes.form(request, "skills/remove.html", context, refusal)
