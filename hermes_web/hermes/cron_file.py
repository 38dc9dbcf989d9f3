"""The records in cron/jobs.json: what defines a job, and what Hermes notes as it runs.

Checked against Hermes 0.13 to 0.19. Fields that we do not know count as definition, so none is lost.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hermes_web.errors import Unreadable
from hermes_web.message import msg

PATH = "cron/jobs.json"
LOCK = "cron/.jobs.lock"
"""Hermes 0.13 and 0.15 take no lock between processes."""
OUTPUT = "cron/output"

Record = dict[str, Any]
Definition = Mapping[str, Any]
"""A record without run state or empty fields. `times` and `paused` stand for `repeat` and `enabled`."""

_RUN_STATE = re.compile(
    r"(last|latest|next|paused|manual_run|pending|quota_hold)_.*|.*_(claim|alerted|streak|state|retry)"
    r"|(?!created).*_at|_.*|state|execution_id"
)
_DERIVED = ("id", "job_id", "skill", "schedule_display", "repeat", "enabled")


def parse(data: bytes) -> tuple[dict[str, Any], dict[str, Record]]:
    """Return the file's other keys, and its records by id. Raises `Unreadable`, for an empty file too."""
    try:
        stored = json.loads(data.decode("utf-8-sig"), strict=False)
        json.dumps(stored, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        raise damaged() from error
    records = stored.get("jobs", []) if isinstance(stored, dict) else stored
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise damaged()
    by_id, seen = {}, Counter[str]()
    for record in records:  # A file edited by hand may repeat an id, or lack one.
        seen[key := str(record.get("id") or record.get("job_id") or "")] += 1
        by_id[key if key and seen[key] == 1 else f"{key}#{seen[key]}"] = record
    return stored if isinstance(stored, dict) else {}, by_id


def encode(rest: Mapping[str, Any], records: Mapping[str, Record]) -> bytes:
    return json.dumps({**rest, "jobs": list(records.values())}, indent=2).encode()


def definition_of(record: Record) -> Definition:
    """Return what the author of a job decided, which no run changes."""
    fields = {k: v for k, v in record.items() if k not in _DERIVED and not _RUN_STATE.fullmatch(k)}
    skills = record.get("skill") if record.get("skills") is None else record["skills"]
    fields["skills"] = [skills] if skills and isinstance(skills, str) else skills
    fields["times"] = record["repeat"].get("times") if isinstance(record.get("repeat"), dict) else None
    # Hermes also switches a job off after its last run.
    fields["paused"] = not record.get("enabled", True) and record.get("state") != "completed"
    return {k: v for k, v in sorted(fields.items()) if not (v is None or v is False or v in ("", []))} | {
        k: False for k in ("attach_to_session",) if record.get(k) is False
    }


def run_notes(record: Record) -> str:
    """Return the record's run state as text. An error or a reason may quote anything."""
    return json.dumps([v for k, v in record.items() if _RUN_STATE.fullmatch(k)], ensure_ascii=False)


def bring_back(key: str, job: Definition, runs: int, now: datetime) -> Record:
    """Return the record of a job that comes back after `runs` runs.

    If those were all that it had, it is switched off, since Hermes counts a repeating job only after a run.
    """
    blank = {
        "id": key.partition("#")[0],
        "name": "",
        "prompt": "",
        "repeat": {"times": None, "completed": runs},
        "enabled": True,
        "state": "scheduled",
        "next_run_at": None,
        "last_run_at": None,
    }
    record, times = redefine(blank, job, now), job.get("times")
    if record["enabled"] and isinstance(times, int) and 0 < times <= runs:
        record |= {"enabled": False, "state": "completed", "next_run_at": None}
    return record


def redefine(record: Record, wanted: Definition, now: datetime) -> Record:
    """Return the record with another definition, and the run state that goes with it.

    Where `next_run_at` is empty, Hermes works it out at its next tick. An old one would start the job at the
    wrong time, or at once.
    """
    had = definition_of(record)
    changed = {key: wanted.get(key) for key in sorted({*had, *wanted}) if had.get(key) != wanted.get(key)}
    result = record | {key: value for key, value in changed.items() if key not in ("times", "paused")}
    result |= {key: "" for key in ("name", "prompt") if key in changed and not changed[key]}
    if "skills" in changed:
        skills = changed["skills"] or []
        result |= {"skills": skills, "skill": skills[0] if skills and isinstance(skills, list) else None}
    if "times" in changed:
        repeat = record["repeat"] if isinstance(record.get("repeat"), dict) else {"completed": 0}
        result["repeat"] = {**repeat, "times": changed["times"]}
    if "schedule" in changed:
        result |= {"schedule_display": schedule_of(wanted), "next_run_at": None}
    if changed.get("paused"):
        result |= {"enabled": False, "state": "paused", "paused_at": now.isoformat()}
    elif "paused" in changed:
        result |= {"enabled": True, "state": "scheduled", "next_run_at": None}
        result |= {"paused_at": None, "paused_reason": None}
    if result.get("enabled", True) and not result.get("next_run_at"):
        # Hermes would not work out the time of a single run for a job that has run before.
        when = single_run_time(wanted)
        result["next_run_at"] = when.isoformat() if when and when > now else None
    return result


def schedule_of(job: Definition) -> str:
    """Return the schedule as Hermes shows it, such as `every 30m`."""
    schedule = job.get("schedule") or ""
    if isinstance(schedule, dict):
        return str(schedule.get("display") or schedule.get("expr") or json.dumps(schedule))
    return str(schedule)


def single_run_time(job: Definition) -> datetime | None:
    """Return when a job that runs once is due."""
    try:
        return datetime.fromisoformat(job["schedule"]["run_at"]).astimezone()
    except (LookupError, TypeError, ValueError, OverflowError):
        return None


def damaged() -> Unreadable:
    return Unreadable(
        msg(
            "The list of scheduled jobs (cron/jobs.json) is damaged, so it is neither recorded nor changed. "
            "Correct it, or move it away and then undo its removal in History."
        )
    )
