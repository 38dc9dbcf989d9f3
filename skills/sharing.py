"""Exporting a skill as a zip, and importing skills from a zip, a folder or one file after a review.

Nothing is unpacked to disk before the import's plan is saved.
"""

import io
import os
import posixpath
import re
import secrets
import stat
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hermes_web.errors import Conflict, Invalid, NotFound, OverLimit, Unreadable
from hermes_web.fs import make_folder, replace_file
from hermes_web.hermes import version
from hermes_web.history import allowlist
from hermes_web.history.disk import Content, is_executable
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.text import encoding
from hermes_web.text.scrub import is_binary
from hermes_web.workspace import Workspace
from skills import content_checks, files, layout, library, repair, service, skill, switches
from skills.header import Problem
from skills.skill import Skill

MAX_BYTES = 50 * 1024 * 1024
"""Both as sent and unpacked."""
MAX_FILES = 2000
_UTF8_NAMES = 0x800
_UPLOAD_LIFETIME = 3600


@dataclass(frozen=True)
class Package:
    """One skill in what was given for import."""

    folder_name: str
    files: Mapping[str, Content]
    left_out: tuple[str, ...] = ()
    """Credential files, caches and the like."""


@dataclass(frozen=True)
class Export:
    file_name: str
    data: bytes
    files: Sequence[str]
    left_out: Mapping[str, Message]


@dataclass(frozen=True)
class Review:
    """What importing one package would do."""

    name: str
    description: str
    path: str
    files: Mapping[str, Content]
    left_out: Sequence[str]
    problems: Sequence[Problem]
    replaces: Skill | None

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "path": self.path,
            "files": [
                {"path": p, "size": len(c.data), "executable": c.executable} for p, c in self.files.items()
            ],
            "left_out": list(self.left_out),
            "problems": [problem.as_json() for problem in self.problems],
            "replaces": self.replaces.path if self.replaces else None,
        }


def secrets_in(workspace: Workspace, skill: Skill) -> list[Problem]:
    """Return the secrets that an export of the skill would carry."""
    workspace.redactor.require_credentials()
    held = files.read_all(workspace, skill)
    texts = {path: _text_to_scan(file.data) for path, file in held.items()}
    return [
        problem
        for path, text in texts.items()
        for problem in content_checks.secret_problems(path, text, workspace.redactor.find(text))
    ]


def export(workspace: Workspace, skill: Skill, *, with_secrets: bool = False) -> Export:
    """Zip a skill in the agentskills.io layout: one folder of its name, with SKILL.md at the top."""
    if not with_secrets and (found := secrets_in(workspace, skill)):
        raise Invalid(
            msg(
                "%(name)s seems to hold a secret (%(places)s). Take it out, or choose to export it anyway.",
                name=skill.name,
                places=", ".join(f"{problem.file}:{problem.line}" for problem in found[:5]),
            ),
            problems=[problem.as_json() for problem in found],
        )
    name = skill.name if re.fullmatch(r"\w[\w .-]{0,63}", skill.name) else layout.slug(skill.folder_name)
    held = files.read_all(workspace, skill)
    data = as_zip({f"{name}/{layout.MAIN if path == skill.main else path}": held[path] for path in held})
    return Export(f"{name}.zip", data, list(held), files.left_out(skill))


def review(
    workspace: Workspace, packages: Sequence[Package], name: str = "", category: str = ""
) -> list[Review]:
    """Return what importing each package would do. `name` imports a single skill under another name."""
    if name and len(packages) > 1:
        raise Invalid(msg("Several skills cannot share one name. Choose one of them, or leave the name out."))
    found, release = library.load(workspace), version.detect(workspace.home)
    reviews = []
    for package in packages:
        given = package.files[layout.MAIN]
        data = repair.repair_bytes(given.data, name or package.folder_name)
        problems = []
        if data != given.data:
            message = msg("Hermes would misread the header or the encoding, so it is repaired on the way in.")
            problems.append(Problem("info", "repaired", message))
        own = skill.summarize(data, package.folder_name, release).name
        folder = layout.valid_name(name) if name else layout.slug(own, package.folder_name)
        if name and name != own:
            data = service.with_name(data, folder)
        about = skill.summarize(data, folder, release)
        held = {**package.files, layout.MAIN: Content(data, False)}
        # An empty file is a failed download or export, not a skill.
        problems += [replace(p, level="error") if p.code == "no_body" else p for p in about.problems]
        for path, file in held.items():
            problems += [
                *content_checks.too_large(path, len(file.data)),
                *content_checks.check_text(path, _text_to_scan(file.data), held),
            ]
        rival = next(iter(found.named(about.name) or found.named(folder)), None)
        path = rival.path if rival else layout.place(category, folder, found.categories)
        ordered = dict(sorted(held.items(), key=lambda item: (item[0] != layout.MAIN, item[0])))
        left_out = tuple(map(allowlist.printable, package.left_out))
        reviews.append(Review(about.name, about.description, path, ordered, left_out, problems, rival))
    return reviews


