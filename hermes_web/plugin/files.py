"""Copying the files that a call may write, before it and after it, at little cost.

Memory is always looked at. Of the skills, only those that the call names are: looking at 500 would take
longer than most calls. A file is read again only when its status has changed.
"""

import json
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

ALWAYS_WATCHED = {
    "": re.compile(r"(MEMORY.*|USER|SOUL)\.md"),
    "memories/": re.compile(r"[^.].*\.md"),
    "cron/": re.compile(r"jobs\.json"),
    "hermes-web/pins/": re.compile(r"[^.].*\.json"),
}
"""By folder in the home, the names of the files that are looked at round every call."""
SCRIPTS = re.compile(r"[/\\]scripts\b")
PROJECTS_FILE = "plugins/hermes-web/projects.json"
"""The context files outside the home that the user switched on, by their paths in history."""
MAX_BYTES = 4 * 1024 * 1024
"""For a memory file, and for all of a call's skills together. More would hold Hermes up."""
MAX_SKILL_FILES = 400
MAX_SKILLS = 40
_MAX_CACHED_BYTES = 16 * 1024 * 1024
_MAX_DEPTH = 8
_SKIPPED = re.compile(r"node_modules|__pycache__|\.?venv|\.git|\.env.*|auth\.json|.*\.lock")
CONTEXT_NAME = re.compile(
    r"(AGENTS(\.override)?|agents|HERMES|\.hermes|CLAUDE|claude)\.md|\.cursorrules|[^/]+\.mdc"
)
_NAME = re.compile(r"[\w.*-]+")
_BELOW_SKILLS = re.compile(r"\bskills[/\\]+([\w.*/\\-]+)")

Snapshot = dict[str, bytes | None]
"""By path in the home. An absent file has no key; one that is too large or unreadable has None."""


class _Category(NamedTuple):
    signature: tuple[int, ...] | None
    skills: frozenset[str]
    categories: list[str]


class Watcher:
    """Takes snapshots of one home. Several threads may use it: they only ever replace a cached value."""

    def __init__(self, home: Path) -> None:
        self._root = f"{home}/"
        self._contents: dict[str, tuple[tuple[int, ...], bytes]] = {}
        self._cached_bytes = 0
        self._categories: dict[str, _Category] = {}
        self._listing: tuple[list[tuple[str, int]], dict[str, frozenset[str]]] = [], {}
        """The last list of skills, after the time at which each of its folders had changed."""

    def list_skills(self) -> dict[str, frozenset[str]]:
        """Return the names of the skills in each category's folder, the archive included."""
        times, found = self._listing
        with suppress(OSError):
            if times and all(os.stat(folder).st_mtime_ns == seen for folder, seen in times):  # noqa: PTH116
                return found
        found, level, times = {}, ["skills"], []
        for _ in range(_MAX_DEPTH):
            listed = {folder: self._category(folder) for folder in level}
            found.update({folder: category.skills for folder, category in listed.items()})
            times += [(self._root + f, c.signature[2] if c.signature else -1) for f, c in listed.items()]
            level = [below for category in listed.values() for below in category.categories]
        # A folder that has just become a skill leaves its category to be listed again.
        is_settled = all(known.signature for f in found if (known := self._categories.get(f)))
        self._listing = times if is_settled else [], found
        return found

    def named_projects(self, texts: Sequence[str]) -> dict[str, str]:
        """Return the switched-on context files whose names the texts hold, by their paths in history."""
        if any(".md" in text or ".cursorrules" in text for text in texts):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                listed = json.loads(Path(self._root + PROJECTS_FILE).read_bytes())["files"]
                return {
                    path: file
                    for path, file in listed.items()
                    if path.startswith("projects/") and CONTEXT_NAME.fullmatch(name := Path(file).name)
                    if any(name in text for text in texts)
                }
        return {}

    def snapshot(self, skills: Iterable[str], projects: Mapping[str, str] = {}) -> Snapshot:
        """Return the files that are always watched, those of the skills in these folders, and `projects`."""
        found: Snapshot = {}
        for path, file in projects.items():
            if os.path.realpath(file) == file and Path(file).parent.is_dir():
                self._copy(path, found, MAX_BYTES, file)
            else:  # A project that was moved has not lost its file.
                found[path] = None
        for folder, pattern in ALWAYS_WATCHED.items():
            with suppress(FileNotFoundError, NotADirectoryError):
                for name in filter(pattern.fullmatch, os.listdir(self._root + folder)):  # noqa: PTH208
                    self._copy(folder + name, found, MAX_BYTES)
        room = MAX_BYTES
        for folder in skills:
            paths = list(islice(self._files(folder), MAX_SKILL_FILES + 1))
            if len(paths) > MAX_SKILL_FILES:
                paths, found[f"{folder}/"] = [f"{folder}/SKILL.md"], None
            for path in paths:
                room -= self._copy(path, found, room)
        return found

    def _copy(self, path: str, into: Snapshot, room: int, outside: str = "") -> int:
        """Add a file to a snapshot, and return its size."""
        file = outside or self._root + path
        try:
            status = os.lstat(file)
            if stat.S_ISLNK(status.st_mode) and Path(file).resolve().suffix == ".md":
                status = os.stat(file)  # noqa: PTH116
            if not stat.S_ISREG(status.st_mode) or status.st_size > room:
                into[path] = None
                return 0
            signature, known = _signature(status), self._contents.get(path)
            into[path] = data = known[1] if known and known[0] == signature else Path(file).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except (OSError, RuntimeError):
            into[path] = None
            return 0
        if signature and (not known or known[0] != signature):
            self._cached_bytes += len(data)
            if self._cached_bytes > _MAX_CACHED_BYTES:
                self._contents, self._cached_bytes = {}, len(data)
            self._contents[path] = signature, data
        return len(data)

    def _files(self, folder: str) -> Iterator[str]:
        entries = [entry for entry in self._entries(folder) if not _SKIPPED.fullmatch(entry.name)]
        yield from (f"{folder}/{e.name}" for e in entries if not e.is_dir(follow_symlinks=False))
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield from self._files(f"{folder}/{entry.name}")

    def _category(self, folder: str) -> _Category:
        known = self._categories.get(folder, _Category(None, frozenset(), []))
        try:
            signature = _signature(os.stat(self._root + folder))  # noqa: PTH116
        except OSError:
            return _Category(None, frozenset(), [])
        if not signature or signature != known.signature:
            names = [
                entry.name
                for entry in self._entries(folder)
                if entry.is_dir(follow_symlinks=False)
                and (entry.name == ".archive" or not (entry.name[0] == "." or _SKIPPED.fullmatch(entry.name)))
            ]
            skills = frozenset(n for n in names if n in known.skills or self._is_skill(f"{folder}/{n}"))
            known = _Category(signature, skills, [f"{folder}/{n}" for n in names if n not in skills])
            self._categories[folder] = known
            if folder != "skills" and self._is_skill(
                folder
            ):  # It was listed before its SKILL.md was written.
                parent = folder.rpartition("/")[0]
                self._categories[parent] = self._categories[parent]._replace(signature=None)
        return known

    def _is_skill(self, folder: str) -> bool:
        return os.path.isfile(f"{self._root}{folder}/SKILL.md")  # noqa: PTH113

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self._root + folder) as entries:
                return list(entries)
        except OSError:
            return []


