"""Which skills a change enabled, disabled, pinned or unpinned. It touches none of their own files."""

from collections.abc import Iterator
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.history import formats
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.log import Change
from hermes_web.text import secrets
from skills import records

_ACTIONS = ("enable", "disable", "pin-skill", "unpin-skill")


def skills(change: Change) -> list[str]:
    """Their names, in order. Empty for any other kind of change."""
    differing: set[tuple[str, str]] = set()
    if change.action in _ACTIONS:
        with suppress(Refusal, ValueError):  # A damaged history must not hide the rest of the list.
            for path, before, after in change.files:
                if path in PROJECTED:
                    differing |= set(_switches(change.read(before))) ^ set(_switches(change.read(after)))
    return sorted({secrets.mask(name) for _, name in differing})


def _switches(data: bytes | None) -> Iterator[tuple[str, str]]:
    """Each switch that is set, with the skill's name."""
    values = formats.decode_values(data)
    yield from (("disabled", name) for name in records.names(values.get(records.DISABLED)))
    for platform, names in records.disabled_by_platform(values.get(records.PLATFORM_DISABLED)).items():
        yield from ((f"disabled on {platform}", name) for name in names)
    yield from (("pinned", key.removesuffix(".pinned")) for key in values if key.endswith(".pinned"))
