"""Removing all that hermes-web keeps about a home, and nothing of Hermes's. It cannot be undone."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Refusal, Unwritable
from hermes_web.message import msg
from hermes_web.privacy.erase.parts import DATA, PARTS, Part
from hermes_web.workspace import Workspace

LEFT = msg("Backups, exports and sync remotes keep their copies. Delete those yourself.")


@dataclass(frozen=True)
class Kept:
    part: Part
    path: Path

    def as_json(self) -> dict[str, str]:
        return {"part": self.part.key, "path": str(self.path)}


def kept(workspace: Workspace) -> list[Kept]:
    return [Kept(part, path) for part in (*PARTS, DATA) for path in part.find(workspace)]


def summary(workspace: Workspace) -> object:
    """What a confirmation stands for. A history begun since an erase is not the one agreed to."""
    began = None
    with suppress(Refusal):
        began = workspace.log.began()
    return [item.as_json() for item in kept(workspace)], began


def erase(workspace: Workspace) -> None:
    """It works on a damaged history and on a missing home, and can be run again if it is interrupted."""
    try:
        for part in PARTS:
            if part.find(workspace):
                part.remove(workspace)
        DATA.remove(workspace)  # Last, and always: removing the others may have recorded something.
    except OSError as error:
        raise Unwritable.because(error) from error
