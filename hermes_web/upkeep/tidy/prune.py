"""Bringing a file well under its limit by moving its least important entries to the archive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from hermes_web.errors import Invalid
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import cues
from hermes_web.upkeep.tidy import plans
from hermes_web.upkeep.tidy.suggestion import Step
from hermes_web.upkeep.tidy.survey import Item, Survey
from hermes_web.workspace import Finding
from memory import queries, stores
from memory.format import not_utf8
from memory.queries import NEARLY_FULL, MemoryFile
from memory.stores import Store

AGGRESSIVE = 60
"""Per cent."""


@dataclass(frozen=True)
class Pruning:
    file: MemoryFile
    target: int
    """Per cent."""
    pruned: Sequence[Item]
    retained: Sequence[Item]
    plan: Plan
    tied: Sequence[Item] = ()
    """Entries of equal importance, not all of which must go. The user chooses among them."""

    @property
    def certain(self) -> list[Item]:
        """Return the entries that go whatever the user chooses."""
        return [item for item in self.pruned if item not in self.tied]

    @property
    def undecided(self) -> list[Item]:
        """Return the tied entries that are left, while the file is still over its target."""
        return [item for item in self.tied if item not in self.pruned] if self.percent >= self.target else []

    @property
    def chars(self) -> int:
        return hermes.size(item.text for item in self.retained)

    @property
    def percent(self) -> int:
        return self.chars * 100 // (self.file.store.limit or 1)

    @property
    def shown(self) -> tuple[list[str], list[str]]:
        """Return what a confirmation stands for: the entries that go, and those offered to choose from."""
        return sorted(item.id for item in self.certain), sorted(item.id for item in self.tied)

    @property
    def warnings(self) -> list[Finding]:
        return list(self._warnings())

    @property
    def outcome(self) -> Message:
        values = {"file": self.file.store.file_name, "before": self.file.percent}
        if not self.pruned and self.tied:
            return msg("%(file)s is %(before)s%% full.", **values)
        if not self.pruned:
            return msg("%(file)s is %(before)s%% full. There is nothing to prune.", **values)
        return msg("%(file)s goes from %(before)s%% to %(after)s%% full.", after=self.percent, **values)

    @property
    def question(self) -> Message:
        return msg_n(
            "Move %(count)s entry to the archive, where the agent will not see it?",
            "Move %(count)s entries to the archive, where the agent will not see them?",
            len(self.pruned),
        )

    def as_json(self) -> dict[str, object]:
        return {
            "pruned": len(self.pruned),
            "retained": len(self.retained),
            "entries": [item.id for item in self.pruned],
            "tied": [item.id for item in self.undecided],
            "chars": self.chars,
            "warnings": [warning.as_json() for warning in self.warnings],
        }

    def _warnings(self) -> Iterator[Finding]:
        name, path = self.file.store.file_name, self.file.store.path
        if vital := sum(cues.is_vital(item.text) for item in self.pruned):
            message = msg_n(
                "%(count)s of these reads as a rule or a matter of health. Pin an entry to keep it.",
                "%(count)s of these read as rules or matters of health. Pin an entry to keep it.",
                vital,
            )
            yield Finding("warning", "vital", message, path)
        if self.undecided:
            message = msg(
                "Entries of equal importance cannot be ranked, so choose which of them go. "
                "Characters still to free to get under %(target)s%%: %(chars)s.",
                chars=f"{self.chars - (self.target * (self.file.store.limit or 0) - 1) // 100:,}",
                target=self.target,
            )
            yield Finding("warning", "tied", message, path)
        elif self.retained and self.percent >= self.target:
            message = msg(
                "Pinned entries keep %(file)s at %(percent)s%%. Unpin or shorten some to go lower.",
                file=name,
                percent=self.percent,
            )
            yield Finding("warning", "target_missed", message, path)
        if self.pruned and any(p.code in ("one_entry", "glued_delimiter") for p in self.file.problems):
            message = msg(
                "%(file)s has several facts run together as one entry. Repair it first to prune them singly.",
                file=name,
            )
            yield Finding("warning", "run_together", message, path)


def choose(survey: Survey, store: Store, *, aggressive: bool = False, chosen: Sequence[str] = ()) -> Pruning:
    """Pick the least important entries. Rules go last, whatever their score, and pinned entries never.

    An entry's place in the file says nothing of its worth, so pruning stops at a tie. `chosen` are the
    tied entries that the user gives up, each by its id or some of its words.
    """
    if store.limit is None:
        raise plans.no_limit(store)
    file, target = survey.file(store.path), AGGRESSIVE if aggressive else NEARLY_FULL
    if not file.readable:
        raise not_utf8(store.path)
    items = [item for item in survey.items if item.store.path == store.path]
    excess = file.chars - (target * store.limit - 1) // 100 if store.limit > 0 else 0
    pruned, tied = _least_important([item for item in items if not item.pinned], excess)
    texts = {queries.match(store, [item.text for item in items], wanted) for wanted in chosen}
    if texts - {item.text for item in (*pruned, *tied)}:
        raise Invalid(msg("Only an entry that cannot be ranked can be chosen here. Look at the list again."))
    pruned += [item for item in tied if item.text in texts]
    archive, leaving = stores.find(survey.workspace.home, stores.ARCHIVE), {item.id for item in pruned}
    plan = plans.of_steps(survey, [Step(item, archive) for item in pruned], "prune")
    return Pruning(file, target, pruned, [item for item in items if item.id not in leaving], plan, tied)


def _least_important(items: Sequence[Item], excess: int) -> tuple[list[Item], list[Item]]:
    """Return the entries that must go to free `excess` characters, and the tie at which that stops."""

    def rank(item: Item) -> tuple[bool, int]:
        return cues.is_vital(item.text), item.importance.score

    pruned: list[Item] = []
    for _, group in groupby(sorted(items, key=rank), key=rank):
        if excess <= 0:
            break
        equals = list(group)
        costs = [item.cost for item in equals]
        if sum(costs) - min(costs) >= excess:  # One of them could stay.
            return pruned, equals
        pruned += equals
        excess -= sum(costs)
    return pruned, []
