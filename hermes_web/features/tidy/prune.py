"""Bringing a file well under its limit by moving its least important entries to the archive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hermes_web.features.tidy import cues, plans
from hermes_web.features.tidy.suggestion import Step, digest
from hermes_web.features.tidy.survey import Item, Survey
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.workspace import Finding
from memory import stores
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

    @property
    def chars(self) -> int:
        return hermes.size(item.text for item in self.retained)

    @property
    def percent(self) -> int:
        return self.chars * 100 // (self.file.store.limit or 1)

    @property
    def id(self) -> str:
        """Ties a confirmation to the entries that were shown."""
        return digest(sorted(item.id for item in self.pruned))

    @property
    def warnings(self) -> list[Finding]:
        return list(self._warnings())

    @property
    def outcome(self) -> Message:
        values = {"file": self.file.store.file_name, "before": self.file.percent}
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
        if self.retained and self.percent >= self.target:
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


def choose(survey: Survey, store: Store, *, aggressive: bool = False) -> Pruning:
    """Rules go only once nothing else is left to go, whatever their score; pinned entries never."""
    if store.limit is None:
        raise plans.no_limit(store)
    file, target = survey.file(store.path), AGGRESSIVE if aggressive else NEARLY_FULL
    if not file.readable:
        raise not_utf8(store.path)
    items = [item for item in survey.items if item.store.path == store.path]
    pruned, chars = {}, file.chars
    for item in sorted(items, key=lambda item: (cues.is_vital(item.text), item.importance.score)):
        if chars * 100 >= target * store.limit > 0 and not item.pinned:
            pruned[item.id] = item
            chars -= item.cost
    archive = stores.find(survey.workspace.home, stores.ARCHIVE)
    plan = plans.of_steps(survey, [Step(item, archive) for item in pruned.values()], "prune")
    return Pruning(file, target, list(pruned.values()), [i for i in items if i.id not in pruned], plan)
