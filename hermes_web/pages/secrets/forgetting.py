"""Forgetting: the form, the preview and the report. The text travels only in the body of a POST."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.features.forget import places, service, targets
from hermes_web.features.forget.report import ROTATE, Outcome
from hermes_web.features.secret_scan import background
from hermes_web.features.secret_scan.finding import SecretFinding
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.text.scrub import PLACEHOLDER, Scrubber


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters("text")
def forget(request: Request) -> HttpResponse:
    """`?entry=ID` and `?finding=ID` go straight to the preview."""
    typed = request.POST.get("text", "")
    try:
        finding = (
            background.find(request.workspace, request.GET["finding"]) if "finding" in request.GET else None
        )
        if not (texts := _texts(request, finding)):
            return writes.form(request, "secrets/forget.html", {})
        if "confirmed" in request.POST:
            return _report(request, service.forget(request.workspace, texts, _unticked(request)))
        wordings = targets.shown(texts) if "entry" in request.GET else []
        return _preview(request, service.scrubber_for(texts), text=typed, wordings=wordings, finding=finding)
    except Refusal as refusal:
        return writes.form(request, "secrets/forget.html", {"text": typed}, refusal)


@require_http_methods(["GET", "HEAD", "POST"])
def finish(request: Request) -> HttpResponse:
    if "confirmed" in request.POST:
        return _report(request, service.finish(request.workspace, _unticked(request)))
    skipped = service.unfinished_skips(request.workspace)
    return _preview(request, service.unfinished_scrubber(request.workspace), is_finish=True, skipped=skipped)


def _texts(request: Request, finding: SecretFinding | None) -> list[str]:
    workspace = request.workspace
    if "entry" in request.GET:
        return targets.of_entry(workspace, request.GET["entry"])
    if finding:
        return targets.of_text(workspace, finding.value)
    return targets.of_text(workspace, request.POST.get("text", "")) if request.method == "POST" else []


def _unticked(request: Request) -> set[str]:
    return set(places.KEYS).intersection(request.POST.getlist("offered")) - set(request.POST.getlist("place"))


def _preview(request: Request, scrubber: Scrubber, **context: object) -> HttpResponse:
    preview = service.preview(request.workspace, scrubber)
    context.setdefault("skipped", ())
    return render(
        request, "secrets/preview.html", {"preview": preview, "placeholder": PLACEHOLDER, **context}
    )


def _report(request: Request, outcome: Outcome) -> HttpResponse:
    background.drop(request.workspace)
    return render(request, "secrets/report.html", {"outcome": outcome, "rotate": ROTATE})
