"""Reading the tracked files of a home, and following links safely.

A link is never followed to credentials. A folder linked into `skills/` is usually a project of the user's:
its files are recorded and can be edited, but only the link is ours to remove.
"""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hermes_web.errors import Unreadable
from hermes_web.fs import is_link
from hermes_web.history import allowlist
from hermes_web.history.allowlist import MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES, OWN_FOLDER, Area, is_within
from hermes_web.history.plan import Move, unmoved
from hermes_web.history.project_files import ProjectFiles
from hermes_web.message import Message, msg

_PRIVATE_FILES = (".env", "auth.json", "config.yaml", "state.db", "state.db-wal", "state.db-shm")
_FOLDERS: dict[Area, str] = {
    "memory": "memories",
    "settings": OWN_FOLDER,
    "skills": "skills",
    "jobs": "cron",
    "scripts": allowlist.SCRIPTS,
}
_Inode = tuple[int, int]


class Content(NamedTuple):
    data: bytes
    executable: bool


@dataclass
class Listing:
    """What a walk over one area found."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    skipped: dict[str, Message] = field(default_factory=dict)
    """Files and folders that cannot be recorded, and why. History keeps what it last had of them."""
    excluded: dict[str, Message] = field(default_factory=dict)
    """Files and folders of skills that are never recorded because of their names, by printable path."""
    visited: int = 0


class Disk:
    """Reads and lists the tracked files below a home's root. It never writes."""

    def __init__(self, root: Path, projects: ProjectFiles | None = None) -> None:
        self.root, self._projects = root, projects
        self._private_files = [root / name for name in _PRIVATE_FILES]

    def is_empty(self) -> bool:
        """Return whether the home is missing or empty, as the mount point of an unmounted disk is."""
        try:
            return not {path.name for path in self.root.iterdir()} - {"lost+found", ".DS_Store"}
        except (FileNotFoundError, NotADirectoryError):
            return True

    def locate(self, path: str) -> Path:
        """Return the place of a tracked file. Raise `Unreadable` for a project's that must be left alone."""
        if self._projects and allowlist.is_project_file(path):
            return self._projects.locate(path)
        return self.root / path

    def read(self, path: str) -> Content | None:
        """Return the file, or None if there is none.

        Raise `Unreadable`: a failed read is never an empty file.
        """
        file = self.locate(path)
        try:
            status = file.stat()
            if stat.S_ISDIR(status.st_mode):
                return None
            if reason := self._why_unreadable(path, status, file.is_symlink()):
                raise Unreadable(reason)
            return Content(file.read_bytes(), is_executable(status))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Unreadable(_cannot_read(path, error)) from error

    def list(self, area: Area) -> Listing:
        """List the area's tracked files, and what cannot or must not be recorded."""
        if area == "projects":
            return self._list_projects()
        listing = Listing()
        for entry in self._entries("", listing):
            if entry.name == _FOLDERS[area] or allowlist.area_of(entry.name) == area:
                try:
                    self._visit(entry.name, entry, listing, frozenset())
                except Unreadable as too_many:
                    listing.files = {p: s for p, s in listing.files.items() if not is_within(p, entry.name)}
                    listing.skipped[entry.name] = too_many.message
        return listing

    def _list_projects(self) -> Listing:
        listing = Listing()
        try:
            choices = self._projects.choices() if self._projects else {}
        except Unreadable as refusal:
            return Listing(skipped={allowlist.PROJECTS: refusal.message})
        for path, choice in ((path, choice) for path, choice in choices.items() if choice.is_on):
            try:
                status = self.locate(path).stat()
            except Unreadable as refusal:
                listing.skipped[path] = refusal.message
            except OSError as error:
                if not isinstance(error, FileNotFoundError):
                    listing.skipped[path] = _cannot_read(str(choice.file), error)
            else:
                if reason := self._why_unreadable(str(choice.file), status, is_linked=False):
                    listing.skipped[path] = reason
                else:
                    listing.files[path] = status
        return listing

    def _entries(self, folder: str, listing: Listing) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(f"{self.root}/{folder}") as found:
                entries = list(islice(found, MAX_FILES + 1))
        except OSError as error:
            if not folder:
                raise
            if not isinstance(error, FileNotFoundError):
                listing.skipped[folder] = _cannot_read(folder, error)
            return
        listing.visited += len(entries)
        if listing.visited > MAX_FILES:
            raise Unreadable(
                msg(
                    "There are more than %(limit)s files to record; the count ran out in %(path)s. "
                    "Move large data out of that folder.",
                    limit=f"{MAX_FILES:,}",
                    path=folder or str(self.root),
                )
            )
        yield from entries

    def _visit(self, path: str, entry: os.DirEntry[str], listing: Listing, above: frozenset[_Inode]) -> None:
        try:
            status = entry.stat()
        except OSError as error:
            # A link to nowhere may lead to a disk that is not mounted, so it is no deletion.
            if is_link(entry) or not isinstance(error, FileNotFoundError):
                listing.skipped[path] = _cannot_read(path, error)
            return
        if not stat.S_ISDIR(status.st_mode):
            if "/" in path or allowlist.area_of(path):
                listing.files[path] = status
        elif reason := self._why_skip_folder(path, entry, _inode(status) in above):
            listing.skipped[path] = reason
        else:
            is_flat = path.split("/")[0] not in ("skills", allowlist.SCRIPTS, OWN_FOLDER)
            above |= {_inode(status)}
            for child in self._entries(path, listing):
                below = f"{path}/{child.name}"
                if is_flat and (child.is_dir() or not allowlist.area_of(below)):
                    continue
                if below in allowlist.PROJECTED or (
                    allowlist.is_wanted(child.name) and not _is_passed_over(below, child)
                ):
                    self._visit(below, child, listing, above)
                elif below.startswith(("skills/", "scripts/")) and (reason := allowlist.why_excluded(below)):
                    listing.excluded[allowlist.printable(below)] = reason

    def _why_skip_folder(self, path: str, entry: os.DirEntry[str], is_loop: bool) -> Message | None:
        """Return why a folder is not entered, or None."""
        if path.count("/") >= MAX_DEPTH - 1:
            return msg("%(path)s is nested too deeply to be recorded. Move it higher up.", path=path)
        if not is_link(entry):
            return None
        target = Path(entry.path).resolve()
        if is_loop or self.root.is_relative_to(target):
            return msg("%(path)s links to a folder that contains it, so it is not recorded.", path=path)
        if "/" in path and not (self._is_in_skills(target) or _holds_a_skill(target)):
            return msg("%(path)s links to a folder that holds no skill, so it is not recorded.", path=path)
        return None

    def _why_unreadable(self, path: str, status: os.stat_result, is_linked: bool) -> Message | None:
        """Return why a file must not be read, or None."""
        if not stat.S_ISREG(status.st_mode):
            return msg("%(path)s is not an ordinary file, so it is not recorded.", path=path)
        if status.st_size > MAX_FILE_BYTES:
            return msg(
                "%(path)s is larger than %(limit)s MB, so it is not recorded. Keep a copy of it yourself.",
                path=path,
                limit=MAX_FILE_BYTES >> 20,
            )
        if path != "config.yaml" and (self._is_private(status) or (is_linked and self._is_unsafe_link(path))):
            return msg(
                "%(path)s links to a file that may hold credentials, so it is not recorded.", path=path
            )
        return None

    def _is_private(self, status: os.stat_result) -> bool:
        """Return whether this is one of Hermes's private files.

        The inode sees through any link, hard ones too.
        """
        for file in self._private_files:
            with suppress(OSError):
                if os.path.samestat(status, file.stat()):
                    return True
        return False

    def _is_unsafe_link(self, path: str) -> bool:
        """Return whether a link leads to anything but a Markdown file or an ordinary file of a skill."""
        target = (self.root / path).resolve()
        in_a_skill = self._is_in_skills(target) or any((f / "SKILL.md").is_file() for f in target.parents)
        is_harmless = target.suffix == ".md" or in_a_skill or path in (*allowlist.PROJECTED, allowlist.JOBS)
        is_wanted = allowlist.is_wanted(target.name) and not allowlist.is_credential_file(
            f"skills/{target.parent.name}/{target.name}"
        )
        return not is_harmless or not (is_wanted or path in allowlist.PROJECTED)

    def _is_in_skills(self, target: Path) -> bool:
        skills = (self.root / "skills").resolve()
        return target.is_relative_to(skills) and all(
            map(allowlist.is_wanted, target.relative_to(skills).parts)
        )


