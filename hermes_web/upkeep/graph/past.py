"""What history knows of a node: the wording it replaced, and the conversations that wrote it."""

from collections.abc import Iterator

from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Filter, Log
from hermes_web.upkeep.graph import wording
from hermes_web.upkeep.graph.model import Link, Node
from memory.queries import entry_id
from skills import layout

_RECENT = 5
"""How many of a node's changes are looked at."""


def former(place: Place, lineage: str) -> Node:
    node_type = wording.type_of(place.text)
    return Node("history", entry_id(*place), node_type, place.text, place.path, lineage, gone=True)


def earlier_wording(log: Log, entry: Node) -> Node | None:
    for event in _events(log, entry):
        if event.before and event.before.text != entry.text:
            return former(event.before, entry.lineage)
    return None


def origins(log: Log, node: Node) -> Iterator[Link]:
    """Each leads to a session, which may since have been deleted."""
    if node.kind == "memory":
        only, part = Filter(lineage=node.lineage), node.lineage
    else:
        only, part = Filter(paths=[layout.in_home(node.id)]), layout.in_home(f"{node.id}/{layout.MAIN}")
    for change_id in log.ids(only, _RECENT):
        if session := log.origin(change_id, part).session_id:
            yield Link(node.key, "came_from", f"session:{session}", "origin")


def _events(log: Log, entry: Node) -> Iterator[EntryEvent]:
    """Latest first. Whole changes are loaded only as a last resort, since one can hold a whole shelf."""
    last = log.last_event(entry.lineage)
    if last and last.before:
        yield last
        first = log.first_event(entry.lineage)
        if first and first.place.text != entry.text:
            changes = log.changes(Filter(lineage=entry.lineage), _RECENT)
            yield from (e for change in changes for e in change.events if e.lineage == entry.lineage)
