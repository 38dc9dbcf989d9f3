"""Every skill of a home: what is on disk, joined with what Hermes has noted about it."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hermes_web.errors import Ambiguous, NotFound, Unreadable
from hermes_web.fs import is_link
from hermes_web.hermes import config, version
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home
from hermes_web.hermes.version import Release
from hermes_web.history.allowlist import MAX_DEPTH, MAX_FILES, is_within
from hermes_web.history.disk import Disk
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from skills import layout, records, usage
from skills.header import Problem
from skills.signatures import settled_signature
from skills.skill import EXPLAINS_STATE, Origin, Skill, State, Summary, summarize
from skills.usage import Usage

_SKIPPED = re.compile(
    r"\.git|\.github|\.hub|\.curator_backups|\.?venv|node_modules|site-packages|__pycache__"
    r"|\.[tn]ox|\.(pytest|mypy|ruff)_cache"
)
_MISNAMED = re.compile(r"skills?(\.md|\.markdown|\.txt|\.md\.txt|\.md\.md)", re.IGNORECASE)
_NOT_A_SKILL = re.compile(
    r"\..*|(DESCRIPTION|README|LICEN[CS]E|CHANGELOG|CONTRIBUTING|SECURITY|AGENTS|CLAUDE|INDEX|NOTICE)\b.*",
    re.IGNORECASE,
)
_UNSHOWABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_KNOWN_ENVIRONMENTS = frozenset({"kanban", "docker", "s6"})
_ENVIRONMENT_MARKERS = {
    "docker": ("/.dockerenv", "/run/.containerenv"),
    "s6": ("/run/s6", "/package/admin/s6-overlay"),
}
_NO_USAGE = Usage()


@dataclass(frozen=True)
class Library:
    """All the skills of one home."""

    skills: Sequence[Skill]
    """By path, archived ones included."""
    notes: Sequence[Message]
    """What is wrong with the folder rather than with one skill."""
    not_entered: Mapping[str, Message] = field(default_factory=dict)
    """Those of the notes that are about one link or folder below skills/, by its path."""

    @property
    def live(self) -> list[Skill]:
        """Return the skills that are not archived."""
        return [skill for skill in self.skills if skill.state != "archived"]

    @property
    def categories(self) -> frozenset[str]:
        return frozenset(skill.category for skill in self.live if skill.category and skill.is_versioned)

    def as_json(self, skills: Sequence[Skill]) -> dict[str, object]:
        return {"skills": [skill.as_json() for skill in skills], "notes": [str(note) for note in self.notes]}

    def at(self, path: str) -> Skill | None:
        return next((skill for skill in self.skills if skill.path == path), None)

    def holding(self, path: str) -> Skill | None:
        """Return the innermost skill that the path lies in."""
        around = (skill for skill in self.skills if is_within(path, skill.path))
        return max(around, key=lambda skill: len(skill.path), default=None)

    def named(self, name: str) -> list[Skill]:
        """Return the live skills that Hermes could take this name for."""
        return [skill for skill in self.live if name in (skill.name, skill.folder_name)]

    def find(self, wanted: str, *, archived: bool = False) -> Skill:
        """Return the skill with this path or unique name. `archived` says which kind is preferred."""
        wanted = wanted.rstrip("/")
        named = [skill for skill in self.skills if wanted in (skill.path, skill.name, skill.folder_name)]
        named = [skill for skill in named if (skill.state == "archived") == archived] or named
        named = [skill for skill in named if skill.path == wanted] or named
        if not named:
            raise NotFound(
                msg("There is no skill “%(name)s”. Look for it in the list of skills.", name=wanted)
            )
        if len(named) > 1:
            raise Ambiguous(
                msg(
                    "Several skills are called “%(name)s”. Give one of these paths: %(paths)s.",
                    name=wanted,
                    paths=", ".join(skill.path for skill in named),
                ),
                matches=[{"path": skill.path} for skill in named],
            )
        return named[0]


def load(workspace: Workspace, made_by_agent: Collection[str] = ()) -> Library:
    """Read the home's skills and the external ones.

    `made_by_agent` names skills created in a conversation, which older Hermes does not mark.
    """
    home = workspace.home
    builder = _SkillBuilder(home, made_by_agent)
    roots = [("", home.skills)]
    roots += [
        (f"external:{n}/", root) for n, root in enumerate(records.external_roots(home, builder.settings), 1)
    ]
    skills, not_entered = [], dict[str, Message]()
    for prefix, root in roots:
        if prefix and not root.is_dir():
            builder.notes.append(
                msg(
                    "%(path)s, named in skills.external_dirs, is not there. Correct config.yaml.",
                    path=str(root),
                )
            )
        walk = _FolderWalk(builder.release)
        walk.visit(str(root))
        builder.notes += walk.notes.values()
        not_entered |= {} if prefix else {path: note for path, note in walk.notes.items() if path}
        skills += [builder.build(prefix, found) for found in sorted(walk.found, key=lambda found: found.path)]
    return Library(_with_name_conflicts(skills), builder.notes, not_entered)


class _FoundSkill(NamedTuple):
    path: str
    """The folder below the root; for a flat skill, its file."""
    entry: os.DirEntry[str]
    """Its SKILL.md, or the file that was meant to be one."""
    link: str | None
    """The folder on the way that is a symbolic link."""
    is_flat: bool = False


@dataclass
class _FolderWalk:
    """Walks a folder of skills as Hermes does, and notices what Hermes would walk past."""

    release: Release
    found: list[_FoundSkill] = field(default_factory=list)
    notes: dict[str, Message] = field(default_factory=dict)
    """Folders that could not be entered, and why."""
    _folders: int = 0

    def visit(self, folder: str, path: str = "", link: str | None = None, in_skill: bool = False) -> None:
        self._folders += 1
        if self._folders > MAX_FILES or path.count("/") >= MAX_DEPTH:
            self.notes[""] = msg(
                "There are too many folders to search for skills. Move large data elsewhere."
            )
            return
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if not _UNSHOWABLE.search(entry.name)}
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.notes[path] = msg(
                    "%(path)s cannot be read: %(cause)s. Check its permissions.",
                    path=folder,
                    cause=error.strerror,
                )
            return
        main = self._main(entries, in_skill) if path else None
        if main:
            self.found.append(_FoundSkill(path, main, link))
        for name, entry in entries.items():
            below = f"{path}/{name}" if path else name
            if entry is main or _SKIPPED.fullmatch(name):
                continue
            if main and name in layout.SUPPORT_FOLDERS and self.release >= Release.V0_19:
                continue
            if is_link(entry) and not self._may_follow(entry, below):
                continue
            if entry.is_dir():
                self.visit(
                    entry.path, below, link or (below if is_link(entry) else None), bool(in_skill or main)
                )
            elif not (in_skill or main) and _is_flat_skill(entry, path):
                self.found.append(_FoundSkill(below, entry, link, is_flat=True))

    def _main(self, entries: dict[str, os.DirEntry[str]], in_skill: bool) -> os.DirEntry[str] | None:
        if layout.MAIN in entries or in_skill:
            return entries.get(layout.MAIN)
        return next((entries[name] for name in sorted(entries) if _MISNAMED.fullmatch(name)), None)

    def _may_follow(self, entry: os.DirEntry[str], path: str) -> bool:
        try:
            target = entry.stat()
        except OSError:
            self.notes[path] = msg(
                "%(path)s is a link to nothing. Remove it, or mount what it led to.", path=path
            )
            return False
        above = entry.path
        while (parent := above.rpartition(os.sep)[0]) and entry.is_dir():
            with suppress(OSError):
                if os.path.samestat(target, os.stat(f"{parent}{os.sep}")):  # noqa: PTH116
                    self.notes[path] = msg(
                        "%(path)s links to a folder that contains it. Remove the link.", path=path
                    )
                    return False
            above = parent
        return True


def _is_flat_skill(entry: os.DirEntry[str], folder: str) -> bool:
    """Return whether a file is a skill without a folder.

    At the top, any Markdown file is. In a category, which may be a clone with notes, it needs a header.
    """
    if not entry.name.lower().endswith(".md") or _NOT_A_SKILL.fullmatch(entry.name) or not entry.is_file():
        return False
    if not folder:
        return True
    with suppress(OSError), open(entry.path, "rb") as file:  # noqa: PTH123
        return re.match(rb"(\xef\xbb\xbf)?---\s+(.*\n)*?name:", file.read(1000)) is not None
    return False


def _summary_of(home: Path, found: _FoundSkill, folder_name: str, release: Release) -> Summary:
    """Return the summary of a SKILL.md, cached for as long as the file stays the same."""
    with suppress(OSError):
        if signature := settled_signature(found.entry.stat()):
            return _cached_summary(home, found.entry.path, folder_name, release, signature)
    return _read_summary(home, found.entry.path, folder_name, release)


@lru_cache(maxsize=5000)
def _cached_summary(home: Path, file: str, folder_name: str, release: Release, _signature: object) -> Summary:
    return _read_summary(home, file, folder_name, release)


def _read_summary(home: Path, file: str, folder_name: str, release: Release) -> Summary:
    try:
        content = Disk(home).read(file)
    except Unreadable as refusal:
        return Summary(folder_name, problems=(Problem("error", "unreadable", refusal.message),))
    if content is None:
        message = msg("SKILL.md is a folder or a link to nothing. Put a file in its place.")
        return Summary(folder_name, problems=(Problem("error", "unreadable", message),))
    return summarize(content.data, folder_name, release)


def _active_environments(settings: Config) -> set[str]:
    """Return the environments of an ordinary conversation, supposing that Hermes runs where we do."""
    found = {
        name
        for name, markers in _ENVIRONMENT_MARKERS.items()
        if any(Path(marker).exists() for marker in markers)
    }
    toolsets = settings.get("toolsets")
    return found | {"kanban"} if isinstance(toolsets, list | str) and "kanban" in toolsets else found


def _is_offered_in(wanted: Collection[str], present: Collection[str]) -> bool:
    """Return whether a skill with these `environments` is offered. An unknown name hides nothing."""
    return not wanted or any(name in present or name not in _KNOWN_ENVIRONMENTS for name in wanted)


class _SkillBuilder:
    """Joins each skill found on disk with Hermes's settings and records, which it reads once."""

    def __init__(self, home: Home, made_by_agent: Collection[str]) -> None:
        self.home, self.made_by_agent = home, made_by_agent
        self.settings, self.release = config.read(home), version.detect(home)
        self.notes = [self.settings.problem] if self.settings.problem else []
        self.disabled = set(records.names(self.settings.get(records.DISABLED)))
        self.by_platform = records.disabled_by_platform(self.settings.get(records.PLATFORM_DISABLED))
        self.environments = _active_environments(self.settings)
        self.bundled, self.hub = records.bundled_checksums(home), records.from_hub(home)
        self.usage: dict[str, Usage] = {}
        try:
            self.usage = usage.read(records.read(home.path / usage.PATH))
        except Unreadable as refusal:
            self.notes.append(refusal.message)

    def build(self, prefix: str, found: _FoundSkill) -> Skill:
        folder_name = posixpath.basename(found.path)
        folder_name = folder_name[: -len(".md")] if found.is_flat else folder_name
        about = _summary_of(self.home.path, found, folder_name, self.release)
        used = self.usage.get(about.name, _NO_USAGE)
        state = self._state(found, about, folder_name, used)
        origin = "external" if prefix else self._origin(found.path, about.name, used)
        skill = Skill(
            path=prefix + found.path,
            file=found.entry.path,
            summary=about,
            state=state,
            origin=origin,
            usage=used,
            problems=()
            if state == "archived"
            else (*_placement_problems(found, state), *about.problems, *self._environment_problems(about)),
            link=found.link,
            is_flat=found.is_flat,
            disabled_on=tuple(key for key, names in self.by_platform.items() if about.name in names),
            shipped_checksum=self.bundled[about.name] if origin == "bundled" else "",
        )
        explaining = tuple(problem for problem in skill.problems if problem.code in EXPLAINS_STATE)
        if explaining != skill.problems and skill.is_as_shipped():  # Its faults are for Hermes's authors.
            return replace(skill, problems=explaining)
        return skill

    def _state(self, found: _FoundSkill, about: Summary, folder_name: str, used: Usage) -> State:
        if layout.is_archived(found.path):
            return "archived"
        if found.is_flat or found.entry.name != layout.MAIN or not about.loads:
            return "missed"
        if about.name in self.disabled or folder_name in self.disabled:
            return "disabled"
        if not about.runs_here or not _is_offered_in(about.environments, self.environments):
            return "inactive"
        if "/." in f"/{found.path}":
            return "hidden"
        return "stale" if used.state == "stale" else "active"

    def _environment_problems(self, about: Summary) -> Iterator[Problem]:
        if not _is_offered_in(about.environments, self.environments):
            message = msg(
                "“environments” limits the skill to %(names)s, so Hermes does not offer it here.",
                names=", ".join(about.environments),
            )
            yield Problem("info", "other_environment", message)

    def _origin(self, path: str, name: str, used: Usage) -> Origin:
        if name in self.hub or path in self.hub:
            return "hub"
        if name in self.bundled:
            return "bundled"
        return "agent" if used.by_agent or used.learned or name in self.made_by_agent else "yours"


