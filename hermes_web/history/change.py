"""One recorded change, as queries return it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hermes_web.history.lineage import EntryEvent
from hermes_web.history.moves import Move
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Actor

RETURNING_ACTIONS = ("revert", "restore", "recover", "repair", "put-back", "bring-back")
"""The actions that write no text of their own: they bring back, or rearrange, what was there before."""


class FileChange(NamedTuple):
    path: str
    before: Blob | None
    after: Blob | None


@dataclass(frozen=True)
class Change:
    id: str
    """The lasting `Change-Id`. Use it, never `commit` or `seq`, in links and stored data."""
    seq: int
    """The position in this history; the first record is 1."""
    commit: str
    tree: str
    time: datetime
    actor: Actor
    action: str
    session_id: str | None
    target: str | None
    """The change that this one reverted, or restored to."""
    moves: Sequence[Move]
    files: Sequence[FileChange]
    events: Sequence[EntryEvent]
    read: Callable[[Blob | None], bytes | None] = field(compare=False, repr=False)
    """Gives the contents of a version in `files`."""
    machine: str | None = None
    """Where the change was made, if not here."""
    client: str | None = None
    """What the MCP client that made it calls itself."""

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    @property
    def is_baseline(self) -> bool:
        return self.seq == 1
