"""Previewing and downloading the snapshot, and the notes that go into it."""

from typing import cast, get_args

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from hermes_web.errors import Refusal
from hermes_web.features import notes, snapshot
from hermes_web.features.snapshot import Treatment
from hermes_web.pages import writes
from hermes_web.pages.request import Request
from memory import queries


@require_safe
def index(request: Request) -> HttpResponse:
    return _page(request)


@require_safe
def download(request: Request) -> HttpResponse:
    text = snapshot.build(request.workspace, treatments=_treatments(request))
    headers = {"Content-Disposition": content_disposition_header(True, snapshot.FILE_NAME) or ""}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)


@require_POST
def add_note(request: Request) -> HttpResponse:
    try:
        writes.apply(request, notes.add(request.POST.get("text", "")))
    except Refusal as refusal:
        return _page(request, refusal)
    return redirect("snapshot:index")


@require_POST
def remove_note(request: Request, note_id: str) -> HttpResponse:
    writes.apply(request, notes.remove(request.workspace, note_id))
    return redirect("snapshot:index")


def _page(request: Request, refusal: Refusal | None = None) -> HttpResponse:
    workspace, treatments = request.workspace, _treatments(request)
    files = [file for file in queries.read_all(workspace) if not file.store.is_shelf]
    context = {
        "text": snapshot.build(workspace, treatments=treatments),
        "file_name": snapshot.FILE_NAME,
        "rows": [(entry, treatments.get(entry.id, "redact")) for file in files for entry in file.entries],
        "notes": notes.read_all(workspace),
        "draft": request.POST.get("text", ""),
    }
    return writes.form(request, "snapshot/index.html", context, refusal)


def _treatments(request: Request) -> dict[str, Treatment]:
    return {key: cast(Treatment, value) for key, value in request.GET.items() if value in get_args(Treatment)}
