"""Findings about skills: the doctor's checks, and the warnings about a save."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from hermes_web.errors import Refusal, Unreadable
from hermes_web.hermes import cron, steering, threats, version
from hermes_web.history import formats
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Effect, Move, Plan, Revision, moved, unmoved
from hermes_web.message import msg, msg_n
from hermes_web.workspace import Finding, Offer, Workspace
from skills import (
    content_checks,
    curator,
    files,
    header,
    layout,
    library,
    queries,
    records,
    repair,
    service,
    switches,
)
from skills.header import Problem
from skills.library import Library
from skills.skill import EXPLAINS_STATE, Skill

_WARNING_DAYS = 14


def run(workspace: Workspace) -> Iterator[Finding]:
    """Yield the doctor's findings about skills, the jobs that load them, and the curator."""
    found = library.load(workspace)
    places = {str(note): layout.in_home(path) for path, note in found.not_entered.items()}
    findings = [
        Finding("warning", "skills_folder", note, places.get(str(note), layout.ROOT)) for note in found.notes
    ]
    live = found.live
    for skill, problems in zip(live, queries.problems_of_each(workspace, live, is_all=True), strict=True):
        findings += _as_findings(workspace, skill, problems)
    findings += [*_check_disabled_list(workspace), *_check_job_skills(workspace, found)]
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
    in_use = _in_use(workspace)
    due = [each.skill for each in curator.forecast(workspace, found).archived_within(_WARNING_DAYS)]
    if idle := [skill for skill in due if not in_use(skill) and not skill.is_as_shipped()]:
        message = msg_n(
            "Hermes's curator will archive %(count)s unused skill within two weeks. Pin it to keep it.",
            "Hermes's curator will archive %(count)s unused skills within two weeks. "
            "Pin those you want to keep.",
            len(idle),
        )
        yield Finding("info", "curator_due", message, layout.ROOT)


def check_archiving(workspace: Workspace) -> Iterator[Finding]:
    """Warn of each skill that the curator will soon archive, though it has been used or a job loads it."""
    in_use = _in_use(workspace)
    for due in curator.forecast(workspace, library.load(workspace)).archived_within(_WARNING_DAYS):
        if in_use(skill := due.skill):
            message = msg(
                "The skill %(name)s is in use, but Hermes's curator may archive it from %(day)s. "
                "Pin it to keep it.",
                name=skill.name,
                day=f"{due.when.astimezone():%Y-%m-%d}",
            )
            offer = Offer(msg("Pin it"), partial(service.pin, workspace, [skill]))
            yield Finding("warning", "used_skill_due", message, f"{layout.ROOT}/{skill.path}", offer=offer)


def _in_use(workspace: Workspace) -> Callable[[Skill], bool]:
    jobs: Sequence[cron.Job] = []
    with suppress(Unreadable):  # `_check_job_skills` says so.
        jobs = cron.read_jobs(workspace.home)
    return lambda skill: bool(skill.usage.uses or cron.jobs_loading(jobs, skill.name, skill.path))


def _check_disabled_list(workspace: Workspace) -> Iterator[Finding]:
    with suppress(Unreadable):  # The library's notes say so.
        if edits := switches.disabled_list_repair(workspace):
            message = msg(
                "In config.yaml, skills.disabled or skills.platform_disabled holds a list written as one "
                "string, which disables nothing in Hermes 0.19. Repair makes it a list."
            )
            yield Finding("warning", "disabled_string", message, "config.yaml", Plan(edits, "repair"))


