"""The `environments` key of a skill's header, by which Hermes 0.19 offers a skill only where it is of use."""

from collections.abc import Collection
from pathlib import Path

from hermes_web.hermes.config import Config

_KNOWN = frozenset({"kanban", "docker", "s6"})
_MARKERS = {"docker": ("/.dockerenv", "/run/.containerenv"), "s6": ("/run/s6", "/package/admin/s6-overlay")}


def active(settings: Config) -> set[str]:
    """Return the environments of an ordinary conversation, supposing that Hermes runs where we do."""
    found = {name for name, markers in _MARKERS.items() if any(Path(marker).exists() for marker in markers)}
    toolsets = settings.get("toolsets")
    return found | {"kanban"} if isinstance(toolsets, list | str) and "kanban" in toolsets else found


def admit(wanted: Collection[str], present: Collection[str]) -> bool:
    """Return whether a skill that names these is offered. A name that Hermes does not know hides nothing."""
    return not wanted or any(name in present or name not in _KNOWN for name in wanted)
