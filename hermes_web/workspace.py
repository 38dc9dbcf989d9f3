"""The handle that every service and query takes first, and the result types that they share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_web.hermes.home import Home
from hermes_web.message import Message

Level = Literal["ok", "info", "warning", "error"]


@dataclass(frozen=True)
class Workspace:
    home: Home
    folder: Path
    """Our private data about this home: its history and indexes."""


@dataclass(frozen=True)
class Finding:
    """One result of a check. The message says what is wrong, what follows from it and what to do."""

    level: Level
    code: str
    message: Message
    path: str = ""
    """The file concerned, relative to the home."""
