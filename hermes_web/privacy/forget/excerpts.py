"""Describing where a text stands without showing it."""

import re

from hermes_web.privacy.forget.place import Copy
from hermes_web.text import secrets
from hermes_web.text.encoding import bad_bytes
from hermes_web.text.scrub import PLACEHOLDER, Scrubber

_SIDE = 40
_BREAK = re.compile(r"\n[§═]*\r?\n")
# Enough for a neighbouring secret to be recognised, and so masked, before the excerpt is cut.
_CONTEXT = 4000


def copy_in(scrubber: Scrubber, name: str, data: bytes) -> Copy | None:
    if not (count := scrubber.count(data)):
        return None
    return Copy(scrubber.text(name), count, "" if bad_bytes(data) else excerpt(scrubber, data.decode()))


def excerpt(scrubber: Scrubber, text: str) -> str:
    scrubbed = scrubber.text(text.replace(PLACEHOLDER, "…"))
    before, found, after = scrubbed.partition(PLACEHOLDER)
    if not found:
        return ""
    return between(secrets.mask(before[-_CONTEXT:]), PLACEHOLDER, secrets.mask(after[:_CONTEXT]))


def between(before: str, middle: str, after: str) -> str:
    """One line, which stays within the entry or paragraph. Both sides must be masked already."""
    before, after = _BREAK.split(before)[-1], _BREAK.split(after)[0]
    opening, closing = ("…" if len(side) > _SIDE else "" for side in (before, after))
    return " ".join(f"{opening}{before[-_SIDE:]}{middle}{after[:_SIDE]}{closing}".split())
