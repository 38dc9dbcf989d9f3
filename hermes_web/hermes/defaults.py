"""The defaults of Hermes's settings: those that our plugin reported, else those of a checked release."""

from collections.abc import Mapping
from dataclasses import dataclass

from hermes_web.hermes.version import CHECKED, Identity, Release

_UNTIL_0_20: Mapping[str, object] = {
    "sessions.auto_prune": False,
    "curator.stale_after_days": 30,
    "curator.archive_after_days": 90,
    "curator.prune_builtins": True,
}
_IN_0_22: Mapping[str, object] = {
    "sessions.auto_prune": True,
    "curator.stale_after_days": 14,
    "curator.archive_after_days": 30,
    "curator.prune_builtins": False,
}
"""Only these differ among the checked releases. The readers of the other keys hold the constant default."""


@dataclass(frozen=True)
class Defaults:
    values: Mapping[str, object]
    guessed: frozenset[str] = frozenset()
    """The keys whose value is only that of the nearest release. Show them as unknown."""


def of(hermes: Identity) -> Defaults:
    """Return the defaults of this Hermes, by dotted key."""
    is_newer = hermes.release >= Release.V0_22
    nearest = _IN_0_22 if is_newer else _UNTIL_0_20
    reported = {key: value for key, value in hermes.reported_defaults.items() if isinstance(value, int)}
    is_certain = hermes.checked == CHECKED[-1] if is_newer else hermes.shown is not None
    guessed = frozenset() if is_certain else frozenset(nearest.keys() - reported.keys())
    return Defaults({**nearest, **reported}, guessed)
