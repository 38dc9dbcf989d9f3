"""Looking at the active provider. Nothing here changes it."""

from dataclasses import dataclass

from hermes_web.errors import Invalid
from hermes_web.hermes import version
from hermes_web.message import Message, msg
from hermes_web.providers import connection
from hermes_web.providers.connection import connected
from hermes_web.text import secrets
from hermes_web.text.query import Query, parse
from hermes_web.workspace import Workspace
from memory.providers import catalog
from memory.providers.base import MAX_PAGE, Ability, Item, Page, Provider

MAX_HITS = 20
UNASKED_TIMEOUT = 3.0
"""Seconds, for a search that answers only once it has every part."""


@dataclass(frozen=True)
class Status:
    """What the configuration says. It holds no key."""

    kind: catalog.Kind
    mode: str
    address: str
    is_local: bool
    is_on_disk: bool
    scope: str
    recall: str
    abilities: tuple[Ability, ...]
    least_trust: float | None
    warning: Message | None = None
    """Why Hermes does not use this store, although we may reach it."""

    @property
    def title(self) -> str:
        return self.kind.title

    @property
    def can_reflect(self) -> bool:
        return "reflect" in self.abilities

    def may_ask_unprompted(self, query: Query) -> bool:
        """Return whether a search may go to the provider although the user did not name it.

        Even on this machine, a server logs what it is asked and passes it to its embedder.
        """
        return self.is_on_disk or (self.is_local and not secrets.find_all(query.text))

    def as_json(self) -> dict[str, object]:
        return {
            "provider": self.kind.name,
            "mode": self.mode or None,
            "address": self.address,
            "local": self.is_local,
            "scope": self.scope or None,
            "recall": self.recall or None,
            "abilities": list(self.abilities),
            "warning": str(self.warning) if self.warning else None,
        }


def active(workspace: Workspace, scope: str = "") -> Status | None:
    """Return the active provider's status from its configuration alone, or None if there is none."""
    try:
        return status_of(connection.configured(workspace, scope))
    except connection.NoProvider:
        return None


def status_of(provider: Provider) -> Status:
    return Status(
        catalog.find(provider.name),
        provider.mode,
        provider.address,
        provider.is_local,
        provider.is_on_disk,
        provider.scope,
        str(provider.recall),
        provider.abilities,
        provider.least_trust,
        missing_plugin_warning(provider) or cloud_bypass_warning(provider),
    )


def cloud_bypass_warning(provider: Provider) -> Message | None:
    """Return a warning if this home's Hermes would ignore the address and use the provider's cloud."""
    if (release := version.detect(provider.settings.home)) >= provider.since:
        return None
    if provider.since > version.Release.V0_19:
        return msg(
            "Hermes %(release)s does not look where the address of %(name)s is set, and uses its cloud. "
            "Set it up again and give the address, or update Hermes.",
            release=str(release),
            name=provider.title,
        )
    return msg(
        "Hermes %(release)s sends conversations to the cloud of %(name)s whatever address is set. "
        "Update Hermes and start it once.",
        release=str(release),
        name=provider.title,
    )


def missing_plugin_warning(provider: Provider) -> Message | None:
    """Return a warning if Hermes has no plugin for the provider. Newer ones bundle only a few."""
    if provider.settings.has_plugin(provider.name) is not False:
        return None
    return msg(
        "Hermes cannot use %(name)s, because its plugin is not installed. "
        "Run: hermes plugins install %(plugin)s",
        name=provider.title,
        plugin=provider.name,
    )


def probe(workspace: Workspace) -> None:
    """Raise unless the active provider answers."""
    with connected(workspace) as provider:
        provider.probe()


def page(workspace: Workspace, number: int, size: int, scope: str = "") -> Page:
    with connected(workspace, scope) as provider:
        return provider.page(number, min(size, MAX_PAGE))


def everything(workspace: Workspace, scope: str = "") -> Page:
    with connected(workspace, scope) as provider:
        return provider.everything()


def search(workspace: Workspace, words: str, limit: int, scope: str = "") -> list[Item]:
    words = _require_words(words)
    with connected(workspace, scope) as provider:
        return provider.search(words, min(limit, MAX_PAGE))


def reflect(workspace: Workspace, question: str, scope: str = "") -> str:
    """Return the provider's answer, or "" if it holds nothing: asking would make some create the scope."""
    question = _require_words(question)
    with connected(workspace, scope) as provider:
        is_empty = "reflect" in provider.abilities and not provider.page(1, 1).total
        return "" if is_empty else provider.reflect(question)


def profile(workspace: Workspace, scope: str = "") -> list[str]:
    with connected(workspace, scope) as provider:
        return [str(line) for line in provider.profile()]


def scopes(workspace: Workspace, scope: str = "") -> list[str]:
    with connected(workspace, scope) as provider:
        return provider.scopes()


def search_hits(
    workspace: Workspace, query: Query, *, asked: bool, patience: float = UNASKED_TIMEOUT
) -> tuple[str, list[Item]]:
    """Return the provider's title and its hits for the search across everything.

    Unless the user `asked`, the query goes only where `Status.may_ask_unprompted` allows.
    """
    if not query or query.filters or connection.active_name(workspace) not in catalog.KINDS:
        return "", []
    if not (asked or status_of(connection.configured(workspace)).may_ask_unprompted(query)):
        return "", []
    with connection.connected(workspace) as provider:
        provider.timeout = provider.timeout if asked else patience
        found = provider.search(query.text, MAX_HITS)
    # A search by meaning always finds something. Unasked, only what has the words is worth showing.
    exact = [item for item in found if query.matches(item.text)]
    return provider.title, [*exact, *(item for item in found if asked and item not in exact)]


def item_json(item: Item) -> dict[str, object]:
    return {
        "id": item.id,
        "text": item.text,
        "time": item.time.isoformat() if item.time else None,
        "kind": item.kind or None,
        "trust": item.trust,
        "deletable": item.deletable,
    }


def _require_words(words: str) -> str:
    if not (words := parse(words).text.strip()):
        raise Invalid(msg("Type what you want to know first."))
    return words
