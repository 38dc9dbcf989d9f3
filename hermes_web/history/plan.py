"""What an author wants changed. Building a plan writes nothing; the ledger previews or applies it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hermes_web.errors import Conflict
from hermes_web.history.moves import Move
from hermes_web.message import Message, msg
from hermes_web.text.merge import Clash, Side
from hermes_web.text.secrets import mask

Actor = Literal["you", "agent", "review", "curator", "sync", "mcp", "guard", "baseline", "outside", "mixed"]


@dataclass(frozen=True)
class Edit:
    path: str
    base: bytes | None
    """What the author saw; `None` for no file. If the file differs by now, the two are merged."""
    data: bytes | None
    """What the author wants; `None` deletes."""
    executable: bool | None = None
    """`None` leaves the bit as it is."""


class Drafted(NamedTuple):
    """Commits, stored but not yet history, that lead from `parent` to the result of a plan."""

    parent: str | None
    last: str


@dataclass(frozen=True)
class Plan:
    edits: Sequence[Edit] = ()
    action: str = "edit"
    """A word for the kind of change, kept in history: `edit`, `repair`, `revert`, `restore` and so on."""
    moves: Sequence[Move] = ()
    """Folders to rename, whole, before the edits. The edits name the paths after the moves."""
    target: str | None = None
    """The change that this one reverts, or restores to."""
    rewordings: Mapping[str, str] = field(default_factory=dict)
    """New entry texts, each mapped to the text that it replaces."""
    choices: Mapping[str, Side] = field(default_factory=dict)
    """The author's decisions on clashes, by `Clash.key`."""
    past_limit: bool = False
    """The author knows that the result is over a limit, and wants it all the same."""
    drafted: Drafted | None = None
    """Records one write as several changes. Such a plan is never merged: a later change outdates it."""

    @property
    def brings_back(self) -> bool:
        """Past bytes return, or stay, as they were, even those that would not be accepted as new text."""
        return self.target is not None or self.action == "forget"

    @property
    def follows_history(self) -> bool:
        """Whether its files come from a recorded state. Then one that must be left alone stops no other."""
        return self.brings_back or self.action in ("sync", "recover")


@dataclass(frozen=True)
class Revision:
    """What a plan comes to for one file, after merging."""

    path: str
    before: bytes | None
    after: bytes | None
    executable: bool = False


@dataclass(frozen=True)
class Effect:
    """What a plan came to, or in a dry run would come to."""

    plan: Plan
    revisions: Sequence[Revision]
    change_id: str | None = None
    left_alone: Sequence[Message] = ()
    """What the writer did not delete or bring back: files behind links, credentials, the rest of a skill."""


class Outdated(Conflict):
    def __init__(self) -> None:
        super().__init__(msg("Another program keeps changing the same file. Nothing was saved. Try again."))


class Clashing(Conflict):
    """The plan needs a choice for each of `clashes`."""

    def __init__(self, clashes: Sequence[Clash]) -> None:
        super().__init__(
            msg(
                "The same text in %(paths)s was changed in another way meanwhile. Nothing was saved. "
                "Choose which version to keep.",
                paths=", ".join(dict.fromkeys(clash.path for clash in clashes)),
            ),
            conflicts=[
                {
                    "key": c.key,
                    "path": c.path,
                    "current": c.theirs and mask(c.theirs),
                    "wanted": c.ours and mask(c.ours),
                }
                for c in clashes
            ],
        )
        self.clashes = clashes
