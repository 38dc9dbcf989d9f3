"""Changing the provider's memories."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import confirming, toasts, writes
from hermes_web.pages.providers.views import destination, frame, scope_of
from hermes_web.pages.request import Request
from hermes_web.providers import service, transfer
from hermes_web.providers import undo as undoing
from memory import stores


@require_http_methods(["GET", "POST"])
def add(request: Request) -> HttpResponse:
    text, refusal = request.POST.get("text", ""), None
    if request.method == "POST":
        try:
            confirming.redeem(request, *destination(request))
            _tell(request, service.add(request.workspace, text, scope_of(request)))
            return redirect(_index(request))
        except Refusal as refused:
            refusal = refused
    return writes.form(request, "providers/add.html", frame(request) | {"text": text}, refusal)


@require_POST
def delete(request: Request) -> HttpResponse:
    return _change_item(request, partial(service.delete, request.workspace, request.POST["id"]))


@require_POST
def pull(request: Request) -> HttpResponse:
    store = stores.find(request.workspace.home, request.POST.get("to", ""))
    return _change_item(request, partial(service.pull, request.workspace, request.POST["id"], store))


@require_POST
def push(request: Request, store: str, entry_id: str) -> HttpResponse:
    confirming.redeem(request, *destination(request), entry_id)
    _tell(request, service.push(request.workspace, stores.find(request.workspace.home, store), entry_id))
    return writes.done(request, reverse("memory:index"))


@require_http_methods(["GET", "POST"])
def transfer_page(request: Request) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            return _import(request)
        except Refusal as refused:
            refusal = refused
    return writes.form(request, "providers/transfer.html", frame(request), refusal)


def undo(request: Request, plan: Plan) -> HttpResponse | None:
    """For history's Undo. `None` if the plan has nothing to do with a provider."""
    if not (done := undoing.apply(request.workspace, plan)):
        return None
    _tell(request, done)
    page = request.headers.get("Referer", "")
    if reverse("providers:index") in page and url_has_allowed_host_and_scheme(page, request.get_host()):
        return writes.go(request, page)
    return writes.done(request, reverse("history:index") if request.POST.get("previewed") else "")


def _change_item(request: Request, change: Callable[..., service.Done]) -> HttpResponse:
    """Change a memory only if it reads as it did on the page. Otherwise show it as it is now."""
    try:
        (item,) = change(scope_of(request), dry_run=True).items
        if stale := confirming.check(request, *destination(request), item.id, item.text):
            return writes.form(request, "providers/index.html", frame(request) | {"items": [item]}, stale)
        _tell(request, change(scope_of(request)))
    except Refusal as refusal:
        toasts.error(request, refusal.message)
    return writes.done(request)


def _import(request: Request) -> HttpResponse:
    if not (files := request.FILES.getlist("file")):
        raise Invalid(msg("Choose a file first."))
    confirming.redeem(request, *destination(request))
    texts = transfer.texts_in(files[0].read(transfer.MAX_BYTES + 1))
    done = transfer.bring_in(request.workspace, texts, scope_of(request))
    toasts.success(request, done.summary, done.changes[0] if len(done.changes) == 1 else None)
    return redirect(_index(request))


def _tell(request: Request, done: service.Done) -> None:
    writes.announce(request, done.change, done.warnings)
    for note in done.notes:
        toasts.warning(request, note)


def _index(request: Request) -> str:
    scope = scope_of(request)
    return reverse("providers:index") + (f"?{urlencode({'scope': scope})}" if scope else "")
