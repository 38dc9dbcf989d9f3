"""The `name:value` filters of a search query."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

NAMES = ("role", "source", "tool", "in", "before", "after")
ROLES = ("user", "assistant", "tool", "system")

_CALENDAR = re.compile(r"(\d{4})(?:[-/.年](\d{1,2})(?:[-/.月](\d{1,2}))?)?[年月日]?")
_AGO = re.compile(r"(\d{1,4})(d|w|mo|y)")
_DAYS = {"d": 1, "w": 7, "mo": 30, "y": 365}
_NAMED_DAYS = {"today": "0d", "yesterday": "1d", "今天": "0d", "昨天": "1d"}


@dataclass(frozen=True)
class Filter:
    name: str
    value: str
    negated: bool = False
    span: tuple[int, int] = (0, 0)
    """Where it stands in the query as typed."""

    def __str__(self) -> str:
        value = f'"{self.value}"' if " " in self.value else self.value
        return f"{'-' if self.negated else ''}{self.name}:{value}"


def is_filter(name: str, value: str) -> bool:
    """Anything else, such as `before:lunch` or `http://host`, is text to search for."""
    if name in ("before", "after"):
        return start_of_day(value) is not None
    return value.lower() in ROLES if name == "role" else name in NAMES and bool(value.strip())


def start_of_day(value: str) -> datetime | None:
    """Local midnight on `2026-03-01`, `2026-03`, `2026`, `today`, or `7d`, `2w`, `3mo`, `1y` ago."""
    value = _NAMED_DAYS.get(value.lower(), value.lower())
    try:
        if ago := _AGO.fullmatch(value):
            day = datetime.now().astimezone().date() - timedelta(int(ago[1]) * _DAYS[ago[2]])
        elif calendar := _CALENDAR.fullmatch(value):
            day = date(*(int(part or 1) for part in calendar.groups()))
        else:
            return None
        return datetime.combine(day, time()).astimezone()
    except (ValueError, OverflowError, OSError):
        return None
