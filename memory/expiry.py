"""Expiry dates: the last day on which an entry holds.

A date is a record named by the entry's lineage. So it follows the entry through rewording and moves, whoever
makes them, and holds none of its text.
"""

from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.lineage import Place
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.records import RecordFolder
from hermes_web.workspace import Workspace
from memory import service
from memory.queries import entry_id, match
from memory.stores import Store

RECORDS = RecordFolder(f"{OWN_FOLDER}/expiry", 1)


def by_lineage(workspace: Workspace) -> dict[str, date]:
    """Return every date. That of a removed entry stays, for when the removal is undone."""

    def parse(path: str, data: bytes | None) -> tuple[str, date]:
        return PurePosixPath(path).stem, date.fromisoformat(RECORDS.decode(data)["until"])

    return dict(RECORDS.read_all(workspace, parse))


def by_place(workspace: Workspace) -> dict[Place, date]:
    """Return the dates of the entries that exist, as last recorded."""
    events = ((workspace.log.last_event(lineage), day) for lineage, day in by_lineage(workspace).items())
    return {event.after: day for event, day in events if event and event.after}


def by_entry_id(workspace: Workspace) -> dict[str, date]:
    with suppress(Refusal):  # Memory stays readable when its history is not.
        return {entry_id(*place): day for place, day in by_place(workspace).items()}
    return {}


def parse_day(typed: str) -> date | None:
    """Return the typed date, or None for nothing or `never`."""
    if typed.strip().lower() in ("", "never"):
        return None
    try:
        return date.fromisoformat(typed.strip())
    except ValueError:
        raise Invalid(msg("“%(day)s” is not a date. Write it like 2027-03-31.", day=typed)) from None


def set_expiry(workspace: Workspace, store: Store, wanted: str, day: date | None) -> Plan:
    """Plan to give an entry its last day, or with None to take it away."""
    workspace.ledger.catch_up(["memory"])
    service.read_for_edit(workspace, store)  # Refuses a file that cannot be read.
    lineages = {text: key for key, text in workspace.log.entries(store.path).items()}
    lineage = lineages[match(store, list(lineages), wanted)]
    if day:
        return Plan([RECORDS.put(workspace, lineage, {"until": day.isoformat()})], "expiry")
    return Plan(list(filter(None, [RECORDS.remove(workspace, lineage)])), "expiry")
