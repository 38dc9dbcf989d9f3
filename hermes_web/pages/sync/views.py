"""Setting sync up, running it, and what stopped it."""

from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Refusal, Unreadable
from hermes_web.features.sync import service, settings, status
from hermes_web.features.sync.leaks import WouldLeak
from hermes_web.features.sync.remote import TransferFailed
from hermes_web.features.sync.settings import Settings
from hermes_web.message import msg
from hermes_web.pages import toasts, writes
from hermes_web.pages.request import Request
from hermes_web.text.numbers import whole_number


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    workspace, chosen, refusal = request.workspace, None, None
    with suppress(Unreadable):  # Setting up again is the way out.
        chosen = settings.read(workspace)
    if request.method == "POST":
        try:
            service.set_up(workspace, _wanted(request, chosen))
            toasts.success(request, msg("The remote answers. Sync is set up."))
            return redirect("sync:index")
        except Refusal as refused:
            refusal = refused
    stored = {**vars(chosen), "remote": chosen.shown_remote} if chosen else {}
    context = {
        "chosen": chosen,
        "fields": request.POST or stored,
        "synced": chosen and status.last_synced(chosen),
        "failure": chosen and status.failure(chosen),
        "held": status.held(workspace) if chosen else (),
        "leaks": service.find_leaks(workspace) if chosen and chosen.failure == WouldLeak.code else (),
    }
    return writes.form(request, "sync/index.html", context, refusal)


@require_POST
def sync_now(request: Request) -> HttpResponse:
    service.allow(request.workspace, request.POST.getlist("push-anyway"))
    with suppress(TransferFailed, WouldLeak, service.MustReplace):  # The page shows these, with the way on.
        result = service.sync(request.workspace, replace_history="replace-history" in request.POST)
        counts = {"received": len(result.received), "sent": len(result.sent)}
        toasts.success(request, msg("Synced. Changes received: %(received)s. Sent: %(sent)s.", **counts))
    return writes.done(request, reverse("sync:index"))


@require_POST
def turn_off(request: Request) -> HttpResponse:
    service.turn_off(request.workspace)
    toasts.success(request, msg("Sync is off. This home and the remote keep what they have."))
    return redirect("sync:index")


def _wanted(request: Request, chosen: Settings | None) -> Settings:
    remote, machine, branch, interval = (
        request.POST.get(name, "").strip() for name in ("remote", "machine", "branch", "interval")
    )
    if chosen and remote == chosen.shown_remote:  # The form never held the password in the address.
        remote = chosen.remote
    minutes = whole_number(interval or "0")
    return settings.checked(request.workspace, remote, machine, branch, minutes)
