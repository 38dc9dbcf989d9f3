"""What went missing between two states of a home, whether that is a mass deletion, and putting it back.

Sync and `recover` share it, so that both count the same items and bring back the same items.
"""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from hermes_web.history import formats
from hermes_web.history.allowlist import JOBS, OWN_FOLDER, PROJECTED
from hermes_web.history.lineage import LATEST, Place
from hermes_web.history.log import FileChange, Filter, Log
from hermes_web.history.objects import Blob
from hermes_web.message import Message, msg
from hermes_web.stored.json_files import StateFile
from hermes_web.text.align import align
from hermes_web.text.merge import interleave
from hermes_web.workspace import Workspace
from memory import pins
from skills import layout, records

Files = Mapping[str, Blob]
MANY_ITEMS, MANY_SKILLS = 10, 5
"""So many items, or skills, are a mass deletion however large the home is."""

_SOUL = "SOUL.md"
_DEFAULT_SOUL_STARTS = (b"You are Hermes Agent, an intelligent AI assistant", b"# Hermes Agent Persona")
_DEFAULT_SOUL_ENDS = (b"exploration and investigations.", b"-->")
_AUTHORS = ("you", "agent", "review", "curator", "mcp", "sync", "mixed")


@dataclass(frozen=True)
class Loss:
    files: Sequence[FileChange] = ()
    """Deleted, or set back to an earlier or a factory version. A file of entries is here if it lost any."""
    entries: Sequence[Place] = ()
    """Entries whose text is gone, even if a similar one came."""
    set_back: Mapping[Place, str] = field(default_factory=dict)
    """Entries that have an earlier wording again, with that wording."""
    deleted: Mapping[str, int] = field(default_factory=dict)
    """How many items went, by kind: a file of entries, the skills, the pins, the links or another file."""
    changed: int = 0
    """How many skills, entries and other files are still there, but were set back or lost a part."""
    is_rollback: bool = False
    """Whether any file is exactly an earlier version again."""

    @property
    def count(self) -> int:
        return sum(self.deleted.values()) + self.changed

    @property
    def paths(self) -> set[str]:
        return {file.path for file in self.files}

    @property
    def summary(self) -> Message:
        skills, pinned = self.deleted.get(layout.ROOT, 0), self.deleted.get(pins.FOLDER, 0)
        entries = sum(self.deleted.get(path, 0) for path in {place.path for place in self.entries})
        own = sum(count for kind, count in self.deleted.items() if kind.startswith(f"{OWN_FOLDER}/graph"))
        return msg(
            "Entries: %(entries)s. Skills: %(skills)s. Pins and links: %(own)s. Other things deleted or "
            "set back: %(other)s.",
            entries=entries,
            skills=skills,
            own=pinned + own,
            other=self.count - entries - skills - pinned - own,
        )


def measure(
    workspace: Workspace, before: Files, after: Files, *, until: int = LATEST, ignored: Collection[str] = ()
) -> Loss:
    """Compare two states. What only moved is no loss, and neither is anything in the `ignored` skills.

    A version counts as an earlier one if history had replaced it before the change at `until`.
    """
    changes = [FileChange(path, blob, after.get(path)) for path, blob in sorted(before.items())]
    changes = [file for file in changes if file.before != file.after]
    folders, passed = skill_folders(before), {*ignored, *_moved_skills(before, after)}
    touched = [path for path, blob in after.items() if blob != before.get(path)]
    arrived = {text for path in touched for text in entries_of(workspace, path, after[path]) or ()}
    files, entries, set_back = list[FileChange](), list[Place](), dict[Place, str]()
    factory = _factory_files(workspace, after, [file.path for file in changes if file.after])
    deleted, changed, is_rollback = Counter[str](), set[object](), False
    for file in changes:
        path, item = file.path, item_of(file.path, folders)
        if item in passed:
            continue
        is_earlier = file.after is not None and workspace.log.was_replaced(path, file.after, until)
        old, new = (entries_of(workspace, path, blob) for blob in (file.before, file.after))
        if path in PROJECTED:
            files.append(file)
        elif path == JOBS:
            if lost := len(_job_ids(workspace, file.before) - _job_ids(workspace, file.after)):
                files.append(file)
                deleted[path] += lost
        elif old is not None and new is not None:
            if not (gone := [text for text in old if text not in arrived]):
                continue
            successors = {was: now for now, was in align(old, new).items()}
            reworded = {Place(path, text): successors[text] for text in gone if text in successors}
            files.append(file)
            entries += (Place(path, text) for text in gone)
            deleted[path] += len(gone) - len(reworded)
            set_back |= reworded if is_earlier else {}
            is_rollback |= is_earlier
        elif file.after is None or is_earlier or path in factory:
            files.append(file)
            is_rollback |= is_earlier
            if file.after is None and path in (item, f"{item}/{layout.MAIN}"):
                deleted[_kind(path)] += 1
            elif item == path or f"{item}/{layout.MAIN}" in after:
                changed.add(item)
    return Loss(files, entries, set_back, dict(+deleted), len(changed) + len(set_back), is_rollback)


