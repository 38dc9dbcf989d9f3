"""The memory pages: the entries as cards, their editors, a file's raw text and repair, and SOUL.md."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from django import template
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template import Context
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from hermes_web.errors import Invalid, Refusal, Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.history.log import Written
from hermes_web.history.plan import Plan
from hermes_web.pages import forms, graph, redaction, responses, writes
from hermes_web.pages.request import Request
from hermes_web.providers import connection
from hermes_web.setup import overflow
from hermes_web.text.encoding import bad_bytes, choices_for, encoding_name, for_editor, needs_conversion
from hermes_web.upkeep.graph import bulletin
from hermes_web.workspace import Workspace
from memory import expiry, pins, queries, service, shelf_settings, stores
from memory.queries import Entry, MemoryFile
from memory.stores import ARCHIVE, Store

SHELF_PREVIEW_SIZE = 50
"""A shelf has no limit, so at first only its last entries are shown."""
register = template.Library()


class ListForm(forms.Form):
    all = forms.Flag()


class EntryForm(forms.Form):
    """An entry's text. `seen` names the version of the file that the editor was opened on."""

    text = forms.Text(default=None)
    seen = forms.Text()


class MoveForm(forms.Form):
    to = forms.Text()


class ReorderForm(forms.Form):
    position = forms.Number(minimum=0, required=True)


class RepairForm(forms.Form):
    encoding = forms.Text()


@dataclass(frozen=True)
class Card:
    """An entry with its last change."""

    entry: Entry
    lineage: str | None
    """`None` in the moment before the entry is recorded, or while recording fails."""
    written: Written | None
    client: str = ""
    """The MCP client that wrote it, if one did."""


@require_safe
def index(request: Request) -> HttpResponse:
    form = ListForm.from_query(request)
    workspace = request.workspace
    tiers: dict[str, list[object]] = {"always": [], "relevant": [], "never": []}
    for file in queries.read_all(workspace):
        if file.store.path == overflow.UNDECIDED.path and not file.data:
            continue
        column = {
            "file": file,
            "cards": _cards(workspace, file, is_folded=file.store.is_shelf and not form.all),
            "seen": workspace.ledger.save_edit_base(file.data),
        }
        tier = shelf_settings.read(workspace, file.store).recall if file.store.is_shelf else "always"
        tiers[tier].append(column)
    context = {
        "tiers": tiers,
        "overflow": overflow.status(workspace),
        "bulletin": bulletin.published(workspace),
    }
    return render(request, "memory/index.html", context)


