"""Changing one entry."""

from collections.abc import Callable

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.errors import Invalid, Refusal
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from hermes_web.pages.upkeep.graph import deleting
from hermes_web.text.numbers import whole_number
from memory import queries, service, stores
from memory.stores import Store


@require_http_methods(["GET", "POST"])
def add(request: Request, store: str) -> HttpResponse:
    found = stores.find(request.workspace.home, store)
    return _editor(request, found, "", "", lambda text: service.add_entry(request.workspace, found, text))


@require_http_methods(["GET", "POST"])
def edit(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    seen = request.POST.get("seen") or request.GET.get("seen") or None

    def build(text: str) -> Plan:
        return service.replace_entry(workspace, found, entry_id, text, seen)

    if request.method == "POST":
        return _editor(request, found, entry_id, seen or "", build)
    base, texts = service.opened(workspace, found, seen)
    original = queries.match(found, texts, entry_id)
    return _editor(request, found, entry_id, workspace.ledger.remember(base), build, original)


@require_POST
def remove(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    if question := deleting.ask_first(request, entry_id):
        return question
    return _save(request, service.remove_entry(workspace, stores.find(workspace.home, store), entry_id))


@require_POST
def move(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    source, destination = (stores.find(workspace.home, name) for name in (store, request.POST.get("to", "")))
    return _save(request, service.move_entry(workspace, source, entry_id, destination))


@require_POST
def reorder(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace, position = request.workspace, request.POST.get("position", "")
    if (number := whole_number(position)) < 0:
        raise Invalid(msg("“%(name)s” must be a whole number above zero.", name="position"))
    found = stores.find(workspace.home, store)
    return _save(request, service.reorder_entry(workspace, found, entry_id, number))


def _save(request: Request, plan: Plan) -> HttpResponse:
    writes.apply(request, plan)
    return writes.done(request, reverse("memory:index"))


def _editor(
    request: Request, store: Store, entry_id: str, seen: str, build: Callable[[str], Plan], original: str = ""
) -> HttpResponse:
    text, refusal = request.POST.get("text", original), None
    if request.method == "POST":
        try:
            return _save(request, build(text))
        except Refusal as refused:
            refusal = refused
    context = {
        "store": store,
        "entry_id": entry_id,
        "seen": seen,
        "text": text,
        "used": _used(request, store, entry_id),
    }
    return writes.form(
        request, "memory/_editor.html" if request.htmx else "memory/edit.html", context, refusal
    )


def _used(request: Request, store: Store, entry_id: str) -> int:
    """The characters that the other entries take, with the delimiter before this one."""
    try:
        others = [
            entry.text for entry in queries.read(request.workspace, store).entries if entry.id != entry_id
        ]
    except Refusal:  # The draft must be shown whatever happened to the file.
        others = []
    return hermes.size([*others, ""])