def is_mass_deletion(workspace: Workspace, loss: Loss, before: Files) -> bool:
    """Return whether many items went, or at least three and half of a kind, or two that were the last."""
    if loss.count < 2:
        return False
    folders = skill_folders(before)
    had = Counter(_kind(item) for item in {item_of(path, folders) for path in before})
    for path in {place.path for place in loss.entries}:
        had[path] = len(entries_of(workspace, path, before.get(path)) or ())
    had[JOBS] = len(_job_ids(workspace, before.get(JOBS)))
    return (
        loss.count >= MANY_ITEMS
        or loss.deleted.get(layout.ROOT, 0) >= MANY_SKILLS
        or any(count >= 3 and 2 * count >= had[kind] for kind, count in loss.deleted.items())
        or sum(count for kind, count in loss.deleted.items() if count >= had[kind]) >= 2
    )


def put_back(workspace: Workspace, loss: Loss, now: Files, paths: Collection[str] | None = None) -> Files:
    """Return `now` with what was lost, or the part of it in `paths`. Whatever was written since stays."""
    result = dict(now)
    lost = [file for file in loss.files if file.before and (paths is None or file.path in paths)]
    lost_entries: dict[str, set[str]] = {}
    for place in loss.entries:
        lost_entries.setdefault(place.path, set()).add(place.text)
    present = {text for path in now for text in entries_of(workspace, path, now[path]) or ()}
    factory = _factory_files(workspace, now, [file.path for file in lost if file.path in now])
    for path, before, after in lost:
        blob = now.get(path)
        if entries_of(workspace, path, before) is not None and entries_of(workspace, path, after) is not None:
            wanted = lost_entries.get(path, set()) - present
            blob = _with_entries(workspace, FileChange(path, before, blob), wanted, loss.set_back)
        elif path == JOBS:
            blob = _with_jobs(workspace, FileChange(path, before, after), blob)
        elif path in PROJECTED:
            blob = _with_keys(workspace, before, blob)
        elif blob in (None, after) or path in factory:
            blob = before
        if blob:
            result[path] = blob
    return result


def skill_folders(paths: Iterable[str]) -> set[str]:
    mains = (path for path in paths if path.endswith(f"/{layout.MAIN}"))
    return {posixpath.dirname(path) for path in mains} - {layout.ROOT}


def item_of(path: str, skills: Collection[str]) -> str:
    """Return the outermost of these skill folders that holds the file, or else the file itself."""
    return next((f for f in map(str, reversed(PurePosixPath(path).parents)) if f in skills), path)


def has_checksum(log: Log, folder: str, files: Files, checksums: Collection[str]) -> bool:
    """Return whether the skill in this folder has one of these checksums, as Hermes computes them."""
    return bool(checksums and (held := _held(folder, files))) and _checksum(log, held) in checksums


def untouched_skills(workspace: Workspace, before: Files, now: Files, among: Iterable[str]) -> set[str]:
    """Return the skills that are now as Hermes ships them, and that nobody is known to have changed."""
    log, edited = workspace.log, _edited_checksums(workspace)
    shipped = _as_shipped(workspace, now, skill_folders(now).intersection(among))
    return {
        folder
        for folder in shipped
        if not (log.ids(Filter([folder], _AUTHORS), 1) or has_checksum(log, folder, before, edited))
    }


def note_edited_skills(workspace: Workspace) -> None:
    """Remember the bundled skills that differ from what Hermes shipped.

    An edit made in a text editor has no author, and a reinstall takes away the manifest that shows it. The
    stock copy would then pass for an update, and sync would carry it to every machine.
    """
    bundled = records.bundled_checksums(workspace.home)
    if not (bundled and (latest := workspace.log.latest())):
        return
    files = workspace.log.files(latest)
    folders = (folder for folder in skill_folders(files) if posixpath.basename(folder) in bundled)
    if edited := {_checksum(workspace.log, _held(folder, files)) for folder in folders} - {*bundled.values()}:
        _edited_file(workspace).write({"checksums": sorted(edited | _edited_checksums(workspace))})


