"""One conversation's transcript, starting memory and export, and the tags that show messages and matches."""

import hashlib
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import unescape

from django import template
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.template import Context
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext
from django.views.decorators.http import require_safe

from hermes_web.errors import Refusal
from hermes_web.message import Message, msg
from hermes_web.pages import forms
from hermes_web.pages.request import Request
from hermes_web.pages.responses import streamed_download
from hermes_web.recall import embeddings
from hermes_web.text import markdown
from hermes_web.text.query import Filter, Query, Snippet, mark, masked_part, opening, parse, snippet
from hermes_web.workspace import Workspace
from sessions import details, export, file_only, indexer, queries, state_db, transcript
from sessions.messages import ChatMessage, ToolCall, exchanges, parse_json
from sessions.transcript import PAGE, Transcript

_WRITES = {"memory": msg("Memory write"), "skill_manage": msg("Skill write")}
_TYPES = {"markdown": "text/markdown; charset=utf-8", "json": "application/json"}
register = template.Library()
register.filter("shell_word", lambda text: shlex.quote(text))
_PROSE_LIMIT, _OUTPUT_LIMIT = 12_000, 4_000
# Sanitised HTML quotes every attribute, and a value may hold `>`.
_TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')


class PositionForm(forms.Form):
    """The page of a transcript, or the message whose page it is."""

    at = forms.Number()
    page = forms.Number(1)


class ExportForm(forms.Form):
    format = forms.OneOf(export.FORMATS)
    redact = forms.Flag()


@dataclass(frozen=True)
class ToolUse:
    """A tool's call, its result, or both."""

    call: ToolCall | None
    result: ChatMessage | None
    is_open: bool

    @property
    def tool(self) -> str:
        return self.call.name if self.call else self.result.tool if self.result else ""

    @property
    def preview(self) -> str:
        return opening(self.call.text if self.call else self.result.body if self.result else "", 140)

    @property
    def write(self) -> Message | None:
        return _WRITES.get(self.tool) if self.call else None

    @property
    def outcome(self) -> str:
        """`failed`, `staged` for a write that waits for approval, or nothing."""
        answer = parse_json(self.result.content) if self.result else None
        if not isinstance(answer, dict):
            return ""
        failed = answer.get("error") or answer.get("success") is False or answer.get("exit_code")
        return "failed" if failed else "staged" if answer.get("staged") else ""


@dataclass(frozen=True)
class Block:
    """A message with its tool calls."""

    message: ChatMessage
    steps: Sequence[ToolUse]

    @property
    def is_spoken(self) -> bool:
        return self.message.role != "tool" and bool(self.message.content.strip() or not self.steps)


def arrange_blocks(messages: Sequence[ChatMessage], focus: int | None) -> list[Block]:
    """Put each tool call beside its result. Only those of the message in `focus` start unfolded."""
    results = {id(call): result for _, call, result in exchanges(messages) if result}
    paired = {result.id for result in results.values()}

    def step(message: ChatMessage, call: ToolCall) -> ToolUse:
        result = results.get(id(call))
        return ToolUse(call, result, focus in (message.id, result.id if result else message.id))

    return [
        Block(message, [ToolUse(None, message, message.id == focus)])
        if message.role == "tool"
        else Block(message, [step(message, call) for call in message.calls])
        for message in messages
        if message.id not in paired
    ]


def conversations_pulse(workspace: Workspace) -> str:
    """Return a digest that changes whenever a page of conversations may have gone out of date."""
    percent = 0
    with suppress(Refusal):
        percent = indexer.coverage(workspace).percent
    reached = state_db.signature(workspace.home), percent, embeddings.status(workspace).percent
    return hashlib.sha256(repr(reached).encode()).hexdigest()[:16]


