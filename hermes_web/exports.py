"""Saving an export where the user asks, without letting a slip of the path destroy their data."""

from pathlib import Path

from hermes_web.errors import Invalid
from hermes_web.fs import replace_file
from hermes_web.history import allowlist
from hermes_web.message import msg
from hermes_web.workspace import Workspace

_EXPORT_SUFFIXES = (".txt", ".zip")


def save(workspace: Workspace, file: Path, data: bytes) -> None:
    """Check the destination and write the export. A new file is private to the user."""
    check_destination(workspace, file)
    if file.exists() and not file.is_file():
        file.write_bytes(data)  # A device or a pipe.
    else:
        replace_file(file.resolve(), data)


def check_destination(workspace: Workspace, file: Path) -> None:
    """Raise `Invalid` if the file belongs to Hermes or to us, or if its folder is missing."""
    target = file.resolve()
    if target.is_relative_to(workspace.folder) or any(
        _belongs_to_hermes(workspace, path) for path in _link_resolutions(file)
    ):
        raise Invalid(
            msg("%(path)s belongs to Hermes or to its history. Save the export elsewhere.", path=str(file))
        )
    if not target.parent.is_dir():
        raise Invalid(msg("The folder %(path)s does not exist. Create it first.", path=str(target.parent)))


def _link_resolutions(file: Path) -> list[Path]:
    """Return the path with ever more of its links followed, since a link in the home may lead out of it."""
    file = file.absolute()
    paths = (folder.resolve() / file.relative_to(folder) for folder in (file, *file.parents))
    return [path for path in paths if ".." not in path.parts]


def _belongs_to_hermes(workspace: Workspace, file: Path) -> bool:
    home = workspace.home
    if file.is_relative_to(home.path) and allowlist.area_of(file.relative_to(home.path).as_posix()):
        return True
    return file.is_relative_to(home.root) and file.exists() and file.suffix not in _EXPORT_SUFFIXES
