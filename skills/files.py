"""The files of one skill. Only what is listed here can be read, so no path leaves the skill's folder."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Invalid, NotFound, OverLimit
from hermes_web.fs import is_link
from hermes_web.history import allowlist
from hermes_web.history.disk import Content, Disk
from hermes_web.history.plan import Move
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from skills import layout
from skills.skill import Skill

MAX_FILES = 5000


@dataclass(frozen=True)
class File:
    path: str
    size: int
    leads_outside: bool = False
    """A link to a folder, or to a file that is no part of the skill. It is shown but never followed."""

    @property
    def is_kept(self) -> bool:
        """Whether it can be read, and history holds it."""
        return not self.leads_outside and self.size <= allowlist.MAX_FILE_BYTES


def listing(skill: Skill) -> list[File]:
    """Return the skill's files, the main one first, without caches, credential files and nested skills."""
    files = [File(skill.main, _size(Path(skill.file)))]
    if not skill.is_flat:
        files += sorted(walk(skill.folder, skip=skill.main), key=lambda file: file.path)
    return files


def walk(top: Path, skip: str = "") -> list[File]:
    """Return the files below `top` that belong to a skill there, except `skip`."""
    files, real = [], top.resolve()
    for path, is_own in _paths(top):
        file = top / path
        if is_own and path != skip and (is_link(file) or file.is_file()):
            outside = is_link(file) and not (file.is_file() and file.resolve().is_relative_to(real))
            files.append(File(path, 0 if outside else _size(file), outside))
        if len(files) > MAX_FILES:
            raise OverLimit(
                msg(
                    "%(path)s holds more than %(limit)s files. Move large data out of it.",
                    path=str(top),
                    limit=f"{MAX_FILES:,}",
                )
            )
    return files


def left_out(skill: Skill) -> dict[str, Message]:
    """Return what is in the skill's folder but not in `read_all`, by printable path, with the reason."""
    reasons = {
        file.path: msg("%(path)s is left out, since it is a link that leaves the skill.", path=file.path)
        if file.leads_outside
        else msg(
            "%(path)s is left out, since it is larger than %(limit)s MB.",
            path=file.path,
            limit=allowlist.MAX_FILE_BYTES >> 20,
        )
        for file in listing(skill)
        if not file.is_kept
    }
    for path, is_own in () if skill.is_flat else _paths(skill.folder):
        if is_own:
            continue
        if reason := allowlist.why_excluded(_as_tracked(path), shown_as=path):
            reasons[allowlist.printable(path)] = reason
        elif _is_skill(skill.folder / path, skill.folder):
            reasons[path] = msg("%(path)s is left out, since it is a skill of its own.", path=path)
    return dict(sorted(reasons.items()))


def is_wanted(path: str) -> bool:
    """Return whether history keeps a file at this path inside a skill."""
    return allowlist.area_of(_as_tracked(path)) is not None


def find(skill: Skill, path: str) -> File:
    file = next((file for file in listing(skill) if file.path == path), None)
    if not file:
        raise NotFound(
            msg("%(name)s has no file %(path)s. Reload to see its files.", name=skill.name, path=path)
        )
    if file.leads_outside:
        raise _outside_error(path)
    return file


def read(workspace: Workspace, skill: Skill, path: str) -> bytes:
    return read_listed(workspace, skill, path if path == skill.main else find(skill, path).path).data


def read_all(
    workspace: Workspace, skill: Skill, max_bytes: int = allowlist.MAX_FILE_BYTES
) -> dict[str, Content]:
    """Return the content of each file that history holds, up to `max_bytes` each."""
    kept = (file for file in listing(skill) if file.is_kept and file.size <= max_bytes)
    return {file.path: read_listed(workspace, skill, file.path) for file in kept}


def target(skill: Skill, path: str) -> str:
    """Return the path in the home at which a file of the skill may be written, whether or not it exists."""
    if path == skill.main:
        return skill.tracked(path)
    if skill.is_flat:
        raise Invalid(msg("This skill has no folder yet. Repair it first."))
    files = listing(skill)
    if any(file.leads_outside and allowlist.is_within(path, file.path) for file in files):
        raise _outside_error(path)
    if path not in (file.path for file in files):
        path = layout.valid_file(path)
        is_nested = (
            posixpath.basename(path) == layout.MAIN and path.split("/")[0] not in layout.SUPPORT_FOLDERS
        )
        if is_nested or any(_is_skill(skill.folder / up, skill.folder) for up in Path(path).parents[:-1]):
            raise Invalid(msg("%(path)s would belong to another skill. Choose another path.", path=path))
    return skill.tracked(path)


def folder_move(skill: Skill, path: str) -> Move:
    """Return the move of the skill's folder to `path`, or refuse if it has none of its own."""
    if skill.is_flat:
        raise Invalid(msg("This skill has no folder yet. Repair it first."))
    if skill.link not in (None, skill.path):
        raise behind_link(skill)
    return Move(skill.tracked("").rstrip("/"), layout.in_home(path))


def behind_link(skill: Skill) -> Invalid:
    """Return the error for taking files out of a skill that is reached through a link."""
    return Invalid(
        msg(
            "%(name)s lies behind the link %(link)s, so this would take files out of another folder. "
            "Disable the skill instead.",
            name=skill.name,
            link=skill.link,
        )
    )


def _paths(top: Path) -> Iterator[tuple[str, bool]]:
    """Yield each file, link and folder that is not entered, and whether it counts as part of the skill."""
    for parent, folders, names in os.walk(top):
        here = Path(parent)
        inside = here.relative_to(top).parts
        for name in folders.copy():
            path = "/".join((*inside, name))
            is_own, is_linked = is_wanted(f"{path}/{layout.MAIN}"), is_link(here / name)
            if is_linked or not is_own or _is_skill(here / name, top):
                folders.remove(name)
                yield path, is_linked and is_own
        for path in ("/".join((*inside, name)) for name in names):
            yield path, is_wanted(path)


def _as_tracked(path: str) -> str:
    return layout.in_home(f"skill/{path}")


def read_listed(workspace: Workspace, skill: Skill, path: str) -> Content:
    """Return a file that `listing` has given, without listing the skill again."""
    content = Disk(workspace.home.path).read(
        skill.tracked(path) if skill.is_versioned else str(skill.folder / path)
    )
    if content is None:
        raise NotFound(
            msg("%(name)s has no file %(path)s. Reload to see its files.", name=skill.name, path=path)
        )
    return content


def _is_skill(folder: Path, top: Path) -> bool:
    is_support = folder.relative_to(top).parts[0] in layout.SUPPORT_FOLDERS
    return not is_support and os.path.lexists(folder / layout.MAIN)


def _size(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_size
    return 0


def _outside_error(path: str) -> Invalid:
    return Invalid(
        msg("%(path)s is behind a link that leaves the skill. Open it where it really is.", path=path)
    )