def is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


@dataclass
class LinkedDeletions:
    """What becomes of the deletions in a plan that lie behind links."""

    unlinked: dict[str, list[str]] = field(default_factory=dict)
    """Links to remove, each in place of the deletions behind it."""
    spared: dict[str, list[str]] = field(default_factory=dict)
    """Links that leave the home and must stay, each with the files behind it that cannot be deleted."""


def find_linked_deletions(
    root: Path, deleted: Iterable[str], staying: Iterable[str], moves: Sequence[Move]
) -> LinkedDeletions:
    """Find the deletions that pass through a link. All paths are as they will be after the moves."""
    found = LinkedDeletions()
    occupied: Collection[str] | None = None
    for path in deleted:
        for folder in _folders_above(path):
            link = root / unmoved(folder, moves)
            if not is_link(link):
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


def link_out_of_home(root: Path, path: str) -> str | None:
    """Return the innermost folder above `path` that is a link out of the home, if there is one."""
    folders = reversed(_folders_above(path))
    return next((folder for folder in folders if _leaves_home(root, root / folder)), None)


def link_target(root: Path, link: str) -> str:
    """Return the absolute path that a link in the home finally leads to."""
    return os.path.realpath(root / link)


def _inode(status: os.stat_result) -> _Inode:
    return status.st_dev, status.st_ino


def _is_passed_over(path: str, entry: os.DirEntry[str]) -> bool:
    """Return whether the entry is named like credentials, or holds Hermes's locks.

    A skill's folder may well be called “credentials”.
    """
    return allowlist.is_passed_over(f"{path}/SKILL.md" if _is_folder(entry) else path)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return entry.is_dir()
    return False


def _holds_a_skill(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in ("SKILL.md", "*/SKILL.md", "*/*/SKILL.md"))


def _cannot_read(path: str, error: OSError) -> Message:
    return msg(
        "%(path)s cannot be read: %(cause)s. Check its owner, its permissions and where it links to.",
        path=path,
        cause=error.strerror,
    )


def _leaves_home(root: Path, link: Path) -> bool:
    """Return whether this is a link out of the home. Our own folder's files are ours wherever it is kept."""
    is_linked = link != root / OWN_FOLDER and is_link(link)
    return is_linked and not Path(os.path.realpath(link)).is_relative_to(root.resolve())


def _folders_above(path: str) -> list[str]:
    """Return the folders that contain `path`, outermost first."""
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]
