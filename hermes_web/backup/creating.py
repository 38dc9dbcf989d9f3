"""Making a backup."""

import hashlib
import os
import stat
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hermes_web import exports, fs
from hermes_web.backup import database, manifest, scratch
from hermes_web.backup.manifest import Manifest, Member
from hermes_web.errors import Conflict, NotFound
from hermes_web.history import allowlist, bundle, rewrite
from hermes_web.history.objects import Blob
from hermes_web.history.repo import MAIN
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from skills import provenance

_CHUNK = 1 << 20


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
    return f"hermes-{workspace.home.profile}-{datetime.now().astimezone():%Y%m%d-%H%M%S}.zip"


def check_destination(workspace: Workspace, file: Path, *, overwrite: bool) -> None:
    exports.check_destination(workspace, file)
    if file.exists() and not (overwrite and file.is_file()):
        raise Conflict(
            msg("%(path)s exists already. Choose another name, or add --overwrite.", path=str(file))
        )


def create(
    workspace: Workspace, file: Path, *, conversations: bool = False, progress: Progress = no_progress
) -> Created:
    """The file appears whole or not at all, readable by this user alone."""
    ledger, file = workspace.ledger, file.resolve()
    ledger.catch_up()
    left_out = ledger.left_out()
    with scratch.folder(workspace) as work:
        progress(msg("Packing the history"))
        head = bundle.write(ledger.repo, work / manifest.HISTORY)[MAIN]
        recorded = ledger.repo.diff(None, ledger.repo.tree_of(head))
        tracked = {path: blob for path, _, blob in recorded if blob and allowlist.area_of(path)}
        if conversations:
            _copy_database(workspace, work / manifest.DATABASE, progress)
        temporary = scratch.temporary_beside(file, work)
        try:
            fs.write_temporary(temporary, b"", like=temporary)
            with zipfile.ZipFile(temporary, "w") as archive:
                members = dict(_write_members(archive, workspace, tracked, work, progress))
                now, origins = datetime.now().astimezone(), provenance.read(workspace.home)
                listed = Manifest(now, str(workspace.home.path), members, list(left_out), origins)
                _write(archive, manifest.NAME, [listed.encode()])
            fs.sync_to_disk(temporary)
            temporary.replace(file)
        finally:
            temporary.unlink(missing_ok=True)
    fs.sync_to_disk(file.parent)
    changes = int(ledger.repo.run("rev-list", "--count", "--first-parent", head))
    warnings = [*left_out.values(), *_credentials_in_history(workspace)]
    return Created(file, file.stat().st_size, len(tracked), changes, conversations, warnings)


def _credentials_in_history(workspace: Workspace) -> Iterator[Message]:
    if held := sorted(rewrite.credential_files(workspace.ledger.repo)):
        yield msg(
            "The history in this backup holds earlier copies of %(paths)s. "
            "The doctor can remove them from the history; then make a new backup.",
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
        name = manifest.member_name(path)
        yield name, _write(archive, name, [workspace.ledger.repo.read(blob.id)], executable=blob.executable)
    stages = {
        manifest.HISTORY: msg("Adding the history"),
        manifest.DATABASE: msg("Compressing conversations"),
    }
    for name, stage in stages.items():
        if (work / name).exists():
            yield name, _write(archive, name, _chunks(work / name, stage, progress), is_large=True)


def _chunks(file: Path, stage: Message, progress: Progress) -> Iterator[bytes]:
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        while chunk := stream.read(_CHUNK):
            progress(stage, stream.tell() / size)
            yield chunk


def _write(
    archive: zipfile.ZipFile,
    name: str,
    chunks: Iterable[bytes],
    *,
    executable: bool = False,
    is_large: bool = False,
) -> Member:
    info = zipfile.ZipInfo(name, datetime.now().astimezone().timetuple()[:6])
    info.compress_type = zipfile.ZIP_STORED if name == manifest.HISTORY else zipfile.ZIP_DEFLATED
    info.external_attr = (stat.S_IFREG | (0o700 if executable else 0o600)) << 16
    digest = hashlib.sha256()
    with archive.open(info, "w", force_zip64=is_large) as member:
        for chunk in chunks:
            digest.update(chunk)
            member.write(chunk)
    return Member(info.file_size, digest.hexdigest())
