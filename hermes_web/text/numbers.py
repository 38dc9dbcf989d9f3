"""Whole numbers as people type them."""

import re
import unicodedata

_MAX_LENGTH = 24
_NUMBER = re.compile(r"\d+|[1-9]\d{0,2}([, _'])\d{3}(?:\1\d{3})*")


def whole_number(text: str, otherwise: int = -1) -> int:
    """Return the number in `3000`, `3,000`, `3 000` or `３，０００`, else `otherwise`.

    A separator counts only between groups of three: `1,5` and `3.000` may be fractions, and are not guessed.
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if len(text) > _MAX_LENGTH or not _NUMBER.fullmatch(text):
        return otherwise
    return int(re.sub(r"\D", "", text))
