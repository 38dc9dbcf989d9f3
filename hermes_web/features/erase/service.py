"""Removing all that hermes-web keeps about a home, and nothing of Hermes's. It cannot be undone."""

from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.features.erase.parts import PARTS, Part
from hermes_web.hermes.home import Home
from hermes_web.message import msg

LEFT = msg("Backups, exports and sync remotes keep their copies. Delete those yourself.")


@dataclass(frozen=True)
class Kept:
    part: Part
    path: Path

    def as_json(self) -> dict[str, str]:
        return {"part": self.part.key, "path": str(self.path)}


def kept(home: Home, data_root: Path) -> list[Kept]:
    return [Kept(part, path) for part in PARTS for path in part.find(home, data_root)]


def erase(home: Home, data_root: Path) -> list[Kept]:
    """It needs no workspace, so it works on a damaged history and a missing home, and can be run again."""
    found = kept(home, data_root)
    try:
        for part in (part for part in PARTS if any(item.part is part for item in found)):
            part.remove(home, data_root)
    except OSError as error:
        raise Unwritable.because(error) from error
    return found
