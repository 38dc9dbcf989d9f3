"""The scheduled jobs as they are now, each with what it needs and the conversations that it ran as."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from hermes_web.cron import service
from hermes_web.cron.schedule import describe
from hermes_web.errors import Refusal
from hermes_web.hermes import cron, cron_file
from hermes_web.hermes.cron_file import Definition
from hermes_web.message import Message
from hermes_web.workspace import Workspace
from sessions import queries, state_db
from sessions.chains import read_chains
from sessions.queries import Conversation
from skills import checks, library
from skills.skill import Skill

_LATEST_RUNS = 3


class NeededSkill(NamedTuple):
    name: str
    skill: Skill | None
    """None if it is gone, or is a plugin's."""

    @property
    def is_missing(self) -> bool:
        return self.skill.state == "disabled" if self.skill else ":" not in self.name


@dataclass(frozen=True)
class ScheduledJob:
    job: cron.Job
    definition: Definition
    skills: Sequence[NeededSkill]
    scripts: Sequence[tuple[str, bool]]
    """Each path in the home, and whether it is missing."""
    conversations: Sequence[Conversation]

    @property
    def schedule(self) -> Message | str:
        return describe(self.definition)

    @property
    def last_run(self) -> datetime | None:
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(str(self.job.record.get("last_run_at"))).astimezone()
        return None

    @property
    def has_failed(self) -> bool:
        return self.job.record.get("last_status") == "error"


def list_jobs(workspace: Workspace) -> list[ScheduledJob]:
    """Return every job, in Hermes's order. Raises `Unreadable` for a damaged list."""
    jobs = cron.read_jobs(workspace.home)
    skills = library.load(workspace).live if any(job.skills for job in jobs) else []
    missing, runs = service.missing_scripts(workspace, jobs), _latest_runs(workspace, jobs)
    return [
        ScheduledJob(
            job,
            cron_file.definition_of(job.record),
            [
                NeededSkill(name, next((skill for skill in skills if checks.refers_to(name, skill)), None))
                for name in job.skills
            ],
            [(path, path in missing) for path in job.scripts],
            runs.get(job.id, []),
        )
        for job in jobs
    ]


def _latest_runs(workspace: Workspace, jobs: Sequence[cron.Job]) -> dict[str, list[Conversation]]:
    """Find them by id, which Hermes makes as `cron_JOB_DATE_TIME`."""
    sql = "SELECT id FROM sessions WHERE id > ?1 AND id < ?1 || ':' ORDER BY id DESC LIMIT ?2"
    found = {}
    with suppress(Refusal), state_db.connect(workspace.home) as db:  # The Conversations page says why not.
        chains = read_chains(db)
        for job in jobs:
            ids = [row[0] for row in db.rows(sql, f"cron_{job.id}_", _LATEST_RUNS)]
            found[job.id] = queries.read_some(db, chains, ids) if ids else []
    return found
