"""Keeping an upload in our own folder between its review and its import."""

import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from hermes_web.errors import NotFound
from hermes_web.fs import make_folder, replace_file
from hermes_web.history.disk import Content
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from skills import packages
from skills.packages import Package

_KEPT_SECONDS = 3600


def keep(workspace: Workspace, given: Sequence[Package]) -> str:
    """Returns the token that names it. Files that are left out are kept by name only."""
    folder = workspace.folder / "uploads"
    make_folder(folder)
    for old in folder.glob("*.zip"):
        if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
            old.unlink(missing_ok=True)
    entries = {
        f"{number}/{package.folder_name}/{path}": content
        for number, package in enumerate(given)
        for path, content in {**dict.fromkeys(package.left_out, Content(b"", False)), **package.files}.items()
    }
    token = secrets.token_hex(16)
    replace_file(folder / f"{token}.zip", packages.as_zip(entries))
    return token


def recall(workspace: Workspace, token: str) -> list[Package]:
    return packages.from_bytes(_file(workspace, token).read_bytes(), "upload.zip")


def discard(workspace: Workspace, token: str) -> None:
    _file(workspace, token).unlink(missing_ok=True)


def _file(workspace: Workspace, token: str) -> Path:
    file = workspace.folder / "uploads" / f"{token}.zip"
    if not re.fullmatch("[0-9a-f]{32}", token) or not file.is_file():
        raise NotFound(msg("That upload is no longer here. Choose the file again."))
    return file
