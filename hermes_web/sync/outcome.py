"""What merging one unit comes to, and what it leaves for the user to decide."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hermes_web.errors import Refusal
from hermes_web.privacy.erase.losses import Loss
from hermes_web.sync.sides import Files
from hermes_web.sync.units import Unit
from hermes_web.text.merge import Clash

Way = Literal["outgoing", "incoming"]


@dataclass(frozen=True)
class Held:
    """Until it is decided, each side keeps its own version."""

    key: str
    """Made from the versions, so that a choice never carries over to one that nobody saw."""
    kind: Literal["conflict", "setting", "refused", "deletion"]
    unit: Unit
    """For a deletion, `here` is the files that would be affected and `there` what would be left of them."""
    clash: Clash | None = None
    """The one entry or setting, if it is not the whole unit. "Ours" is this machine's."""
    refusal: Refusal | None = None
    way: Way | None = None
    loss: Loss | None = None
    """What a deletion would take from the other machines (`outgoing`) or from this one (`incoming`)."""

    @property
    def id(self) -> str:
        return f"sync-{self.key}"


@dataclass(frozen=True)
class Outcome:
    unit: Unit
    here: Files
    there: Files
    pulled: Files
    """The base once `here` is written. Whatever is held keeps its old base, and so comes up again."""
    pushed: Files
    """The base once `there` is pushed too."""
    held: Sequence[Held] = ()
    is_stopped: bool = False
    is_withheld: bool = False
    """Whether some of it stays here because it holds a text that another machine forgot."""

    @classmethod
    def settled(cls, unit: Unit, merged: Files) -> "Outcome":
        return cls(unit, merged, merged, unit.there, merged)

    @classmethod
    def stopped(cls, unit: Unit, *held: Held) -> "Outcome":
        return cls(unit, unit.here, unit.there, unit.base, unit.base, held, is_stopped=True)


def key_of(unit: Unit, purpose: str) -> str:
    versions = (purpose, sorted(unit.here.items()), sorted(unit.there.items()))
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:12]
