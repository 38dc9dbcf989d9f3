"""Undoing what a change did to one job, and warning of what takes a job's script away."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from hermes_web.cron import wording
from hermes_web.cron.format import decode
from hermes_web.cron.wording import JobChange
from hermes_web.errors import Ambiguous, Invalid, NotFound, Unreadable
from hermes_web.hermes import cron
from hermes_web.history.allowlist import JOBS
from hermes_web.history.formats import set_values
from hermes_web.history.log import Change
from hermes_web.history.plan import Effect, Plan
from hermes_web.message import Message, msg
from hermes_web.text.merge import Side
from hermes_web.workspace import Finding, Workspace


def jobs_changed(change: Change) -> list[JobChange]:
    """Return what a recorded change did to the jobs."""
    versions = [(file.before, file.after) for file in change.files if file.path == JOBS]
    return wording.compare(*map(change.read, versions[0])) if versions else []


def revert_job(change: Change, wanted: str, choices: Mapping[str, Side] = {}) -> Plan:
    """Plan to undo what the change did to one job, given by its id or name. Later edits are kept."""
    if change.is_baseline:
        raise Invalid(
            msg(
                "What was there before recording began cannot be undone: that would empty the home. "
                "Undo a later change."
            )
        )
    changed = jobs_changed(change)
    found = [job for job in changed if job.id == wanted] or [job for job in changed if job.name == wanted]
    if not found:
        raise NotFound(msg("That change has no scheduled job “%(name)s”. Look at the change.", name=wanted))
    if len(found) > 1:
        raise Ambiguous(
            msg("Several jobs have that name. Give an id: %(ids)s.", ids=", ".join(job.id for job in found))
        )
    after = next(change.read(file.after) for file in change.files if file.path == JOBS)
    edit = set_values(JOBS, after, {found[0].id: found[0].before})
    return Plan([edit], "revert", target=change.id, choices=choices)


def save_warnings(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn of each job whose script the save deletes."""
    deleted = {revision.path for revision in effect.revisions if revision.after is None}
    with suppress(Unreadable):  # The doctor names a damaged file.
        if any(path.startswith("scripts/") for path in deleted):
            planned = next((decode(r.after) for r in effect.revisions if r.path == JOBS), None)
            yield from _missing(cron.read_jobs(workspace.home, planned), deleted)


def check_scripts(workspace: Workspace) -> Iterator[Finding]:
    """Name each job whose script is gone."""
    with suppress(Unreadable):
        jobs = cron.read_jobs(workspace.home)
        yield from _missing(jobs, missing_scripts(workspace, jobs))


def missing_scripts(workspace: Workspace, jobs: Iterable[cron.Job]) -> set[str]:
    paths = {path for job in jobs for path in job.scripts}
    return {path for path in paths if not os.path.isfile(workspace.home.path / path)}  # noqa: PTH113


def _missing(jobs: Iterable[cron.Job], gone: set[str]) -> Iterator[Finding]:
    for job in jobs:
        for path in gone.intersection(job.scripts):
            yield Finding("warning", "job_script_missing", _needs(job, path), path)


def _needs(job: cron.Job, path: str) -> Message:
    return msg(
        "The scheduled job “%(job)s” runs %(path)s, and fails without it. "
        "Bring the script back from History, or edit the job in Hermes.",
        job=job.name,
        path=path,
    )
