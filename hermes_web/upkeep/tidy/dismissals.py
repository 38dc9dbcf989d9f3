"""What the user does not want raised again: suggestions and refused writes, each by a digest without text."""

import hashlib
from collections.abc import Iterable

from hermes_web.errors import NotFound
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.records import RecordFolder
from hermes_web.workspace import Workspace

DISMISSALS = RecordFolder(f"{OWN_FOLDER}/tidy/dismissed", 1)


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def dismissed_ids(workspace: Workspace) -> set[str]:
    return set(DISMISSALS.ids(workspace))


def plan_dismissal(workspace: Workspace, wanted: str) -> Plan:
    """Plan to hide a suggestion or a refused write. Dismissing it again changes nothing."""
    if wanted in dismissed_ids(workspace):
        return Plan(action="dismiss")
    return Plan([DISMISSALS.add(wanted, {})], "dismiss")


def undismiss(workspace: Workspace, wanted: str) -> Plan:
    """Plan to show a dismissed suggestion again."""
    if wanted not in dismissed_ids(workspace) or not (edit := DISMISSALS.remove(workspace, wanted)):
        raise NotFound(msg("“%(id)s” is not among the dismissed suggestions.", id=wanted))
    return Plan([edit], "undismiss")


def not_suggested(wanted: str) -> NotFound:
    """Return the error for an id that is no longer among the suggestions."""
    return NotFound(
        msg(
            "“%(id)s” is not among the suggestions. Memory may have changed meanwhile; look at them again.",
            id=wanted,
        )
    )
