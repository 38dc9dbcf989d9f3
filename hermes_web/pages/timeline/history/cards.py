"""A change with all that `history/_card.html` shows of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from hermes_web.history import undone
from hermes_web.history.change import Change
from hermes_web.history.undone import Undone
from hermes_web.timeline.changes import differences
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace


@dataclass(frozen=True)
class Card:
    change: Change
    differences: Differences
    undone: Undone | None

    @property
    def day(self) -> date:
        return self.change.time.date()


def cards(workspace: Workspace, changes: Iterable[Change]) -> list[Card]:
    return [
        Card(c, differences.of_change(workspace, c), undone.find(workspace.ledger, c.id)) for c in changes
    ]
