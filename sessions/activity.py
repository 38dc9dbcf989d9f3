"""Counting conversations by day, week or month, for the activity chart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

_MIN_DAYS = 30
_MAX_PERIODS = 70


@dataclass(frozen=True)
class Period:
    start: date
    end: date
    """The day after its last."""
    count: int

    @property
    def last_day(self) -> date:
        return self.end - timedelta(1)


def periods(days: Sequence[date]) -> list[Period]:
    """Up to the latest of the days, in the smallest unit that shows them all."""
    if not days:
        return []
    counts = Counter(days)
    first, last = min(min(counts), max(counts) - timedelta(_MIN_DAYS - 1)), max(counts)
    span = (last - first).days
    if span < _MAX_PERIODS:
        starts = [first + timedelta(number) for number in range(span + 1)]
    elif span < 7 * (_MAX_PERIODS - 1):
        monday = first - timedelta(first.weekday())
        starts = [monday + timedelta(7 * number) for number in range((last - monday).days // 7 + 1)]
    else:
        months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
        starts = [date(month // 12, month % 12 + 1, 1) for month in months[-_MAX_PERIODS:]]
    return [
        Period(start, end, sum(count for day, count in counts.items() if start <= day < end))
        for start, end in pairwise([*starts, last + timedelta(1)])
    ]