def _check_job_skills(workspace: Workspace, found: library.Library) -> Iterator[Finding]:
    try:
        jobs = cron.read_jobs(workspace.home)
    except Unreadable as refusal:
        yield Finding("warning", "jobs_unreadable", refusal.message, cron.PATH)
        return
    usable = [skill for skill in found.live if skill.state != "disabled"]
    for job in jobs:
        for reference in job.skills:
            if loaded := next((skill for skill in usable if refers_to(reference, skill)), None):
                yield from _check_job_is_not_blocked(workspace, job, loaded)
            elif ":" not in reference:  # `plugin:skill` may name a plugin's, which the library does not list.
                message = msg(
                    "The scheduled job “%(job)s” loads the skill %(name)s, which is missing, archived or "
                    "disabled, so it runs without it. Bring the skill back, or edit the job in Hermes.",
                    job=job.name,
                    name=reference,
                )
                yield Finding("warning", "job_skill_missing", message)


def _check_job_is_not_blocked(workspace: Workspace, job: cron.Job, skill: Skill) -> Iterator[Finding]:
    with suppress(Refusal):  # The skill's own check says so.
        text = as_text(files.read(workspace, skill, skill.main)) or ""
        if span := steering.blocks_a_job(text, version.detect(workspace.home)):
            message = msg(
                "Hermes refuses to run the scheduled job “%(job)s”, because its skill %(name)s says "
                "“%(excerpt)s”. Reword line %(line)s of the skill.",
                job=job.name,
                name=skill.name,
                excerpt=" ".join(threats.quote(text, *span).split()),
                line=content_checks.line_number(text, span.start),
            )
            path = skill.tracked(skill.main) if skill.is_versioned else ""
            yield Finding("warning", "job_blocked", message, path)


def refers_to(reference: str, skill: Skill) -> bool:
    """Return whether one of a job's `skills` means this skill."""
    path = skill.path if skill.is_versioned else skill.path.partition("/")[2]
    return cron.refers_to(reference, skill.name, path) or reference == skill.folder.as_posix()


def _as_findings(workspace: Workspace, skill: Skill, problems: Sequence[Problem]) -> Iterator[Finding]:
    fix = repair.offer(workspace, skill) if problems else None
    for problem in problems:
        if problem.code not in EXPLAINS_STATE:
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


def save_warnings(
    workspace: Workspace, effect: Effect, load_library: Callable[[Workspace], Library] = library.load
) -> list[Finding]:
    """Return the warnings about what the save does to skills. Call it before the write."""
    findings: list[Finding] = []
    changes_index = effect.plan.moves or any(map(_changes_index, effect.revisions))
    if changes_index or _newly_disabled(effect) or any(map(_is_deletion, effect.revisions)):
        with suppress(Refusal):
            findings += _skill_warnings(workspace, effect, load_library(workspace).skills)
    if changes_index:
        message = msg("If Hermes is running, restart it: it keeps the list of skills that it started with.")
        findings.append(Finding("info", "restart", message))
    return findings


def _skill_warnings(workspace: Workspace, effect: Effect, skills: Sequence[Skill]) -> Iterator[Finding]:
    written = {revision.path: revision.after for revision in effect.revisions}
    afterwards = {
        skill.path: _name_and_path_after(skill, written, effect.plan.moves)
        for skill in skills
        if skill.is_versioned
    }
    kept = [(skill, after[1]) for skill in skills if (after := afterwards.get(skill.path))]
    relocated = [(skill, path) for skill, path in kept if path != skill.path and not layout.is_archived(path)]
    yield from _job_warnings(workspace, effect, skills, afterwards)
    yield from _curator_warnings(workspace, [skill for skill, _ in relocated if skill.state == "archived"])
    yield from _leftover_warnings(effect, [s for s in skills if s.is_versioned and not afterwards[s.path]])
    if effect.plan.action == "move" and any(skill.origin in ("bundled", "hub") for skill, _ in relocated):
        message = msg(
            "Hermes updates a bundled or hub skill only where it was installed. Undo to keep updates."
        )
        yield Finding("warning", "no_updates", message)


