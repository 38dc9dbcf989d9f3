"""The interface that every provider's adapter implements, with its results and errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import ClassVar, Literal, NamedTuple

from hermes_web.errors import Invalid, NotFound, OverLimit, Refusal, Unavailable
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from hermes_web.text.fold import well_formed
from hermes_web.text.query import parse
from memory.providers.settings import Changes, Choice, Settings

Ability = Literal["list", "search", "add", "delete", "reflect", "profile"]
BASICS: tuple[Ability, ...] = ("list", "search", "add", "delete")
MAX_PAGE = 100
MAX_ITEMS = 50_000
TIMEOUT = 20.0
SLOW_TIMEOUT = 120.0
"""For calls in which the provider runs a model."""
_PAGE_SIZES = (MAX_PAGE, 89, 73, 97, 61, 83)
"""For each try at a whole listing. They share no factor, so the pages end at other places."""


class ProviderError(Unavailable):
    """The provider did not answer, or not usefully. The breaker counts these."""


class TextDeclined(Invalid):
    """The provider works, but will not keep this text."""


class Unsupported(Refusal):
    code = "unsupported"


_KIND_NAMES = {
    "general": msg("Fact"),
    "world": msg("Fact"),
    "user_pref": msg("Preference"),
    "preferences": msg("Preference"),
    "project": msg("Project"),
    "tool": msg("Tool"),
    "experience": msg("Experience"),
    "observation": msg("Observation"),
    "document": msg("Document"),
}


@dataclass(frozen=True)
class Item:
    """One memory, as a provider holds it."""

    id: str
    text: str
    time: datetime | None = None
    kind: str = ""
    """The provider's own word for it."""
    trust: float | None = None
    deletable: bool = True
    extra: Mapping[str, str] = field(default_factory=dict)
    """What `restore` needs besides."""

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and isinstance(self.text, str)):
            raise TypeError("An item's id and text are strings.")
        object.__setattr__(self, "text", well_formed(self.text))

    @property
    def kind_name(self) -> Message | str:
        return _KIND_NAMES.get(self.kind, self.kind)


@dataclass(frozen=True)
class Page:
    """Part or all of a provider's listing."""

    items: Sequence[Item] = ()
    more: bool = False
    total: int | None = 0
    gap: Message | None = None
    """Why the pages together are not everything."""

    @classmethod
    def of(cls, items: Sequence[Item], number: int, size: int, gap: Message | None = None) -> "Page":
        """Cut page `number` out of a complete listing."""
        return cls(items[(number - 1) * size : number * size], number * size < len(items), len(items), gap)

    @classmethod
    def whole(cls, items: Sequence[Item], gap: Message | None = None) -> "Page":
        """Wrap a complete listing as a single page."""
        return cls(items, False, len(items), gap)


class Stored(NamedTuple):
    """The result of adding a text."""

    id: str
    """Empty if the provider does not tell."""
    is_new: bool = True