@require_safe
def actions(request: Request, store: str, entry_id: str) -> HttpResponse:
    """Render an entry's menu, which without JavaScript is a page."""
    workspace = request.workspace
    file = queries.read(workspace, stores.find(workspace.home, store))
    texts = [entry.text for entry in file.entries]
    index = texts.index(queries.match(file.store, texts, entry_id))
    context = {
        "store": file.store,
        "stores": stores.all_stores(workspace.home),
        "entry": file.entries[index],
        "position": index + 1,
        "is_last": index + 1 == len(texts),
    }
    return render(request, "memory/_actions.html" if request.htmx else "memory/actions.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    return redaction.raw(responses.json_response(queries.as_json(queries.read_all(request.workspace))))


@require_http_methods(["GET", "POST"])
def add(request: Request, store: str) -> HttpResponse:
    found = stores.find(request.workspace.home, store)
    return _entry_editor(
        request, found, "", "", lambda text: service.add_entry(request.workspace, found, text)
    )


@require_http_methods(["GET", "POST"])
def edit(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    seen = EntryForm.from_body(request).seen or EntryForm.from_query(request).seen or None

    def build(text: str) -> Plan:
        return service.replace_entry(workspace, found, entry_id, text, seen)

    if request.method == "POST":
        return _entry_editor(request, found, entry_id, seen or "", build)
    base, texts = service.read_for_edit(workspace, found, seen)
    original = queries.match(found, texts, entry_id)
    return _entry_editor(request, found, entry_id, workspace.ledger.save_edit_base(base), build, original)


@require_POST
def remove(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace = request.workspace
    if question := graph.confirm_removal_first(request, entry_id):
        return question
    return _save(request, service.remove_entry(workspace, stores.find(workspace.home, store), entry_id))


@require_POST
def move(request: Request, store: str, entry_id: str) -> HttpResponse:
    """Move an entry to another store."""
    form = MoveForm.from_body(request)
    workspace = request.workspace
    source, destination = (stores.find(workspace.home, name) for name in (store, form.to))
    return _save(request, service.move_entry(workspace, source, entry_id, destination))


@require_POST
def reorder(request: Request, store: str, entry_id: str) -> HttpResponse:
    workspace, position = request.workspace, ReorderForm.from_body(request).position
    found = stores.find(workspace.home, store)
    return _save(request, service.reorder_entry(workspace, found, entry_id, position))


@require_http_methods(["GET", "POST"])
def raw(request: Request, store: str) -> HttpResponse:
    """Edit a store's whole file. One that is not UTF-8 is sent to the repair page first."""
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    if request.method == "GET" and needs_conversion(workspace.ledger.read(found.path) or b""):
        return redirect("memory:repair", store)
    context = {"store": found, "stores": stores.all_stores(workspace.home)}
    return _file_editor(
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
    return _file_editor(
        request,
        stores.SOUL,
        "memory/raw.html",
        {"stores": stores.all_stores(workspace.home)},
        lambda text, seen: service.save_soul(workspace, text, seen),
    )


@require_http_methods(["GET", "POST"])
def repair_file(request: Request, store: str) -> HttpResponse:
    """Preview or apply the repair of a file, read in the chosen encoding."""
    workspace = request.workspace
    found = stores.find(workspace.home, store)
    form = RepairForm.from_request(request)
    file = queries.read(workspace, found)
    encodings = choices_for(file.data) if file.data and needs_conversion(file.data) else []
    refusal: Refusal | None = None
    try:
        plan = service.repair_file(workspace, found, form.encoding or None)
    except (Unreadable, Invalid) as error:
        if not encodings:
            raise
        plan, refusal = Plan(), error
    if request.method == "POST" and not refusal and not (refusal := writes.check_confirmation(request, plan)):
        writes.apply(request, plan)
        return redirect("memory:index")
    context = {
        "file": file,
        "repaired": queries.describe(workspace, found, plan.edits[0].data) if plan.edits else None,
        "confirmation": writes.confirmation_token(request, plan),
        "encodings": [(name, encoding_name(name)) for name in encodings],
        "encoding": form.encoding or (encodings[0] if encodings and not refusal else ""),
    }
    return responses.render_form(request, "memory/repair.html", context, refusal)


@register.simple_tag(takes_context=True)
def expiry_of(context: Context, entry_id: str) -> date | None:
    """Return the entry's last day, if it has one. The dates are read once for the page."""
    request = context["request"]
    if not hasattr(request, "expiry_dates"):
        request.expiry_dates = expiry.by_entry_id(request.workspace)
    found: date | None = request.expiry_dates.get(entry_id)
    return found


@register.simple_tag(takes_context=True)
def pin_of(context: Context, entry_id: str) -> pins.Pin | None:
    """Return the entry's pin, if it has one. The pins are read once for the page."""
    request = context["request"]
    if not hasattr(request, "pins"):
        request.pins = pins.by_entry_id(request.workspace)
    found: pins.Pin | None = request.pins.get(entry_id)
    return found


@register.simple_tag(takes_context=True)
def has_provider(context: Context) -> bool:
    return bool(connection.active_name(context["request"].workspace))


@register.filter
def has_archive(stores: Iterable[Store]) -> bool:
    return any(store.name == ARCHIVE for store in stores)


def _cards(workspace: Workspace, file: MemoryFile, *, is_folded: bool) -> list[Card]:
    entries = file.entries[-SHELF_PREVIEW_SIZE:] if is_folded else file.entries
    with suppress(Refusal):  # Memory stays readable when its history is not.
        lineages = {text: key for key, text in workspace.log.entries(file.store.path).items()}
        keyed = [(entry, lineages.get(entry.text)) for entry in entries]
        return [_card(workspace, entry, key) for entry, key in keyed]
    return [Card(entry, None, None) for entry in entries]


def _card(workspace: Workspace, entry: Entry, lineage: str | None) -> Card:
    written = workspace.log.last_written(lineage) if lineage else None
    client = workspace.log.get(written.change_id).client if written and written.actor == "mcp" else None
    return Card(entry, lineage, written, client or "")


def _save(request: Request, plan: Plan) -> HttpResponse:
    writes.apply(request, plan)
    return responses.refresh(request, reverse("memory:index"))


def _entry_editor(
    request: Request, store: Store, entry_id: str, seen: str, build: Callable[[str], Plan], original: str = ""
) -> HttpResponse:
    """Show the editor, or save the plan that `build` makes of its text. A refusal keeps the draft."""
    typed = EntryForm.from_body(request).text
    text, refusal = original if typed is None else typed, None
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
        "used": _size_of_others(request, store, entry_id),
    }
    return responses.render_form(
        request, "memory/_editor.html" if request.htmx else "memory/edit.html", context, refusal
    )


def _size_of_others(request: Request, store: Store, entry_id: str) -> int:
    """Count the characters that the other entries take, with the delimiter before this one."""
    try:
        others = [
            entry.text for entry in queries.read(request.workspace, store).entries if entry.id != entry_id
        ]
    except Refusal:  # The draft must be shown whatever happened to the file.
        others = []
    return hermes.size([*others, ""])


def _file_editor(
    request: Request,
    path: str,
    template: str,
    context: Mapping[str, object],
    build: Callable[[str, str | None], Plan],
) -> HttpResponse:
    """Show a whole file in an editor, or save the plan that `build` makes of it."""
    ledger = request.workspace.ledger
    if request.method == "GET":
        data = ledger.read(path)
        return responses.render_form(
            request,
            template,
            {**context, "text": for_editor(data or b""), "seen": ledger.save_edit_base(data)},
        )
    form = forms.FileEditorForm.from_body(request)
    text, seen = form.text, form.seen
    try:
        plan = build(text, seen)
        writes.apply(request, plan)
    except Refusal as refusal:
        return responses.render_form(
            request, template, {**context, "text": text, "seen": seen or ""}, refusal
        )
    return redirect(request.path)


app_name = "memory"
urlpatterns = [
    path("memory/", index, name="index"),
    path("memory/soul/", soul, name="soul"),
    path("memory/<store>/raw/", raw, name="raw"),
    path("memory/<store>/repair/", repair_file, name="repair"),
    path("memory/<store>/new/", add, name="add"),
    path("memory/<store>/entries/<entry_id>/", edit, name="edit"),
    path("memory/<store>/entries/<entry_id>/actions", actions, name="actions"),
    path("memory/<store>/entries/<entry_id>/remove", remove, name="remove"),
    path("memory/<store>/entries/<entry_id>/move", move, name="move"),
    path("memory/<store>/entries/<entry_id>/reorder", reorder, name="reorder"),
    path("api/memory", as_json, name="api"),
]
