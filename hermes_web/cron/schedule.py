"""A job's schedule as a sentence, such as "Monday to Friday at 09:00"."""

import re
from collections.abc import Sequence

from hermes_web.hermes import cron_file
from hermes_web.hermes.cron_file import Definition
from hermes_web.message import Message, listed, msg, msg_n

_WEEKDAYS = (
    msg("Monday"),
    msg("Tuesday"),
    msg("Wednesday"),
    msg("Thursday"),
    msg("Friday"),
    msg("Saturday"),
    msg("Sunday"),
)
_NUMBERS = {
    name: str(number)
    for names, first in (
        ("sun mon tue wed thu fri sat", 0),
        ("jan feb mar apr may jun jul aug sep oct nov dec", 1),
    )
    for number, name in enumerate(names.split(), first)
}
_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
_PART = re.compile(r"(?:\*|([0-9]{1,2})(?:-([0-9]{1,2}))?)(?:/([1-9][0-9]?))?")
_MOST_LISTED = 6


def describe(job: Definition) -> Message | str:
    """Return the schedule in words, or as Hermes shows it if no short sentence says the same."""
    schedule = job.get("schedule")
    fields = schedule if isinstance(schedule, dict) else {"expr": schedule}
    if when := cron_file.single_run_time(job):
        return msg("Once, at %(time)s", time=f"{when:%Y-%m-%d %H:%M}")
    if isinstance(minutes := fields.get("minutes"), int) and minutes > 0:
        return _every(minutes)
    return _describe_expression(str(fields.get("expr"))) or cron_file.schedule_of(job)


def _every(minutes: int) -> Message:
    if minutes % (24 * 60) == 0:
        return msg_n("Every day", "Every %(count)s days", minutes // (24 * 60))
    if minutes % 60 == 0:
        return msg_n("Every hour", "Every %(count)s hours", minutes // 60)
    return msg_n("Every minute", "Every %(count)s minutes", minutes)


def _describe_expression(expression: str) -> Message | None:
    parts = _ALIASES.get(expression, expression).lower().split()
    values = [_expand(part, *limits) for part, limits in zip(parts, _RANGES, strict=False)]
    if len(parts) != len(_RANGES) or not all(values):
        return None
    minutes, hours, dates, months, weekdays = values
    if parts[2] != "*" and parts[4] != "*":  # Either of the two is then enough for a run.
        return None
    if not (days := _describe_days(dates, months, sorted({(day - 1) % 7 for day in weekdays}))):
        return None
    if len(minutes) * len(hours) <= _MOST_LISTED:
        times = listed([f"{hour:02}:{minute:02}" for hour in hours for minute in minutes])
        return msg("%(days)s at %(times)s", days=days, times=times)
    runs = [hour * 60 + minute for hour in hours for minute in minutes]
    if runs != list(range(runs[0], runs[-1] + 1, runs[1] - runs[0])):
        return None
    return msg(
        "%(every)s from %(first)s to %(last)s · %(days)s",
        every=_every(runs[1] - runs[0]),
        first=f"{hours[0]:02}:{minutes[0]:02}",
        last=f"{hours[-1]:02}:{minutes[-1]:02}",
        days=days,
    )


def _describe_days(dates: Sequence[int], months: Sequence[int], weekdays: Sequence[int]) -> Message | None:
    """Say on which days a job runs. `weekdays` count from 0 for Monday."""
    if len(months) < 12:
        if len(dates) > _MOST_LISTED or len(weekdays) < 7:
            return None
        return msg("Day %(dates)s of month %(months)s", dates=listed(dates), months=listed(months))
    if len(dates) < 31:
        return msg("Day %(dates)s of each month", dates=listed(dates)) if len(dates) <= _MOST_LISTED else None
    if len(weekdays) == 7:
        return msg("Daily")
    if len(weekdays) > 2 and weekdays[-1] - weekdays[0] == len(weekdays) - 1:
        return msg("%(first)s to %(last)s", first=_WEEKDAYS[weekdays[0]], last=_WEEKDAYS[weekdays[-1]])
    return msg("Every %(weekdays)s", weekdays=listed([_WEEKDAYS[day] for day in weekdays]))


def _expand(field: str, least: int, most: int) -> list[int]:
    """Return the values that one field of a cron expression stands for, or none if it is not understood."""
    values: set[int] = set()
    for part in re.sub("[a-z]+", lambda name: _NUMBERS.get(name[0], name[0]), field).split(","):
        if not (found := _PART.fullmatch(part)):
            return []
        first, last, step = found.groups()
        start, end = int(first or least), int(last or (first if first and not step else most))
        if not least <= start <= end <= most:
            return []
        values.update(range(start, end + 1, int(step or 1)))
    return sorted(values)
