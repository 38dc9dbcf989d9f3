"""The provider's parts of other pages. Neither waits for a server."""

import secrets
from contextlib import suppress

from django import template

from hermes_web.errors import Refusal
from hermes_web.pages import confirming
from hermes_web.pages.request import Request
from hermes_web.providers import connection, hits, queries
from hermes_web.text.query import Query
from hermes_web.text.secrets import find_all as find_secrets
from memory.providers import catalog

register = template.Library()


@register.simple_tag
def provider_title(request: Request) -> str:
    kind = catalog.KINDS.get(connection.active_name(request.workspace))
    return kind.title if kind else ""


@register.simple_tag
def push_confirmation(request: Request, entry_id: str) -> str:
    return confirming.token(request, connection.active_name(request.workspace), "", entry_id)


@register.simple_tag
def provider_search(request: Request, query: Query | None) -> dict[str, object]:
    """A store on disk is searched now. For a server, the page gets what it needs to ask later."""
    status = None
    with suppress(Refusal):
        status = queries.active(request.workspace) if query and not query.filters else None
    if not (status and query):
        return {}
    found: dict[str, object] = {"query": query, "title": status.title}
    if not status.is_on_disk:
        # A new id makes a page that is updated in place ask again.
        later = {"later": secrets.token_hex(4), "is_local": status.is_local}
        return found | later | {"at_once": status.is_local and not find_secrets(query.text)}
    try:
        return found | {"hits": hits.search(request.workspace, query, asked=False)[1]}
    except Refusal as refusal:
        return found | {"problem": refusal}
