"""Looking at memory."""

from contextlib import suppress
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.hermes import version
from hermes_web.history.log import Written
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.workspace import Workspace
from memory import queries
from memory.queries import Entry, MemoryFile


@dataclass(frozen=True)
class Card:
    entry: Entry
    lineage: str | None
    """`None` in the moment before the entry is recorded, or while recording fails."""
    written: Written | None


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    files = queries.read_all(workspace)
    columns = [
        {"file": file, "cards": _cards(workspace, file), "seen": workspace.ledger.remember(file.data)}
        for file in files
    ]
    return render(
        request, "memory/index.html", {"columns": columns, "stores": [file.store for file in files]}
    )


@require_safe
def prompt(request: Request) -> HttpResponse:
    workspace = request.workspace
    files = [file for file in queries.read_all(workspace) if not file.store.is_shelf]
    context = {
        "text": queries.prompt_text(workspace),
        "hidden": [(file, entry) for file in files for entry in file.entries if entry.hidden],
        "unreadable": [file for file in files if not file.readable],
        "release": version.detect(workspace.home),
    }
    return render(request, "memory/prompt.html", context)


@require_safe
def as_json(request: Request) -> HttpResponse:
    return api.answer(queries.as_json(queries.read_all(request.workspace)))


def _cards(workspace: Workspace, file: MemoryFile) -> list[Card]:
    with suppress(Refusal):  # Memory stays readable when its history is not.
        lineages = {text: key for key, text in workspace.log.entries(file.store.path).items()}
        keyed = [(entry, lineages.get(entry.text)) for entry in file.entries]
        return [Card(entry, key, workspace.log.last_written(key) if key else None) for entry, key in keyed]
    return [Card(entry, None, None) for entry in file.entries]
