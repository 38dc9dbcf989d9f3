"""The doctor's checks of skills."""

from collections.abc import Iterator
from contextlib import suppress

from hermes_web.errors import Unreadable
from hermes_web.hermes import cron
from hermes_web.history.plan import Plan
from hermes_web.message import msg, msg_n
from hermes_web.workspace import Finding, Workspace
from skills import curator, layout, library, queries, repair, switches
from skills.skill import Skill

_WARNING_DAYS = 14


def run(workspace: Workspace) -> Iterator[Finding]:
    found = library.load(workspace)
    findings = [Finding("warning", "skills_folder", note, layout.ROOT) for note in found.notes]
    findings += [finding for skill in found.live for finding in _about(workspace, skill)]
    findings += [*_disabled_list(workspace), *_jobs(workspace, found)]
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


def _disabled_list(workspace: Workspace) -> Iterator[Finding]:
    with suppress(Unreadable):  # The library's notes say so.
        if edits := switches.mending(workspace):
            message = msg(
                "In config.yaml, skills.disabled or skills.platform_disabled holds a list written as one "
                "string, which disables nothing in Hermes 0.19. Repair makes it a list."
            )
            yield Finding("warning", "disabled_string", message, "config.yaml", Plan(edits, "repair"))


def _jobs(workspace: Workspace, found: library.Library) -> Iterator[Finding]:
    try:
        jobs = cron.read_jobs(workspace.home)
    except Unreadable as refusal:
        yield Finding("warning", "jobs_unreadable", refusal.message)
        return
    usable = [skill for skill in found.live if skill.state != "disabled"]
    for job in jobs:
        for reference in job.skills:
            # `plugin:skill` may name a plugin's skill, which the library does not list.
            if ":" not in reference and not any(_is_meant(reference, skill) for skill in usable):
                message = msg(
                    "The scheduled job “%(job)s” loads the skill %(name)s, which is missing, archived or "
                    "disabled, so it runs without it. Bring the skill back, or edit the job in Hermes.",
                    job=job.name,
                    name=reference,
                )
                yield Finding("warning", "job_skill_missing", message)


def _is_meant(reference: str, skill: Skill) -> bool:
    path = skill.path if skill.is_versioned else skill.path.partition("/")[2]
    return cron.refers_to(reference, skill.name, path) or reference == skill.folder.as_posix()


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
