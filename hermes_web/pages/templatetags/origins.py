"""Tags that say where a change or a skill came from."""

from contextlib import suppress

from django import template
from django.template import Engine, RequestContext
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from hermes_web.errors import Refusal
from hermes_web.history.log import Filter
from hermes_web.history.origin import WHOLE
from hermes_web.pages.request import Request
from hermes_web.timeline.origins import sources, why
from hermes_web.timeline.origins.sources import Source
from sessions.content import ToolCall
from sessions.messages import ChatMessage

register = template.Library()


@register.simple_tag(takes_context=True)
def origin_of(context: RequestContext, change_id: str, part: str = WHOLE) -> SafeString:
    """The user's words that led to a change, or to its part: an entry's lineage or a file's path."""
    request = _request(context)
    return _shown(context, "origins/_sources.html", sources.of_change(request.workspace, change_id, part))


@register.simple_tag(takes_context=True)
def origin_of_skill(context: RequestContext, folder: str, file: str) -> SafeString:
    """The last write to one file of a skill, if it was the agent's."""
    request, path = _request(context), f"skills/{folder}/{file}"
    with suppress(Refusal):  # The skill stays readable when its history is not.
        for change_id in request.workspace.log.ids(Filter(paths=[path]), 1):
            found = sources.source(request.workspace, change_id, path)
            return _shown(context, "origins/_skill.html", [found] if found.origin.session_id else [])
    return SafeString()


@register.simple_tag(takes_context=True)
def trace_of(context: RequestContext, message: ChatMessage, call: ToolCall | None) -> SafeString:
    """A link from a call in a transcript to what it wrote."""
    with suppress(Refusal):  # The transcript is still worth reading without the history.
        if call and (trace := sources.trace(_request(context).workspace, message, call)):
            return render_to_string("origins/_trace.html", {"trace": trace})
    return SafeString()


def _request(context: RequestContext) -> Request:
    request: Request = context["request"]
    return request


def _shown(context: RequestContext, name: str, found: list[Source]) -> SafeString:
    """In the page's own context, through which `mask` offers to reveal a secret."""
    with context.push(sources=[(source, why.EVIDENCE[source.origin.confidence]) for source in found]):
        return Engine.get_default().get_template(name).render(context)
