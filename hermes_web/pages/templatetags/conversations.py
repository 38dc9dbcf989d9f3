"""Tags that show messages and search results: cut to length, masked, and with the query's terms marked."""

import re
import shlex
from html import unescape

from django import template
from django.template import Context
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext

from hermes_web.text import markdown
from hermes_web.text.filters import Filter
from hermes_web.text.query import Query
from hermes_web.text.snippet import Snippet, mark, masked_part, snippet
from sessions.messages import ChatMessage

register = template.Library()
register.filter("shell_word", lambda text: shlex.quote(text))

_PROSE_LIMIT, _OUTPUT_LIMIT = 12_000, 4_000
# Sanitised HTML quotes every attribute, and a value may hold `>`.
_TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')


@register.filter
def marked(found: Snippet) -> SafeString:
    return mark_safe("".join(f"<mark>{escape(t)}</mark>" if hit else escape(t) for t, hit in found.parts))


@register.filter
def marking(text: str, query: Query) -> SafeString:
    return marked(mark(text, query))


@register.filter
def speaker(role: str, kind: str) -> str:
    """`kind` may also be a source. No person writes to a scheduled job or a subagent."""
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
    return f"{Filter('in', conversation)} {query.text}"


@register.filter
def value_for(mapping: dict[str, int], key: str) -> int:
    return mapping.get(key, 0)


@register.inclusion_tag("sessions/_text.html", takes_context=True)
def message_text(context: Context, message: ChatMessage, text: str, prose: bool = False) -> dict[str, object]:
    """A long text is cut, with a link to all of it and with the match that the cut would hide."""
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
