"""Changing a whole file: its raw text, its repair, and SOUL.md."""

from collections.abc import Callable, Mapping

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from hermes_web.errors import Refusal
from hermes_web.history.plan import Plan
from hermes_web.pages import confirming, writes
from hermes_web.pages.request import Request
from hermes_web.text.encoding import bad_bytes, for_editor
from memory import queries, service, stores
from memory.repair import other_readings


@require_http_methods(["GET", "POST"])
def raw(request: Request, store: str) -> HttpResponse:
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    if request.method == "GET" and other_readings(workspace.ledger.read(found.path) or b""):
        return redirect("memory:repair", store)
    context = {"store": found, "stores": stores.all_stores(workspace.home)}
    return _editor(
        request,
        found.path,
        "memory/raw.html",
        context,
        lambda text, seen: service.save_raw(workspace, found, text, seen),
    )


@require_http_methods(["GET", "POST"])
def soul(request: Request) -> HttpResponse:
    workspace = request.workspace
    if request.method == "GET" and bad_bytes(workspace.ledger.read(stores.SOUL) or b""):
        raise service.soul_not_utf8()
    return _editor(
        request,
        stores.SOUL,
        "memory/soul.html",
        {},
        lambda text, seen: service.save_soul(workspace, text, seen),
    )


@require_http_methods(["GET", "POST"])
def repair(request: Request, store: str) -> HttpResponse:
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    fields = request.POST or request.GET
    plan = service.repair_file(workspace, found, fields.get("encoding") or None)
    refusal = None
    if request.method == "POST" and not (refusal := confirming.check(request, plan)):
        writes.apply(request, plan)
        return redirect("memory:index")
    file = queries.read(workspace, found)
    encodings = [reading.encoding for reading in other_readings(file.data or b"")]
    context = {
        "file": file,
        "repaired": queries.describe(workspace, found, plan.edits[0].data) if plan.edits else None,
        "confirmation": confirming.token(request, plan),
        "encodings": encodings,
        "encoding": fields.get("encoding") or next(iter(encodings), ""),
    }
    return writes.form(request, "memory/repair.html", context, refusal)


def _editor(
    request: Request,
    path: str,
    template: str,
    context: Mapping[str, object],
    build: Callable[[str, str | None], Plan],
) -> HttpResponse:
    ledger = request.workspace.ledger
    if request.method == "GET":
        data = ledger.read(path)
        return writes.form(
            request, template, {**context, "text": for_editor(data or b""), "seen": ledger.remember(data)}
        )
    text, seen = request.POST["text"], request.POST.get("seen")
    try:
        plan = build(text, seen)
        writes.apply(request, plan)
    except Refusal as refusal:
        return writes.form(request, template, {**context, "text": text, "seen": seen or ""}, refusal)
    return redirect(request.path)
