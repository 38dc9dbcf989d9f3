"""How history holds cron/jobs.json: each job's definition under its id, so that a run is no change."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from hermes_web.hermes import cron_file
from hermes_web.hermes.cron_file import Definition
from hermes_web.hermes.home import Home
from hermes_web.history.formats import FINISHED, Projection, Values, decode_values, encode_values
from hermes_web.text.merge import Referee

_KEPT_OUTPUTS = 50
"""Hermes 0.19 keeps no more of a job's outputs."""


def decode(projection: bytes | None) -> dict[str, Definition]:
    """Return the definitions in a version from history, by id."""
    return {key: job for key, job in decode_values(projection).items() if isinstance(job, dict)}


def name_of(key: str, job: Definition) -> str:
    return " ".join(str(job.get("name") or key).split())


class JobsFormat(Projection):
    """Merges job by job and field by field, and leaves the run state on disk as it is."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def matches(self, path: str) -> bool:
        return path == cron_file.PATH

    def lock_path(self, path: str) -> str:
        return cron_file.LOCK

    def pick(self, disk: bytes) -> Values:
        return {key: cron_file.definition_of(record) for key, record in cron_file.parse(disk)[1].items()}

    def put(self, disk: bytes, key: str, value: object) -> bytes:
        return self.apply(disk, encode_values({**self.pick(disk), key: value}))

    def apply(self, disk: bytes | None, projection: bytes | None) -> bytes:
        rest, records = cron_file.parse(b"{}" if disk is None else disk)
        wanted, now = decode(projection), datetime.now().astimezone()
        records = {key: record for key, record in records.items() if key in wanted}
        for key, job in wanted.items():
            if key not in records:
                records[key] = cron_file.bring_back(key, job, self._count_runs(key), now)
            elif cron_file.definition_of(records[key]) != job:
                records[key] = cron_file.redefine(records[key], job, now)
        return cron_file.encode(rest, records)

    def merge(
        self, base: bytes | None, ours: bytes, theirs: bytes, referee: Referee, rewordings: Mapping[str, str]
    ) -> bytes:
        sides = [decode(data) for data in (base, ours, theirs)]
        merged = {
            key: _merge(key, *(side.get(key) for side in sides), referee=referee)
            for key in sorted({*sides[1], *sides[2]})
        }
        return encode_values(merged) or b""

    def action_of(self, before: bytes | None, after: bytes | None) -> str | None:
        """Return `FINISHED` if Hermes only dropped jobs that had made their last run."""
        old, new = decode(before), decode(after)
        finished = {key for key in old.keys() - new.keys() if self._has_finished(key, old[key])}
        rest = {key: job for key, job in old.items() if key not in finished}
        return FINISHED if finished and rest == new else None

    def _has_finished(self, key: str, job: Definition) -> bool:
        """Go by its outputs: removing a job deletes them, and its last run does not."""
        times = job.get("times")
        return isinstance(times, int) and self._count_runs(key) >= min(max(times, 1), _KEPT_OUTPUTS)

    def _count_runs(self, key: str) -> int:
        with suppress(OSError, ValueError):
            if key.isalnum():
                return sum(
                    file.suffix == ".md" for file in (self._home.path / cron_file.OUTPUT / key).iterdir()
                )
        return 0


def _merge(
    key: str, base: Definition | None, ours: Definition | None, theirs: Definition | None, *, referee: Referee
) -> object:
    """Merge one job. One that is removed on one side and edited on the other is chosen whole."""
    if base is None or ours is None or theirs is None:
        return _choose(name_of(key, ours or theirs or {}), base, ours, theirs, referee)
    merged = {
        field: _choose(
            f"{name_of(key, theirs)}, {field}", base.get(field), ours.get(field), theirs.get(field), referee
        )
        for field in sorted({*ours, *theirs})
    }
    return {field: value for field, value in merged.items() if value is not None}


def _choose(label: str, base: object, ours: object, theirs: object, referee: Referee) -> object:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    shown = (
        None if v is None else f"{label}: {v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}"
        for v in (base, ours, theirs)
    )
    return ours if referee.choose(*shown) == "ours" else theirs
