"""One conversation: its transcript, the memory that it started with, and its export."""

from collections.abc import Iterator
from itertools import chain

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.pages import api
from hermes_web.pages.request import Request
from hermes_web.pages.sessions import blocks, finding
from hermes_web.text.query import parse
from sessions import details, export, frozen, queries, transcript
from sessions.transcript import PAGE, Transcript

_TYPES = {"markdown": "text/markdown; charset=utf-8", "json": "application/json"}
_TOKENS = {
    "input": msg("Input tokens"),
    "output": msg("Output tokens"),
    "cache_read": msg("Tokens read from cache"),
    "cache_write": msg("Tokens written to cache"),
    "reasoning": msg("Reasoning tokens"),
}


@require_safe
def conversation(request: Request, name: str) -> HttpResponse:
    workspace, state = request.workspace, finding.state_of(request.workspace)
    at = api.number(request, "at", 1) if request.GET.get("at") else None
    page = transcript.read_page(workspace, name, page=api.number(request, "page", 1), at=at)
    used = details.get_details(workspace, page.conversation, list(page.outline.originals))
    number, last = page.start // PAGE + 1, max(page.total - 1, 0) // PAGE + 1
    context = {
        "state": state,
        "details": used,
        "tokens": [(_TOKENS[kind], count) for kind, count in used.tokens.items() if count],
        "is_lost": at is not None and page.focus is None,
        "first": page.start + 1,
        "last": page.start + len(page.messages),
        "previous_page": number - 1,
        "next_page": number + 1 if number < last else 0,
        "last_page": last,
    }
    return render(request, "sessions/conversation.html", context | _shown(request, page))


@require_safe
def around(request: Request, name: str, number: int) -> HttpResponse:
    page = transcript.read_context(request.workspace, name, number)
    return render(request, "sessions/_around.html", _shown(request, page) | {"within": f"{number}-"})


@require_safe
def whole_message(request: Request, name: str, number: int) -> HttpResponse:
    page = transcript.read_context(request.workspace, name, number, reach=0)
    return render(request, "sessions/message.html", _shown(request, page))


@require_safe
def memory(request: Request, name: str) -> HttpResponse:
    found = queries.get_conversation(request.workspace, name)
    stores = frozen.compare_with_today(request.workspace, found)
    return render(request, "sessions/memory.html", {"conversation": found, "stores": stores})


@require_safe
def download(request: Request, name: str) -> StreamingHttpResponse:
    if (form := request.GET.get("format", "markdown")) not in export.FORMATS:
        raise Invalid(msg("“format” must be one of: %(names)s.", names=", ".join(export.FORMATS)))
    found = queries.get_conversation(request.workspace, name)
    pieces = export.export(request.workspace, found, form, redact="redact" in request.GET)
    return attachment(pieces, export.file_name(found, form), _TYPES[form])


def attachment(pieces: Iterator[str], name: str, content_type: str) -> StreamingHttpResponse:
    """The first piece is read now, while a refusal can still be shown as a page."""
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(
        chain([next(pieces, "")], pieces), content_type=content_type, headers=headers
    )


def _shown(request: Request, page: Transcript) -> dict[str, object]:
    return {
        "conversation": page.conversation,
        "transcript": page,
        "blocks": blocks.arrange(page.messages, page.focus),
        "query": parse(request.GET.get("q", "")),
    }
