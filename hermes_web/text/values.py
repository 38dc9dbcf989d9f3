"""The numbers, days and months in a text, each spelt one way whatever the language."""

import re

PATTERN = re.compile(
    r"(?<![\d.])(?:(?<!\w)-)?\d+(?:[.:]\d+)*|(?:周|星期|礼拜)[一二三四五六日天]"
    r"|[零一二两三四五六七八九十百千万]+(?=[点天周月年岁次个条分秒小号字])"
    r"|\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day(?=s?\b)|(?:two|three|four|five|six|seven|eight|nine|ten"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b)"
)
_DAYS = dict(
    zip("一二三四五六日天", ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun", "sun"), strict=True)
)
_ENGLISH = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {"两": 2} | {
    word: number
    for words in (enumerate("零一二三四五六七八九十"), enumerate(_ENGLISH, 2))
    for number, word in words
}
_FULL_HOUR = re.compile(r"0?(\d\d?):00")


def find(folded: str) -> frozenset[str]:
    return frozenset(map(_spelt, PATTERN.findall(folded)))


def _spelt(value: str) -> str:
    if value.startswith(("周", "星期", "礼拜")):
        return f"{_DAYS[value[-1]]}day"
    if hour := _FULL_HOUR.fullmatch(value):
        return hour[1]
    return str(_NUMBERS.get(value, value))
