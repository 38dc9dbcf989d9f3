"""Atomic writes, file locks, and what Windows does differently about files.

A crash leaves a file's old bytes or its new ones, with the same mode and owner. Locks are of the kind that
Hermes takes: `flock`, or byte 0 on Windows.
"""

import os
import re
import secrets
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from filelock import lock_descriptor, unlock_descriptor

from hermes_web.errors import Busy
from hermes_web.message import msg

_SPARE_FILES = 250
LOCK_TIMEOUT = 15.0
"""Seconds to wait for a lock."""
IS_WINDOWS = sys.platform == "win32"
_JUNCTION = 0xA0000003
_RENAME_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)
_BINARY = getattr(os, "O_BINARY", 0)


def is_link(path: Path | os.DirEntry[str]) -> bool:
    """Return whether this is a symbolic link or a Windows junction, which `is_symlink` passes over."""
    if IS_WINDOWS:
        with suppress(OSError):
            if getattr(os.lstat(path), "st_reparse_tag", 0) == _JUNCTION:
                return True
    return path.is_symlink()


def rename(source: Path, target: Path) -> None:
    """Rename over `target`, waiting a little if refused: Windows refuses while anyone has the file open."""
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def sqlite_uri(path: PurePath, options: str) -> str:
    """Return the URI of a database. SQLite takes no host name, so a UNC path goes whole after `file://`."""
    return f"{re.sub('^file://(?!/)', 'file:////', path.as_uri())}?{options}"


def temporary_beside(target: Path) -> Path:
    """Return a free name in the nearest existing folder, so that an abandoned write leaves no trace."""
    folder = next(parent for parent in target.parents if parent.is_dir())
    return folder / f".hermes-web-{secrets.token_hex(8)}.tmp"


def write_temporary(temporary: Path, data: bytes, *, like: Path, executable: bool | None = None) -> None:
    """Write `temporary` to disk, ready to be renamed over `like`. A new file is private, as Hermes's are."""
    exists = like.is_file()
    mode = stat.S_IMODE(like.stat().st_mode) if exists else 0o600
    if executable is not None and executable != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
    with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    copy_owner(temporary, like if exists else temporary.parent)
    with suppress(PermissionError):  # A file system without modes may refuse to be given one.
        temporary.chmod(mode)


def replace_file(target: Path, data: bytes) -> None:
    """Write one of our own files atomically. Tracked files are written by the ledger."""
    temporary = temporary_beside(target)
    try:
        write_temporary(temporary, data, like=target)
        rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
    sync_to_disk(target.parent)


def make_folder(folder: Path) -> None:
    """Create the folder and its parents, private and with the owner of the folder above."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        copy_owner(folder, folder.parent)


def copy_owner(path: Path, like: Path) -> None:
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


@contextmanager
def locked(path: Path, timeout: float | None = None, *, busy: Busy | None = None) -> Iterator[None]:
    """Hold an exclusive lock against other threads and processes.

    Raises `busy`, or a general `Busy`, after `timeout` seconds. The file stays afterwards, because waiters
    must share its inode.
    """
    make_folder(path.parent)
    is_new = not path.exists()
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if is_new:
            copy_owner(path, path.parent)
        deadline = time.monotonic() + (LOCK_TIMEOUT if timeout is None else timeout)
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise busy or Busy(
                    msg(
                        "Another program is holding %(path)s. Nothing was changed. Try again; "
                        "if it lasts, restart Hermes or the other hermes-web. Do not delete that file.",
                        path=str(path),
                    )
                )
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def allow_open_files(count: int) -> None:
    """Make room to hold this many locks at once. macOS starts a process with a limit of 256 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < (wanted := count + _SPARE_FILES):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def is_locked(path: Path) -> bool:
    """Return whether a living process holds the lock."""
    try:
        descriptor = os.open(path, os.O_RDWR)
    except FileNotFoundError:
        return False
    try:
        if is_free := lock_descriptor(descriptor, blocking=False):
            unlock_descriptor(descriptor)
        return not is_free
    finally:
        os.close(descriptor)
