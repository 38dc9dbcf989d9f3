"""Writing files so that a crash leaves the old bytes or the new, with the same mode and owner."""

import os
import secrets
import stat
import sys
from contextlib import suppress
from pathlib import Path

_BINARY = getattr(os, "O_BINARY", 0)


def temporary_beside(target: Path) -> Path:
    """A free name in the nearest folder that exists, so that a write that is given up leaves no trace."""
    folder = next(parent for parent in target.parents if parent.is_dir())
    return folder / f".hermes-web-{secrets.token_hex(8)}.tmp"


def stage(temporary: Path, data: bytes, *, like: Path, executable: bool | None = None) -> None:
    """Write `temporary` to disk, ready to be renamed over `like`. A new file is private, as Hermes's are."""
    exists = like.is_file()
    mode = stat.S_IMODE(like.stat().st_mode) if exists else 0o600
    if executable is not None and executable != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    give_away(temporary, like if exists else temporary.parent)
    temporary.chmod(mode)


def replace_file(target: Path, data: bytes) -> None:
    """For our own files. Tracked files are written by the ledger."""
    temporary = temporary_beside(target)
    try:
        stage(temporary, data, like=target)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    sync_to_disk(target.parent)


def make_folder(folder: Path) -> None:
    """Create it and its parents, private and with the owner of the folder above."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        give_away(folder, folder.parent)


def give_away(path: Path, like: Path) -> None:
    """Copy the owner where we may. Run as root, we would otherwise lock Hermes out of its own files."""
    if sys.platform != "win32":
        with suppress(PermissionError):
            owner = like.stat()
            os.chown(path, owner.st_uid, owner.st_gid)


def sync_to_disk(path: Path) -> None:
    """Flush a file or a folder. Windows can flush neither through a read-only handle."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            with suppress(OSError):  # Some network file systems cannot flush a folder.
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
