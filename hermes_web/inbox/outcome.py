"""What approving one of Hermes's pending writes would come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.plan import Plan
from hermes_web.inbox.item import Risk
from hermes_web.message import msg
from hermes_web.timeline.changes.differences import Differences


@dataclass(frozen=True)
class Outcome:
    differences: Differences
    """Against today's file. If the write no longer applies, what it asks for."""
    plan: Plan | Refusal
    risks: Sequence[Risk] = ()
    """Beyond those that the differences show."""
    finish: Callable[[], object] = lambda: None


def malformed() -> Invalid:
    return Invalid(msg("This proposal is damaged or incomplete, so it cannot be applied. Reject it."))