@require_safe
def conversation_page(request: Request, name: str) -> HttpResponse:
    workspace, state = request.workspace, conversations_pulse(request.workspace)
    form = PositionForm.from_query(request)
    if in_file := file_only.find(workspace.home, name):
        shown = {"conversation": in_file, "said": file_only.read_messages(in_file), "focus": form.at}
        return render(request, "sessions/file_only.html", shown)
    page = transcript.read_page(workspace, name, page=form.page, at=form.at)
    used = details.get_details(workspace, page.conversation, list(page.outline.originals))
    number, last = page.start // PAGE + 1, max(page.total - 1, 0) // PAGE + 1
    context = {
        "state": state,
        "details": used,
        "tokens": [(details.TOKEN_LABELS[kind], count) for kind, count in used.tokens.items() if count],
        "is_lost": form.at is not None and page.focus is None,
        "first": page.start + 1,
        "last": page.start + len(page.messages),
        "previous_page": number - 1,
        "next_page": number + 1 if number < last else 0,
        "last_page": last,
    }
    return render(request, "sessions/conversation.html", context | _transcript_context(request, page))


@require_safe
def around(request: Request, name: str, number: int) -> HttpResponse:
    """Render the messages around a search hit, as a fragment."""
    page = transcript.read_context(request.workspace, name, number)
    return render(
        request, "sessions/_around.html", _transcript_context(request, page) | {"within": f"{number}-"}
    )


@require_safe
def whole_message(request: Request, name: str, number: int) -> HttpResponse:
    """Show a message that the transcript cuts short."""
    page = transcript.read_context(request.workspace, name, number, reach=0)
    return render(request, "sessions/message.html", _transcript_context(request, page))


@require_safe
def memory(request: Request, name: str) -> HttpResponse:
    """Compare the memory that the conversation started with to today's."""
    found = queries.get_conversation(request.workspace, name)
    stores = details.compare_with_today(request.workspace, found)
    return render(request, "sessions/memory.html", {"conversation": found, "stores": stores})


@require_safe
def download(request: Request, name: str) -> StreamingHttpResponse:
    form = ExportForm.from_query(request)
    found = queries.get_conversation(request.workspace, name)
    pieces = export.export(request.workspace, found, form.format, redact=form.redact)
    return streamed_download(pieces, export.file_name(found, form.format), _TYPES[form.format])


@register.filter
def marked(found: Snippet) -> SafeString:
    """Render a snippet with its matches in `<mark>`."""
    return mark_safe("".join(f"<mark>{escape(t)}</mark>" if hit else escape(t) for t, hit in found.parts))


@register.filter
def marking(text: str, query: Query) -> SafeString:
    """Render a text with the query's terms in `<mark>`."""
    return marked(mark(text, query))


@register.filter
def speaker(role: str, kind: str) -> str:
    """Name a message's author. `kind` may be a source. No person writes to a scheduled job or a subagent."""
    user = gettext("Task") if kind in ("cron", "subagent", "tool") else gettext("You")
    names = {
        "user": user,
        "assistant": gettext("Agent"),
        "tool": gettext("Tool"),
        "system": gettext("System"),
    }
    return names.get(role, role)


@register.filter
def within(conversation: str, query: Query) -> str:
    """Return the query, limited to one conversation."""
    return f"{Filter('in', conversation)} {query.text}"


@register.filter
def value_for(mapping: dict[str, int], key: str) -> int:
    return mapping.get(key, 0)


@register.inclusion_tag("sessions/_text.html", takes_context=True)
def message_text(context: Context, message: ChatMessage, text: str, prose: bool = False) -> dict[str, object]:
    """Render a message. A long one is cut, with a link to all of it and the match that the cut would hide."""
    limit, request, query = _PROSE_LIMIT if prose else _OUTPUT_LIMIT, context["request"], context["query"]
    shown = masked_part(text, 0, limit)
    if shown != text[:limit]:
        request.has_secrets = True
        shown = text[:limit] if request.reveal else shown
    pieces = _TAG.split(markdown.render(shown) if prose else escape(shown))
    if query.terms:
        pieces[::2] = [marking(unescape(piece), query) for piece in pieces[::2]]
    rest = max(len(text) - limit, 0)
    beyond = (
        snippet(text, query)
        if rest and query.terms and not query.matches(shown) and query.matches(text)
        else None
    )
    return {
        "html": mark_safe("".join(pieces)),
        "prose": prose,
        "rest": rest,
        "beyond": beyond,
        "message": message,
    }


def _transcript_context(request: Request, page: Transcript) -> dict[str, object]:
    form = forms.SearchForm.from_query(request)
    return {
        "conversation": page.conversation,
        "transcript": page,
        "blocks": arrange_blocks(page.messages, page.focus),
        "form": form,
        "query": parse(form.q),
    }