class Provider(ABC):
    """The base of all adapters.

    Creating one reads the configuration and nothing else. No method that reads may change the store.
    """

    name: ClassVar[str]
    """The value of `memory.provider`."""
    title: ClassVar[str]
    abilities: ClassVar[tuple[Ability, ...]] = BASICS
    address: str
    """A URL or a path."""
    scope = ""
    """Whose memories these are. The constructor's `scope` overrides the one that Hermes uses."""
    mode = ""
    """A key of `catalog.MODES`, where the provider has several."""
    recall = ""
    """A key of `catalog.RECALLS`, where the provider has several."""
    is_local = True
    is_on_disk = False
    """Reading it waits for no server."""
    rewords = False
    """What it stores is not the text that it was given."""
    since = Release.V0_13
    """An earlier Hermes ignores this address, wholly or in part, and uses the provider's cloud."""
    least_trust: float | None = None
    """Hermes does not recall what it trusts less."""
    timeout = TIMEOUT

    def __init__(self, settings: Settings, scope: str = "") -> None:
        self.settings = settings
        self.opened = ExitStack()

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        """Return what to put in Hermes's configuration for this choice."""
        return Changes()

    @abstractmethod
    def page(self, number: int, size: int) -> Page:
        """Return one page of memories. `number` counts from 1, and `size` is at most `MAX_PAGE`."""

    @abstractmethod
    def add(self, text: str) -> Stored: ...

    def delete(self, item: Item) -> Message | None:
        """Delete the item, and return a note on what stays behind at the provider, if anything does."""
        raise self.cannot_delete()

    def search(self, words: str, limit: int) -> list[Item]:
        """Return the best matches. This default uses our own search language, which also finds Chinese."""
        query = parse(words)
        found = [item for item in self.everything().items if query.matches(item.text)]
        return sorted(found, key=lambda item: -query.score(item.text))[:limit]

    def find(self, item_id: str) -> Item | None:
        first = (item for page in self._pages(MAX_PAGE) for item in page.items)
        return _with_id(item_id, first) or _with_id(item_id, self.everything().items)

    def restore(self, item: Item) -> Stored:
        """Add a deleted item again, with its details where the provider takes them."""
        return self.add(item.text)

    def reflect(self, question: str) -> str:
        """Return the provider's answer to a question about its memories."""
        raise Unsupported(msg("%(name)s cannot answer questions. Search it instead.", name=self.title))

    def profile(self) -> list[str]:
        """Return the provider's summary of the user."""
        raise Unsupported(msg("%(name)s keeps no picture of the user. List it instead.", name=self.title))

    def scopes(self) -> list[str]:
        """Return the scopes that exist, where the provider can name them."""
        return []

    def probe(self) -> None:
        """Raise unless the provider answers."""
        self.page(1, 1)

    def problems(self) -> list[Message]:
        """Return what is wrong with the configuration, without asking any server."""
        return []

    def prepare_write(self) -> None:
        """Refuse now if a write is bound to fail."""
        return

    def originals(self) -> Iterator[Item]:
        """Yield the texts that the listed items were drawn from. Deleting one takes those items along."""
        return iter(())

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        """Wipe what deleted items left behind, where that is within reach. Refuses if some went unseen."""
        if self.everything().gap:
            text = msg(
                "%(name)s did not list all of its memories, so some were not checked. "
                "Clear those with its own tools, then finish with this place skipped.",
                name=self.title,
            )
            raise OverLimit(text)

    def leftovers(self) -> Message | None:
        """Return a note on where a text may stay although no item holds it."""
        return msg(
            "%(name)s may keep the text in other spaces, or in conversations, logs and memories that it "
            "does not list. Clear those with its own tools.",
            name=self.title,
        )

    def everything(self) -> Page:
        """Return every item, reading again with another page size if some were missed.

        A write between two pages shifts the rest, and items of the same time can come in any order.
        """
        items: dict[str, Item] = {}
        for size in _PAGE_SIZES:
            pages = list(self._pages(size))
            listed = [item for page in pages for item in page.items]
            items |= {item.id: item for item in listed}
            found = list(items.values())
            if len({page.total for page in pages}) > 1:
                items.clear()
            # An item that came twice took the place of another.
            elif len(found) >= min(len(listed), pages[0].total or len(listed)):
                return Page.whole(found)
        gap = msg(
            "%(name)s kept changing its list while it was read, so some memories may be missing.",
            name=self.title,
        )
        return Page.whole(found, gap)

    def get(self, item_id: str) -> Item:
        """Return the item, or raise `NotFound`."""
        # An empty id could turn the deletion of one item into that of all.
        if item_id.strip(". ") and (item := self.find(item_id)):
            return item
        raise NotFound(msg("%(name)s has no memory “%(id)s”. List it again.", name=self.title, id=item_id))

    def cannot_delete(self) -> Unsupported:
        return Unsupported(msg("%(name)s offers no way to delete a memory.", name=self.title))

    def too_many(self) -> OverLimit:
        text = msg(
            "%(name)s holds more than %(limit)s memories, too many to read at once. Go through it by page.",
            name=self.title,
            limit=f"{MAX_ITEMS:,}",
        )
        return OverLimit(text)

    def _pages(self, size: int) -> Iterator[Page]:
        for number in range(1, MAX_ITEMS // size + 1):
            yield (page := self.page(number, size))
            if not page.more:
                return
        raise self.too_many()


class UnpagedProvider(Provider):
    """A provider that can only be read at once."""

    @abstractmethod
    def everything(self) -> Page: ...

    def page(self, number: int, size: int) -> Page:
        whole = self.everything()
        return Page.of(whole.items, number, size, whole.gap)

    def find(self, item_id: str) -> Item | None:
        return _with_id(item_id, self.everything().items)


def _with_id(item_id: str, items: Iterable[Item]) -> Item | None:
    return next((item for item in items if item.id == item_id), None)


def parse_time(value: object) -> datetime | None:
    """Parse a provider's timestamp. One without an offset is in UTC at every provider."""
    try:
        parsed = datetime.fromisoformat(str(value))
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def truncation_note(title: str, count: int, cap: int) -> Message | None:
    """Return a note if a listing reached the provider's cap, and so may be incomplete."""
    if count < cap:
        return None
    return msg("%(name)s lists at most %(limit)s memories. Search to find others.", name=title, limit=cap)


def split_scope(scope: str, first: str, second: str) -> tuple[str, str]:
    """Split a scope of the form `first/second`. A part that is left out keeps its configured value."""
    before, _, after = scope.rpartition("/")
    return before or first, after or second
