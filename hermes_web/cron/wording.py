"""A job's definition in the user's words, and what a change did to the jobs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from hermes_web.cron.format import decode, name_of
from hermes_web.hermes import cron_file
from hermes_web.hermes.cron_file import Definition
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import secrets

_LABELS = {
    "name": msg("Name"),
    "schedule": msg("Schedule"),
    "paused": msg("Paused"),
    "times": msg("Number of runs"),
    "prompt": msg("Instructions"),
    "skills": msg("Skills"),
    "script": msg("Script"),
    "no_agent": msg("Runs only its script"),
    "deliver": msg("Results go to"),
    "model": msg("Model"),
    "provider": msg("Model provider"),
    "base_url": msg("Address of the model"),
    "enabled_toolsets": msg("Tools"),
    "workdir": msg("Working folder"),
    "context_from": msg("Reads the results of"),
}
_BOOKKEEPING = ("created_at", "origin", "model_snapshot", "provider_snapshot")


@dataclass(frozen=True)
class JobChange:
    """One job in two versions of the list. None means that it is not there."""

    id: str
    before: Definition | None
    after: Definition | None

    @property
    def name(self) -> str:
        return secrets.mask(name_of(self.id, self.after or self.before or {}))

    @property
    def keys(self) -> list[str]:
        """The fields that differ."""
        old, new = self.before or {}, self.after or {}
        return [key for key in _in_order({*old, *new}) if old.get(key) != new.get(key)]


def label_of(key: str) -> Message | None:
    """Return what the screens call a field, or None for one that they leave to the details."""
    return _LABELS.get(key)


def compare(before: bytes | None, after: bytes | None) -> list[JobChange]:
    """Return the jobs that differ between two versions from history."""
    old, new = decode(before), decode(after)
    keys = sorted({*old, *new})
    return [JobChange(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


def as_text(job: Definition | None) -> str:
    """Return the definition as lines of `key: value`, which read the same in every language."""
    return "".join(f"{key}: {field_text(job or {}, key)}\n" for key in _in_order(set(job or ())))


def searchable(job: Definition) -> str:
    """Return what the job says, without labels, which would match every job."""
    return "\n".join(field_text(job, key) for key in _in_order(set(job) - set(_BOOKKEEPING)))


def name_jobs(changes: list[JobChange]) -> Message:
    if len(changes) == 1:
        return msg("the scheduled job “%(name)s”", name=changes[0].name)
    return msg_n("%(count)s scheduled job", "%(count)s scheduled jobs", len(changes))


def summarise(changes: list[JobChange], who: Message) -> Message:
    """Return a sentence about a change to jobs alone."""
    what = name_jobs(changes)
    if all(change.before is None for change in changes):
        return msg("%(who)s created %(what)s", who=who, what=what)
    if all(change.after is None for change in changes):
        return msg("%(who)s deleted %(what)s", who=who, what=what)
    if all(change.keys == ["paused"] and (change.after or {}).get("paused") for change in changes):
        return msg("%(who)s paused %(what)s", who=who, what=what)
    if all(change.keys == ["paused"] and (change.before or {}).get("paused") for change in changes):
        return msg("%(who)s resumed %(what)s", who=who, what=what)
    return msg("%(who)s changed %(what)s", who=who, what=what)


def _in_order(keys: set[str]) -> Iterator[str]:
    yield from (key for key in _LABELS if key in keys)
    yield from sorted(keys - _LABELS.keys())


def field_text(job: Definition, key: str) -> str:
    """Return one field as text, as Hermes has it."""
    value = cron_file.schedule_of(job) if key == "schedule" else job.get(key, "")
    if isinstance(value, bool):
        return "✓" if value else "✗"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
