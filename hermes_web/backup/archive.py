"""The backup file: its layout and manifest, making one, and verifying one.

Anyone may have written a backup that is opened, so no name in it is ever used as a path to unpack to.
"""

import hashlib
import json
import os
import platform
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hermes_web import exports, fs
from hermes_web.backup import database, scratch
from hermes_web.backup.database import find_damage
from hermes_web.errors import Conflict, HistoryDamaged, Invalid, NotFound, OverLimit, Unavailable
from hermes_web.history import allowlist, bundle, formats, rewrite
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.ledger import Ledger
from hermes_web.history.log import Log
from hermes_web.history.objects import Blob
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg, msg_n
from hermes_web.stored.json_files import MALFORMED
from hermes_web.workspace import Workspace
from skills import records
from skills.records import Origins

FORMAT = 2
"""Format 1 had no jobs or scripts, and named no machine."""
MANIFEST, HISTORY, DATABASE = "manifest.json", "history.bundle", "state.db"
_KIND = "hermes-web backup"
_CHUNK = 1 << 20
MAX_TRACKED_BYTES = 1024**3
_MAX_MANIFEST_BYTES = 32 * 1024**2

_KEYS_ONLY = (*PROJECTED, allowlist.JOBS)
_WHOLE_FILES = (HISTORY, DATABASE)
# What zipfile raises on bytes that it does not expect. A bad offset makes an `OSError` of a seek.
_ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
    OSError,
)


class BrokenBackup(Invalid):
    def __init__(self, cause: Message | str) -> None:
        super().__init__(
            msg(
                "This is not an intact hermes-web backup (%(cause)s). Nothing was changed. "
                "Copy the file again, or use another backup.",
                cause=cause,
            )
        )


@dataclass(frozen=True)
class Member:
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    """Lists what is in a backup, with checksums."""

    created: datetime
    home: str
    members: Mapping[str, Member]
    left_out: Sequence[str]
    """Paths that could not be recorded. The backup has their last recorded version, if there was one."""
    origins: Origins | None = None
    """The first release kept none."""
    machine: str = ""
    """See `machine_of`."""

    def encode(self) -> bytes:
        stored = {"kind": _KIND, "format": FORMAT, **asdict(self), "created": self.created.isoformat()}
        return json.dumps(stored, indent=1).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        try:
            stored = json.loads(data)
            if stored["kind"] == _KIND and stored["format"] > FORMAT:
                raise Unavailable(msg("A newer hermes-web made this backup. Upgrade to restore it."))
            if stored["kind"] != _KIND or stored["format"] not in (1, FORMAT):
                raise ValueError
            return cls(
                datetime.fromisoformat(stored["created"]).astimezone(),
                _text(stored["home"]),
                {name: _parse_member(member) for name, member in stored["members"].items()},
                [_text(path) for path in stored["left_out"]],
                Origins.from_json(stored["origins"]) if stored.get("origins") else None,
                _text(stored.get("machine", "")),
            )
        except (*MALFORMED, RecursionError) as error:
            raise BrokenBackup(msg("its manifest cannot be read")) from error


def machine_of(workspace: Workspace) -> str:
    """Return a digest that tells this home on this machine from any other, even after it was wiped."""
    return hashlib.sha256(os.fsencode(f"{platform.node()}\n{workspace.home.path}")).hexdigest()[:16]


def member_name(path: str) -> str:
    """Return a tracked file's name in the archive.

    A file of which only some keys are kept gets another name, so that unzipping the backup over a home cannot
    replace the real file.
    """
    return f"keys/{path}.json" if path in _KEYS_ONLY else f"files/{path}"


def _parse_member(stored: Any) -> Member:
    if type(stored["size"]) is not int or not re.fullmatch("[0-9a-f]{64}", stored["sha256"]):
        raise ValueError
    return Member(stored["size"], stored["sha256"])


def _text(value: Any) -> str:
    return str.encode(value, errors="replace").decode()


@dataclass(frozen=True)
class Created:
    file: Path
    size: int
    files: int
    changes: int
    has_conversations: bool
    left_out: list[Message]
    """Why something is not in it as it is now."""


def file_name(workspace: Workspace) -> str:
    """Return a name for a backup made now."""
    return f"hermes-{workspace.home.profile}-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"


def check_destination(workspace: Workspace, file: Path, *, overwrite: bool) -> None:
    """Raise `Refusal` unless a backup may be saved as `file`."""
    exports.check_destination(workspace, file)
    if file.exists() and not (overwrite and file.is_file()):
        raise Conflict(
            msg("%(path)s exists already. Choose another name, or add --overwrite.", path=str(file))
        )


