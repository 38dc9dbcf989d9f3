"""Context files in the user's projects: the only files outside the home that history holds.

History calls one `projects/DIGEST/AGENTS.md`. Only the list in the data folder leads from that path to a
file. The list is in no home, remote or backup, so nothing that comes from those can aim a write.
"""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hermes_web.errors import Unreadable
from hermes_web.history.allowlist import PROJECTS, is_project_file
from hermes_web.message import msg
from hermes_web.stored.json_files import MALFORMED, StateFile

LIST_FILE = "projects.json"
_FORMAT = 1
_RULES_FOLDER = (".cursor", "rules")


def history_path(file: Path) -> str | None:
    """Return the path under which history would hold this file, or None if it is no context file.

    It does not name the project, because the paths in facts are synced.
    """
    path = f"{PROJECTS}/{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}/{file.name}"
    is_in_place = file.suffix != ".mdc" or file.parts[-3:-1] == _RULES_FOLDER
    return path if file.is_absolute() and is_in_place and is_project_file(path) else None


def project_folder(file: Path) -> Path:
    return file.parents[2] if file.suffix == ".mdc" else file.parent


@dataclass(frozen=True)
class Choice:
    """A file that the user switched on, now or earlier."""

    file: Path
    """Absolute, and without links."""
    is_on: bool
    is_new: bool
    """Its first record is still to be made."""
    folder_inode: int
    """Of the project when the file was last there. A bare mount point or a new folder has another."""


class ProjectFiles:
    """This machine's choice of files. Change it only under the ledger's lock."""

    def __init__(self, folder: Path) -> None:
        self._list = StateFile(folder / LIST_FILE, _FORMAT)

    def choices(self) -> dict[str, Choice]:
        """Return the choices by their path in history. Raise `Unreadable` if the list is damaged."""
        try:
            found = [Choice(**{**row, "file": Path(row["file"])}) for row in self._list.read()["files"]]
            return {path: choice for choice in found if (path := history_path(choice.file))}
        except FileNotFoundError:
            return {}
        except (OSError, *MALFORMED) as error:
            raise Unreadable(
                msg(
                    "%(path)s cannot be read, so no project's file is recorded. "
                    "Delete it, and switch the files on again.",
                    path=str(self._list.path),
                )
            ) from error

    def switched_on(self) -> dict[str, Choice]:
        """Return the choices that are on. A damaged list has none."""
        with suppress(Unreadable):
            return {path: choice for path, choice in self.choices().items() if choice.is_on}
        return {}

    def location(self, path: str) -> Path | None:
        """Return where a path of history is or was, for showing. To read or write, use `locate`."""
        with suppress(Unreadable, KeyError):
            return self.choices()[path].file if is_project_file(path) else None
        return None

    def locate(self, path: str) -> Path:
        """Return the real file. Raise `Unreadable` unless it is switched on and its project is there."""
        choice = self.choices().get(path)
        if not choice or not choice.is_on:
            raise Unreadable(
                msg(
                    "%(path)s is a project's file that is not switched on here, so it is left alone. "
                    "Switch it on under Project files, or with “hermes-web history projects on”.",
                    path=str(choice.file) if choice else path.rpartition("/")[2],
                )
            )
        file = choice.file
        if os.path.realpath(file) != str(file):
            raise Unreadable(
                msg(
                    "%(path)s now leads elsewhere through a link, so it is neither recorded nor written. "
                    "If that is meant, switch it off and on again.",
                    path=str(file),
                )
            )
        if not os.path.lexists(file) and _inode(project_folder(file)) != choice.folder_inode:
            raise Unreadable(
                msg(
                    "The project of %(path)s is not there, so the file is neither recorded nor written. "
                    "Mount it or move it back, or switch the file on where it is now.",
                    path=str(file),
                )
            )
        return file

    def switch_on(self, file: Path) -> None:
        was_on = any(choice.file == file for choice in self.switched_on().values())
        self._update([Choice(file, True, not was_on, _inode(project_folder(file)) or 0)])

    def switch_off(self, path: str) -> None:
        self._update([replace(self.choices()[path], is_on=False)])

    def note_seen(self, paths: Iterable[str]) -> None:
        """Note that these files are recorded as they are, and in which folder each was found."""
        choices, changed = self.switched_on(), []
        for choice in (choices[path] for path in paths if path in choices):
            inode = _inode(project_folder(choice.file)) if os.path.lexists(choice.file) else None
            seen = replace(choice, is_new=False, folder_inode=inode or choice.folder_inode)
            changed += [seen] if seen != choice else []
        if changed:
            self._update(changed)

    def _update(self, changed: Iterable[Choice]) -> None:
        choices = {choice.file: choice for choice in (*self.choices().values(), *changed)}
        self._list.write({"files": [{**vars(c), "file": str(c.file)} for c in choices.values()]})


def _inode(folder: Path) -> int | None:
    with suppress(OSError):
        status = folder.stat()
        return status.st_ino if stat.S_ISDIR(status.st_mode) else None
    return None