def named_skills(skills: Mapping[str, frozenset[str]], texts: Iterable[str]) -> list[str]:
    """Return the folders of the skills that the texts name: outright, or in a path or command."""
    names: set[str] = set()
    paths: set[str] = set()
    for text in texts:
        if len(text) < 300 and " " not in text:
            names.update(_NAME.findall(text))
        elif "skills" in text:
            paths.update(path.replace("\\", "/").strip("/") for path in _BELOW_SKILLS.findall(text))
            names.update(_NAME.findall(text) if len(text) < 2000 else ())
    names.update(name for path in paths for name in path.split("/"))
    found = [f"{folder}/{name}" for folder, inside in skills.items() for name in inside & names]
    for path in paths:  # A category, or a pattern such as `skills/*/*/SKILL.md`.
        start = f"skills/{path.partition('*')[0]}".rstrip("/")
        for folder, inside in skills.items():
            if folder == start or ("*" in path and folder.startswith(start)):
                found += [f"{folder}/{name}" for name in inside]
    found = list(dict.fromkeys(found))
    return found if len(found) <= MAX_SKILLS else []


def differences(before: Snapshot, after: Snapshot) -> dict[str, tuple[bytes | None, bytes | None]]:
    """Return each changed file's bytes, None where it is absent.

    A skill that came or went is left out unless all of it was read, so that it stays one change.
    """
    if before == after:
        return {}
    unread = {path for seen in (before, after) for path, data in seen.items() if data is None}
    moved = (p.removesuffix("SKILL.md") for p in before.keys() ^ after.keys() if p.endswith("/SKILL.md"))
    partial = tuple(folder for folder in moved if any(path.startswith(folder) for path in unread))
    partial += tuple(path for path in unread if path.endswith("/") and (path in before) != (path in after))
    return {
        path: (before.get(path), after.get(path))
        for path in before.keys() | after.keys()
        if before.get(path) != after.get(path) and path not in unread and not path.startswith(partial)
    }


def _signature(status: os.stat_result) -> tuple[int, ...] | None:
    """Return what changes with a file, or None if it changed so lately that it could again, unnoticed."""
    changed = max(status.st_ctime_ns, status.st_mtime_ns)
    tick = 30_000_000 if changed % 10_000_000 else 2_000_000_000  # FAT and some network disks are coarse.
    if time.time_ns() - changed < tick:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
