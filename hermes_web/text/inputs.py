"""Parsing numbers, paths and times as people type them."""

import re
import unicodedata
from datetime import datetime, timedelta

from hermes_web.errors import Invalid
from hermes_web.message import msg

_MAX_LENGTH = 24
_NUMBER = re.compile(r"\d+|[1-9]\d{0,2}([, _'])\d{3}(?:\1\d{3})*")


_AGO = re.compile(r"(\d{1,5}) *(m|min|minute|h|hour|d|day|w|week)s?(?: +ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def whole_number(text: str, otherwise: int = -1) -> int:
    """Return the number in `3000`, `3,000`, `3 000` or `３，０００`, else `otherwise`.

    A separator counts only between groups of three: `1,5` and `3.000` may be fractions, and are not guessed.
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if len(text) > _MAX_LENGTH or not _NUMBER.fullmatch(text):
        return otherwise
    return int(re.sub(r"\D", "", text))


def typed_path(text: str) -> str:
    """Return a path without the quotes that Windows copies with it, and with `~` for a Chinese keyboard's."""
    return re.sub(r"^～(?=[/\\]|$)", "~", text.strip().strip('"'))


def parse_time(text: str, *, end_of_day: bool = False) -> datetime:
    """Parse a time, which is local unless it has an offset. A day alone means its start, or its end."""
    text, now = text.strip(), datetime.now().astimezone()
    days = {"today": now.date(), "yesterday": now.date() - timedelta(days=1)}
    try:
        if ago := _AGO.fullmatch(text.lower()):
            return now - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
        text = str(days.get(text.lower(), text))
        if end_of_day and len(text) <= len("2026-01-31"):
            text += "T23:59:59"
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError) as error:
        raise Invalid(
            msg(
                "“%(text)s” is not a time. Write it like 2026-03-01, 2026-03-01T14:30, yesterday or 3d.",
                text=text,
            )
        ) from error