def _name_and_path_after(
    skill: Skill, written: Mapping[str, bytes | None], moves: Sequence[Move]
) -> tuple[str, str] | None:
    """Return the skill's name and path after the save, or `None` if the save deletes it."""
    name, main = skill.name, moved(skill.tracked(skill.main), moves)
    if main in written:
        if (data := written[main]) is None:
            return None
        name = str(header.parse(as_text(data) or "").fields.get("name") or name)
    return name, moved(layout.in_home(skill.path), moves).removeprefix(layout.in_home(""))


def _job_warnings(
    workspace: Workspace,
    effect: Effect,
    skills: Sequence[Skill],
    afterwards: Mapping[str, tuple[str, str] | None],
) -> Iterator[Finding]:
    """Warn of jobs whose skill is deleted, archived, switched off, or no longer called as they call it."""
    disabled = _newly_disabled(effect)
    affected = [
        (skill, None if skill.name in disabled else after)
        for skill in skills
        if (after := afterwards.get(skill.path, (skill.name, skill.path))) != (skill.name, skill.path)
        or skill.name in disabled
        if skill.state != "archived"
    ]
    try:
        planned = next(
            (formats.decode_values(r.after) for r in effect.revisions if r.path == cron.PATH), None
        )
        jobs = cron.read_jobs(workspace.home, planned) if affected else []
    except Unreadable as refusal:
        yield Finding("warning", "jobs_unreadable", refusal.message, cron.PATH)
        return
    for skill, after in affected:
        losing = [
            job.name
            for job in cron.jobs_loading(jobs, skill.name, skill.path)
            if not after or layout.is_archived(after[1]) or not job.loads(*after)
        ]
        if losing:
            message = msg_n(
                "The scheduled job %(jobs)s loads the skill %(name)s, and will run without it.",
                "The scheduled jobs %(jobs)s load the skill %(name)s, and will run without it.",
                len(losing),
                jobs=", ".join(f"“{name}”" for name in losing[:5]) + ("…" if losing[5:] else ""),
                name=skill.name,
            )
            yield Finding("warning", "loaded_by_job", message, layout.in_home(skill.path))
            if effect.plan.action == "move" and planned is None:
                message = msg(
                    "A rename can update the jobs too: tick that box, or add --update-jobs. "
                    "If this one is saved already, undo it first."
                )
                yield Finding("info", "update_jobs", message)


def _newly_disabled(effect: Effect) -> set[str]:
    for revision in effect.revisions:
        if revision.path == "config.yaml":
            before, after = (
                records.names(formats.decode_values(data).get(records.DISABLED))
                for data in (revision.before, revision.after)
            )
            return set(after) - set(before)
    return set()


def _curator_warnings(workspace: Workspace, skills: Sequence[Skill]) -> Iterator[Finding]:
    """Warn of restored skills that the curator will archive again, since a restore is not a use."""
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


def _leftover_warnings(effect: Effect, skills: Sequence[Skill]) -> Iterator[Finding]:
    gone = [unmoved(one.path, effect.plan.moves) for one in effect.revisions if one.after is None]
    for skill in skills:
        deleted = sum(path.startswith(skill.tracked("")) for path in gone)
        if not skill.is_flat and sum(len(names) for _, _, names in os.walk(skill.folder)) > deleted:
            message = msg(
                "What history could not bring back, such as .git or .env, stays in %(path)s.",
                path=str(skill.folder),
            )
            yield Finding("warning", "left_behind", message)


def _is_deletion(revision: Revision) -> bool:
    """Return whether this may delete a skill. Any Markdown file can be a flat one."""
    return revision.after is None and is_within(revision.path, layout.ROOT) and revision.path.endswith(".md")


def _changes_index(revision: Revision) -> bool:
    """Return whether the list of names and descriptions that Hermes caches goes stale.

    Hermes reads a skill's text, and what is disabled, afresh.
    """
    if not revision.path.endswith(f"/{layout.MAIN}"):
        return False
    before, after = (header.parse(as_text(data or b"") or "") for data in (revision.before, revision.after))
    return None in (revision.before, revision.after) or before.fields != after.fields