def import_plan(workspace: Workspace, reviews: Sequence[Review], *, overwrite: bool = False) -> Plan:
    """Plan the reviewed import. Errors refuse it, and so does a namesake unless `overwrite` is set."""
    found, edits = library.load(workspace), []
    if len({posixpath.basename(item.path) for item in reviews}) < len(reviews):
        raise Conflict(msg("Two of these skills have the same name. Import them one at a time."))
    for item in reviews:
        if item.errors:
            raise Invalid(
                msg("%(name)s was not imported. %(problem)s", name=item.name, problem=item.errors[0].message)
            )
        if not item.replaces:
            service.require_free(workspace, found, item.path, item.name)
            edits += [
                Edit(layout.in_home(f"{item.path}/{p}"), None, c.data, c.executable)
                for p, c in item.files.items()
            ]
        elif overwrite:
            edits += _replacement_edits(workspace, item.replaces, item.files)
        else:
            raise Conflict(
                msg(
                    "There is a skill at %(path)s already. "
                    "Import under another name, or choose to replace it.",
                    path=item.path,
                ),
                path=item.path,
            )
    return Plan(
        [*edits, *switches.state_edits(workspace, {item.name: "active" for item in reviews})], "import"
    )


def from_path(source: Path) -> list[Package]:
    """Read the skills in a folder, a zip or a Markdown file on this machine."""
    try:
        if source.is_dir():
            return split_packages(_from_folder(source), source.resolve().name)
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
    """Read the skills in a zip or a Markdown file."""
    check_size(len(data), 1)
    stem, suffix = posixpath.splitext(file_name)
    if data.startswith(b"PK") or suffix.lower() in (".zip", ".skill"):
        return split_packages(_from_zip(data), stem)
    if suffix.lower() not in (".md", ".markdown", ".txt"):
        raise Invalid(
            msg(
                "%(file)s is neither a zip nor a Markdown file. Give a zip, a folder or a SKILL.md.",
                file=file_name,
            )
        )
    return split_packages(
        [(layout.MAIN, Content(data, False))], folder_name if stem.upper() == "SKILL" else stem
    )


def split_packages(entries: Iterable[tuple[str, Content]], name: str) -> list[Package]:
    """Make a package of each outermost folder with a SKILL.md. `name` is for one at the very top."""
    held: dict[str, Content] = {}
    seen = set()
    for written, content in entries:
        path = _require_inside(written)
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
    """Refuse an import of too many bytes or files."""
    if size > MAX_BYTES or count > MAX_FILES:
        raise OverLimit(
            msg(
                "An import can hold %(files)s files and %(size)s MB, unpacked. "
                "Leave out what the skill does not need.",
                files=f"{MAX_FILES:,}",
                size=MAX_BYTES >> 20,
            )
        )


def save_upload(workspace: Workspace, given: Sequence[Package]) -> str:
    """Keep an upload in the data folder between its review and its import, and return its token.

    Files that are left out are kept by name only.
    """
    folder = workspace.folder / "uploads"
    make_folder(folder)
    for old in folder.glob("*.zip"):
        if old.stat().st_mtime < time.time() - _UPLOAD_LIFETIME:
            old.unlink(missing_ok=True)
    entries = {
        f"{number}/{package.folder_name}/{path}": content
        for number, package in enumerate(given)
        for path, content in {**dict.fromkeys(package.left_out, Content(b"", False)), **package.files}.items()
    }
    token = secrets.token_hex(16)
    replace_file(folder / f"{token}.zip", as_zip(entries))
    return token


