"""What tidying suggests, as data that a page can show and `plans` can carry out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from hermes_web.message import Message, msg
from hermes_web.text import merging, secrets
from hermes_web.upkeep.tidy.dismissals import digest
from hermes_web.upkeep.tidy.outdated import Evidence
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory.stores import Store

KINDS = {
    "sensitive": msg("Sensitive"),
    "outdated": msg("You said otherwise"),
    "expired": msg("Expired"),
    "duplicate": msg("Duplicate"),
    "conflict": msg("Possible conflict"),
    "similar": msg("Similar"),
    "stale": msg("Out of date"),
    "procedure": msg("Procedure"),
    "misplaced": msg("Wrong file"),
    "vague": msg("Vague"),
    "recalled": msg("Often recalled"),
    "unused": msg("Not coming up"),
    "minor": msg("Rated low"),
    "shorter": msg("Could be shorter"),
}
"""In the order that they are shown."""
_COMPARISONS = ("duplicate", "conflict", "similar")


@dataclass(frozen=True)
class Step:
    """What becomes of one entry. With neither `to` nor `text`, it is removed."""

    item: Item
    to: Store | None = None
    text: str | None = None

    @property
    def effects(self) -> dict[str, int]:
        """Return the characters that each store gains or loses."""
        item = self.item
        effects = {item.store.name: -item.cost}
        if self.to or self.text:
            name = (self.to or item.store).name
            effects[name] = effects.get(name, 0) + item.cost + len(self.text or item.text) - len(item.text)
        return effects


@dataclass(frozen=True)
class Option:
    """One thing to tick. A merge is a step that rewords one entry and a step that removes the other."""

    label: Message
    steps: Sequence[Step]
    lossless: bool = False

    @property
    def id(self) -> str:
        """Hash the steps with their entries' text, so a choice made on an old page cannot hit a new entry."""
        return digest(f"{s.item.id} {s.to.path if s.to else ''} {s.text or ''}" for s in self.steps)

    @property
    def saves(self) -> int:
        """Return the characters that it frees. A shelf has no limit, so leaving one frees nothing."""
        return -sum(s.effects[s.item.store.name] for s in self.steps if not s.item.store.is_shelf)


@dataclass(frozen=True)
class Suggestion:
    kind: str
    reason: Message
    items: Sequence[Item]
    """The entries to show. A pinned one may stand beside another, but no option touches it."""
    options: Sequence[Option]
    draft: str = ""
    """A wording to start from, where the user may write one in place of the entries."""

    @property
    def id(self) -> str:
        """Hash the lineages, alike for any verdict on a pair, so that a dismissal outlasts rewording."""
        first = self.items[0]
        if self.kind == "outdated" and first.contradiction:
            return first.contradiction.id
        if self.kind == "expired":
            return digest([self.kind, first.lineage, str(first.expires)])
        family = "pair" if self.kind in _COMPARISONS else self.kind
        return digest([family, *sorted(item.lineage for item in self.items)])

    @property
    def evidence(self) -> Sequence[Evidence]:
        found = self.items[0].contradiction
        return found.evidence if found and self.kind == "outdated" else ()

    @property
    def dropped(self) -> list[str]:
        """Return the details of the entries that a merged `draft` lacks."""
        texts = [item.text for item in self.items]
        return merging.dropped_details(texts, self.draft) if self.draft and len(texts) > 1 else []

    @property
    def label(self) -> Message:
        return KINDS[self.kind]

    @property
    def saves(self) -> int:
        return self.options[0].saves if self.options else self.items[0].cost

    @property
    def sides(self) -> list[tuple[Item, list[Option]]]:
        """Return each entry with the options that start from it."""
        return [(item, [o for o in self.options if o.steps[0].item is item]) for item in self.items]

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "entries": [item.id for item in self.items if not item.pinned],
            "pinned": [item.id for item in self.items if item.pinned],
            "reason": str(self.reason),
            "saves": self.saves,
            "evidence": [evidence.as_json() for evidence in self.evidence],
            "draft": self.draft or None,
            "dropped": self.dropped,
            "options": [
                {
                    "id": option.id,
                    "label": str(option.label),
                    "entries": [step.item.id for step in option.steps],
                    "saves": option.saves,
                    "lossless": option.lossless,
                }
                for option in self.options
            ],
        }


Proposer = Callable[[Survey], Iterable[Suggestion]]


def editable(draft: str, items: Sequence[Item]) -> str:
    """Return the draft, unless an entry holds a secret: the card would show a mask, and save it as text."""
    return draft if all(secrets.mask(item.text) == item.text for item in items) else ""
