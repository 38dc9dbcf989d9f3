"""Removing all that hermes-web keeps about a home, and nothing of Hermes's. It cannot be undone."""

import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web import data_folder, supervisor
from hermes_web.errors import Refusal, Unavailable, Unwritable
from hermes_web.fs import is_link, rename
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.plugin.status import FOLDER as PLUGIN
from hermes_web.setup import autostart, plugin_install
from hermes_web.workspace import Workspace

LEFT = msg("Backups, exports and the sync folder keep their copies. Delete those yourself.")


@dataclass(frozen=True)
class Part:
    """One thing that hermes-web keeps about a home, and how to find and remove it."""

    key: str
    label: Message
    find: Callable[[Workspace], list[Path]]
    remove: Callable[[Workspace], object]


def delete(path: Path) -> None:
    """Delete a file or a folder. A link is removed, never followed."""
    if is_link(path) or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for file in path.rglob("*"):
        with suppress(OSError):
            if not is_link(file):  # Git's files are read-only, which stops Windows deleting them.
                file.chmod(file.stat().st_mode | stat.S_IWUSR)
    shutil.rmtree(path)


def _existing(*paths: Path) -> list[Path]:
    return [path for path in paths if os.path.lexists(path)]


def _file_part(key: str, label: Message, find: Callable[[Workspace], list[Path]]) -> Part:
    return Part(key, label, find, lambda workspace: list(map(delete, find(workspace))))


def _records(workspace: Workspace) -> list[Path]:
    """Return our records in the home. A clone of this project under the same name is not ours to delete."""
    folder = workspace.home.path / OWN_FOLDER
    if not _existing(folder / ".git", folder / "pyproject.toml"):
        return _existing(folder)
    return [
        inner
        for inner in sorted(folder.glob("[!.]*/"))
        if {file.suffix for file in inner.rglob("*") if file.is_file()} == {".json"}
    ]


def _service_files(workspace: Workspace) -> list[Path]:
    with suppress(Unavailable):
        return _existing(autostart.manager(workspace).file)
    return []


def _plugin_files(workspace: Workspace) -> list[Path]:
    return _existing(workspace.home.path / PLUGIN)


def _remove_plugin(workspace: Workspace) -> None:
    with suppress(Refusal):  # Its name then stays in config.yaml, where Hermes ignores it.
        plugin_install.uninstall(workspace)
    delete(workspace.home.path / PLUGIN)


def _data_folders(workspace: Workspace) -> list[Path]:
    """Return the data folder, unless it holds only the label that opening the workspace just wrote."""
    folders = _existing(workspace.folder, workspace.folder.with_suffix(".erasing"))
    return [folder for folder in folders if any(f.name != data_folder.LABEL for f in folder.iterdir())]


def _remove_data(workspace: Workspace) -> None:
    """Delete the data folder. It is renamed first, so an interruption never leaves half a history in use."""
    folder, renamed = workspace.folder, workspace.folder.with_suffix(".erasing")
    delete(renamed)
    (folder / data_folder.LABEL).unlink(missing_ok=True)
    supervisor.wait_for_workers(folder)
    workspace.ledger.close()
    if is_link(folder):  # The history was moved to another disk.
        delete(folder.resolve())
    with suppress(FileNotFoundError):
        rename(folder, renamed)
    delete(renamed)


PARTS = (
    Part(
        "autostart",
        msg("The recorder that starts at login"),
        _service_files,
        lambda workspace: autostart.uninstall(autostart.manager(workspace)),
    ),
    Part("plugin", msg("The plugin, and its line in config.yaml"), _plugin_files, _remove_plugin),
    _file_part(
        "spool", msg("What the plugin has yet to hand over"), lambda w: _existing(w.home.path / SPOOL)
    ),
    _file_part("notes", msg("Pins, links, notes and your other decisions"), _records),
)
DATA = Part("data", msg("The whole history, the search index and the settings"), _data_folders, _remove_data)


@dataclass(frozen=True)
class StoredItem:
    part: Part
    path: Path

    def as_json(self) -> dict[str, str]:
        return {"part": self.part.key, "path": str(self.path)}


def stored_items(workspace: Workspace) -> list[StoredItem]:
    """List every path that `erase` would remove."""
    return [StoredItem(part, path) for part in (*PARTS, DATA) for path in part.find(workspace)]


def summary(workspace: Workspace) -> object:
    """Return what a confirmation stands for. A history begun since an erase is not the one agreed to."""
    began = None
    with suppress(Refusal):
        began = workspace.log.began()
    return [item.as_json() for item in stored_items(workspace)], began


def erase(workspace: Workspace) -> None:
    """Remove every part.

    It works on a damaged history and a missing home, and can be run again if interrupted.
    """
    try:
        for part in PARTS:
            if part.find(workspace):
                part.remove(workspace)
        DATA.remove(workspace)  # Last, and always: removing the others may have recorded something.
    except OSError as error:
        raise Unwritable.because(error) from error
