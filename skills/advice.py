"""What to tell the user about a plan, beyond what it changes."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.workspace import Finding, Workspace
from skills import curator, header, layout
from skills.skill import Skill


def about(workspace: Workspace, plan: Plan, skills: Sequence[Skill] = ()) -> list[Finding]:
    """Ask before applying it. `skills` are those that it was made for."""
    findings: list[Finding] = []
    if plan.action == "unarchive":
        findings += _archived_again(workspace, skills)
    if plan.action == "remove":
        findings += _left_behind(plan, skills)
    if plan.action == "move" and any(skill.origin in ("bundled", "hub") for skill in skills):
        message = msg(
            "Hermes updates a bundled or hub skill only where it was installed. Undo to keep updates."
        )
        findings.append(Finding("warning", "no_updates", message))
    if plan.moves or any(map(_changes_index, plan.edits)):
        message = msg("If Hermes is running, restart it: it keeps the list of skills that it started with.")
        findings.append(Finding("info", "restart", message))
    return findings


def _archived_again(workspace: Workspace, skills: Sequence[Skill]) -> Iterator[Finding]:
    """Being restored does not count as use."""
    now = datetime.now(UTC)
    rules = curator.read_rules(workspace, now)
    idle = [
        skill.name
        for skill in skills
        if rules.takes(skill)
        and not skill.usage.pinned
        and now - (skill.usage.last_active or skill.usage.created or now) >= timedelta(rules.archive_days)
    ]
    if idle:
        message = msg(
            "Hermes's curator will archive %(names)s again at its next run. Pin a skill to keep it.",
            names=", ".join(idle[:5]) + ("…" if idle[5:] else ""),
        )
        yield Finding("warning", "curator_due", message)


def _left_behind(plan: Plan, skills: Sequence[Skill]) -> Iterator[Finding]:
    for skill in skills:
        deleted = sum(edit.path.startswith(skill.tracked("")) for edit in plan.edits)
        if not skill.is_flat and sum(len(names) for _, _, names in os.walk(skill.folder)) > deleted:
            message = msg(
                "What history could not bring back, such as .git or .env, stays in %(path)s.",
                path=str(skill.folder),
            )
            yield Finding("warning", "left_behind", message)


def _changes_index(edit: Edit) -> bool:
    """Hermes caches names and descriptions. It reads a skill's text, and what is disabled, afresh."""
    if not edit.path.endswith(f"/{layout.MAIN}"):
        return False
    before, after = (header.parse(as_text(data or b"") or "") for data in (edit.base, edit.data))
    return None in (edit.base, edit.data) or before.fields != after.fields
