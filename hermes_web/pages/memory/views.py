"""Looking at memory."""

from contextlib import suppress
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.hermes import version
from hermes_web.history.log import Written
from hermes_web.pages import api, redacting
from hermes_web.pages.request import Request
from hermes_web.workspace import Workspace
from memory import queries, stores
from memory.queries import Entry, MemoryFile

MOST_ON_A_SHELF = 50
"""A shelf has no limit, so at first only its last entries are shown."""


@dataclass(frozen=True)
class Card:
    entry: Entry
    lineage: str | None
    """`None` in the moment before the entry is recorded, or while recording fails."""
    written: Written | None
    client: str = ""
    """The MCP client that wrote it, if one did."""


@require_safe
def index(request: Request) -> HttpResponse:
    workspace = request.workspace
    files = queries.read_all(workspace)
    columns = [
        {
            "file": file,
            "cards": _cards(workspace, file, is_folded=file.store.is_shelf and "all" not in request.GET),
            "seen": workspace.ledger.remember(file.data),
        }
        for file in files
    ]
    return render(request, "memory/index.html", {"columns": columns})


@require_safe
def actions(request: Request, store: str, entry_id: str) -> HttpResponse:
    """An entry's menu, which without JavaScript is a page."""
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
    return redacting.raw(api.answer(queries.as_json(queries.read_all(request.workspace))))


def _cards(workspace: Workspace, file: MemoryFile, *, is_folded: bool) -> list[Card]:
    entries = file.entries[-MOST_ON_A_SHELF:] if is_folded else file.entries
    with suppress(Refusal):  # Memory stays readable when its history is not.
        lineages = {text: key for key, text in workspace.log.entries(file.store.path).items()}
        keyed = [(entry, lineages.get(entry.text)) for entry in entries]
        return [_card(workspace, entry, key) for entry, key in keyed]
    return [Card(entry, None, None) for entry in entries]


def _card(workspace: Workspace, entry: Entry, lineage: str | None) -> Card:
    written = workspace.log.last_written(lineage) if lineage else None
    client = workspace.log.get(written.change_id).client if written and written.actor == "mcp" else None
    return Card(entry, lineage, written, client or "")
