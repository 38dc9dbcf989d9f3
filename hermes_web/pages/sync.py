"""The settings tab for sync: setting it up, running it, and deciding what stopped it."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web import confirmation
from hermes_web.errors import Invalid, NotFound, Refusal, Unreadable
from hermes_web.history.remote import TransferFailed
from hermes_web.message import msg
from hermes_web.pages import forms, responses, toasts, writes
from hermes_web.pages.request import Request
from hermes_web.sync import folder, forgets, merge, service, settings, status
from hermes_web.sync.exchange import WouldLeak
from hermes_web.sync.settings import Settings
from hermes_web.text.inputs import typed_path, whole_number
from hermes_web.text.scrub import PLACEHOLDER
from hermes_web.workspace import Workspace


class SetupForm(forms.Form):
    """The interval stays text, so that a mistyped one is shown again as it was typed."""

    remote = forms.Text(strip=True)
    machine = forms.Text(strip=True)
    branch = forms.Text(strip=True)
    interval = forms.Text(strip=True)


class SyncNowForm(forms.Form):
    html_names: ClassVar = {"replace_history": "replace-history", "push_anyway": "push-anyway"}
    replace_history = forms.Flag()
    push_anyway = forms.TextList()


class DeletionForm(forms.Form):
    delete = forms.Text(default=None)
    keep = forms.Text(default=None)


class ForgetForm(forms.Form):
    confirmation = forms.Text()
    answer = forms.Text()


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    form = SetupForm.from_body(request)
    workspace, chosen, refusal = request.workspace, None, None
    with suppress(Unreadable):  # Setting up again is the way out.
        chosen = settings.read(workspace)
    if request.method == "POST":
        try:
            toasts.success(request, service.set_up(workspace, _entered_settings(workspace, form, chosen)))
            return redirect("sync:index")
        except Refusal as refused:
            refusal = refused
    stored = {**vars(chosen), "remote": chosen.shown_remote} if chosen else {}
    context = {
        "chosen": chosen,
        "fields": vars(form) if request.method == "POST" else stored,
        **(_status(workspace, chosen) if chosen else {}),
    }
    return responses.render_form(request, "sync/index.html", context, refusal)


@require_POST
def sync_now(request: Request) -> HttpResponse:
    form = SyncNowForm.from_body(request)
    workspace, replace_history = request.workspace, form.replace_history
    if replace_history and (stale := writes.check_confirmation(request, service.replacement(workspace))):
        toasts.warning(request, stale.message)
        return responses.refresh(request, reverse("sync:index"))
    service.allow(workspace, form.push_anyway)
    with suppress(TransferFailed, WouldLeak, service.MustReplace):  # The page shows these, with the way on.
        result = service.sync(workspace, replace_history=replace_history)
        counts = {"received": len(result.received), "sent": len(result.sent)}
        toasts.success(request, msg("Synced. Changes received: %(received)s. Sent: %(sent)s.", **counts))
        writes.warn(request, result.warnings)
    return responses.refresh(request, reverse("sync:index"))


@require_POST
def deletion(request: Request) -> HttpResponse:
    """Decide a held deletion. The button's value is the key of what was shown, so a changed one stays."""
    form = DeletionForm.from_body(request)
    workspace, key = request.workspace, form.delete or form.keep
    workspace.ledger.catch_up()
    if held := next((held for held in status.deletions(workspace) if held.key == key), None):
        changes = service.decide_deletion(workspace, held, delete=form.delete is not None)
        toasts.success(request, merge.DELETION_DECIDED, changes[0] if len(changes) == 1 else None)
    else:
        toasts.warning(request, confirmation.StalePreview().message)
    return responses.refresh(request, reverse("sync:index"))


@require_http_methods(["GET", "HEAD", "POST"])
def forget(request: Request) -> HttpResponse:
    """Preview a forget from another computer, and accept or decline it."""
    workspace, refusal = request.workspace, None
    try:
        if request.method == "POST":
            try:
                _answer_forget(request)
                return redirect("sync:index")
            except Refusal as refused:
                refusal = refused
        found = forgets.preview(workspace, settings.require(workspace))
    except NotFound as settled:
        toasts.warning(request, settled.message)
        return redirect("sync:index")
    context = {
        "preview": found,
        "too_common": forgets.TOO_COMMON,
        "placeholder": PLACEHOLDER,
        "confirmation": confirmation.token_for(workspace, found.shown),
    }
    return responses.render_form(request, "sync/forget.html", context, refusal)


@require_POST
def turn_off(request: Request) -> HttpResponse:
    service.turn_off(request.workspace)
    toasts.success(request, msg("Sync is off. This machine and the sync folder keep what they have."))
    return redirect("sync:index")


def _status(workspace: Workspace, chosen: Settings) -> dict[str, object]:
    return {
        "synced": status.last_synced(chosen),
        "failure": status.failure(workspace, chosen),
        "held": status.held(workspace),
        "deletions": [(held, merge.DELETION_WORDING[held.way]) for held in status.deletions(workspace)],
        "leaks": status.blocking_leaks(workspace, chosen),
        "forget_waits": forgets.WAITING if status.waiting_forgets(workspace) else None,
        "forget_declined": bool(chosen.withheld or {"declined", "shared"} & {*chosen.forgets.values()}),
        "left_out": status.left_out(workspace, chosen.withheld),
        "ignored": chosen.ignored,
        "confirmation": confirmation.token_for(workspace, service.replacement(workspace))
        if chosen.failure == service.MustReplace.code
        else "",
    }


def _answer_forget(request: Request) -> None:
    form = ForgetForm.from_body(request)
    workspace, token, answer = request.workspace, form.confirmation, form.answer
    if answer == "accept":
        service.accept_forget(workspace, token)
        toasts.success(request, forgets.ACCEPTED)
        return
    found = forgets.preview(workspace, settings.require(workspace))
    confirmation.redeem(workspace, token, found.shown)
    service.decline_forget(workspace, found.salts, "shared" if answer == "shared" else "declined")
    toasts.success(request, forgets.SHARED if answer == "shared" else forgets.DECLINED)


def _entered_settings(workspace: Workspace, form: forms.Values, chosen: Settings | None) -> Settings:
    remote = typed_path(form.remote)
    if chosen and remote == chosen.shown_remote:  # The form never held the password in the address.
        remote = chosen.remote
    # The reader of a page cannot know where the server was started, and so where a relative path leads.
    if remote and folder.is_path(remote) and not (remote.startswith("~") or Path(remote).is_absolute()):
        raise Invalid(msg("Give the folder's full path, such as ~/Dropbox/hermes-sync."))
    minutes = whole_number(form.interval or "0")
    return settings.validate(workspace, remote, form.machine, form.branch, minutes)


app_name = "sync"
urlpatterns = [
    path("settings/sync/", index, name="index"),
    path("settings/sync/now", sync_now, name="now"),
    path("settings/sync/deletion", deletion, name="deletion"),
    path("settings/sync/forget", forget, name="forget"),
    path("settings/sync/off", turn_off, name="off"),
]
