"""What syncs as one piece: a skill's whole folder, or else a single file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from hermes_web.history.objects import Blob
from hermes_web.privacy.erase import losses
from hermes_web.sync.sides import Files
from hermes_web.workspace import Workspace
from skills import layout, records

_SCRIPT_SUFFIXES = frozenset(
    [
        ".sh",
        ".bash",
        ".zsh",
        ".fish",
        ".py",
        ".js",
        ".mjs",
        ".cjs",
        ".ts",
        ".rb",
        ".pl",
        ".php",
        ".lua",
        ".ps1",
        ".bat",
        ".cmd",
        ".exe",
        ".applescript",
    ]
)


@dataclass(frozen=True)
class Unit:
    path: str
    base: Files = field(default_factory=dict)
    here: Files = field(default_factory=dict)
    there: Files = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.base, *self.here, *self.there})


def divide(workspace: Workspace, base: Files, here: Files, there: Files) -> Iterator[Unit]:
    """What came with Hermes and was never touched stays out, since releases differ."""
    skills = losses.skill_folders([*base, *here, *there])
    grouped: dict[str, tuple[dict[str, Blob], ...]] = defaultdict(lambda: ({}, {}, {}))
    for number, side in enumerate((base, here, there)):
        for path, blob in side.items():
            grouped[losses.thing_of(path, skills)][number][path] = blob
    checksums = set(records.bundled(workspace.home).values())
    for unit in (Unit(path, *sides) for path, sides in sorted(grouped.items())):
        if unit.base or not checksums or not _is_as_shipped(workspace, unit, checksums):
            yield unit
        elif unit.there:
            yield replace(unit, base=unit.here)


def is_script(path: str, blob: Blob | None) -> bool:
    """Whether the agent may run this file of a skill."""
    named = PurePosixPath(path.lower())
    is_code = "scripts" in named.parts[2:-1] or named.suffix in _SCRIPT_SUFFIXES
    return blob is not None and named.parts[0] == layout.ROOT and (is_code or blob.executable)


def _is_as_shipped(workspace: Workspace, unit: Unit, checksums: set[str]) -> bool:
    if not unit.here or not unit.path.startswith(f"{layout.ROOT}/"):
        return False
    if unit.path.endswith("/DESCRIPTION.md"):  # Hermes installs one for each category, without a checksum.
        return True
    return losses.is_as_shipped(workspace.log, unit.path, unit.here, checksums)
