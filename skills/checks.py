"""The doctor's checks of skills."""

from collections.abc import Iterator

from hermes_web.message import msg, msg_n
from hermes_web.workspace import Finding, Workspace
from skills import curator, layout, library, queries, repair
from skills.skill import Skill

_WARNING_DAYS = 14


def run(workspace: Workspace) -> Iterator[Finding]:
    found = library.load(workspace)
    findings = [Finding("warning", "skills_folder", note, layout.ROOT) for note in found.notes]
    findings += [finding for skill in found.live for finding in _about(workspace, skill)]
    if not any(finding.level == "error" for finding in findings):
        count = sum(skill.is_offered for skill in found.skills)
        yield Finding(
            "ok",
            "skills_ok",
            msg_n(
                "Hermes offers the agent %(count)s skill", "Hermes offers the agent %(count)s skills", count
            ),
        )
    yield from findings
    if due := curator.forecast(workspace, found).archived_within(_WARNING_DAYS):
        message = msg_n(
            "Hermes's curator will archive %(count)s unused skill within two weeks. Pin it to keep it.",
            "Hermes's curator will archive %(count)s unused skills within two weeks. "
            "Pin those you want to keep.",
            len(due),
        )
        yield Finding("warning", "curator_due", message, layout.ROOT)


def _about(workspace: Workspace, skill: Skill) -> Iterator[Finding]:
    """Of a bundled skill only errors are told: the rest is for Hermes's authors to mend."""
    is_bundled = skill.origin == "bundled"
    fix = repair.offer(workspace, skill)
    for problem in skill.problems if is_bundled else queries.problems(workspace, skill):
        if problem.level == "error" or (problem.level == "warning" and not is_bundled):
            file = skill.main if problem.file == layout.MAIN else problem.file
            where = skill.path if skill.is_flat else f"{skill.path}/{file}"
            message = msg(
                "%(where)s: %(problem)s",
                where=f"{where}:{problem.line}" if problem.line else where,
                problem=problem.message,
            )
            path = skill.tracked(file) if skill.is_versioned else ""
            yield Finding(
                problem.level, problem.code, message, path, fix if problem.code in repair.REPAIRABLE else None
            )
