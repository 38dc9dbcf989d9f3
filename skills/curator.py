"""Hermes's rules for unused skills: a forecast of its curator, and a run on demand."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from hermes_web.errors import Unreadable
from hermes_web.hermes import config, cron, version
from hermes_web.hermes.version import Release
from hermes_web.history.plan import Plan
from hermes_web.workspace import Workspace
from skills import records, service, usage
from skills.library import Library
from skills.skill import Skill

_NEVER_ARCHIVED = ("plan",)
_MAX_DAYS = 36_500


@dataclass(frozen=True)
class Rules:
    """The curator's settings in one home."""

    stale_days: int
    archive_days: int
    interval: timedelta
    is_running: bool
    """Neither switched off nor paused."""
    takes_bundled: bool
    next_run: datetime
    """At the earliest: the curator also waits until Hermes is idle."""
    is_guess: bool = False
    """The numbers of days are those of the nearest release, since this Hermes's defaults are unknown."""

    def takes(self, skill: Skill) -> bool:
        """Return whether Hermes's curator manages skills of this origin at all."""
        by_origin = self.takes_bundled if skill.origin == "bundled" else skill.usage.by_agent
        return self.is_running and by_origin and skill.origin != "hub"

    def run_after(self, time: datetime) -> datetime:
        """Return the curator's first run at or after this time."""
        return self.next_run + self.interval * max(0, math.ceil((time - self.next_run) / self.interval))


@dataclass(frozen=True)
class Transition:
    """One change of a skill's state, due or expected."""

    skill: Skill
    to: Literal["active", "stale", "archived"]
    when: datetime
    idle_since: datetime

    def as_json(self) -> dict[str, object]:
        times = {"when": self.when.isoformat(), "idle_since": self.idle_since.isoformat()}
        return {"path": self.skill.path, "name": self.skill.name, "to": self.to, **times}


@dataclass(frozen=True)
class Forecast:
    rules: Rules
    now: datetime
    transitions: Sequence[Transition]
    """Soonest first, supposing that no skill is used meanwhile. None while the curator is not running."""

    def archived_within(self, days: int) -> list[Transition]:
        return [t for t in self.transitions if t.to == "archived" and t.when <= self.now + timedelta(days)]


def read_rules(workspace: Workspace, now: datetime) -> Rules:
    settings, state = config.read(workspace.home), records.curator_state(workspace.home)

    def number(key: str, default: int) -> int:
        return min(max(settings.number(f"curator.{key}", default), 0), _MAX_DAYS)

    interval = timedelta(hours=number("interval_hours", 24 * 7) or 1)
    is_recent = version.detect(workspace.home) >= Release.V0_19
    return Rules(
        stale_days=number("stale_after_days", 30),
        archive_days=number("archive_after_days", 90),
        interval=interval,
        is_running=bool(settings.get("curator.enabled", True)) and not state.get("paused"),
        takes_bundled=is_recent and bool(settings.get("curator.prune_builtins", True)),
        next_run=max(now, (usage.parse_time(state.get("last_run_at")) or now) + interval),
        is_guess=any(settings.is_guess(f"curator.{state}_after_days") for state in ("stale", "archive")),
    )


def forecast(workspace: Workspace, found: Library, now: datetime | None = None) -> Forecast:
    """Return what Hermes's curator will do, and when, if no skill is used meanwhile."""
    now = now or datetime.now(UTC)
    rules, transitions = read_rules(workspace, now), []
    release = version.detect(workspace.home)
    is_recent = release >= Release.V0_19
    # Hermes's own curator knows a job's skills by name only, and takes a damaged list for an empty one.
    spared = set(_NEVER_ARCHIVED if release < Release.V0_22 else ())
    with suppress(Unreadable):
        spared.update(name for job in cron.read_jobs(workspace.home) for name in job.skills)
    for skill in _candidates(found):
        if not rules.takes(skill) or (is_recent and skill.name in spared):
            continue
        # The clock of a skill without a record starts when the curator first sees it.
        since = skill.usage.last_active or skill.usage.created or rules.next_run
        stale, archived = (
            rules.run_after(since + timedelta(d)) for d in (rules.stale_days, rules.archive_days)
        )
        if skill.usage.state == "active" and stale < archived:
            transitions.append(Transition(skill, "stale", stale, since))
        if skill.usage.state != "archived":
            transitions.append(Transition(skill, "archived", archived, since))
    return Forecast(rules, now, sorted(transitions, key=lambda transition: transition.when))


def due(
    workspace: Workspace, found: Library, now: datetime | None = None, *, yours: bool = False
) -> list[Transition]:
    """Return what the rules ask for now, sparing whatever a scheduled job loads.

    `yours` extends them to skills that Hermes's curator does not manage.
    """
    now = now or datetime.now(UTC)
    rules, transitions = read_rules(workspace, now), []
    jobs = cron.read_jobs(workspace.home)
    for skill in _candidates(found):
        if cron.jobs_loading(jobs, skill.name, skill.path):
            continue
        since = skill.usage.last_active or skill.usage.created
        if skill.origin == "bundled" or not since or not (yours or skill.usage.by_agent):
            continue
        is_stale = now - since >= timedelta(rules.stale_days)
        if now - since >= timedelta(rules.archive_days) and (is_stale or skill.usage.uses):
            transitions.append(Transition(skill, "archived", now, since))
        elif is_stale != (skill.usage.state == "stale"):
            transitions.append(Transition(skill, "stale" if is_stale else "active", now, since))
    return transitions


def plan(workspace: Workspace, transitions: Sequence[Transition]) -> Plan:
    """Plan to carry the transitions out, by moving folders and setting states. Nothing is deleted."""
    states = {t.skill.name: t.to for t in transitions if t.to != "archived"}
    leaving = [t.skill for t in transitions if t.to == "archived"]
    return replace(service.archive(workspace, leaving, states), action="curate")


def _candidates(found: Library) -> Iterator[Skill]:
    holders = {skill.category for skill in found.live}
    for skill in found.live:
        is_exempt = skill.usage.pinned or skill.origin in ("hub", "external")
        if not (is_exempt or skill.link or skill.is_flat or skill.path in holders):
            yield skill
