"""What file systems differ in: the names that they take, letter case, and the executable bit."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hermes_web import fs
from hermes_web.message import Message, msg

_ILLEGAL_ON_WINDOWS = re.compile(
    r'.*[<>:"|?*].* | .*[. ] | (con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) [ ]* (\..*)?',
    re.VERBOSE | re.IGNORECASE,
)


def illegal_names(paths: Iterable[str]) -> dict[str, Message]:
    """Return the paths that Windows cannot hold, each with the reason.

    Some would not even fail there: `a:b` is written as a hidden stream of `a`, and `a.` over `a`.
    """
    return {
        path: msg(
            'Windows cannot hold the name %(path)s. Rename it on the machine where it was made: no < > : " | '
            "? *, no dot or space at the end, and no device name such as CON.",
            path=path,
        )
        for path in paths
        if any(map(_ILLEGAL_ON_WINDOWS.fullmatch, path.split("/")))
    }


def case_clashes(paths: Iterable[str], others: Iterable[str]) -> dict[str, Message]:
    """Return the paths that macOS or Windows would take for another, among them or `others`, with reasons."""
    if not (paths := list(paths)):
        return {}
    spellings = defaultdict(set)
    for name in {name for path in (*paths, *others) for name in _with_folders(path)}:
        spellings[_folded(name)].add(name)
    return {
        path: msg(
            "%(path)s and %(other)s are the same name to Windows and macOS. Rename one of them.",
            path=name,
            other=min(twins),
        )
        for path in paths
        for name in _with_folders(path)
        if (twins := spellings[_folded(name)] - {name})
    }


def unwritable_here(root: Path, wanted: Collection[str], present: Collection[str]) -> dict[str, Message]:
    """Return the paths that this machine cannot tell apart or cannot hold, each with the reason.

    Both sides of a clash are named: writing one and deleting the other would delete the only file.
    """
    clashes = case_clashes({*wanted, *present}, ()) if ignores_case(root) else {}
    return clashes | (illegal_names(wanted) if fs.IS_WINDOWS else {})


def ignores_case(root: Path) -> bool:
    """Return whether the home's file system takes `Notes` for `notes`. Nothing is written to learn it."""
    for folder in (root / "memories", root / "skills", root, *root.parents):
        if folder.name != folder.name.swapcase() and os.path.lexists(folder):
            with suppress(OSError):
                return os.path.samestat(folder.lstat(), folder.with_name(folder.name.swapcase()).lstat())
            break
    return False


def keeps_executable_bit(folder: Path) -> bool:
    """Return whether the folder's file system stores the bit.

    Windows does not, and FAT disks and many network shares show one mode for every file.
    """
    if fs.IS_WINDOWS:
        return False
    probe = fs.temporary_beside(folder / "probe")
    try:
        probe.touch(0o600)
    except OSError:
        return True  # There is no telling, so the disk is believed.
    try:
        was_plain = not probe.stat().st_mode & stat.S_IXUSR
        with suppress(OSError):
            probe.chmod(0o700)
        return was_plain and bool(probe.stat().st_mode & stat.S_IXUSR)
    finally:
        probe.unlink(missing_ok=True)


def _with_folders(path: str) -> Iterator[str]:
    """Yield the path, then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()
