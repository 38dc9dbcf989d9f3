"""A bundled skill as Hermes shipped it: from history if the checksum fits, or else from Hermes's own copy."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Invalid, NotFound
from hermes_web.history.plan import Edit, Plan, Revision
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from skills import files, layout, records, timeline
from skills.skill import Skill


@dataclass(frozen=True)
class Comparison:
    revisions: list[Revision]
    """From the original to the present, for each file that differs."""
    is_exact: bool
    """The original is the very one that was put into this home, not that of another release."""


def compare(workspace: Workspace, skill: Skill) -> Comparison:
    if skill.origin != "bundled":
        raise Invalid(msg("%(name)s did not come with Hermes. See its history instead.", name=skill.name))
    now = {path: content.data for path, content in files.read_all(workspace, skill).items()}
    wanted = records.bundled(workspace.home).get(skill.name)
    if records.checksum(now) == wanted:
        return Comparison([], True)
    installed = list(_installed(workspace, skill))
    exact = next((copy for copy in installed if records.checksum(copy) == wanted), None)
    exact = exact or next(
        (copy for copy in _recorded(workspace, skill) if records.checksum(copy) == wanted), None
    )
    original = exact or next(iter(installed), None)
    if original is None:
        raise NotFound(
            msg(
                "%(name)s was changed before history began, and Hermes's own copy was not found. "
                "Put the hermes command on the PATH, then try again.",
                name=skill.name,
            )
        )
    revisions = (Revision(path, original.get(path), now.get(path)) for path in sorted({*original, *now}))
    return Comparison([revision for revision in revisions if revision.before != revision.after], bool(exact))


def reset(workspace: Workspace, skill: Skill) -> Plan:
    """Hermes updates a bundled skill only while it is as shipped."""
    revisions = compare(workspace, skill).revisions
    return Plan([Edit(skill.tracked(r.path), r.after, r.before) for r in revisions], "reset")


def _recorded(workspace: Workspace, skill: Skill) -> Iterator[dict[str, bytes]]:
    for step in timeline.steps(workspace, skill.path):
        held = timeline.files_after(workspace, step.change, step.path)
        yield {path: workspace.log.read(blob) or b"" for path, blob in held.items()}


def _installed(workspace: Workspace, skill: Skill) -> Iterator[dict[str, bytes]]:
    """The installer's clone, and the environment that the `hermes` command runs from."""
    places = [workspace.home.root / "hermes-agent"]
    if command := shutil.which("hermes"):
        places += Path(command).resolve().parents[1:3]
    for place in places:
        for main in (place / layout.ROOT).rglob(layout.MAIN):
            if main.parent.name == skill.folder_name and not main.is_relative_to(workspace.home.skills):
                kept = (file.path for file in files.walk(main.parent) if file.is_kept)
                yield {path: (main.parent / path).read_bytes() for path in kept}
