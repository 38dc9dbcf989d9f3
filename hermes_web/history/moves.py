"""Folders that were renamed whole."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hermes_web.history.allowlist import is_within
from hermes_web.history.objects import Blob


class Move(NamedTuple):
    source: str
    destination: str

    def reverse(self) -> "Move":
        return Move(self.destination, self.source)


def moved(path: str, moves: Iterable[Move]) -> str:
    """Where `path` is after the moves."""
    for source, destination in moves:
        if is_within(path, source):
            return destination + path.removeprefix(source)
    return path


def unmoved(path: str, moves: Iterable[Move]) -> str:
    """Where `path` was before the moves."""
    return moved(path, (move.reverse() for move in moves))


def find_moves(before: Mapping[str, Blob], changes: Mapping[str, Blob | None]) -> list[Move]:
    """A folder moved if it is gone, and a file of it turned up unchanged in a folder that is new."""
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


def _folders_by_file(files: Mapping[str, Blob]) -> dict[tuple[str, str], list[str]]:
    folders = defaultdict(list)
    for path, blob in files.items():
        folder, name = posixpath.split(path)
        folders[name, blob.id].append(folder)
    return folders


def _folders(paths: Iterable[str]) -> set[str]:
    return {path[:i] for path in paths for i, character in enumerate(path) if character == "/"}