def create(
    workspace: Workspace, file: Path, *, conversations: bool = False, progress: Progress = no_progress
) -> Created:
    """Make a backup. The file appears whole or not at all, readable by this user alone."""
    ledger, file = workspace.ledger, file.resolve()
    ledger.catch_up()
    left_out = ledger.left_out()
    with scratch.folder(workspace) as work:
        progress(msg("Packing the history"))
        bundled = bundle.write(ledger.path, work / HISTORY)
        tracked = {path: blob for path, blob in bundled.files.items() if allowlist.area_of(path)}
        if conversations:
            _copy_database(workspace, work / DATABASE, progress)
        temporary = scratch.temporary_beside(file, work)
        try:
            fs.write_temporary(temporary, b"", like=temporary)
            with zipfile.ZipFile(temporary, "w") as archive:
                members = dict(_write_members(archive, workspace, tracked, work, progress))
                now, origins = datetime.now().astimezone(), records.read_origins(workspace.home)
                listed = Manifest(
                    now, str(workspace.home.path), members, list(left_out), origins, machine_of(workspace)
                )
                _write_member(archive, MANIFEST, [listed.encode()])
            fs.sync_to_disk(temporary)
            temporary.replace(file)
        finally:
            temporary.unlink(missing_ok=True)
    fs.sync_to_disk(file.parent)
    warnings = [*left_out.values(), *_credentials_in_history(workspace)]
    return Created(file, file.stat().st_size, len(tracked), bundled.changes, conversations, warnings)


def describe_contents(made: Created) -> Message:
    files = msg_n("%(count)s file", "%(count)s files", made.files)
    changes = msg_n("%(count)s change", "%(count)s changes", made.changes)
    if made.has_conversations:
        return msg("It holds %(files)s, %(changes)s and the conversations.", files=files, changes=changes)
    return msg("It holds %(files)s and %(changes)s, without conversations.", files=files, changes=changes)


def _credentials_in_history(workspace: Workspace) -> Iterator[Message]:
    if held := sorted(rewrite.credential_files(workspace.ledger.path)):
        yield msg(
            "The history in this backup holds earlier copies of %(paths)s. "
            "Remove them from the history on the Health page, then make a new backup.",
            paths=", ".join(held),
        )


