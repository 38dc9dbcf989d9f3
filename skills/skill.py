"""One skill, as the library lists it."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_web.errors import Invalid
from hermes_web.message import Message, msg
from skills import layout
from skills.summary import Summary
from skills.usage import Usage
from skills.validate import Problem

State = Literal["active", "stale", "disabled", "inactive", "hidden", "missed", "archived"]
Origin = Literal["yours", "agent", "bundled", "hub", "external"]

STATES: dict[State, Message] = {
    "active": msg("Active"),
    "stale": msg("Stale"),
    "disabled": msg("Disabled"),
    "inactive": msg("Other system"),
    "hidden": msg("Hidden folder"),
    "missed": msg("Not loaded"),
    "archived": msg("Archived"),
}
ORIGINS: dict[Origin, Message] = {
    "yours": msg("Your own"),
    "agent": msg("Made by the agent"),
    "bundled": msg("Bundled"),
    "hub": msg("From a hub"),
    "external": msg("External"),
}


@dataclass(frozen=True)
class Skill:
    path: str
    """Its folder below skills/, or its file if it is flat. External ones start with `external:N/`."""
    file: str
    """Where its main file is on disk."""
    summary: Summary
    state: State
    origin: Origin
    usage: Usage
    problems: tuple[Problem, ...]
    link: str | None = None
    """Its folder, or the category above it, if that is a symbolic link."""
    is_flat: bool = False
    disabled_on: tuple[str, ...] = ()
    """The platforms, such as telegram, on which alone it is switched off."""

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def description(self) -> str:
        return self.summary.description

    @property
    def category(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def folder_name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def folder(self) -> Path:
        return Path(self.file).parent

    @property
    def main(self) -> str:
        return Path(self.file).name

    @property
    def is_offered(self) -> bool:
        """Whether the agent finds it in its prompt."""
        return self.state in ("active", "stale", "hidden")

    @property
    def is_versioned(self) -> bool:
        return self.origin != "external"

    @property
    def concerns(self) -> list[Problem]:
        """The problems worth a mark in a list. A bundled skill's warnings are for Hermes's authors."""
        levels = ("error",) if self.origin == "bundled" else ("error", "warning")
        return [problem for problem in self.problems if problem.level in levels]

    @property
    def needs_attention(self) -> bool:
        return bool(self.concerns)

    @property
    def index_line(self) -> str:
        return f"- {self.name}: {self.summary.index_text}" if self.summary.index_text else f"- {self.name}"

    def tracked(self, file: str) -> str:
        """The path in the home of one of its files."""
        if not self.is_versioned:
            raise Invalid(
                msg(
                    "%(name)s is in an external folder, which has no history here. Change it there, or link "
                    "that folder into skills/.",
                    name=self.name,
                )
            )
        return layout.in_home(posixpath.join(self.category if self.is_flat else self.path, file))

    def as_json(self) -> dict[str, object]:
        last_used = self.usage.last_used
        return {
            "path": self.path,
            "name": self.name,
            "description": self.description,
            "category": self.category,
            "state": self.state,
            "offered": self.is_offered,
            "origin": self.origin,
            "pinned": self.usage.pinned,
            "link": self.link is not None,
            "uses": self.usage.uses,
            "views": self.usage.views,
            "patches": self.usage.patches,
            "last_used": last_used.isoformat() if last_used else None,
            "chars": self.summary.chars,
            "problems": [problem.as_json() for problem in self.problems],
        }
