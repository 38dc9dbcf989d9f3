"""What every place that may hold a copy of a text must be able to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from hermes_web.history.plan import Actor
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace


@dataclass(frozen=True)
class Job:
    stones: Tombstones
    scrubber: Scrubber
    """Finds the same texts as the tombstones, and faster while the texts are still known."""
    actor: Actor = "you"
    progress: Progress = no_progress


@dataclass(frozen=True)
class Copy:
    """One file, conversation or other thing that holds the text. No field quotes the text."""

    name: str
    """A path, or an id."""
    count: int
    excerpt: str = ""
    """What stands round the first occurrence, as it will read afterwards."""
    unit: str = "times"
    """What is counted: `times`, `versions`, `messages`, or `files` that go whole."""
    title: Message | str = ""
    """What to call it, if `name` is an id."""
    is_binary: bool = False
    """It is left whole, since an edit would break it."""


class Place(Protocol):
    key: str
    """Its name in `--skip`, in JSON and in the record of an unfinished run."""
    label: Message
    unseen: Message | None
    """Why it is worth cleaning although `look` finds nothing."""

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterable[Copy]:
        """Changes nothing. Raises a `Refusal` if it cannot be searched."""

    def clean(self, workspace: Workspace, job: Job) -> None:
        """Safe to repeat, and to interrupt. A `Refusal` leaves the run unfinished; other places go on."""
