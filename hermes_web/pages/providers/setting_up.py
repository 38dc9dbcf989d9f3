"""Comparing the providers, and choosing one."""

from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.pages import toasts, writes
from hermes_web.pages.providers.views import frame
from hermes_web.pages.request import Request
from hermes_web.providers import connection, queries, setup
from memory.providers import catalog
from memory.providers.settings import Choice

_FIELDS = ("mode", "address", "key", "scope", "recall")


@require_safe
def compare(request: Request) -> HttpResponse:
    return render(request, "providers/compare.html", frame(request) | {"kinds": catalog.KINDS.values()})


@sensitive_post_parameters("new_key")
@require_http_methods(["GET", "POST"])
def set_up(request: Request, name: str) -> HttpResponse:
    kind, refusal, now = catalog.find(name), None, None
    typed = {field: request.POST.get(f"new_{field}", "").strip() for field in _FIELDS}
    if request.method == "POST":
        try:
            chosen = setup.choose(request.workspace, name, Choice(**typed))
            text = msg("%(name)s answers. Restart Hermes to use it.", name=kind.title)
            toasts.success(request, text, chosen.change)
            return redirect("providers:index")
        except Refusal as refused:
            refusal = refused
    with suppress(Refusal):
        now = queries.status_of(connection.configured(request.workspace, name=kind.name))
    context = {
        "kind": kind,
        "now": now,
        "typed": typed | {"key": ""},
        "modes": {mode: catalog.MODES[mode] for mode in kind.modes},
        "recalls": {recall: catalog.RECALLS[recall] for recall in kind.recalls},
    }
    return writes.form(request, "providers/setup.html", frame(request) | context, refusal)


@require_POST
def off(request: Request) -> HttpResponse:
    writes.apply(request, setup.turn_off(request.workspace))
    return redirect("providers:compare")
