"""Verifying a backup, which anyone may have written. No name in it is ever used as a path to unpack to."""

import hashlib
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hermes_web.backup import database, manifest, scratch
from hermes_web.backup.manifest import Broken, Manifest
from hermes_web.errors import NotFound, OverLimit
from hermes_web.history import allowlist, bundle, projection, tombstones
from hermes_web.history.ledger import Ledger
from hermes_web.history.objects import Blob
from hermes_web.history.repo import Damaged, Repo
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import msg
from hermes_web.workspace import Workspace

MAX_TRACKED_BYTES = 1024**3
_MAX_MANIFEST_BYTES = 32 * 1024**2
_CHUNK = 1 << 20
_WHOLE_FILES = (manifest.HISTORY, manifest.DATABASE)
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


@dataclass(frozen=True)
class Backup:
    """A verified backup, unpacked into a scratch folder."""

    manifest: Manifest
    ledger: Ledger
    """Its history, for reading. It has no home."""
    database: Path | None

    def files(self) -> dict[str, Blob]:
        return {path: blob for path, blob in _files(self.ledger.repo).items() if allowlist.area_of(path)}

    def credential_files(self) -> dict[str, Blob]:
        """Return those that the first release backed up like any other file of a skill."""
        return {
            path: blob
            for path, blob in _files(self.ledger.repo).items()
            if _is_old_credential_file(path) and manifest.member_name(path) in self.manifest.members
        }


@contextmanager
def opened(workspace: Workspace, file: Path, progress: Progress = no_progress) -> Iterator[Backup]:
    """Raises `Broken` for a file that is cut short, altered or unsafe."""
    if not file.is_file():
        raise NotFound(msg("There is no file at %(path)s. Give the path of a backup.", path=str(file)))
    with ExitStack() as held:
        work = held.enter_context(scratch.folder(workspace))
        listed = _unzip(file, work, progress)
        progress(msg("Checking the history"))
        ledger = held.enter_context(closing(Ledger(work / "no-home", work, workspace.ledger.formats)))
        try:
            bundle.unpack(work / manifest.HISTORY, ledger.repo)
            _check_files(ledger.repo, listed)
            tombstones.load(ledger.repo)
            ledger.log.last_recorded()  # Indexes every change, as the pages will.
        except Damaged as error:
            raise Broken(f"{manifest.HISTORY}: {error.details['cause']}") from error
        except (ValueError, LookupError, RecursionError) as error:
            raise Broken(f"{manifest.HISTORY}: {error}") from error
        copy = work / manifest.DATABASE if manifest.DATABASE in listed.members else None
        if copy:
            progress(msg("Checking conversations"))
            database.check(copy)
        yield Backup(listed, ledger, copy)


def _unzip(file: Path, work: Path, progress: Progress) -> Manifest:
    with file.open("rb") as stream:
        with _zip_faults():
            archive = zipfile.ZipFile(stream)
        infos = _index(archive)
        if manifest.NAME not in infos or infos[manifest.NAME].file_size > _MAX_MANIFEST_BYTES:
            raise Broken(msg("its manifest cannot be read"))
        listed = Manifest.decode(b"".join(_chunks(archive, infos.pop(manifest.NAME))))
        _check_listing(infos, listed)
        scratch.require_room(work, sum(infos[name].file_size for name in _WHOLE_FILES if name in infos))
        total, done = sum(info.file_size for info in infos.values()), 0
        for name, info in infos.items():
            digest = hashlib.sha256()
            with ExitStack() as held:
                copy = held.enter_context((work / name).open("wb")) if name in _WHOLE_FILES else None
                for chunk in _chunks(archive, info):
                    digest.update(chunk)
                    done += copy.write(chunk) if copy else len(chunk)
                    progress(msg("Verifying checksums"), done / total)
            if digest.hexdigest() != listed.members[name].sha256:
                raise _differs(name)
    return listed


def _index(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    infos = {}
    for info in archive.infolist():
        is_plain = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
        is_ours = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if info.filename in infos or not is_plain or not is_ours:
            raise _differs(info.filename)
        infos[info.filename] = info
    return infos


def _check_listing(infos: Mapping[str, zipfile.ZipInfo], listed: Manifest) -> None:
    for name in {*infos, *listed.members, manifest.HISTORY}:
        if (
            name not in infos
            or name not in listed.members
            or infos[name].file_size != listed.members[name].size
        ):
            raise _differs(name)
    sizes = [info.file_size for name, info in infos.items() if name not in _WHOLE_FILES]
    if sum(sizes) > MAX_TRACKED_BYTES or max(sizes, default=0) > allowlist.MAX_FILE_BYTES:
        raise OverLimit(
            msg(
                "The files in this backup come to more than 1 GB, or one to more than 16 MB, which is more "
                "than hermes-web restores. If you trust it, unzip it and copy its “files” folder by hand."
            )
        )


def _check_files(repo: Repo, listed: Manifest) -> None:
    """What is restored comes from the history, so the files that a person can look at must be the same."""
    unmatched = {name: member for name, member in listed.members.items() if name not in _WHOLE_FILES}
    for path, blob in _files(repo).items():
        if _is_old_credential_file(path):
            if manifest.member_name(path) not in unmatched:
                continue
        elif not allowlist.area_of(path):
            raise Broken(msg("it holds %(path)s, which hermes-web does not keep", path=path[:200]))
        member, data = unmatched.pop(manifest.member_name(path), None), repo.read(blob.id)
        if not member or member.sha256 != hashlib.sha256(data).hexdigest():
            raise _differs(path)
        if path in allowlist.PROJECTED and not isinstance(projection.decode(data), dict):
            raise _differs(path)
    if unmatched:
        raise _differs(min(unmatched))


def _is_old_credential_file(path: str) -> bool:
    return allowlist.is_credential_file(path) and all(map(allowlist.is_wanted, path.split("/")))


def _files(repo: Repo) -> dict[str, Blob]:
    return {path: blob for path, _, blob in repo.diff(None, repo.tree_of(repo.head())) if blob}


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Never more than the size that the archive declares."""
    with _zip_faults(), archive.open(info) as member:
        while chunk := member.read(_CHUNK):
            yield chunk


@contextmanager
def _zip_faults() -> Iterator[None]:
    try:
        yield
    except _ZIP_FAULTS as error:
        raise Broken(msg("it is cut short, damaged or not a zip file")) from error


def _differs(name: str) -> Broken:
    return Broken(msg("%(path)s does not match the manifest", path=name[:200]))
