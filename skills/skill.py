"""One skill as the library lists it, and the summary of its SKILL.md."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_web.errors import Invalid
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from hermes_web.text import encoding, secrets
from hermes_web.text.fold import well_formed
from hermes_web.text.query import masked_part
from skills import header, layout, signatures
from skills.header import Problem
from skills.usage import Usage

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
EXPLAINS_STATE = frozenset({"other_platform", "other_environment", "linked"})
"""The codes of problems that are no faults. They say why a skill is listed as it is."""
_PREVENTS_LOADING = frozenset({"dropped", "name_not_text"})


@dataclass(frozen=True)
class Summary:
    """What the list needs of one SKILL.md."""

    name: str
    """As Hermes knows it: the header's name, or else the folder's."""
    description: str = ""
    """With secrets masked."""
    index_text: str = ""
    """As much of the description as the agent's prompt holds."""
    chars: int = 0
    loads: bool = False
    runs_here: bool = True
    problems: tuple[Problem, ...] = ()
    environments: tuple[str, ...] = ()
    """Where alone Hermes offers it."""


def summarize(data: bytes, folder_name: str, release: Release) -> Summary:
    """Return the summary of a SKILL.md as this release of Hermes reads it."""
    text = header.decode(data)
    if text is None:
        message = msg("The file is not UTF-8, so Hermes cannot open the skill. Convert it to UTF-8.")
        bad = encoding.bad_bytes(data)
        problem = Problem("error", "encoding", message, bad.line if bad else 1, blocks=True)
        return Summary(folder_name, problems=(problem,))
    parsed = header.parse(text.replace("\0", ""))
    problems = header.validate(text, folder_name, release, parsed)
    codes = {problem.code for problem in problems}
    if "bom" in codes:
        parsed = header.Header("missing", parsed.body)
    described = secrets.mask(well_formed(parsed.text("description")))
    cut = described.strip("'\"")
    return Summary(
        name=well_formed(parsed.text("name")) or folder_name,
        description=described or masked_part(header.first_sentence(parsed.body), 0, layout.LISTED_CHARS),
        index_text=cut if len(cut) <= layout.INDEX_CHARS else f"{cut[: layout.INDEX_CHARS - 3]}...",
        chars=header.char_count(text),
        loads=not codes & _PREVENTS_LOADING,
        runs_here=header.runs_here(parsed),
        problems=tuple(problems),
        environments=header.listed_names(parsed, "environments") if release >= Release.V0_19 else (),
    )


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
    shipped_checksum: str = ""
    """Of a bundled skill, as Hermes installed it."""

    def is_as_shipped(self) -> bool:
        """Return whether it came with Hermes and nobody has changed it. This reads its files."""
        return not self.is_flat and signatures.is_as_shipped(str(self.folder), self.shipped_checksum)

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
        """The name of its main file, which is SKILL.md unless it is misnamed or flat."""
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
        """The problems worth a mark in a list."""
        return [problem for problem in self.problems if problem.level in ("error", "warning")]

    @property
    def needs_attention(self) -> bool:
        return bool(self.concerns)

    @property
    def index_line(self) -> str:
        """Its line in the agent's prompt."""
        return f"- {self.name}: {self.summary.index_text}" if self.summary.index_text else f"- {self.name}"

    def tracked(self, file: str) -> str:
        """Return the path in the home of one of its files, or refuse if the skill is external."""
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