def _copy_database(workspace: Workspace, file: Path, progress: Progress) -> None:
    if not (size := database.size(workspace.home)):
        raise NotFound(msg("This home has no conversations yet. Make the backup without them."))
    scratch.require_room(workspace.folder, size * 3 // 2)
    database.snapshot(workspace.home, file, progress)


def _write_members(
    archive: zipfile.ZipFile, workspace: Workspace, tracked: dict[str, Blob], work: Path, progress: Progress
) -> Iterator[tuple[str, Member]]:
    for number, (path, blob) in enumerate(tracked.items()):
        progress(msg("Adding files"), number / len(tracked))
        name = member_name(path)
        yield (
            name,
            _write_member(archive, name, [workspace.log.contents(blob)], executable=blob.executable),
        )
    stages = {
        HISTORY: msg("Adding the history"),
        DATABASE: msg("Compressing conversations"),
    }
    for name, stage in stages.items():
        if (work / name).exists():
            yield (
                name,
                _write_member(archive, name, _read_file_chunks(work / name, stage, progress), is_large=True),
            )


def _read_file_chunks(file: Path, stage: Message, progress: Progress) -> Iterator[bytes]:
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        while chunk := stream.read(_CHUNK):
            progress(stage, stream.tell() / size)
            yield chunk


def _write_member(
    archive: zipfile.ZipFile,
    name: str,
    chunks: Iterable[bytes],
    *,
    executable: bool = False,
    is_large: bool = False,
) -> Member:
    info = zipfile.ZipInfo(name, datetime.now().astimezone().timetuple()[:6])
    info.compress_type = zipfile.ZIP_STORED if name == HISTORY else zipfile.ZIP_DEFLATED
    info.external_attr = (stat.S_IFREG | (0o700 if executable else 0o600)) << 16
    digest = hashlib.sha256()
    with archive.open(info, "w", force_zip64=is_large) as member:
        for chunk in chunks:
            digest.update(chunk)
            member.write(chunk)
    return Member(info.file_size, digest.hexdigest())


@dataclass(frozen=True)
class Backup:
    """A verified backup, unpacked into a scratch folder."""

    manifest: Manifest
    ledger: Ledger
    """Its history, for reading. It has no home."""
    database: Path | None

    def files(self) -> dict[str, Blob]:
        """Return the tracked files, as last recorded."""
        return {
            path: blob for path, blob in self.ledger.log.latest_files().items() if allowlist.area_of(path)
        }

    def credential_files(self) -> dict[str, Blob]:
        """Return the credential files, which the first release backed up like any other file of a skill."""
        return {
            path: blob
            for path, blob in self.ledger.log.latest_files().items()
            if _is_no_longer_recorded(path) and member_name(path) in self.manifest.members
        }


@contextmanager
def open_backup(workspace: Workspace, file: Path, progress: Progress = no_progress) -> Iterator[Backup]:
    """Verify a backup and unpack it. Raises `BrokenBackup` if it is cut short, altered or unsafe."""
    if not file.is_file():
        raise NotFound(msg("There is no file at %(path)s. Give the path of a backup.", path=str(file)))
    with ExitStack() as held:
        work = held.enter_context(scratch.folder(workspace))
        listed = _unzip(file, work, progress)
        progress(msg("Checking the history"))
        ledger = held.enter_context(closing(Ledger(work / "no-home", work, workspace.ledger.formats)))
        try:
            bundle.unpack(work / HISTORY, ledger.path)
            _check_files(ledger.log, listed)
            ledger.log.tombstones()
            ledger.log.last_recorded()  # Indexes every change, as the pages will.
        except HistoryDamaged as error:
            raise BrokenBackup(f"{HISTORY}: {error.details['cause']}") from error
        except (ValueError, LookupError, RecursionError) as error:
            raise BrokenBackup(f"{HISTORY}: {error}") from error
        copy = work / DATABASE if DATABASE in listed.members else None
        if copy:
            progress(msg("Checking conversations"))
            _check_database(copy)
        yield Backup(listed, ledger, copy)


def _unzip(file: Path, work: Path, progress: Progress) -> Manifest:
    with file.open("rb") as stream:
        with _zip_faults():
            archive = zipfile.ZipFile(stream)
        infos = _list_members(archive)
        if MANIFEST not in infos or infos[MANIFEST].file_size > _MAX_MANIFEST_BYTES:
            raise BrokenBackup(msg("its manifest cannot be read"))
        listed = Manifest.decode(b"".join(_read_member_chunks(archive, infos.pop(MANIFEST))))
        _check_listing(infos, listed)
        scratch.require_room(work, sum(infos[name].file_size for name in _WHOLE_FILES if name in infos))
        total, done = sum(info.file_size for info in infos.values()), 0
        for name, info in infos.items():
            digest = hashlib.sha256()
            with ExitStack() as held:
                copy = held.enter_context((work / name).open("wb")) if name in _WHOLE_FILES else None
                for chunk in _read_member_chunks(archive, info):
                    digest.update(chunk)
                    done += copy.write(chunk) if copy else len(chunk)
                    progress(msg("Verifying checksums"), done / total)
            if digest.hexdigest() != listed.members[name].sha256:
                raise _mismatch(name)
    return listed


def _list_members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    infos = {}
    for info in archive.infolist():
        is_plain = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
        is_ours = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if info.filename in infos or not is_plain or not is_ours:
            raise _mismatch(info.filename)
        infos[info.filename] = info
    return infos


def _check_listing(infos: Mapping[str, zipfile.ZipInfo], listed: Manifest) -> None:
    for name in {*infos, *listed.members, HISTORY}:
        if (
            name not in infos
            or name not in listed.members
            or infos[name].file_size != listed.members[name].size
        ):
            raise _mismatch(name)
    sizes = [info.file_size for name, info in infos.items() if name not in _WHOLE_FILES]
    if sum(sizes) > MAX_TRACKED_BYTES or max(sizes, default=0) > allowlist.MAX_FILE_BYTES:
        raise OverLimit(
            msg(
                "The files in this backup come to more than 1 GB, or one to more than 16 MB, which is more "
                "than hermes-web restores. If you trust it, unzip it and copy its “files” folder by hand."
            )
        )


def _check_files(log: Log, listed: Manifest) -> None:
    """Check that the archive's readable files equal its history's, which is where a restore takes them."""
    unmatched = {name: member for name, member in listed.members.items() if name not in _WHOLE_FILES}
    for path, blob in log.latest_files().items():
        if _is_no_longer_recorded(path):
            if member_name(path) not in unmatched:
                continue
        elif not allowlist.area_of(path):
            raise BrokenBackup(msg("it holds %(path)s, which hermes-web does not keep", path=path[:200]))
        member, data = unmatched.pop(member_name(path), None), log.contents(blob)
        if not member or member.sha256 != hashlib.sha256(data).hexdigest():
            raise _mismatch(path)
        if path in _KEYS_ONLY and not isinstance(formats.decode_values(data), dict):
            raise _mismatch(path)
    if unmatched:
        raise _mismatch(min(unmatched))


def _is_no_longer_recorded(path: str) -> bool:
    return allowlist.is_passed_over(path) and all(map(allowlist.is_wanted, path.split("/")))


def _read_member_chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's bytes, never more than the size that the archive declares."""
    with _zip_faults(), archive.open(info) as member:
        while chunk := member.read(_CHUNK):
            yield chunk


@contextmanager
def _zip_faults() -> Iterator[None]:
    try:
        yield
    except _ZIP_FAULTS as error:
        raise BrokenBackup(msg("it is cut short, damaged or not a zip file")) from error


def _mismatch(name: str) -> BrokenBackup:
    return BrokenBackup(msg("%(path)s does not match the manifest", path=name[:200]))


def _check_database(file: Path) -> None:
    if damage := find_damage(file):
        raise BrokenBackup(f"state.db: {damage}")
