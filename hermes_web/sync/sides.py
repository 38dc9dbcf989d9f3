"""The three states that a sync compares: this home, the remote, and what they last agreed on."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from hermes_web.errors import Unavailable
from hermes_web.history import allowlist
from hermes_web.history.change import Change, FileChange
from hermes_web.history.lineage import Keyed
from hermes_web.history.objects import Blob, Commit
from hermes_web.history.repo import Repo
from hermes_web.history.stamp import FORMAT, Stamp
from hermes_web.message import msg
from hermes_web.sync import remote
from hermes_web.workspace import Workspace

BASE = f"{remote.REFS}/base"
ONLY_HERE = (f"{allowlist.OWN_FOLDER}/bulletin.md",)
_MOST_FILES = 2 * allowlist.MAX_FILES

Files = Mapping[str, Blob]


@dataclass(frozen=True)
class Tip:
    """The last commit of a history, with its files that travel."""

    commit: str | None = None
    change_id: str | None = None
    files: Files = field(default_factory=dict)
    entries: Mapping[str, Keyed] = field(default_factory=dict)
    machine: str | None = None
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Base:
    files: Files = field(default_factory=dict)
    received: str | None = None
    """The remote's last change that was merged here."""
    sent: str | None = None
    """Our last change that was pushed."""


def travels(path: str) -> bool:
    return allowlist.area_of(path) is not None and path not in ONLY_HERE


def here(workspace: Workspace, change: Change | None) -> Tip:
    if change is None:
        return Tip()
    files = {path: blob for path, blob in workspace.log.files(change).items() if travels(path)}
    entries = {
        path: workspace.log.entries(path, change.seq) for path in files if has_entries(workspace, path)
    }
    return Tip(change.commit, change.id, files, entries)


def there(workspace: Workspace, commit: str | None) -> Tip:
    """Links and paths outside the allow-list are left where they are."""
    if commit is None:
        return Tip()
    repo = workspace.ledger.repo
    stamp = stamp_of(repo, commit)
    found = {file.path: file.after for file in compare(repo, None, commit) if file.after}
    files = {path: blob for path, blob in found.items() if travels(path)}
    entries = {
        path: dict(zip(ids, entries_of(workspace, path, files[path]) or [], strict=False))
        for path, ids in stamp.lineages.items()
        if path in files
    }
    return Tip(commit, stamp.id, files, entries, stamp.machine, sorted(found.keys() - files.keys()))


def base(repo: Repo, remote_commit: str | None) -> Base:
    """Empty if the remote no longer has what we last saw there: a wiped remote deletes nothing here."""
    commit = repo.head(BASE)
    if not (commit and remote_commit):
        return Base()
    stamp = Stamp.decode(repo.commit(commit).message, "")
    seen = ("rev-list", "--max-count=1", "--first-parent", f"--grep=^Change-Id: {stamp.id}$", remote_commit)
    if not (repo.run(*seen) or stamp.id in (c[:16] for c in repo.run("rev-list", remote_commit).split())):
        return Base()
    # An older release agreed on files that no longer travel. Their absence must not pass for a deletion.
    files = {f.path: f.after for f in compare(repo, None, commit) if f.after and travels(f.path)}
    return Base(files, stamp.id, stamp.target)


def agree(repo: Repo, agreed: Base) -> None:
    """It is a commit, so that forgetting cleans it along with the rest."""
    if agreed.received:
        message = Stamp("sync", "agree", target=agreed.sent, id=agreed.received).encode(list(agreed.files))
        commit = Commit(repo.store_tree(None, agreed.files), (), int(time.time()), message)
        repo.advance(repo.store_commit(commit), repo.head(BASE), BASE)


def stamp_of(repo: Repo, commit: str) -> Stamp:
    """What a remote commit says of itself, cut down to the shapes that we write ourselves."""
    message = repo.commit(commit).message
    if (stated := re.search(r"^Format: (\d{1,9})$", message, re.MULTILINE)) and int(stated[1]) > FORMAT:
        raise Unavailable(msg("A newer hermes-web wrote to the remote. Upgrade this one, then sync again."))
    stamp = Stamp.decode(message, "")
    return replace(
        stamp,
        id=stamp.id if _is_id(stamp.id, 16) else commit[:16],
        action=stamp.action if re.fullmatch("[a-z-]{1,20}", stamp.action) else "edit",
        session_id=stamp.session_id and stamp.session_id[:200],
        machine=_printable(stamp.machine or "")[:40] or "remote",
        lineages={path: ids for path, ids in stamp.lineages.items() if _are_lineages(ids)},
    )


def compare(repo: Repo, old: str | None, new: str | None) -> list[FileChange]:
    """The files that differ between two commits, either of which may have come from the remote."""
    try:
        found = list(islice(repo.diff(repo.tree_of(old), repo.tree_of(new)), _MOST_FILES + 1))
    except RecursionError:
        raise remote.TransferFailed("bad_remote", "folders nested too deeply") from None
    if len(found) > _MOST_FILES:
        raise remote.TransferFailed("bad_remote", f"more than {_MOST_FILES:,} files")
    return [FileChange(*file) for file in found]


def differences(old: Files, new: Files) -> Iterator[FileChange]:
    for path in sorted({*old, *new}):
        if old.get(path) != new.get(path):
            yield FileChange(path, old.get(path), new.get(path))


def has_entries(workspace: Workspace, path: str) -> bool:
    return workspace.ledger.formats.of(path).entries(b"") is not None


def entries_of(workspace: Workspace, path: str, blob: Blob | None) -> list[str] | None:
    """`None` unless it is a file of entries that can be read."""
    if is_too_large(workspace, blob):
        return None
    return workspace.ledger.formats.of(path).entries(workspace.log.read(blob) or b"")


def is_too_large(workspace: Workspace, blob: Blob | None) -> bool:
    return blob is not None and workspace.ledger.repo.size(blob.id) > allowlist.MAX_FILE_BYTES


def _is_id(text: str, length: int) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{length}}}", text) is not None


def _are_lineages(ids: Sequence[str]) -> bool:
    return len(set(ids)) == len(ids) and all(_is_id(key, 12) for key in ids)


def _printable(text: Iterable[str]) -> str:
    return "".join(filter(str.isprintable, text))
