"""Previewing and downloading the snapshot, and the notes that go into it. The page is one form."""

from collections.abc import Callable
from contextlib import suppress
from typing import get_args
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST

from hermes_web.confirmation import StalePreview
from hermes_web.doctor import snapshot
from hermes_web.doctor.snapshot import Treatment
from hermes_web.errors import Refusal
from hermes_web.history.plan import Plan
from hermes_web.pages import forms, responses, writes
from hermes_web.pages.request import Request, translate
from hermes_web.workspace import Workspace
from memory import queries
from memory.queries import Entry

Row = tuple[str, Entry, Treatment]


class NoteForm(forms.Form):
    text = forms.Text()


class ChoicesForm(forms.Form):
    """What to do with each entry, under its key. Only choices that differ from the default are kept."""

    choices = forms.TextDict()

    def clean_choices(self) -> dict[str, Treatment]:
        wanted, sent = set(get_args(Treatment)) - {"redact"}, self.cleaned_data["choices"]
        return {key: value for key, value in sent.items() if key != "text" and value in wanted}


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: Request) -> HttpResponse:
    return _page(request)


@require_http_methods(["GET", "HEAD", "POST"])
def download(request: Request) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    text = _build(request.workspace, _rows(request))
    try:
        writes.require_confirmation(request, snapshot.without_times(text))
    except StalePreview as stale:
        return _page(request, stale=stale)
    return responses.download(text, snapshot.FILE_NAME, "text/plain; charset=utf-8")


@require_POST
def add_note(request: Request) -> HttpResponse:
    return _change_notes(
        request, lambda: snapshot.add_note(NoteForm.from_body(request).text), keep_draft=False
    )


@require_POST
def remove_note(request: Request, note_id: str) -> HttpResponse:
    return _change_notes(request, lambda: snapshot.remove_note(request.workspace, note_id), keep_draft=True)


def _change_notes(request: Request, plan: Callable[[], Plan], *, keep_draft: bool) -> HttpResponse:
    """Apply a change to the notes, keeping the page's choices, and with `keep_draft` its unsent note."""
    try:
        writes.apply(request, plan())
    except Refusal as refusal:
        return _page(request, refusal)
    if keep_draft and NoteForm.from_body(request).text:
        return _page(request)
    chosen = urlencode(ChoicesForm.from_request(request).choices)
    return redirect(reverse("snapshot:index") + (f"?{chosen}" if chosen else ""))


def _page(request: Request, refusal: Refusal | None = None, stale: Refusal | None = None) -> HttpResponse:
    choices = ChoicesForm.from_request(request).choices
    rows = _rows(request)
    text, listed = _build(request.workspace, rows), {key for key, _, _ in rows}
    context = {
        "text": text,
        "file_name": snapshot.FILE_NAME,
        "rows": rows,
        "gone": [key for key, choice in choices.items() if choice == "omit" and key not in listed],
        "notes": snapshot.read_notes(request.workspace),
        "draft": NoteForm.from_body(request).text,
        "confirmation": writes.confirmation_token(request, snapshot.without_times(text)),
    }
    return responses.render_form(request, "snapshot/index.html", context, refusal or stale)


def _build(workspace: Workspace, rows: list[Row]) -> str:
    treatments = {entry.id: treatment for _, entry, treatment in rows}
    return snapshot.build(workspace, treatments=treatments, say=translate)


def _rows(request: Request) -> list[Row]:
    """List each entry with its field name and choice. The name is its lineage, which a rewording keeps."""
    workspace, choices, rows = request.workspace, ChoicesForm.from_request(request).choices, list[Row]()
    with suppress(Refusal):
        workspace.ledger.catch_up(["memory"])
    for file in (file for file in queries.read_all(workspace) if not file.store.is_shelf):
        lineages: dict[str, str] = {}
        with suppress(Refusal):  # A damaged history must not prevent the snapshot.
            lineages = {text: key for key, text in workspace.log.entries(file.store.path).items()}
        for entry in file.entries:
            key = lineages.get(entry.text, entry.id)
            rows.append((key, entry, choices.get(key, "redact")))
    return rows


app_name = "snapshot"
urlpatterns = [
    path("snapshot/", index, name="index"),
    path("snapshot/download", download, name="download"),
    path("snapshot/notes", add_note, name="add_note"),
    path("snapshot/notes/<note_id>/remove", remove_note, name="remove_note"),
]
