"""Every skill of a home: what is on disk, joined with what Hermes has noted about it."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Ambiguous, NotFound, Unreadable
from hermes_web.hermes import config, version
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import is_within
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace
from skills import environments, layout, records, summary, usage
from skills.discovery import Found, Walk
from skills.skill import Origin, Skill, State
from skills.summary import Summary
from skills.usage import Usage
from skills.validate import Problem

_NO_USAGE = Usage()


@dataclass(frozen=True)
class Library:
    skills: Sequence[Skill]
    """By path, archived ones included."""
    notes: Sequence[Message]
    """What is wrong with the folder rather than with one skill."""

    @property
    def live(self) -> list[Skill]:
        return [skill for skill in self.skills if skill.state != "archived"]

    @property
    def categories(self) -> frozenset[str]:
        return frozenset(skill.category for skill in self.live if skill.category and skill.is_versioned)

    def as_json(self, skills: Sequence[Skill]) -> dict[str, object]:
        return {"skills": [skill.as_json() for skill in skills], "notes": [str(note) for note in self.notes]}

    def at(self, path: str) -> Skill | None:
        return next((skill for skill in self.skills if skill.path == path), None)

    def holding(self, path: str) -> Skill | None:
        """The innermost skill that the path lies in."""
        around = (skill for skill in self.skills if is_within(path, skill.path))
        return max(around, key=lambda skill: len(skill.path), default=None)

    def named(self, name: str) -> list[Skill]:
        """The live skills that Hermes could take this name for."""
        return [skill for skill in self.live if name in (skill.name, skill.folder_name)]

    def find(self, wanted: str, *, archived: bool = False) -> Skill:
        """By path or by unique name. `archived` says which kind is looked at first."""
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
    """`made_by_agent` names skills created in a conversation, which Hermes itself does not mark."""
    home = workspace.home
    facts = _Facts(home, made_by_agent)
    roots = [("", home.skills)]
    roots += [
        (f"external:{n}/", root) for n, root in enumerate(records.external_roots(home, facts.settings), 1)
    ]
    skills = []
    for prefix, root in roots:
        if prefix and not root.is_dir():
            facts.notes.append(
                msg(
                    "%(path)s, named in skills.external_dirs, is not there. Correct config.yaml.",
                    path=str(root),
                )
            )
        walk = Walk(facts.release)
        walk.visit(str(root))
        facts.notes += walk.notes.values()
        skills += [facts.skill(prefix, found) for found in sorted(walk.found, key=lambda found: found.path)]
    return Library(_with_clashes(skills), facts.notes)


class _Facts:
    def __init__(self, home: Home, made_by_agent: Collection[str]) -> None:
        self.home, self.made_by_agent = home, made_by_agent
        self.settings, self.release = config.read(home), version.detect(home)
        self.notes = [self.settings.problem] if self.settings.problem else []
        self.disabled = set(records.names(self.settings.get(records.DISABLED)))
        self.by_platform = records.disabled_by_platform(self.settings.get(records.PLATFORM_DISABLED))
        self.environments = environments.active(self.settings)
        self.bundled, self.hub = records.bundled(home), records.from_hub(home)
        self.usage: dict[str, Usage] = {}
        try:
            self.usage = usage.read(records.read(home.path / usage.PATH))
        except Unreadable as refusal:
            self.notes.append(refusal.message)

    def skill(self, prefix: str, found: Found) -> Skill:
        folder_name = posixpath.basename(found.path)
        folder_name = folder_name[: -len(".md")] if found.is_flat else folder_name
        about = summary.of(self.home.path, found, folder_name, self.release)
        used = self.usage.get(about.name, _NO_USAGE)
        state = self._state(found, about, folder_name, used)
        return Skill(
            path=prefix + found.path,
            file=found.entry.path,
            summary=about,
            state=state,
            origin="external" if prefix else self._origin(found.path, about.name, used),
            usage=used,
            problems=()
            if state == "archived"
            else (*_placement(found, state), *about.problems, *self._elsewhere(about)),
            link=found.link,
            is_flat=found.is_flat,
            disabled_on=tuple(key for key, names in self.by_platform.items() if about.name in names),
        )

    def _state(self, found: Found, about: Summary, folder_name: str, used: Usage) -> State:
        if layout.is_archived(found.path):
            return "archived"
        if found.is_flat or found.entry.name != layout.MAIN or not about.loads:
            return "missed"
        if about.name in self.disabled or folder_name in self.disabled:
            return "disabled"
        if not about.runs_here or not environments.admit(about.environments, self.environments):
            return "inactive"
        if "/." in f"/{found.path}":
            return "hidden"
        return "stale" if used.state == "stale" else "active"

    def _elsewhere(self, about: Summary) -> Iterator[Problem]:
        if not environments.admit(about.environments, self.environments):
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
        return "agent" if used.by_agent or name in self.made_by_agent else "yours"


def _placement(found: Found, state: State) -> Iterator[Problem]:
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


def _with_clashes(skills: list[Skill]) -> list[Skill]:
    """Hermes refuses to open a name that fits two skills, whether by header or by folder."""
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
