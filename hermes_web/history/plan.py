"""Plans: the edits and folder moves that an author wants. Building one writes nothing; the ledger runs it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hermes_web.errors import Conflict
from hermes_web.history.allowlist import is_project_file, is_within
from hermes_web.history.objects import Blob
from hermes_web.message import Message, msg
from hermes_web.text.merge import MergeConflict, Side
from hermes_web.text.secrets import mask

Actor = Literal[
    "you", "agent", "review", "curator", "sync", "mcp", "guard", "bulletin", "baseline", "outside", "mixed"
]


class Move(NamedTuple):
    """A folder that is renamed whole."""

    source: str
    destination: str

    def reverse(self) -> "Move":
        return Move(self.destination, self.source)


def moved(path: str, moves: Iterable[Move]) -> str:
    """Return where `path` is after the moves."""
    for source, destination in moves:
        if is_within(path, source):
            return destination + path.removeprefix(source)
    return path


def unmoved(path: str, moves: Iterable[Move]) -> str:
    """Return where `path` was before the moves."""
    return moved(path, (move.reverse() for move in moves))


def find_moves(before: Mapping[str, Blob], changes: Mapping[str, Blob | None]) -> list[Move]:
    """Detect moved skill folders: one is gone, and a file of it turned up unchanged in a new one."""
    gone = _folders_by_file({path: before[path] for path, blob in changes.items() if not blob})
    new = _folders_by_file({path: blob for path, blob in changes.items() if blob and path not in before})
    candidates = {
        Move(source, destination)
        for key in gone.keys() & new.keys()
        for source in gone[key]
        for destination in new[key]
        if len(gone[key]) == len(new[key]) == 1
        or posixpath.basename(source) == posixpath.basename(destination)
    }
    if not candidates:
        return []
    folders_before = _folders(before)
    folders_after = _folders(path for path, blob in {**before, **changes}.items() if blob)
    moves: list[Move] = []
    for move in sorted(candidates, key=lambda move: (move.source.count("/"), move)):
        is_whole = move.source not in folders_after and move.destination not in folders_before
        overlaps = any(is_within(a, b) or is_within(b, a) for other in moves for a in move for b in other)
        if is_whole and not overlaps and all(folder.startswith("skills/") for folder in move):
            moves.append(move)
    return moves


@dataclass(frozen=True)
class Edit:
    """One file of a plan."""

    path: str
    base: bytes | None
    """What the author saw; `None` for no file. If the file differs by now, the two are merged."""
    data: bytes | None
    """What the author wants; `None` deletes."""
    executable: bool | None = None
    """`None` leaves the bit as it is."""


class DraftCommits(NamedTuple):
    """Commits, stored but not yet history, that lead from `parent` to the result of a plan."""

    parent: str | None
    last: str


@dataclass(frozen=True)
class Plan:
    """Edits and moves that are written together, as one change."""

    edits: Sequence[Edit] = ()
    action: str = "edit"
    """A word for the kind of change, kept in history: `edit`, `repair`, `revert`, `restore` and so on."""
    moves: Sequence[Move] = ()
    """Folders to rename, whole, before the edits. The edits name the paths after the moves."""
    target: str | None = None
    """The change that this one reverts, or restores to."""
    rewordings: Mapping[str, str] = field(default_factory=dict)
    """New entry texts, each mapped to the text that it replaces."""
    choices: Mapping[str, Side] = field(default_factory=dict)
    """The author's decisions on conflicts, by `MergeConflict.key`."""
    past_limit: bool = False
    """The author knows that the result is over a limit, and wants it all the same."""
    drafted: DraftCommits | None = None
    """Records one write as several changes. Such a plan is never merged: a later change outdates it."""

    @property
    def brings_back(self) -> bool:
        """Whether past bytes return as they were, even those that would be refused as new text."""
        return self.target is not None or self.action == "forget"

    @property
    def leaves_home(self) -> bool:
        """Whether it writes a project's file. An undo of that kind is always shown first."""
        return any(is_project_file(edit.path) for edit in self.edits)

    @property
    def follows_history(self) -> bool:
        """Whether its files come from a recorded state.

        A file that must be left alone then stops no other.
        """
        return self.brings_back or self.action in ("sync", "recover")


@dataclass(frozen=True)
class Revision:
    """What a plan comes to for one file, after merging."""

    path: str
    before: bytes | None
    after: bytes | None
    executable: bool = False


@dataclass(frozen=True)
class Effect:
    """What a plan came to, or in a dry run would come to."""

    plan: Plan
    revisions: Sequence[Revision]
    change_id: str | None = None
    left_alone: Sequence[Message] = ()
    """What the writer did not delete or bring back: files behind links, credentials, the rest of a skill."""


class Outdated(Conflict):
    """History moved on after a plan's commits were drafted."""

    def __init__(self) -> None:
        super().__init__(msg("Another program keeps changing the same file. Nothing was saved. Try again."))


class UnresolvedConflicts(Conflict):
    """The plan needs a choice for each of `conflicts`."""

    def __init__(self, conflicts: Sequence[MergeConflict]) -> None:
        super().__init__(
            msg(
                "The same text in %(paths)s was changed in another way meanwhile. Nothing was saved. "
                "Choose which version to keep.",
                paths=", ".join(dict.fromkeys(conflict.path for conflict in conflicts)),
            ),
            conflicts=[
                {
                    "key": c.key,
                    "path": c.path,
                    "current": c.theirs and mask(c.theirs),
                    "wanted": c.ours and mask(c.ours),
                }
                for c in conflicts
            ],
        )
        self.conflicts = conflicts


def _folders_by_file(files: Mapping[str, Blob]) -> dict[tuple[str, str], list[str]]:
    folders = defaultdict(list)
    for path, blob in files.items():
        folder, name = posixpath.split(path)
        folders[name, blob.id].append(folder)
    return folders


def _folders(paths: Iterable[str]) -> set[str]:
    return {path[:i] for path in paths for i, character in enumerate(path) if character == "/"}
