"""Finding the days that a question is about: "on 3 May", "last March", "two weeks ago", 5月2日, 上周."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_HAN_DIGITS = "一二三四五六七八九"
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS_BACK = {"this": 0, "last": 1, "这": 0, "本": 0, "今": 0, "上": 1, "昨": 1, "去": 1, "上上": 2, "前": 2}
_YEARS_SEARCHED = 10
"""A date without a year stands for that date in each of so many years."""

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_THEN_YEAR = rf"(?:,? ?(?:of )?(?:{_YEAR}|(?P<back>last|this) year))?"
_NUMBER = rf"(?:\d{{1,2}}|[{_HAN_DIGITS}两十]{{1,3}})"
_HAN_YEAR = rf"(?:{_YEAR} ?年|(?P<back>[今去前])年)"
_HAN_WEEK = "(?:周|星期|礼拜)"

_TIME_WORDS = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|{'|'.join(_WEEKDAYS)}"
    r"|(?:last|next|this|past) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter)"
    r"|(?:day|week|month|year)s)\b|[今昨前明后][天晚年]|[上下这]个?(?:周|星期|月)|最近|\d[月号日]"
)


@dataclass(frozen=True)
class Period:
    """Whole days, from the first to the last."""

    first: date
    last: date


def find_periods(folded: str, today: date) -> tuple[list[Period], str]:
    """Return the periods that a folded text names, and the text without them."""
    periods: list[Period] = []
    for pattern, read in _FORMS:
        for found in pattern.finditer(folded):
            with suppress(ValueError):  # No such day: it stays text.
                if named := list(read(found.groupdict(), today)):
                    periods += named
                    folded = folded[: found.start()] + " " * len(found[0]) + folded[found.end() :]
    return list(dict.fromkeys(periods)), folded


def mentions_time(folded: str) -> bool:
    """Return whether a text says when something happened, or for how long."""
    return bool(_TIME_WORDS.search(folded))


_Parts = dict[str, str]


def _calendar_date(parts: _Parts, today: date) -> Iterator[Period]:
    """Read a day, a month or a year."""
    if parts.get("year") or parts.get("back"):
        years = [int(parts.get("year") or today.year - _STEPS_BACK[parts["back"]])]
    else:
        years = [today.year - back for back in range(_YEARS_SEARCHED)]
    for year in years:
        if not parts.get("month"):
            yield Period(date(year, 1, 1), date(year, 12, 31))
        elif not parts.get("day"):
            yield _month(year, _number(parts["month"]))
        elif (day := _number(parts["day"])) <= (month := _month(year, _number(parts["month"]))).last.day:
            yield Period(month.first.replace(day=day), month.first.replace(day=day))


def _latest_month(parts: _Parts, today: date) -> Iterator[Period]:
    """Read "last March": the latest one that is over."""
    month = _number(parts["month"])
    yield _month(today.year - (month >= today.month), month)


def _weekday(parts: _Parts, today: date) -> Iterator[Period]:
    """Read "last Friday", the latest one, or 上周五, the one in last week."""
    if parts["weekday"] in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7
    else:
        weekday = min("一二三四五六日天".index(parts["weekday"]), 6)
        back = today.weekday() - weekday + 7 * _STEPS_BACK[parts["back"]]
    yield Period(today - timedelta(back), today - timedelta(back))


def _counted_back(parts: _Parts, today: date) -> Iterator[Period]:
    """Read "yesterday", "last week" or "three months ago"."""
    count = _number(parts["count"]) if parts.get("count") else _STEPS_BACK[parts.get("back", "last")]
    unit = parts.get("unit", "day")
    match _UNITS.get(unit, unit):
        case "year":
            yield Period(date(today.year - count, 1, 1), date(today.year - count, 12, 31))
        case "month":
            year, month = divmod(12 * today.year + today.month - 1 - count, 12)
            yield _month(year, month + 1)
        case "week":
            monday = today - timedelta(today.weekday() + 7 * count)
            yield Period(monday, monday + timedelta(6))
        case _:
            yield Period(today - timedelta(count), today - timedelta(count))


def _month(year: int, month: int) -> Period:
    return Period(date(year, month, 1), date(year, month, monthrange(year, month)[1]))


def _number(word: str) -> int:
    """Return the value of digits, an English number or month, or a Chinese number below 100."""
    if word.isdecimal():
        return int(word)
    if word.isascii():
        return 1 if word == "a" else 1 + (_COUNTS.index(word) if word in _COUNTS else _MONTHS.index(word[:3]))
    tens, ten, ones = word.replace("两", "二").rpartition("十")
    return 10 * (_HAN_DIGITS.index(tens) + 1) * len(ten) + (_HAN_DIGITS.index(ones) + 1 if ones else 0)


# The longer forms come first. A month or a year alone needs a word before it: "may" and 2048 are no dates.
_FORMS: list[tuple[re.Pattern[str], Callable[[_Parts, date], Iterator[Period]]]] = [
    (re.compile(pattern, re.ASCII), read)
    for pattern, read in (
        (rf"(?<![\w/.-]){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?![\w/-])", _calendar_date),
        (rf"{_HAN_YEAR}?(?P<month>{_NUMBER}) ?月份?(?: ?(?P<day>{_NUMBER})(?: ?[日号])?)?", _calendar_date),
        (rf"\b{_DAY} (?:of )?{_MONTH}{_THEN_YEAR}", _calendar_date),
        (rf"\b{_MONTH} (?:the )?{_DAY}{_THEN_YEAR}", _calendar_date),
        (rf"\b{_MONTH},? (?:of )?(?:{_YEAR}|(?P<back>last|this) year)", _calendar_date),
        (rf"\blast {_MONTH}", _latest_month),
        (rf"\b(?P<back>this) {_MONTH}", _calendar_date),
        (rf"\b(?:in|during|of|early|late|mid|around)[ -]{_MONTH}", _calendar_date),
        (rf"\b(?:in|during) {_YEAR}", _calendar_date),
        (_HAN_YEAR, _calendar_date),
        (rf"\b(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday),
        (rf"(?P<back>上上|[上这本])个?{_HAN_WEEK}(?P<weekday>[一二三四五六日天])", _weekday),
        (rf"\b(?P<count>\d\d?|a|{'|'.join(_COUNTS)}) (?P<unit>day|week|month|year)s? ago\b", _counted_back),
        (rf"(?P<count>{_NUMBER}) ?个?(?P<unit>[天月年]|{_HAN_WEEK})[之以]?前", _counted_back),
        (r"\b(?P<back>last|this) (?P<unit>week|month|year)(?:end)?\b", _counted_back),
        (rf"(?P<back>上上|[上这本])个?(?P<unit>月|{_HAN_WEEK})末?", _counted_back),
        (r"(?P<back>[今昨前])[天晚]", _counted_back),
        (r"\b(?:yesterday|last night)\b", _counted_back),
        (r"\b(?:today|this morning)\b", lambda _, today: iter([Period(today, today)])),
    )
]
