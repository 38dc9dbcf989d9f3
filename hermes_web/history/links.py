"""Keeping deletions and moves from reaching through a link to a folder outside the home.

A folder linked into `skills/` is usually a project of the user's. Its files are recorded and can be edited,
but only the link is ours to remove.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.moves import Move, unmoved


@dataclass
class Detours:
    """What becomes of the deletions in a plan that lie behind links."""

    unlinked: dict[str, list[str]] = field(default_factory=dict)
    """Links to remove, each in place of the deletions behind it."""
    spared: dict[str, list[str]] = field(default_factory=dict)
    """Links that leave the home and must stay, each with the files behind it that cannot be deleted."""


def detours(root: Path, deleted: Iterable[str], staying: Iterable[str], moves: Sequence[Move]) -> Detours:
    """Find the deletions that pass through a link. All paths are as they will be after the moves."""
    found = Detours()
    occupied: Collection[str] | None = None
    for path in deleted:
        for folder in _folders_above(path):
            link = root / unmoved(folder, moves)
            if not link.is_symlink():
                continue
            if occupied is None:
                occupied = {above for kept in staying for above in _folders_above(kept)}
            if "/" in folder and folder not in occupied:
                found.unlinked.setdefault(folder, []).append(path)
                break
            if _leaves_home(root, link):
                found.spared.setdefault(folder, []).append(path)
                break
    return found


def way_out(root: Path, path: str) -> str | None:
    """Return the innermost folder above `path` that is a link out of the home, if there is one."""
    folders = reversed(_folders_above(path))
    return next((folder for folder in folders if _leaves_home(root, root / folder)), None)


def target_of(root: Path, link: str) -> str:
    return os.path.realpath(root / link)


def _leaves_home(root: Path, link: Path) -> bool:
    """Our own folder does not count: wherever it is kept, its files are ours."""
    is_link = link != root / OWN_FOLDER and link.is_symlink()
    return is_link and not Path(os.path.realpath(link)).is_relative_to(root.resolve())


def _folders_above(path: str) -> list[str]:
    """Outermost first."""
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]