def _placement_problems(found: _FoundSkill, state: State) -> Iterator[Problem]:
    file = found.entry.name
    if found.is_flat:
        message = msg("Hermes lists only folders with a SKILL.md. Move this file into a folder of its own.")
        yield Problem("error", "flat", message, file=file)
    elif file != layout.MAIN:
        message = msg("Hermes looks for a file called exactly SKILL.md. Rename %(file)s.", file=file)
        yield Problem("error", "file_name", message, file=file)
    if state == "hidden":
        message = msg(
            "The folder is hidden, but Hermes still loads the skill. Archive or disable it to retire it."
        )
        yield Problem("warning", "hidden_folder", message)
    if found.link:
        message = msg("This skill is reached through a link. The agent can read it but may fail to edit it.")
        yield Problem("info", "linked", message)


def _with_name_conflicts(skills: list[Skill]) -> list[Skill]:
    """Flag skills that share a name, by header or by folder: Hermes refuses to open either."""
    claims = defaultdict(list)
    for skill in skills:
        if skill.state not in ("archived", "missed"):
            for name in {skill.name, skill.folder_name}:
                claims[name].append(skill.path)

    def flagged(skill: Skill) -> Skill:
        paths = claims.get(skill.name, [])
        if len(paths) < 2 or skill.path not in paths:
            return skill
        message = msg(
            "“%(name)s” also names %(paths)s, so Hermes may open neither. Rename or archive one.",
            name=skill.name,
            paths=", ".join([path for path in paths[:6] if path != skill.path]),
        )
        return replace(skill, problems=(Problem("error", "name_clash", message), *skill.problems))

    return [flagged(skill) for skill in skills]
