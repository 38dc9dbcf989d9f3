"""What a sync compares: this home, the remote and their base, split into units, and each unit's outcome.

A unit syncs as one piece: a skill's whole folder, or else a single file. `here` is this home's version,
and `there` the remote's.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from hermes_web.errors import Refusal
from hermes_web.history import allowlist
from hermes_web.history.formats import decode_values
from hermes_web.history.lineage import EntriesById
from hermes_web.history.log import Change, FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.remote import Base
from hermes_web.privacy import losses
from hermes_web.privacy.losses import Loss
from hermes_web.stored.json_files import MALFORMED
from hermes_web.text.merge import MergeConflict
from hermes_web.workspace import Workspace
from skills import layout, records

LOCAL_FILES = (f"{allowlist.OWN_FOLDER}/bulletin.md", f"{allowlist.OWN_FOLDER}/bulletin.json")

Files = Mapping[str, Blob]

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

_MAX_SEARCHED = 200

Direction = Literal["outgoing", "incoming"]


@dataclass(frozen=True)
class Tip:
    """The last commit of a history, with its synced files."""

    commit: str | None = None
    change_id: str | None = None
    files: Files = field(default_factory=dict)
    entries: Mapping[str, EntriesById] = field(default_factory=dict)
    machine: str | None = None
    ignored: Sequence[str] = ()


def is_synced(path: str) -> bool:
    return allowlist.area_of(path) is not None and path not in LOCAL_FILES and not allowlist.local_part(path)


def local_tip(workspace: Workspace, change: Change | None) -> Tip:
    """Return this home's state after a change."""
    if change is None:
        return Tip()
    files = {path: blob for path, blob in workspace.log.files(change).items() if is_synced(path)}
    entries = {
        path: workspace.log.entries(path, change.seq) for path in files if has_entries(workspace, path)
    }
    return Tip(change.commit, change.id, files, entries)


def remote_tip(workspace: Workspace, commit: str | None) -> Tip:
    """Return the remote's state at a commit. Links and paths outside the allow-list are ignored."""
    if commit is None:
        return Tip()
    trailers, found = workspace.ledger.remote.commit(commit).trailers, workspace.ledger.remote.files(commit)
    files = {path: blob for path, blob in found.items() if is_synced(path)}
    entries = {
        path: dict(zip(ids, entries_of(workspace, path, files[path]) or [], strict=False))
        for path, ids in trailers.lineages.items()
        if path in files
    }
    return Tip(commit, trailers.id, files, entries, trailers.machine, sorted(found.keys() - files.keys()))


def load_base(workspace: Workspace, remote_commit: str | None) -> Base:
    """Return the base, without files that only an older release synced: their absence is no deletion."""
    base = workspace.ledger.remote.load_base(remote_commit)
    return replace(base, files={path: blob for path, blob in base.files.items() if is_synced(path)})


def differences(old: Files, new: Files) -> Iterator[FileChange]:
    """Yield the files that differ between two states, by path."""
    for path in sorted({*old, *new}):
        if old.get(path) != new.get(path):
            yield FileChange(path, old.get(path), new.get(path))


def has_entries(workspace: Workspace, path: str) -> bool:
    return workspace.ledger.formats.of(path).has_entries


def entries_of(workspace: Workspace, path: str, blob: Blob | None) -> list[str] | None:
    """Return a version's entries, or None unless it is a readable file of entries."""
    if is_too_large(workspace, blob):
        return None
    return workspace.ledger.formats.of(path).entries(workspace.log.read(blob) or b"")


def is_too_large(workspace: Workspace, blob: Blob | None) -> bool:
    return blob is not None and workspace.log.size(blob) > allowlist.MAX_FILE_BYTES


@dataclass(frozen=True)
class Unit:
    """A skill's folder or a single file, in its three versions."""

    path: str
    base: Files = field(default_factory=dict)
    here: Files = field(default_factory=dict)
    there: Files = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.base, *self.here, *self.there})


def split_into_units(workspace: Workspace, base: Files, here: Files, there: Files) -> Iterator[Unit]:
    """Group the files into units. Untouched skills that came with Hermes stay out, since releases differ."""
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
    """Return whether the agent may run this file of a skill."""
    named = PurePosixPath(path.lower())
    is_code = "scripts" in named.parts[2:-1] or named.suffix in _SCRIPT_SUFFIXES
    return blob is not None and named.parts[0] == layout.ROOT and (is_code or blob.executable)


@dataclass(frozen=True)
class Held:
    """Something that waits for the user's decision. Until then, each side keeps its own version."""

    key: str
    """Made from the versions, so that a choice never carries over to one that nobody saw."""
    kind: Literal["conflict", "setting", "refused", "deletion"]
    unit: Unit
    """For a deletion, `here` is the files that would be affected and `there` what would be left of them."""
    conflict: MergeConflict | None = None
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
    """What merging one unit comes to on each side."""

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
        """Return the outcome in which both sides get `merged`."""
        return cls(unit, merged, merged, unit.there, merged)

    @classmethod
    def stopped(cls, unit: Unit, *held: Held) -> "Outcome":
        """Return the outcome in which neither side changes."""
        return cls(unit, unit.here, unit.there, unit.base, unit.base, held, is_stopped=True)


def choice_key(unit: Unit, purpose: str) -> str:
    """Return the key for a decision on exactly these versions of the unit."""
    versions = (purpose, sorted(unit.here.items()), sorted(unit.there.items()))
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:12]


def _is_as_shipped(workspace: Workspace, unit: Unit, checksums: set[str]) -> bool:
    if not unit.here or not unit.path.startswith(f"{layout.ROOT}/"):
        return False
    if unit.path.endswith("/DESCRIPTION.md"):  # Hermes installs one for each category, without a checksum.
        return True
    return losses.has_checksum(workspace.log, unit.path, unit.here, checksums)


def other_machine(workspace: Workspace, held: Held) -> str | None:
    """Return the name of the machine that made the other version. It need not be the last that synced."""
    remote, conflict = workspace.ledger.remote, held.conflict

    def contested(path: str, blob: Blob | None) -> object:
        if conflict is None:
            return blob
        if held.kind == "setting":
            return decode_values(workspace.log.read(blob)).get(conflict.base or "")
        text = conflict.base if conflict.theirs is None else conflict.theirs
        return text in (entries_of(workspace, path, blob) or ())

    commit_id, paths = remote.head(), set(held.unit.paths)
    with suppress(Refusal, *MALFORMED):
        for _ in range(_MAX_SEARCHED):
            if commit_id is None:
                break
            commit = remote.commit(commit_id)
            files = (file for file in remote.compare(commit.parent, commit_id) if file.path in paths)
            if any(contested(path, old) != contested(path, new) for path, old, new in files):
                return commit.trailers.machine
            commit_id = commit.parent
    return None
