"""An invented home with weeks of history, for trying hermes-web without Hermes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from hermes_web.workspace import Workspace

QUESTION = "Did the grafted tomato plants give more fruit?"
"""A message for which recall finds an entry on the demo's shelf."""


@dataclass(frozen=True)
class Step:
    """One event of the demo's story."""

    days_ago: float
    act: Callable[[Workspace, datetime], object]
    """Called with the moment at which it happens. The ledger's clock shows the same."""
