"""Names that another program gives itself, made fit to store and to show."""

import re

from hermes_web.text import secrets

MAX_CHARS = 40
_LOOKED_AT = 400


def plain_name(given: str) -> str:
    """Without quotes, markup or control characters, so that it cannot pass for part of our own sentence."""
    start = given[:_LOOKED_AT]
    # By shape alone: the history reads names from its own records, and must always read them alike.
    words = re.findall(r"[\w.@/+•-]+", secrets.replace(start, secrets.find(start)))
    return " ".join(words)[:MAX_CHARS].strip()
