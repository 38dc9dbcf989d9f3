"""What every provider can be asked, and the answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import ClassVar, Literal, NamedTuple

from hermes_web.errors import Invalid, NotFound, OverLimit, Refusal, Unavailable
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


class Failing(Unavailable):
    """The provider did not answer, or not usefully. The breaker counts these."""


class Declined(Invalid):
    """The provider works, but will not keep this text."""


class Unsupported(Refusal):
    code = "unsupported"


@dataclass(frozen=True)
class Item:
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


@dataclass(frozen=True)
class Page:
    items: Sequence[Item] = ()
    more: bool = False
    total: int | None = 0
    gap: Message | None = None
    """Why the pages together are not everything."""

    @classmethod
    def of(cls, items: Sequence[Item], number: int, size: int, gap: Message | None = None) -> "Page":
        return cls(items[(number - 1) * size : number * size], number * size < len(items), len(items), gap)


class Stored(NamedTuple):
    id: str
    """Empty if the provider does not tell."""
    is_new: bool = True


class Provider(ABC):
    """Creating one reads the configuration and nothing else. No method that reads may change the store."""

    name: ClassVar[str]
    """The value of `memory.provider`."""
    title: ClassVar[str]
    abilities: ClassVar[tuple[Ability, ...]] = BASICS
    address: str
    """A URL or a path."""
    scope = ""
    """Whose memories these are. The constructor's `scope` overrides the one that Hermes uses."""
    mode = ""
    recall = ""
    is_local = True
    is_on_disk = False
    """Reading it waits for no server."""
    least_trust: float | None = None
    """Hermes does not recall what it trusts less."""
    timeout = TIMEOUT

    def __init__(self, settings: Settings, scope: str = "") -> None:
        self.settings = settings
        self.opened = ExitStack()

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        """What to put in Hermes's configuration for this choice."""
        return Changes()

    @abstractmethod
    def page(self, number: int, size: int) -> Page:
        """`number` counts from 1, and `size` is at most `MAX_PAGE`."""

    @abstractmethod
    def add(self, text: str) -> Stored: ...

    def delete(self, item: Item) -> Message | None:
        """Returns what stays behind at the provider, if anything does."""
        raise self.cannot_delete()

    def search(self, words: str, limit: int) -> list[Item]:
        """For a store on disk: our own search language, which also finds Chinese."""
        query = parse(words)
        found = [item for item in self.everything().items if query.matches(item.text)]
        return sorted(found, key=lambda item: -query.score(item.text))[:limit]

    def find(self, item_id: str) -> Item | None:
        return next((item for page in self.pages() for item in page.items if item.id == item_id), None)

    def restore(self, item: Item) -> Stored:
        return self.add(item.text)

    def reflect(self, question: str) -> str:
        raise Unsupported(msg("%(name)s cannot answer questions. Search it instead.", name=self.title))

    def profile(self) -> list[str]:
        raise Unsupported(msg("%(name)s keeps no picture of the user. List it instead.", name=self.title))

    def scopes(self) -> list[str]:
        """The scopes that exist, where the provider can name them."""
        return []

    def probe(self) -> None:
        self.page(1, 1)

    def problems(self) -> list[Message]:
        """What is wrong with the configuration, found without asking any server."""
        return []

    def prepare_write(self) -> None:
        """Refuse now if a write is bound to fail."""
        return

    def originals(self) -> Iterator[Item]:
        """Texts that the listed items were drawn from. Deleting one takes those items along."""
        return iter(())

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        """Wipe what deleted items left behind, where that is within reach."""
        return

    def leftovers(self) -> Message | None:
        """Where a text may stay although no item holds it."""
        return msg(
            "%(name)s may keep the text in other scopes, or in conversations, logs and memories that it "
            "does not list. Clear those with its own tools.",
            name=self.title,
        )

    def pages(self) -> Iterator[Page]:
        for number in range(1, MAX_ITEMS // MAX_PAGE + 1):
            yield (page := self.page(number, MAX_PAGE))
            if not page.more:
                return
        raise self.too_many()

    def everything(self) -> Page:
        pages = list(self.pages())
        # A write between two pages can shift an item onto both.
        items = {item.id: item for page in pages for item in page.items}
        return Page(list(items.values()), False, len(items), pages[-1].gap)

    def get(self, item_id: str) -> Item:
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


class Whole(Provider):
    """A provider that can only be read at once."""

    @abstractmethod
    def everything(self) -> Page: ...

    def page(self, number: int, size: int) -> Page:
        whole = self.everything()
        return Page.of(whole.items, number, size, whole.gap)

    def pages(self) -> Iterator[Page]:
        yield self.everything()


def moment(value: object) -> datetime | None:
    """A time without an offset is in UTC at every provider."""
    try:
        parsed = datetime.fromisoformat(str(value))
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def newest_only(title: str, count: int, cap: int) -> Message | None:
    if count < cap:
        return None
    return msg("%(name)s lists at most %(limit)s memories. Search to find others.", name=title, limit=cap)


def two_parts(scope: str, first: str, second: str) -> tuple[str, str]:
    """A scope is `first/second`. A part that is left out keeps its configured value."""
    before, _, after = scope.rpartition("/")
    return before or first, after or second
