"""Finding and reading the files that a call is about to write."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from . import calls
from .calls import Arguments

MAX_WRITE_BYTES = 2 * 1024 * 1024
MAX_WRITE_FILES = 200
_NAME = re.compile(r"\w[\w.-]*")
_WATCHED = re.compile(
    r"memories/[^./][^/]*\.md|(MEMORY[^/]*|USER|SOUL)\.md"
    r"|skills(/\.archive)?(/(?!auth\.json$)[^./][^/]*)+(/\.(?!env|\.)[^/]+)?"
)
_SKIPPED = ("node_modules", "__pycache__", "venv")

Snapshot = dict[str, bytes | None]
"""By path in the home; `None` for a file that is absent."""


def of_skill(home: Path, arguments: Arguments) -> list[str]:
    """Return the paths that a skill call may write.

    For a deletion: the folder, and where 0.19 archives it.
    """
    name, category = str(arguments.get("name")), arguments.get("category")
    if not _NAME.fullmatch(name):
        return []
    if arguments.get("action") == "create":
        return ["/".join(filter(None, ("skills", str(category or "").strip(), name, "SKILL.md")))]
    folder = _find_skill_folder(home / "skills", name)
    if not folder:
        return []
    path, file = folder.relative_to(home).as_posix(), calls.skill_edit(arguments).path
    return [f"{path}/{file.removeprefix('./')}"] if file else [path, f"skills/.archive/{name}"]


def snapshot(home: Path, paths: Iterable[str]) -> Snapshot | None:
    """Read the files, or return None if there is too much to copy without holding Hermes up."""
    found: Snapshot = {}
    room = MAX_WRITE_BYTES
    for path in islice(_watched_files(home, paths), MAX_WRITE_FILES + 1):
        file = home / path
        try:
            status = file.stat()
        except (FileNotFoundError, NotADirectoryError):
            found[path] = None
            continue
        if (room := room - status.st_size) < 0:
            return None
        if stat.S_ISREG(status.st_mode) and not _is_unsafe_link(file):
            found[path] = file.read_bytes()
    return found if len(found) <= MAX_WRITE_FILES else None


def _watched_files(home: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in filter(_WATCHED.fullmatch, paths):
        if not (home / path).is_dir():
            yield path
        elif not (home / path).is_symlink():
            names = (name for name in os.listdir(home / path) if name not in _SKIPPED)  # noqa: PTH208
            yield from _watched_files(home, (f"{path}/{name}" for name in names))


def _is_unsafe_link(file: Path) -> bool:
    return file.is_symlink() and file.resolve().suffix != ".md"


def _find_skill_folder(root: Path, name: str) -> Path | None:
    """Search level by level, since nearly every skill is at the top or in a category."""
    level = [str(root)]
    while level:
        for folder in level:
            if os.path.isfile(f"{folder}/{name}/SKILL.md"):  # noqa: PTH113
                return Path(folder, name)
        level = [below for folder in level for below in _categories(folder)]
    return None


def _categories(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as found:
            entries = list(found)
    except OSError:
        return []
    if any(entry.name == "SKILL.md" for entry in entries):
        return []
    return [e.path for e in entries if e.is_dir(follow_symlinks=False) and not e.name.startswith(".")]
