"""The provider's part in the one search."""

from hermes_web.providers import connection
from hermes_web.text import secrets
from hermes_web.text.query import Query
from hermes_web.workspace import Workspace
from memory.providers import catalog
from memory.providers.base import Item, Provider
from memory.providers.server import Server

LIMIT = 20
PATIENCE = 3.0
"""Seconds, for a search that answers only once it has every part."""


def search(
    workspace: Workspace, query: Query, *, asked: bool, patience: float = PATIENCE
) -> tuple[str, list[Item]]:
    """The provider's title and its hits. One on another machine is left alone unless the user `asked`."""
    if not query or query.filters or connection.active_name(workspace) not in catalog.KINDS:
        return "", []
    if not (asked or _may_ask(connection.configured(workspace), query)):
        return "", []
    with connection.connected(workspace) as provider:
        provider.timeout = provider.timeout if asked else patience
        found = provider.search(query.text, LIMIT)
    # A search by meaning always finds something. Unasked, only what has the words is worth showing.
    exact = [item for item in found if query.matches(item.text)]
    return provider.title, [*exact, *(item for item in found if asked and item not in exact)]


def _may_ask(provider: Provider, query: Query) -> bool:
    """Even on this machine, a server logs what it is asked and passes it to its embedder."""
    return provider.is_local and not (isinstance(provider, Server) and secrets.find_all(query.text))
