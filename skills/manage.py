"""Switching, pinning, archiving and removing skills. Each verb takes several and returns one plan."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from hermes_web.errors import Conflict, Invalid
from hermes_web.history.allowlist import is_within
from hermes_web.history.plan import Edit, Move, Plan
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from skills import files, layout, library, service, switches, timeline
from skills.skill import Skill

_STAMP = re.compile(r"-[0-9]{14}$")


def enable(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    names = {name for skill in skills for name in (skill.name, skill.folder_name)}
    return Plan(switches.disabling(workspace, drop=names), "enable")


def disable(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.disabling(workspace, add=[skill.name for skill in skills]), "disable")


def pin(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.pinning(workspace, [skill.name for skill in skills], True), "pin-skill")


def unpin(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.pinning(workspace, [skill.name for skill in skills], False), "unpin-skill")


def archive(workspace: Workspace, skills: Sequence[Skill], also: Mapping[str, str] = {}) -> Plan:
    """Into .archive, where Hermes's own restore finds it. `also` sets the states of other skills."""
    live = _outermost([skill for skill in skills if skill.state != "archived"])
    moves: list[Move] = []
    for skill in live:
        moves.append(service.folder_move(skill, _free_in_archive(workspace, skill.folder_name, moves)))
    staying = {
        skill.name for skill in library.load(workspace).live if skill.path not in {s.path for s in live}
    }
    states = {skill.name: "archived" for skill in live if skill.name not in staying}
    return Plan(switches.stating(workspace, {**also, **states}), "archive", moves)


def restore(workspace: Workspace, skills: Sequence[Skill], category: str | None = None) -> Plan:
    """Back to the category that history saw it leave, unless another is given."""
    found = library.load(workspace)
    archived = _outermost([skill for skill in skills if skill.state == "archived"])
    workspace.ledger.catch_up(["skills"])
    moves, names = [], set()
    for skill in archived:
        path = original_path(workspace, skill)
        if category is not None:
            path = layout.place(category, posixpath.basename(path), found.categories)
        if skill.name in names or found.named(skill.name) or found.at(path):
            raise Conflict(
                msg(
                    "Another skill is called “%(name)s” now. Rename or archive that one, then restore.",
                    name=skill.name,
                )
            )
        names.add(skill.name)
        moves.append(service.folder_move(skill, path))
    return Plan(switches.stating(workspace, dict.fromkeys(names, "active")), "unarchive", moves)


def remove(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    """Deletes only what history can bring back. Anything else, such as an inner .git, stays on disk."""
    edits = {}
    for skill in skills:
        if skill.link and skill.is_versioned:
            raise service.behind_link(skill)
        if any(problem.code == "unreadable" for problem in skill.problems):
            raise Invalid(
                msg("%(name)s cannot be read, so it could not be brought back. Archive it.", name=skill.name)
            )
        for file, content in files.read_all(workspace, skill).items():
            edits[skill.tracked(file)] = Edit(skill.tracked(file), content.data, None)
    return Plan(list(edits.values()), "remove")


VERBS: dict[str, Callable[[Workspace, Sequence[Skill]], Plan]] = {
    verb.__name__: verb for verb in (enable, disable, pin, unpin, archive, restore, remove)
}


def original_path(workspace: Workspace, skill: Skill) -> str:
    """Without a record of the move, the path that it has inside the archive."""
    for step in timeline.steps(workspace, skill.path):
        if not layout.is_archived(step.was):
            return step.was
    return _STAMP.sub("", "/".join(part for part in skill.path.split("/") if part != layout.ARCHIVE))


def _free_in_archive(workspace: Workspace, name: str, planned: Sequence[Move]) -> str:
    path, time = f"{layout.ARCHIVE}/{name}", datetime.now(UTC)
    taken = {move.destination for move in planned}
    while layout.in_home(path) in taken or os.path.lexists(workspace.home.skills / path):
        path, time = f"{layout.ARCHIVE}/{name}-{time:%Y%m%d%H%M%S}", time + timedelta(seconds=1)
    return path


def _outermost(skills: Sequence[Skill]) -> list[Skill]:
    """A skill inside another one's folder travels with it."""
    by_path = {skill.path: skill for skill in skills}
    return [s for path, s in by_path.items() if not any(is_within(path, p) and p != path for p in by_path)]
