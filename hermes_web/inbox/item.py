"""What the inbox holds, and what a source of items provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from hermes_web.history.log import Change
from hermes_web.history.plan import Plan
from hermes_web.message import Message
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace

Verb = Literal["keep", "undo", "approve", "reject"]
"""Each is a command, and has its key on the page."""


@dataclass(frozen=True)
class Risk:
    code: str
    weight: int
    """From 0 to 100, which is for a broken pin. The heaviest risk decides an item's place."""
    label: Message
    detail: Message


@dataclass(frozen=True)
class Decision:
    """Building one changes nothing."""

    plan: Plan = field(default_factory=Plan)
    reviewed: Sequence[str] = ()
    """The changes that leave the inbox with it."""
    finish: Callable[[], object] = lambda: None
    """Called once the plan is applied, and never in a dry run."""
    carry_out: Callable[[], Sequence[str]] | None = None
    """For a decision that no plan expresses. It returns the ids of the changes that it made."""
    expected: Differences | None = None
    """What `carry_out` is to change, for a dry run."""
    unchanged: Message | None = None
    """What to say if no file changes."""


class Action(NamedTuple):
    label: Message
    decide: Callable[[], Decision]


class Draft(NamedTuple):
    """One text that can be edited. The key comes back with the user's version."""

    key: str
    label: Message | str
    text: str


class Editor(NamedTuple):
    drafts: Callable[[], Sequence[Draft]]
    decide: Callable[[Mapping[str, str]], Decision]


@dataclass(frozen=True)
class Review:
    """The part of an item that takes work to find out."""

    differences: Differences = field(default_factory=lambda: Differences((), (), ()))
    risks: Sequence[Risk] = ()
    obstacle: tuple[str, Message] | None = None
    """The code and the message with which approving would be refused."""


@dataclass(frozen=True)
class Item:
    id: str
    kind: str
    summary: Message
    time: datetime
    actions: Mapping[Verb, Action] = field(default_factory=dict)
    examine: Callable[[], Review] = Review
    note: Message | None = None
    change: Change | None = None
    """The change whose origin is shown with the item."""
    editor: Editor | None = None
    page: tuple[str, Sequence[str]] | None = None
    """The URL name and arguments of a page on which the item is settled, if buttons are not enough."""

    @cached_property
    def review(self) -> Review:
        return self.examine()

    @property
    def risks(self) -> list[Risk]:
        return sorted(self.review.risks, key=lambda risk: -risk.weight)


@dataclass(frozen=True)
class Source:
    waiting: Callable[[Workspace], Sequence[str]]
    """The ids, newest first, made of letters, digits and hyphens. An open page asks every second."""
    describe: Callable[[Workspace, str], Item]
    settled: Callable[[Workspace, str], Verb | None] = lambda workspace, item_id: None
    """How an item that no longer waits was decided, so that deciding it twice is no error."""
