"""A sync folder on this machine, often in a shared or cloud drive: finding it, and making a new one."""

import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hermes_web.errors import Invalid
from hermes_web.fs import make_folder
from hermes_web.history import remote
from hermes_web.message import msg
from hermes_web.workspace import Workspace

# What file managers and drives put into a folder that their user takes for empty.
_SYSTEM_FILES = re.compile(
    r"\.ds_store|\._.*|\.localized|icon\r|desktop\.ini|thumbs\.db|\.directory|lost\+found|@eadir"
    r"|\.dropbox.*|\.st(?:folder|ignore|versions)|\.sync",
    re.IGNORECASE,
)


def is_path(address: str) -> bool:
    """Return whether an address is a folder. As in git, a colon before any slash names a host, or a drive."""
    return not re.match(r"[^/\\]{2,}:", address)


def find(address: str) -> Path | None:
    """Return the git folder of a remote that is on this machine, found as git finds it."""
    if address.startswith("file://"):
        address = url2pathname(urlsplit(address).path)
    elif not is_path(address):
        return None
    candidates = (Path(address + suffix) for suffix in ("/.git", "", ".git/.git", ".git"))
    return next(
        (path for path in candidates if (path / "objects").is_dir() and (path / "HEAD").is_file()), None
    )


def to_make(workspace: Workspace, address: str) -> Path | None:
    """Return the folder that setting up would make, or None if the address is a server or a sync folder.

    Raises `Invalid` unless the folder is new or empty, so nothing of the user's is ever mixed with ours.
    """
    if not is_path(address) or find(address):
        return None
    folder = Path(address)
    if any(folder.is_relative_to(own.resolve()) for own in (workspace.home.root, workspace.folder)):
        raise Invalid(
            msg("%(path)s belongs to Hermes or to its history. Choose another folder.", path=address)
        )
    if not folder.parent.is_dir():  # Making it would hide a drive that is not connected.
        raise Invalid(
            msg(
                "There is no folder %(path)s. Check the spelling, and that its drive is connected.",
                path=str(folder.parent),
            )
        )
    if folder.is_file():
        raise Invalid(msg("%(path)s is a file. Choose a new or empty folder.", path=address))
    if folder.exists() and not all(_SYSTEM_FILES.fullmatch(child.name) for child in folder.iterdir()):
        raise Invalid(
            msg(
                "%(path)s has other things in it, and was left as it is. Choose a new or empty folder, such "
                "as %(example)s. If another machine already syncs through this one, wait until the drive "
                "has copied all of it.",
                path=address,
                example=str(folder / "hermes-sync"),
            )
        )
    return folder


def make(folder: Path) -> None:
    """Make a sync folder. What it will hold is private, even if others may look into the folder itself."""
    make_folder(folder / "objects")
    remote.create(folder)
