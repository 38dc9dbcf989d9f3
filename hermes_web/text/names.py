"""Names that another program gives itself, made fit to store and to show."""

import re

from hermes_web.text import secrets

MAX_CHARS = 40
_LOOKED_AT = 400


def plain_name(given: str) -> str:
    """Without quotes, markup or control characters, so that it cannot pass for part of our own sentence."""
    words = re.findall(r"[\w.@/+•-]+", secrets.mask(given[:_LOOKED_AT]))
    return " ".join(words)[:MAX_CHARS].strip()
