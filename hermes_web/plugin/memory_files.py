"""Reading a memory file's entries, and rewriting it under the lock that Hermes takes (0.13 to 0.22)."""

import hashlib
import os
import re
import shutil
import sys
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

DELIMITER = "\n§\n"
LOCK_TIMEOUT = 5.0
_DANGLING = re.compile(r"\n§\Z")
_HOLDS_ENTRIES = re.compile(r"memories/[^./][^/]*\.md|(MEMORY[^/]*|USER)\.md")

if sys.platform == "win32":
    import msvcrt

    def _set_lock(descriptor: int, *, held: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _set_lock(descriptor: int, *, held: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN)


def entry_id(path: str, text: str) -> str:
    """Return the id by which users name an entry. It changes with the text, unlike the lineage."""
    return hashlib.sha256(f"{path}\0{text}".encode()).hexdigest()[:12]


def holds_entries(path: str) -> bool:
    """Return whether a path in the home is that of a memory file or shelf."""
    return bool(_HOLDS_ENTRIES.fullmatch(path))


def parse_entries(text: str) -> list[str]:
    pieces = (piece.strip() for piece in re.sub("\r\n?", "\n", text).split(DELIMITER))
    return list(dict.fromkeys(filter(None, pieces)))


def entries_of(data: bytes | None) -> list[str]:
    """Return a file's entries. Bytes that are not UTF-8 survive being written back."""
    return parse_entries((data or b"").decode("utf-8-sig", "surrogateescape"))


def update(
    home: Path, path: str, change: Callable[[list[str]], Sequence[str]]
) -> tuple[bytes | None, bytes | None]:
    """Apply `change` to the file's present entries, and return its bytes before and after.

    Raises `OSError` if the lock stays taken, or the file cannot be read or written.
    """
    file = home / path
    if not holds_entries(path) or file.resolve().suffix != ".md":
        raise PermissionError(f"{path} is not a memory file.")
    with locked(file):
        old = file.read_bytes() if file.exists() else None
        entries = list(dict.fromkeys(change(entries_of(old))))
        if entries == entries_of(old):
            return old, old
        # A § that dangles at an entry's end would pair with the next delimiter, and open the next entry.
        new = DELIMITER.join(_DANGLING.sub("", entry) for entry in entries).encode(errors="surrogateescape")
        if old and b"\r\n" in old:
            new = new.replace(b"\n", b"\r\n")
        if old and old.startswith(BOM_UTF8):
            new = BOM_UTF8 + new
        replace_file(file, new)
        return old, new


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Hold Hermes's lock for a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(f"{file}.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + LOCK_TIMEOUT
        while True:
            try:
                _set_lock(descriptor, held=True)
                break
            except OSError as error:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{file.name} stayed locked.") from error
                time.sleep(0.005)
        try:
            yield
        finally:
            _set_lock(descriptor, held=False)
    finally:
        os.close(descriptor)


def rename(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses while the file is open, so wait briefly and try again."""
    for pause in (0.01, 0.05, 0.2):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def replace_file(file: Path, data: bytes, *, flush: bool = True) -> None:
    """Write a file whole or not at all. A link is written through, and a new file is private."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    staged = file.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(data)
            stream.flush()
            if flush:
                os.fsync(stream.fileno())
        with suppress(OSError):
            shutil.copymode(file, staged)
        rename(staged, file)
    finally:
        staged.unlink(missing_ok=True)
