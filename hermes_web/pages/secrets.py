"""The secrets that a scan found, and forgetting a text. That text travels only in the body of a POST."""

from collections.abc import Callable, Collection, Mapping, Sequence

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.pages import doctor, forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.privacy import forget as privacy_forget
from hermes_web.privacy import forget_places, forget_targets, known_values, secret_scan
from hermes_web.privacy.forget_report import ROTATE, Outcome, Preview
from hermes_web.privacy.secret_scan import SecretFinding
from hermes_web.sync.service import blocking_secret
from hermes_web.text.scrub import PLACEHOLDER

_PAGE_SIZE = 30


class ListForm(forms.Form):
    show = forms.Text()
    page = forms.Text()


class DismissForm(forms.Form):
    undo = forms.Flag()


class TargetForm(forms.Form):
    """What an address may name to forget. The text itself is only ever posted."""

    entry = forms.Text(default=None)
    finding = forms.Text(default=None)


class ForgetForm(forms.Form):
    """The text, and which of the offered places are ticked. `search` asks for a new preview."""

    text = forms.Text()
    offered = forms.TextList()
    ticked = forms.TextList()
    search = forms.Flag()


@require_safe
def index(request: Request) -> HttpResponse:
    """Show the Health page with the scan's findings, or to htmx just those."""
    context: dict[str, object] = {}
    try:
        context |= _scan_context(request)
    except Refusal as refusal:
        context["scan_refusal"] = refusal
    if request.htmx:
        return render(request, "secrets/_scan.html", context)
    return doctor.render_health(request, context)


@require_POST
def scan_again(request: Request) -> HttpResponse:
    secret_scan.discard_scan(request.workspace)
    return redirect(reverse("secrets:index") + "#secrets")


@require_POST
def dismiss(request: Request, finding_id: str) -> HttpResponse:
    """Dismiss a finding, or take that back."""
    dismissed = not DismissForm.from_body(request).undo
    known_values.set_dismissed(request.workspace, finding_id, dismissed=dismissed)
    toasts.success(request, msg("Moved to Dismissed.") if dismissed else msg("It will show again."))
    return responses.refresh(request)


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters("text")
def forget(request: Request) -> HttpResponse:
    """Ask for a text, preview, and forget it. `?entry=ID` and `?finding=ID` go straight to the preview."""
    target = TargetForm.from_query(request)
    workspace, typed = request.workspace, ForgetForm.from_body(request).text
    try:
        finding = _finding(request, target.finding)
        if not (texts := _texts(request, target.entry, finding, typed)):
            return responses.render_form(request, "secrets/forget.html", {})
        wordings = forget_targets.shown(workspace, texts) if target.entry is not None else []
        return _preview_or_run(
            request,
            privacy_forget.preview(workspace, privacy_forget.scrubber_for(texts)),
            texts,
            lambda skip: privacy_forget.forget(workspace, texts, skip),
            {"text": typed, "wordings": wordings, "finding": finding},
        )
    except Refusal as refusal:
        return responses.render_form(request, "secrets/forget.html", {"text": typed}, refusal)


@require_http_methods(["GET", "HEAD", "POST"])
def finish(request: Request) -> HttpResponse:
    """Preview or finish a forget that was cut short."""
    workspace = request.workspace
    stones = privacy_forget.unfinished_tombstones(workspace)
    return _preview_or_run(
        request,
        privacy_forget.preview(workspace, stones.scrubber(), files=stones.files),
        [stones.encode()],
        lambda skip: privacy_forget.finish(workspace, skip),
        {"is_finish": True, "given_up": privacy_forget.unfinished_skips(workspace)},
    )


@require_http_methods(["GET", "HEAD", "POST"])
def credential_files(request: Request) -> HttpResponse:
    """List the credential files that the history holds, and remove the ticked ones."""
    workspace, keep = request.workspace, _unticked(request)
    context: dict[str, object] = {"afterwards": privacy_forget.CREDENTIAL_FILES_ADVICE}
    files, stale = privacy_forget.find_credential_files(workspace), None
    chosen = [file for file in files if file.path not in keep]
    if request.method == "POST" and chosen:
        stale = writes.check_confirmation(request, chosen)
        if not stale:
            context["waiting"] = privacy_forget.remove_credential_files(workspace, chosen).waiting
            files = privacy_forget.find_credential_files(workspace)
            context["removed"] = [file.path for file in chosen if file not in files]
            chosen = [file for file in chosen if file in files]
    context |= {"files": files, "chosen": chosen, "confirmation": writes.confirmation_token(request, chosen)}
    return responses.render_form(request, "secrets/credentials.html", context, stale)


def _scan_context(request: Request) -> dict[str, object]:
    form = ListForm.from_query(request)
    workspace = request.workspace
    run = secret_scan.latest_scan(workspace)
    context: dict[str, object] = {"status": run.status}
    if scan := run.result:
        groups = scan.sorted_out(known_values.read_dismissals(workspace).ids)
        shown = form.show if form.show in groups else "findings"
        request.has_secrets = bool(groups[shown])
        page = Paginator(groups[shown], _PAGE_SIZE).get_page(form.page)
        context |= {"scan": scan, "groups": groups, "shown": shown, "page": page}
        context["is_current"] = run.is_current(workspace)
    return context


def _finding(request: Request, wanted: str | None) -> SecretFinding | None:
    if wanted is None:
        return None
    return blocking_secret(request.workspace, wanted) or secret_scan.get_finding(request.workspace, wanted)


def _texts(request: Request, entry: str | None, finding: SecretFinding | None, typed: str) -> list[str]:
    """Return the texts to forget: an entry's wordings, a finding's value, or what was typed."""
    workspace = request.workspace
    if entry is not None:
        return forget_targets.of_entry(workspace, entry)
    if finding:
        return forget_targets.of_text(workspace, finding.value)
    return forget_targets.of_text(workspace, typed) if request.method == "POST" else []


def _unticked(request: Request) -> set[str]:
    form = ForgetForm.from_body(request)
    return set(form.offered) - set(form.ticked)


def _preview_or_run(
    request: Request,
    preview: Preview,
    subject: Sequence[str | bytes],
    run: Callable[[Collection[str]], Outcome],
    context: Mapping[str, object],
) -> HttpResponse:
    """Run if the form confirms this very subject, choice of places and preview. Otherwise show them."""
    skip, stale = _unticked(request).intersection(forget_places.PLACE_KEYS), None
    shown = (subject, skip, preview.shown)
    if writes.has_confirmation(request) and not ForgetForm.from_body(request).search:
        stale = writes.check_confirmation(request, *shown)
        if not stale:
            outcome = run(skip)
            secret_scan.discard_scan(request.workspace)
            return render(request, "secrets/report.html", {"outcome": outcome, "rotate": ROTATE})
    context = {
        "given_up": (),
        **context,
        "preview": preview,
        "skip": skip,
        "left": preview.left(skip),
        "placeholder": PLACEHOLDER,
        "confirmation": writes.confirmation_token(request, *shown),
    }
    return responses.render_form(request, "secrets/preview.html", context, stale)


app_name = "secrets"
urlpatterns = [
    path("secrets/", index, name="index"),
    path("secrets/scan", scan_again, name="scan"),
    path("secrets/<slug:finding_id>/dismiss", dismiss, name="dismiss"),
    path("secrets/forget/", forget, name="forget"),
    path("secrets/finish/", finish, name="finish"),
    path("secrets/credential-files/", credential_files, name="credential_files"),
]
