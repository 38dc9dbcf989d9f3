"""What a preview found, and what a run did."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from hermes_web.features.forget.beyond import Unreached
from hermes_web.features.forget.place import Copy, Place
from hermes_web.message import Message, msg, msg_n

ROTATE = msg("If this was a key or a password, replace it now: whoever has seen it can still use it.")


@dataclass(frozen=True)
class Holding:
    """What one place holds."""

    place: Place
    copies: Sequence[Copy] = ()
    problem: Message | None = None
    """Why it could not be searched."""

    @property
    def matters(self) -> bool:
        return bool(self.copies or self.problem or self.place.unseen)

    @property
    def counted(self) -> list[tuple[Copy, Message]]:
        return [(copy, _amount(copy)) for copy in self.copies]

    def left(self, skip: Collection[str], *, is_cleaned: bool) -> Iterator[Unreached]:
        key, label = self.place.key, self.place.label
        if self.problem:
            yield Unreached(key, self.problem)
        if key in skip:
            reason = msg("%(place)s: left as you chose.", place=label)
            if self.place.unseen and not self.copies:
                yield Unreached(key, reason)
        elif is_cleaned:
            reason = msg("%(place)s: it is part of an id or a name, or has been written again.", place=label)
        else:
            return
        yield from (Unreached(key, reason, copy.name, True) for copy in self.copies)

    def as_json(self) -> Iterator[dict[str, object]]:
        for copy in self.copies:
            yield {"place": self.place.key, "name": copy.name, "count": copy.count, "unit": copy.unit}


@dataclass(frozen=True)
class Preview:
    holdings: Sequence[Holding]
    unreached: Sequence[Unreached]

    @property
    def found(self) -> bool:
        return any(holding.copies for holding in self.holdings)

    def as_json(self, skip: Collection[str]) -> dict[str, object]:
        """`removed` is what a run would remove."""
        chosen = [holding for holding in self.holdings if holding.place.key not in skip]
        left = [item for holding in self.holdings for item in holding.left(skip, is_cleaned=False)]
        return {
            "change": None,
            "dry_run": True,
            "removed": [item for holding in chosen for item in holding.as_json()],
            "unreached": [item.as_json() for item in (*left, *self.unreached)],
        }


@dataclass(frozen=True)
class Outcome:
    removed: Sequence[Holding]
    unreached: Sequence[Unreached]
    waiting: Sequence[Unreached]
    """The places that refused. While there are any, the run can be finished later."""
    change: str | None

    @property
    def summary(self) -> Message:
        if self.waiting:
            return msg("Not finished yet, but all that could be reached is done.")
        if any(item.found for item in self.unreached):
            return msg("Done, but a second search still finds the text in the places below.")
        return msg("Done. A second search finds no copy.")

    def as_json(self) -> dict[str, object]:
        return {
            "change": self.change,
            "finished": not self.waiting,
            "removed": [item for holding in self.removed for item in holding.as_json()],
            "unreached": [item.as_json() for item in (*self.waiting, *self.unreached)],
            "advice": str(ROTATE),
        }


def _amount(copy: Copy) -> Message:
    if copy.unit == "versions":
        return msg_n("%(count)s version", "%(count)s versions", copy.count)
    if copy.unit == "messages":
        return msg_n("%(count)s message", "%(count)s messages", copy.count)
    return msg_n("%(count)s time", "%(count)s times", copy.count)
