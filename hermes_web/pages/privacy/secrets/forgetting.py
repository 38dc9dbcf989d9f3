"""Forgetting: the form, the preview and the report. The text travels only in the body of a POST."""

from collections.abc import Callable, Collection, Mapping, Sequence

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.privacy.forget import credentials, places, service, targets
from hermes_web.privacy.forget.report import ROTATE, Outcome, Preview
from hermes_web.privacy.secret_scan import background
from hermes_web.privacy.secret_scan.finding import SecretFinding
from hermes_web.sync.service import blocking_secret
from hermes_web.text.scrub import PLACEHOLDER


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters("text")
def forget(request: Request) -> HttpResponse:
    """`?entry=ID` and `?finding=ID` go straight to the preview."""
    workspace, typed = request.workspace, request.POST.get("text", "")
    try:
        finding = _finding(request)
        if not (texts := _texts(request, finding)):
            return writes.form(request, "secrets/forget.html", {})
        wordings = targets.shown(workspace, texts) if "entry" in request.GET else []
        return _preview_or_run(
            request,
            service.preview(workspace, service.scrubber_for(texts)),
            texts,
            lambda skip: service.forget(workspace, texts, skip),
            {"text": typed, "wordings": wordings, "finding": finding},
        )
    except Refusal as refusal:
        return writes.form(request, "secrets/forget.html", {"text": typed}, refusal)


@require_http_methods(["GET", "HEAD", "POST"])
def finish(request: Request) -> HttpResponse:
    workspace = request.workspace
    stones = service.unfinished_stones(workspace)
    return _preview_or_run(
        request,
        service.preview(workspace, stones.scrubber(), files=stones.files),
        [stones.encode()],
        lambda skip: service.finish(workspace, skip),
        {"is_finish": True, "given_up": service.unfinished_skips(workspace)},
    )


@require_http_methods(["GET", "HEAD", "POST"])
def credential_files(request: Request) -> HttpResponse:
    workspace, keep = request.workspace, _unticked(request)
    context: dict[str, object] = {"afterwards": credentials.AFTERWARDS}
    files, stale = credentials.find(workspace), None
    chosen = [file for file in files if file.path not in keep]
    if request.method == "POST" and chosen:
        stale = confirming.check(request, chosen)
        if not stale:
            context["waiting"] = credentials.remove(workspace, chosen).waiting
            files = credentials.find(workspace)
            context["removed"] = [file.path for file in chosen if file not in files]
            chosen = [file for file in chosen if file in files]
    context |= {"files": files, "chosen": chosen, "confirmation": confirming.token(request, chosen)}
    return writes.form(request, "secrets/credentials.html", context, stale)


def _finding(request: Request) -> SecretFinding | None:
    if (wanted := request.GET.get("finding")) is None:
        return None
    return blocking_secret(request.workspace, wanted) or background.find(request.workspace, wanted)


def _texts(request: Request, finding: SecretFinding | None) -> list[str]:
    workspace = request.workspace
    if "entry" in request.GET:
        return targets.of_entry(workspace, request.GET["entry"])
    if finding:
        return targets.of_text(workspace, finding.value)
    return targets.of_text(workspace, request.POST.get("text", "")) if request.method == "POST" else []


def _unticked(request: Request) -> set[str]:
    return set(request.POST.getlist("offered")) - set(request.POST.getlist("ticked"))


def _preview_or_run(
    request: Request,
    preview: Preview,
    subject: Sequence[str | bytes],
    run: Callable[[Collection[str]], Outcome],
    context: Mapping[str, object],
) -> HttpResponse:
    """Run if the form confirms this very subject, choice of places and preview. Otherwise show them."""
    skip, stale = _unticked(request).intersection(places.KEYS), None
    shown = (subject, skip, preview.shown)
    if confirming.FIELD in request.POST and "search" not in request.POST:
        stale = confirming.check(request, *shown)
        if not stale:
            outcome = run(skip)
            background.drop(request.workspace)
            return render(request, "secrets/report.html", {"outcome": outcome, "rotate": ROTATE})
    context = {
        "given_up": (),
        **context,
        "preview": preview,
        "skip": skip,
        "left": preview.left(skip),
        "placeholder": PLACEHOLDER,
        "confirmation": confirming.token(request, *shown),
    }
    return writes.form(request, "secrets/preview.html", context, stale)
