"""Describing where a text stands without showing it."""

from hermes_web.features.forget.place import Copy
from hermes_web.text import secrets
from hermes_web.text.encoding import bad_bytes
from hermes_web.text.scrub import PLACEHOLDER, Scrubber

_SIDE = 40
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
    before, after = (" ".join(secrets.mask(s).split("\n")) for s in (before[-_CONTEXT:], after[:_CONTEXT]))
    opening, closing = ("…" if len(side) > _SIDE else "" for side in (before, after))
    return f"{opening}{before[-_SIDE:]}{PLACEHOLDER}{after[:_SIDE]}{closing}".strip()
