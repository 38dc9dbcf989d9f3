"""Which changes to the jobs a call of Hermes's `cronjob` tool accounts for. Checked on 0.13 to 0.19."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hermes_web.cron.wording import JobChange

TOOLS = ("cronjob", "cronjob_manage")
_WRITING_ACTIONS = ("create", "update", "pause", "resume", "remove")
_FIELDS = {"repeat": "times", "skill": "skills"}


class JobCall(NamedTuple):
    action: str
    job: str
    """Its id."""
    arguments: Mapping[str, Any]

    def explains(self, change: JobChange) -> bool:
        """Return whether the call is about this job, and asked for something that happened to it."""
        old, new = change.before, change.after
        if change.id != self.job or old is None or new is None:
            return change.id == self.job and self.action == ("create" if old is None else "remove")
        if self.action != "update":
            is_flipped = old.get("paused") != new.get("paused")
            return is_flipped and self.action == ("pause" if new.get("paused") else "resume")
        given = {_FIELDS.get(key, key): value for key, value in self.arguments.items() if value is not None}
        changed = [key for key in given if old.get(key) != new.get(key)]
        # Hermes stores these two as they were given, and rewrites the others.
        exact = (key for key in changed if key in ("prompt", "name"))
        return bool(changed) and all(
            str(given[key]).strip() == str(new.get(key, "")).strip() for key in exact
        )


def read_call(arguments: Mapping[str, Any], answer: Mapping[str, Any]) -> JobCall | None:
    """Return a successful call if it wrote. Its answer has the id, where the model may have given a name."""
    action, job = str(arguments.get("action")).strip().lower(), answer.get("job") or answer.get("removed_job")
    key = answer.get("job_id") or (job.get("job_id") or job.get("id") if isinstance(job, dict) else None)
    return JobCall(action, str(key), arguments) if key and action in _WRITING_ACTIONS else None
