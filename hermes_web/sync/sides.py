"""The three states that a sync compares: this home, the remote, and what they last agreed on."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Literal

from hermes_web.errors import Refusal, Unavailable
from hermes_web.history import allowlist
from hermes_web.history.lineage import EntriesById
from hermes_web.history.log import Change, FileChange
from hermes_web.history.objects import Blob, Commit
from hermes_web.history.repo import Repo
from hermes_web.history.trailers import FORMAT, Trailers
from hermes_web.message import msg
from hermes_web.privacy import losses
from hermes_web.privacy.losses import Loss
from hermes_web.sync import remote
from hermes_web.text.merge import MergeConflict
from hermes_web.workspace import Workspace
from skills import layout, records

BASE = f"{remote.REFS}/base"
LOCAL_FILES = (f"{allowlist.OWN_FOLDER}/bulletin.md",)
_MOST_FILES = 2 * allowlist.MAX_FILES

Files = Mapping[str, Blob]


@dataclass(frozen=True)
class Tip:
    """The last commit of a history, with its files that travel."""

    commit: str | None = None
    change_id: str | None = None
    files: Files = field(default_factory=dict)
    entries: Mapping[str, EntriesById] = field(default_factory=dict)
    machine: str | None = None
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Base:
    files: Files = field(default_factory=dict)
    received: str | None = None
    """The remote's last change that was merged here."""
    sent: str | None = None
    """Our last change that was pushed."""


def is_synced(path: str) -> bool:
    return allowlist.area_of(path) is not None and path not in LOCAL_FILES


def local_tip(workspace: Workspace, change: Change | None) -> Tip:
    if change is None:
        return Tip()
    files = {path: blob for path, blob in workspace.log.files(change).items() if is_synced(path)}
    entries = {
        path: workspace.log.entries(path, change.seq) for path in files if has_entries(workspace, path)
    }
    return Tip(change.commit, change.id, files, entries)


def remote_tip(workspace: Workspace, commit: str | None) -> Tip:
    """Links and paths outside the allow-list are left where they are."""
    if commit is None:
        return Tip()
    repo = workspace.ledger.repo
    stamp = stamp_of(repo, commit)
    found = {file.path: file.after for file in compare(repo, None, commit) if file.after}
    files = {path: blob for path, blob in found.items() if is_synced(path)}
    entries = {
        path: dict(zip(ids, entries_of(workspace, path, files[path]) or [], strict=False))
        for path, ids in stamp.lineages.items()
        if path in files
    }
    return Tip(commit, stamp.id, files, entries, stamp.machine, sorted(found.keys() - files.keys()))


def load_base(repo: Repo, remote_commit: str | None) -> Base:
    """Empty if the remote no longer has what we last saw there: a wiped remote deletes nothing here."""
    commit = repo.head(BASE)
    if not (commit and remote_commit):
        return Base()
    stamp = Trailers.decode(repo.commit(commit).message, "")
    seen = ("rev-list", "--max-count=1", "--first-parent", f"--grep=^Change-Id: {stamp.id}$", remote_commit)
    if not (repo.run(*seen) or stamp.id in (c[:16] for c in repo.run("rev-list", remote_commit).split())):
        return Base()
    # An older release agreed on files that no longer travel. Their absence must not pass for a deletion.
    files = {f.path: f.after for f in compare(repo, None, commit) if f.after and is_synced(f.path)}
    return Base(files, stamp.id, stamp.target)


def save_base(repo: Repo, agreed: Base) -> None:
    """It is a commit, so that forgetting cleans it along with the rest."""
    if agreed.received:
        message = Trailers("sync", "agree", target=agreed.sent, id=agreed.received).encode(list(agreed.files))
        commit = Commit(repo.store_tree(None, agreed.files), (), int(time.time()), message)
        repo.advance(repo.store_commit(commit), repo.head(BASE), BASE)


def stamp_of(repo: Repo, commit: str) -> Trailers:
    """What a remote commit says of itself, cut down to the shapes that we write ourselves."""
    message = repo.commit(commit).message
    if (stated := re.search(r"^Format: (\d{1,9})$", message, re.MULTILINE)) and int(stated[1]) > FORMAT:
        raise Unavailable(msg("A newer hermes-web wrote to the remote. Upgrade this one, then sync again."))
    stamp = Trailers.decode(message, "")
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


