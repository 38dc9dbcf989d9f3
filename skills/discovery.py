"""Walking a folder of skills as Hermes does, and noticing what it would walk past."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from hermes_web.hermes.version import Release
from hermes_web.history.allowlist import MAX_DEPTH, MAX_FILES
from hermes_web.message import Message, msg
from skills import layout

_SKIPPED = re.compile(
    r"\.git|\.github|\.hub|\.curator_backups|\.?venv|node_modules|site-packages|__pycache__"
    r"|\.[tn]ox|\.(pytest|mypy|ruff)_cache"
)
_MISNAMED = re.compile(r"skills?(\.md|\.markdown|\.txt|\.md\.txt|\.md\.md)", re.IGNORECASE)
_NOT_A_SKILL = re.compile(
    r"\..*|(DESCRIPTION|README|LICEN[CS]E|CHANGELOG|CONTRIBUTING|SECURITY|AGENTS|CLAUDE|INDEX|NOTICE)\b.*",
    re.IGNORECASE,
)
_UNSHOWABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


class Found(NamedTuple):
    path: str
    """The folder below the root; for a flat skill, its file."""
    entry: os.DirEntry[str]
    """Its SKILL.md, or the file that was meant to be one."""
    link: str | None
    """The folder on the way that is a symbolic link."""
    is_flat: bool = False


@dataclass
class Walk:
    release: Release
    found: list[Found] = field(default_factory=list)
    notes: dict[str, Message] = field(default_factory=dict)
    """Folders that could not be entered, and why."""
    _folders: int = 0

    def visit(self, folder: str, path: str = "", link: str | None = None, in_skill: bool = False) -> None:
        self._folders += 1
        if self._folders > MAX_FILES or path.count("/") >= MAX_DEPTH:
            self.notes[""] = msg(
                "There are too many folders to search for skills. Move large data elsewhere."
            )
            return
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if not _UNSHOWABLE.search(entry.name)}
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.notes[path] = msg(
                    "%(path)s cannot be read: %(cause)s. Check its permissions.",
                    path=folder,
                    cause=error.strerror,
                )
            return
        main = self._main(entries, in_skill) if path else None
        if main:
            self.found.append(Found(path, main, link))
        for name, entry in entries.items():
            below = f"{path}/{name}" if path else name
            if entry is main or _SKIPPED.fullmatch(name):
                continue
            if main and name in layout.SUPPORT_FOLDERS and self.release >= Release.V0_19:
                continue
            if entry.is_symlink() and not self._may_follow(entry, below):
                continue
            if entry.is_dir():
                self.visit(
                    entry.path, below, link or (below if entry.is_symlink() else None), bool(in_skill or main)
                )
            elif not (in_skill or main) and _is_flat_skill(entry, path):
                self.found.append(Found(below, entry, link, is_flat=True))

    def _main(self, entries: dict[str, os.DirEntry[str]], in_skill: bool) -> os.DirEntry[str] | None:
        if layout.MAIN in entries or in_skill:
            return entries.get(layout.MAIN)
        return next((entries[name] for name in sorted(entries) if _MISNAMED.fullmatch(name)), None)

    def _may_follow(self, entry: os.DirEntry[str], path: str) -> bool:
        try:
            target = entry.stat()
        except OSError:
            self.notes[path] = msg(
                "%(path)s is a link to nothing. Remove it, or mount what it led to.", path=path
            )
            return False
        above = entry.path
        while (parent := above.rpartition(os.sep)[0]) and entry.is_dir():
            with suppress(OSError):
                if os.path.samestat(target, os.stat(f"{parent}{os.sep}")):  # noqa: PTH116
                    self.notes[path] = msg(
                        "%(path)s links to a folder that contains it. Remove the link.", path=path
                    )
                    return False
            above = parent
        return True


def _is_flat_skill(entry: os.DirEntry[str], folder: str) -> bool:
    """At the top, any Markdown file. In a category, which may be a clone with notes, one with a header."""
    if not entry.name.lower().endswith(".md") or _NOT_A_SKILL.fullmatch(entry.name) or not entry.is_file():
        return False
    if not folder:
        return True
    with suppress(OSError), open(entry.path, "rb") as file:  # noqa: PTH123
        return re.match(rb"(\xef\xbb\xbf)?---\s+(.*\n)*?name:", file.read(1000)) is not None
    return False
