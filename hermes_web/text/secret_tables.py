"""Passwords and keys in tables, where a heading far from the value gives it away."""

import re
from collections.abc import Iterator

from hermes_web.text import secret_checks as checks

_PASSWORD = r"pass(?:word|wd|phrase)|pwd|密码|密碼|口令"
_KEY = r"key|token|secret|密钥|密鑰|金鑰|令牌"
_HEADING = re.compile(
    rf"(?i)(?:[\w-]{{1,20}}[ _]|[一-鿿]{{1,6}}|api|app)?(?:(?P<password>{_PASSWORD})|{_KEY})"
)
_USER_HEADING = re.compile(r"(?i)user(?: ?name)?|login|account|ssid|用[户戶]名?|[账帐帳][号號户戶]")
_ENDS_A_CELL = re.compile(rf"(?:{_PASSWORD}|{_KEY})[*`\"]{{0,2}} {{0,40}}(?:[|│\t,]|\r?\n)")
_CELL = re.compile(r"""[\s*`"']*+(?P<value>[!-~]{4,256}?)(?:\*\*)?[`"']?\s*""")
_LONGEST_ROW = 2000


def find(text: str, lowered: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, start and end of each such value in Markdown, CSV or tab-separated rows."""
    done = 0
    for cue in _ENDS_A_CELL.finditer(lowered):
        if cue.start() >= done:
            start, done = text.rfind("\n", 0, cue.start()) + 1, _line_end(text, cue.start())
            separator = next((sign for sign in "|│\t," if sign in text[start:done]), None)
            if separator and done - start < _LONGEST_ROW:
                found, done = _in_table(text, start, separator)
                yield from found


def _in_table(text: str, start: int, separator: str) -> tuple[list[tuple[str, int, int]], int]:
    """Read the rows from `start` on. Return what they hold, and where they end."""
    found, end = [], _line_end(text, start)
    columns: dict[int, re.Match[str]] = {}
    width, has_users = text.count(separator, start, end), False
    while True:
        cells = text[start:end].split(separator)
        names = [cell.strip(' \r*`"') for cell in cells]
        headings = {number: match for number, name in enumerate(names) if (match := _HEADING.fullmatch(name))}
        # In a table of settings, the name stands before the value.
        beside = {number + 1: match for number, match in headings.items()} if separator != "," else {}
        position = start
        for number, cell in enumerate(cells):
            heading = columns.get(number) or beside.get(number)
            value = heading and _CELL.fullmatch(text, position, position + len(cell))
            if heading and value and _is_secret(heading, value, has_users=has_users and number in columns):
                found.append(("password" if heading["password"] else "api_key", *value.span("value")))
            position += len(cell) + 1
        if not columns and not found:
            columns, has_users = headings, any(map(_USER_HEADING.fullmatch, names)) and separator != ","
        following = _line_end(text, end + 1)
        is_rule = text[end + 1 : following].lstrip().startswith(("+-", "├", "┡"))
        if end >= len(text) or not (is_rule or text.count(separator, end, following) == width):
            return found, end
        start, end = end + 1, following


def _is_secret(heading: re.Match[str], value: re.Match[str], *, has_users: bool) -> bool:
    if not re.search("[A-Za-z0-9]", value["value"]):
        return False
    if not heading["password"]:
        is_named = heading[0].lower() != "key" and re.fullmatch(r"[\w+/.~:=-]{16,}", value["value"])
        return bool(is_named) and checks.named_key(value)
    return checks.quoted_password(value) if has_users else checks.strong_password(value)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
