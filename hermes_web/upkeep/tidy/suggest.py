"""Gathering the suggestions, and leaving out what is pinned or was dismissed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import OverLimit
from hermes_web.message import msg
from hermes_web.upkeep.assist import opinions
from hermes_web.upkeep.tidy import dismissals, paired, single
from hermes_web.upkeep.tidy.suggestion import KINDS, Proposer, Suggestion
from hermes_web.upkeep.tidy.survey import Survey

PROPOSERS: tuple[Proposer, ...] = (paired.propose, single.propose)
"""Each is asked again when a choice is applied, so it must be quick and repeat itself."""
MAX_ENTRIES = 1000
"""Every entry is compared with every other."""


@dataclass(frozen=True)
class Suggestions:
    open: Sequence[Suggestion]
    dismissed: Sequence[Suggestion]


def find(survey: Survey, proposers: Sequence[Proposer] = PROPOSERS) -> Suggestions:
    if len(survey.items) > MAX_ENTRIES:
        raise OverLimit(
            msg(
                "Memory has more than %(limit)s entries, too many to compare. Prune it first.",
                limit=f"{MAX_ENTRIES:,}",
            )
        )
    own = (suggestion for propose in proposers for suggestion in propose(survey))
    proposed = map(_sparing_pins, opinions.added(survey, own))
    found = sorted(filter(None, proposed), key=lambda s: (list(KINDS).index(s.kind), -s.saves))
    gone = dismissals.ids(survey.workspace)
    return Suggestions(_one_each([s for s in found if s.id not in gone]), [s for s in found if s.id in gone])


def _sparing_pins(suggestion: Suggestion) -> Suggestion | None:
    options = [o for o in suggestion.options if not any(step.item.pinned for step in o.steps)]
    return None if all(item.pinned for item in suggestion.items) else replace(suggestion, options=options)


def _one_each(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """An entry is listed alone once, for its weightiest reason, and not at all if it is a spare copy."""
    seen = {step.item.id for s in suggestions for o in s.options if o.lossless for step in o.steps}
    kept = []
    for suggestion in suggestions:
        if len(suggestion.items) == 1 and suggestion.kind != "shorter":
            if suggestion.items[0].id in seen:
                continue
            seen.add(suggestion.items[0].id)
        kept.append(suggestion)
    return kept