_SCRIPT_SUFFIXES = frozenset(
    [
        ".sh",
        ".bash",
        ".zsh",
        ".fish",
        ".py",
        ".js",
        ".mjs",
        ".cjs",
        ".ts",
        ".rb",
        ".pl",
        ".php",
        ".lua",
        ".ps1",
        ".bat",
        ".cmd",
        ".exe",
        ".applescript",
    ]
)


@dataclass(frozen=True)
class Unit:
    path: str
    base: Files = field(default_factory=dict)
    here: Files = field(default_factory=dict)
    there: Files = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.base, *self.here, *self.there})


def split_into_units(workspace: Workspace, base: Files, here: Files, there: Files) -> Iterator[Unit]:
    """What came with Hermes and was never touched stays out, since releases differ."""
    skills = losses.skill_folders([*base, *here, *there])
    grouped: dict[str, tuple[dict[str, Blob], ...]] = defaultdict(lambda: ({}, {}, {}))
    for number, side in enumerate((base, here, there)):
        for path, blob in side.items():
            grouped[losses.item_of(path, skills)][number][path] = blob
    checksums = set(records.bundled_checksums(workspace.home).values())
    for unit in (Unit(path, *sides) for path, sides in sorted(grouped.items())):
        if unit.base or not checksums or not _is_as_shipped(workspace, unit, checksums):
            yield unit
        elif unit.there:
            yield replace(unit, base=unit.here)


def is_script(path: str, blob: Blob | None) -> bool:
    """Whether the agent may run this file of a skill."""
    named = PurePosixPath(path.lower())
    is_code = "scripts" in named.parts[2:-1] or named.suffix in _SCRIPT_SUFFIXES
    return blob is not None and named.parts[0] == layout.ROOT and (is_code or blob.executable)


def _is_as_shipped(workspace: Workspace, unit: Unit, checksums: set[str]) -> bool:
    if not unit.here or not unit.path.startswith(f"{layout.ROOT}/"):
        return False
    if unit.path.endswith("/DESCRIPTION.md"):  # Hermes installs one for each category, without a checksum.
        return True
    return losses.is_as_shipped(workspace.log, unit.path, unit.here, checksums)


Direction = Literal["outgoing", "incoming"]


@dataclass(frozen=True)
class Held:
    """Until it is decided, each side keeps its own version."""

    key: str
    """Made from the versions, so that a choice never carries over to one that nobody saw."""
    kind: Literal["conflict", "setting", "refused", "deletion"]
    unit: Unit
    """For a deletion, `here` is the files that would be affected and `there` what would be left of them."""
    clash: MergeConflict | None = None
    """The one entry or setting, if it is not the whole unit. "Ours" is this machine's."""
    refusal: Refusal | None = None
    way: Direction | None = None
    loss: Loss | None = None
    """What a deletion would take from the other machines (`outgoing`) or from this one (`incoming`)."""

    @property
    def id(self) -> str:
        return f"sync-{self.key}"


@dataclass(frozen=True)
class Outcome:
    unit: Unit
    here: Files
    there: Files
    pulled: Files
    """The base once `here` is written. Whatever is held keeps its old base, and so comes up again."""
    pushed: Files
    """The base once `there` is pushed too."""
    held: Sequence[Held] = ()
    is_stopped: bool = False
    is_withheld: bool = False
    """Whether some of it stays here because it holds a text that another machine forgot."""

    @classmethod
    def settled(cls, unit: Unit, merged: Files) -> "Outcome":
        return cls(unit, merged, merged, unit.there, merged)

    @classmethod
    def stopped(cls, unit: Unit, *held: Held) -> "Outcome":
        return cls(unit, unit.here, unit.there, unit.base, unit.base, held, is_stopped=True)


def choice_key(unit: Unit, purpose: str) -> str:
    versions = (purpose, sorted(unit.here.items()), sorted(unit.there.items()))
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:12]
