"""Reading skills from a zip, a folder or a single file. Nothing is unpacked to disk."""

import io
import os
import posixpath
import re
import stat
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Invalid, NotFound, OverLimit, Unreadable
from hermes_web.history import allowlist
from hermes_web.history.disk import Content, is_executable
from hermes_web.message import msg
from skills import files, layout

MAX_BYTES = 50 * 1024 * 1024
"""Both as sent and unpacked."""
MAX_FILES = 2000
_UTF8_NAMES = 0x800


@dataclass(frozen=True)
class Package:
    """One skill of what was given."""

    folder_name: str
    files: Mapping[str, Content]
    left_out: tuple[str, ...] = ()
    """Credential files, caches and the like."""


def from_path(source: Path) -> list[Package]:
    try:
        if source.is_dir():
            return divide(_from_folder(source), source.resolve().name)
        if not source.is_file():
            raise NotFound(msg("There is no file or folder at %(path)s. Check the path.", path=str(source)))
        check_size(source.stat().st_size, 1)
        return from_bytes(source.read_bytes(), source.name, source.resolve().parent.name)
    except OSError as error:
        raise Unreadable(
            msg(
                "%(path)s cannot be read: %(cause)s. Check its permissions.",
                path=str(error.filename),
                cause=error.strerror,
            )
        ) from error


def from_bytes(data: bytes, file_name: str, folder_name: str = "") -> list[Package]:
    check_size(len(data), 1)
    stem, suffix = posixpath.splitext(file_name)
    if data.startswith(b"PK") or suffix.lower() in (".zip", ".skill"):
        return divide(_from_zip(data), stem)
    if suffix.lower() not in (".md", ".markdown", ".txt"):
        raise Invalid(
            msg(
                "%(file)s is neither a zip nor a Markdown file. Give a zip, a folder or a SKILL.md.",
                file=file_name,
            )
        )
    return divide([(layout.MAIN, Content(data, False))], folder_name if stem.upper() == "SKILL" else stem)


def divide(entries: Iterable[tuple[str, Content]], name: str) -> list[Package]:
    """Each outermost folder with a SKILL.md is a skill. `name` is for one at the very top."""
    held: dict[str, Content] = {}
    seen = set()
    for written, content in entries:
        path = _inside(written)
        if (key := unicodedata.normalize("NFC", path).casefold()) in seen:
            raise Invalid(msg("%(path)s is there twice. Remove one copy and try again.", path=path))
        seen.add(key)
        if not re.search(r"(^|/)(__MACOSX/|\._|Thumbs\.db$|\.DS_Store$)", path):
            held[path] = content
    mains = [
        path
        for path in held
        if posixpath.basename(path).lower() == layout.MAIN.lower() and files.is_wanted(path)
    ]
    tops = {path[: -len(layout.MAIN)]: path for path in sorted(mains)}
    outermost = [top for top in tops if not any(top.startswith(other) and top != other for other in tops)]
    if not outermost:
        raise Invalid(msg("There is no SKILL.md in it. Give a skill's folder, or a zip of one."))
    packages = []
    for top in outermost:
        inside = {
            layout.MAIN if p == tops[top] else p.removeprefix(top): held[p] for p in held if p.startswith(top)
        }
        kept = {layout.valid_file(path): content for path, content in inside.items() if files.is_wanted(path)}
        left_out = tuple(path for path in inside if not files.is_wanted(path))
        packages.append(Package(layout.slug(posixpath.basename(top.rstrip("/")) or name), kept, left_out))
    return packages


def as_zip(entries: Mapping[str, Content]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in entries.items():
            member = zipfile.ZipInfo(path, time.localtime()[:6])
            member.external_attr = (stat.S_IFREG | (0o755 if content.executable else 0o644)) << 16
            archive.writestr(member, content.data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def check_size(size: int, count: int) -> None:
    if size > MAX_BYTES or count > MAX_FILES:
        raise OverLimit(
            msg(
                "An import can hold %(files)s files and %(size)s MB, unpacked. "
                "Leave out what the skill does not need.",
                files=f"{MAX_FILES:,}",
                size=MAX_BYTES >> 20,
            )
        )


def _from_zip(data: bytes) -> list[tuple[str, Content]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not _name(member).endswith("/")]
            check_size(sum(member.file_size for member in members), len(members))
            entries = []
            for member in members:
                mode = member.external_attr >> 16
                if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
                    raise _link(_name(member))
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise NotImplementedError  # Python cannot bound what the other methods unpack.
                with archive.open(member) as file:
                    entries.append(
                        (_name(member), Content(file.read(member.file_size + 1), bool(mode & stat.S_IXUSR)))
                    )
            return entries
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as error:
        raise Invalid(
            msg(
                "The zip is damaged, locked with a password or packed in an unusual way. "
                "Unpack it and import the folder."
            )
        ) from error


def _name(member: zipfile.ZipInfo) -> str:
    """Without the UTF-8 flag, macOS writes names in UTF-8 all the same, and Chinese Windows in GBK."""
    name = member.filename
    for codec in () if member.flag_bits & _UTF8_NAMES else ("utf-8", "gb18030"):
        with suppress(UnicodeError):
            name = member.filename.encode("cp437").decode(codec)
            break
    return name.replace("\\", "/")


def _from_folder(top: Path) -> list[tuple[str, Content]]:
    entries, size = [], 0
    for parent, folders, names in os.walk(top, onerror=_raise):
        every = folders + names
        folders[:] = filter(allowlist.is_wanted, folders)
        for file in (Path(parent, name) for name in every):
            status, path = file.lstat(), file.relative_to(top).as_posix()
            if not (
                allowlist.is_wanted(file.name) if stat.S_ISDIR(status.st_mode) else files.is_wanted(path)
            ):
                entries.append((path, Content(b"", False)))
            elif stat.S_ISREG(status.st_mode):
                check_size(size := size + status.st_size, len(entries) + 1)
                entries.append((path, Content(file.read_bytes(), is_executable(status))))
            elif not stat.S_ISDIR(status.st_mode):
                raise _link(path)
    return entries


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or re.match("[A-Za-z]:", path):
        raise Invalid(
            msg(
                "%(path)s leads out of the skill's folder, so nothing was imported. Do not trust this file.",
                path=path,
            )
        )
    return posixpath.normpath(path)


def _link(path: str) -> Invalid:
    return Invalid(
        msg(
            "%(path)s is a link or a special file, so nothing was imported. Put a copy in its place.",
            path=path,
        )
    )


def _raise(error: OSError) -> None:
    raise error
