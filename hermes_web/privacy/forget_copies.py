"""What a forget looks for, how it describes a copy without quoting it, and what a place must offer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from hermes_web.history.plan import Actor
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message
from hermes_web.text import secrets
from hermes_web.text.encoding import bad_bytes
from hermes_web.text.scrub import PLACEHOLDER, Scrubber
from hermes_web.workspace import Workspace

_SIDE = 40
_BREAK = re.compile(r"\n[§═]*\r?\n")
# Enough for a neighbouring secret to be recognised, and so masked, before the excerpt is cut.
_CONTEXT = 4000


@dataclass(frozen=True)
class Cleanup:
    """What one forget removes, and for whom."""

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
        """Yield the copies, and change nothing. Raises a `Refusal` if the place cannot be searched."""

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Remove the copies. It is safe to repeat and to interrupt.

        A `Refusal` leaves the run unfinished, and the other places go on.
        """


def copy_in(scrubber: Scrubber, name: str, data: bytes) -> Copy | None:
    """Describe the copies in one file without showing the text, or return None if it has none."""
    if not (count := scrubber.count(data)):
        return None
    return Copy(scrubber.text(name), count, "" if bad_bytes(data) else excerpt(scrubber, data.decode()))


def excerpt(scrubber: Scrubber, text: str) -> str:
    """Return what stands round the first copy, masked, as it will read afterwards."""
    scrubbed = scrubber.text(text.replace(PLACEHOLDER, "…"))
    before, found, after = scrubbed.partition(PLACEHOLDER)
    if not found:
        return ""
    return excerpt_line(secrets.mask(before[-_CONTEXT:]), PLACEHOLDER, secrets.mask(after[:_CONTEXT]))


def excerpt_line(before: str, middle: str, after: str) -> str:
    """Join the parts on one line, within the entry or paragraph. Both sides must be masked already."""
    before, after = _BREAK.split(before)[-1], _BREAK.split(after)[0]
    opening, closing = ("…" if len(side) > _SIDE else "" for side in (before, after))
    return " ".join(f"{opening}{before[-_SIDE:]}{middle}{after[:_SIDE]}{closing}".split())
