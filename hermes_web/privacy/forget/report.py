"""What a preview found, and what a run did."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_web.message import Message, msg, msg_n
from hermes_web.privacy.forget.beyond import Unreached
from hermes_web.privacy.forget.place import Copy, Place

ROTATE = msg("If this was a key or a password, replace it now: whoever has seen it can still use it.")
_NOWHERE = msg("The text is in none of the places that were searched. Check its spelling and capitals.")
_ONLY_LEFT = msg(
    "There is nothing to replace: the text is only in places that are not changed, listed below."
)


@dataclass(frozen=True)
class Holding:
    """What one place holds."""

    place: Place
    copies: Sequence[Copy] = ()
    problem: Message | None = None
    """Why it could not be searched."""
    binaries: Sequence[Copy] = ()
    """Files that hold the text and are left whole."""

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
        reason = msg(
            "%(place)s: it is a binary file, left whole because an edit would break it.", place=label
        )
        yield from (Unreached(key, reason, copy.name, True) for copy in self.binaries)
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
    survey: Callable[[], Sequence[Unreached]]
    """Searches the rest of the home. That can be slow, and checking a confirmation does not need it."""
    is_common: bool = False
    """For a forget from another machine: a text is so widespread here that `targets` would refuse it."""

    @cached_property
    def unreached(self) -> Sequence[Unreached]:
        return self.survey()

    @property
    def found(self) -> bool:
        return any(holding.copies for holding in self.holdings)

    @property
    def notice(self) -> Message | None:
        """What to say if there is nothing to replace."""
        if self.found:
            return None
        return _ONLY_LEFT if any(item.found for item in self.left(())) else _NOWHERE

    @property
    def shown(self) -> object:
        """What a confirmation agrees to: every copy that goes, and every place that could not be searched."""
        return [
            (h.place.key, bool(h.problem), [(copy.name, copy.count, copy.excerpt) for copy in h.copies])
            for h in self.holdings
        ]

    def left(self, skip: Collection[str]) -> list[Unreached]:
        """All that a run would not change."""
        skipped = [item for holding in self.holdings for item in holding.left(skip, is_cleaned=False)]
        return [*skipped, *self.unreached]

    def as_json(self, skip: Collection[str]) -> dict[str, object]:
        """`removed` is what a run would remove."""
        chosen = [holding for holding in self.holdings if holding.place.key not in skip]
        return {
            "change": None,
            "dry_run": True,
            "removed": [item for holding in chosen for item in holding.as_json()],
            "unreached": [item.as_json() for item in self.left(skip)],
        }


@dataclass(frozen=True)
class Outcome:
    removed: Sequence[Holding]
    unreached: Sequence[Unreached]
    waiting: Sequence[Unreached]
    """The places that refused. While there are any, the run can be finished later."""
    change: str | None
    was_found: bool = True
    """False if a new forget found nothing to replace."""

    @property
    def is_still_found(self) -> bool:
        return any(item.found for item in self.unreached)

    @property
    def heading(self) -> Message:
        if not (self.was_found or self.waiting):
            return msg("Nothing was forgotten")
        return msg("Partly forgotten") if self.waiting or self.is_still_found else msg("Forgotten")

    @property
    def summary(self) -> Message:
        if self.waiting:
            return msg("Not finished yet, but all that could be reached is done.")
        if not self.was_found:
            return _ONLY_LEFT if self.is_still_found else _NOWHERE
        if self.is_still_found:
            return msg("Done, but a second search still finds the text in the places below.")
        return msg("Done. The places that were searched hold no copy now. Those below may.")

    def as_json(self) -> dict[str, object]:
        return {
            "change": self.change,
            "finished": not self.waiting,
            "found": self.was_found or self.is_still_found,
            "removed": [item for holding in self.removed for item in holding.as_json()],
            "unreached": [item.as_json() for item in (*self.waiting, *self.unreached)],
            "advice": str(ROTATE),
        }


def _amount(copy: Copy) -> Message:
    if copy.unit == "files":
        return msg("every version; the file on disk stays")
    if copy.unit == "versions":
        return msg_n("%(count)s version", "%(count)s versions", copy.count)
    if copy.unit == "messages":
        return msg_n("%(count)s message", "%(count)s messages", copy.count)
    return msg_n("%(count)s time", "%(count)s times", copy.count)