def load_upload(workspace: Workspace, token: str) -> list[Package]:
    return from_bytes(_upload_file(workspace, token).read_bytes(), "upload.zip")


def discard_upload(workspace: Workspace, token: str) -> None:
    _upload_file(workspace, token).unlink(missing_ok=True)


def _from_zip(data: bytes) -> list[tuple[str, Content]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not _member_name(member).endswith("/")]
            check_size(sum(member.file_size for member in members), len(members))
            entries = []
            for member in members:
                mode = member.external_attr >> 16
                if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
                    raise _link_error(_member_name(member))
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise NotImplementedError  # Python cannot bound what the other methods unpack.
                with archive.open(member) as file:
                    entries.append(
                        (
                            _member_name(member),
                            Content(file.read(member.file_size + 1), bool(mode & stat.S_IXUSR)),
                        )
                    )
            return entries
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as error:
        raise Invalid(
            msg(
                "The zip is damaged, locked with a password or packed in an unusual way. "
                "Unpack it and import the folder."
            )
        ) from error


def _member_name(member: zipfile.ZipInfo) -> str:
    """Return a member's path.

    Without the UTF-8 flag, macOS writes names in UTF-8 all the same, and Chinese Windows in GBK.
    """
    name = member.filename
    if not member.flag_bits & _UTF8_NAMES:
        with suppress(UnicodeEncodeError):  # Python has taken the name from a Unicode field already.
            name = encoding.decode_zip_name(name.encode("cp437"))
    return name.replace("\\", "/")


def _from_folder(top: Path) -> list[tuple[str, Content]]:
    entries, size = [], 0
    for parent, folders, names in os.walk(top, onerror=_raise):
        every = folders + names
        folders[:] = filter(allowlist.is_wanted, folders)
        for file in (Path(parent, name) for name in every):
            status, path = file.lstat(), file.relative_to(top).as_posix()
            is_folder = stat.S_ISDIR(status.st_mode)
            is_wanted = allowlist.is_wanted(file.name) if is_folder else files.is_wanted(path)
            if not is_wanted:
                entries.append((path, Content(b"", False)))
            elif stat.S_ISREG(status.st_mode):
                check_size(size := size + status.st_size, len(entries) + 1)
                entries.append((path, Content(file.read_bytes(), is_executable(status))))
            elif not is_folder:
                raise _link_error(path)
    return entries


def _require_inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or re.match("[A-Za-z]:", path):
        raise Invalid(
            msg(
                "%(path)s leads out of the skill's folder, so nothing was imported. Do not trust this file.",
                path=path,
            )
        )
    return posixpath.normpath(path)


def _link_error(path: str) -> Invalid:
    return Invalid(
        msg(
            "%(path)s is a link or a special file, so nothing was imported. Put a copy in its place.",
            path=path,
        )
    )


def _raise(error: OSError) -> None:
    raise error


def _replacement_edits(workspace: Workspace, skill: Skill, wanted: Mapping[str, Content]) -> list[Edit]:
    if skill.link and skill.is_versioned:
        raise files.behind_link(skill)
    held, edits = files.read_all(workspace, skill), []
    for path in sorted({*held, *wanted}):
        old, new = held.get(path), wanted.get(path)
        place = files.target(skill, path)
        edits.append(
            Edit(place, old.data if old else None, new.data if new else None, new.executable if new else None)
        )
    return edits


def _text_to_scan(data: bytes) -> str:
    """Text in another encoding can hold a secret too. An image has nothing to read."""
    return as_text(data) or ("" if b"\0" in data and is_binary(data) else encoding.decode_text(data))


def _upload_file(workspace: Workspace, token: str) -> Path:
    file = workspace.folder / "uploads" / f"{token}.zip"
    if not re.fullmatch("[0-9a-f]{32}", token) or not file.is_file():
        raise NotFound(msg("That upload is no longer here. Choose the file again."))
    return file
