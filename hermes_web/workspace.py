"""The handle that every service and query takes first, and the result types that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_web.hermes.home import Home
from hermes_web.history.ledger import Ledger
from hermes_web.history.log import Log
from hermes_web.history.plan import Effect, Plan
from hermes_web.message import Message, Translate
from hermes_web.redaction import Redactor

Level = Literal["ok", "info", "warning", "error"]


@dataclass(frozen=True)
class Workspace:
    """One home, with its history and our data about it."""

    home: Home
    folder: Path
    """Our private data about this home: its history and indexes."""
    ledger: Ledger
    redactor: Redactor
    save_rules: Callable[[], "SaveRules"]
    """Called only by a save, so that a command that only reads does not load them."""

    @property
    def log(self) -> Log:
        return self.ledger.log


LEVEL_MARKS = {"ok": "✓", "info": "·", "warning": "!", "error": "✗"}


@dataclass(frozen=True)
class Offer:
    """A change that prevents what a finding warns of. It is a choice, so `doctor --fix` leaves it."""

    label: Message
    plan: Callable[[], Plan]


@dataclass(frozen=True)
class Finding:
    """One result of a check. The message says what is wrong, what follows from it and what to do."""

    level: Level
    code: str
    message: Message
    path: str = ""
    """The file concerned, relative to the home."""
    fix: Plan | None = None
    """The change that solves it, if one can be made without asking anything. Findings may share one."""
    entry_id: str = ""
    """The entry of memory concerned, if it is about one."""
    offer: Offer | None = None

    def as_line(self, say: Translate = str) -> str:
        return f"{LEVEL_MARKS[self.level]} {say(self.message)}"

    def as_json(self) -> dict[str, object]:
        message, fixable = str(self.message), self.fix is not None
        return {
            "level": self.level,
            "code": self.code,
            "message": message,
            "path": self.path,
            "fixable": fixable,
        }


@dataclass(frozen=True)
class SaveRules:
    """What `saving.save` needs from the layers above it."""

    amend: Callable[[Workspace, Plan], Plan]
    """Adds to the user's plan whatever must change with it, such as a pin."""
    warnings: Sequence[Callable[[Workspace, Effect], Iterable[Finding]]]
    """The most urgent first. None may refuse: a warning never stops a save."""
