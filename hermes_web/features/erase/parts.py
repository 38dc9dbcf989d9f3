"""Each thing that hermes-web keeps about a home, and how to remove it."""

import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.features import data_folder
from hermes_web.features.erase import attendant
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL


@dataclass(frozen=True)
class Part:
    key: str
    label: Message
    find: Callable[[Home, Path], list[Path]]
    """Given the home and the root of the data folders. It must create nothing."""
    remove: Callable[[Home, Path], None]


def delete(path: Path) -> None:
    """A link is removed, never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for file in path.rglob("*"):
        with suppress(OSError):
            if not file.is_symlink():  # Git's files are read-only, which stops Windows deleting them.
                file.chmod(file.stat().st_mode | stat.S_IWUSR)
    shutil.rmtree(path)


def _in_home(key: str, label: Message, name: str) -> Part:
    def find(home: Home, _: Path) -> list[Path]:
        return [path for path in [home.path / name] if path.exists() or path.is_symlink()]

    return Part(key, label, find, lambda home, _: delete(home.path / name))


def _data_folders(home: Home, data_root: Path) -> list[Path]:
    folder = data_folder.path_for(home, data_root)
    return [path for path in (folder, folder.with_suffix(".erasing")) if path.exists()]


def _remove_data(home: Home, data_root: Path) -> None:
    """Renamed first, so that an interrupted erase never leaves half a history in use."""
    folder = data_folder.path_for(home, data_root)
    doomed = folder.with_suffix(".erasing")
    delete(doomed)
    if folder.exists():
        (folder / data_folder.LABEL).unlink(missing_ok=True)
        attendant.wait_for_all(folder)
        if folder.is_symlink():  # The history was moved to another disk.
            delete(folder.resolve())
        folder.rename(doomed)
        delete(doomed)


PARTS = (
    _in_home("notes", msg("Pins, notes and other records of hermes-web"), OWN_FOLDER),
    _in_home("spool", msg("What the plugin has yet to hand over"), SPOOL),
    Part("data", msg("The whole history, the search index and the settings"), _data_folders, _remove_data),
)