def entries_of(workspace: Workspace, path: str, blob: Blob | None) -> list[str] | None:
    """Return a version's entries, or None unless it is a readable file of entries.

    Others are not read at all.
    """
    kind = workspace.ledger.formats.of(path)
    return kind.entries(workspace.log.read(blob) or b"") if kind.has_entries else None


def _moved_skills(before: Files, after: Files) -> set[str]:
    old, new = skill_folders(before), skill_folders(after)
    names = {posixpath.basename(folder) for folder in new - old}
    mains = {after[f"{folder}/{layout.MAIN}"] for folder in new - old}
    return {f for f in old - new if posixpath.basename(f) in names or before[f"{f}/{layout.MAIN}"] in mains}


def _kind(path: str) -> str:
    if path.startswith((f"{layout.ROOT}/", "scripts/")):
        return path.partition("/")[0]
    return posixpath.dirname(path) if path.startswith(f"{OWN_FOLDER}/") else path


def _factory_files(workspace: Workspace, files: Files, among: Sequence[str]) -> set[str]:
    """Return those of these files that a fresh Hermes (0.13 to 0.19) writes just so."""
    folders = skill_folders(files)
    items = {path: item_of(path, folders) for path in among}
    factory = _as_shipped(workspace, files, folders.intersection(items.values()))
    if _SOUL in items:
        text = (workspace.log.read(files[_SOUL]) or b"").strip()
        if not text or (text.startswith(_DEFAULT_SOUL_STARTS) and text.endswith(_DEFAULT_SOUL_ENDS)):
            factory.add(_SOUL)
    return {path for path, item in items.items() if item in factory}


def _as_shipped(workspace: Workspace, files: Files, folders: set[str]) -> set[str]:
    checksums = set(records.bundled_checksums(workspace.home).values()) if folders else set()
    return {folder for folder in folders if has_checksum(workspace.log, folder, files, checksums)}


def _with_entries(
    workspace: Workspace, file: FileChange, wanted: set[str], set_back: Mapping[Place, str]
) -> Blob | None:
    """Return the file with the wanted entries back in their old places."""
    old, now = (entries_of(workspace, file.path, blob) for blob in (file.before, file.after))
    if not wanted or old is None or now is None:
        return file.after
    newer = {was: text for (path, text), was in set_back.items() if path == file.path and text in wanted}
    kept = [newer.get(text, text) for text in now]
    keeps = wanted.union(kept)
    texts = [text for text in interleave(kept, old) if text in keeps]
    if texts == old:
        return file.before
    return workspace.ledger.store(workspace.ledger.formats.of(file.path).from_entries(texts))


def _job_ids(workspace: Workspace, blob: Blob | None) -> set[str]:
    return set(formats.decode_values(workspace.log.read(blob)))


def _with_jobs(workspace: Workspace, loss: FileChange, now: Blob | None) -> Blob | None:
    """Return the list of jobs with those that it lost. The others stay as they are now."""
    old, left, new = (formats.decode_values(workspace.log.read(b)) for b in (loss.before, loss.after, now))
    data = formats.encode_values({**{key: job for key, job in old.items() if key not in left}, **new})
    return workspace.ledger.store(data) if data else now


def _with_keys(workspace: Workspace, before: Blob | None, now: Blob | None) -> Blob | None:
    """Restore unset settings, and any higher limit, since the entries need their room."""
    old, new = (formats.decode_values(workspace.log.read(blob)) for blob in (before, now))
    values = {**old, **new}
    for key, was in old.items():
        if key.endswith("_char_limit") and isinstance(was, int) and isinstance(is_now := values[key], int):
            values[key] = max(was, is_now)
    data = formats.encode_values(values)
    return workspace.ledger.store(data) if data and values != new else now


def _edited_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "edited-skills.json", 1)


def _edited_checksums(workspace: Workspace) -> set[str]:
    return _edited_file(workspace).read_or(lambda fields: set[str](fields["checksums"]), set[str]())


def _held(folder: str, files: Files) -> tuple[tuple[str, Blob], ...]:
    prefix = f"{folder}/"
    return tuple((path.removeprefix(prefix), blob) for path, blob in files.items() if path.startswith(prefix))


@lru_cache(maxsize=1024)
def _checksum(log: Log, held: tuple[tuple[str, Blob], ...]) -> str:
    return records.checksum({path: log.read(blob) or b"" for path, blob in held})
