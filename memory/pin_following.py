"""Pins go along with the user's own edits, moves and undos, in the same change as the entry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hermes_web.history import lineage
from hermes_web.history.allowlist import is_within
from hermes_web.history.lineage import EntryEvent, Keyed, Place
from hermes_web.history.plan import Edit, Plan
from hermes_web.text.merge import Referee
from hermes_web.workspace import Workspace
from memory import pins, stores
from memory.format import decode


def amend(workspace: Workspace, plan: Plan) -> Plan:
    """The user's plan, with the edits that keep pins on their entries."""
    if not any(stores.holds_entries(edit.path) for edit in plan.edits):
        return plan
    edits = list(plan.edits)
    undone = workspace.log.get(plan.target) if plan.action == "revert" and plan.target else None
    if undone and undone.actor == "you":
        # Worked out afresh, these cannot clash with what happened to a pin since.
        edits = [edit for edit in edits if not is_within(edit.path, pins.FOLDER)]
    gone = [
        pins.with_lineage(workspace, pin)
        for file in (undone.files if undone else ())
        if not file.after and (pin := pins.parse(file.path, workspace.log.read(file.before)))
    ]
    present = pins.read_all(workspace)
    if present or gone:
        events, taken = _events(workspace, plan), {edit.path for edit in edits}
        returning = {event.lineage: event.after for event in events if event.after and not event.before}
        following = [
            *_following(workspace, present, events, plan),
            *(_edit(workspace, pin, returning[pin.lineage]) for pin in gone if pin.lineage in returning),
        ]
        edits += {edit.path: edit for edit in following if edit.path not in taken}.values()
    return replace(plan, edits=edits)


def _following(
    workspace: Workspace, present: Sequence[pins.Pin], events: Sequence[EntryEvent], plan: Plan
) -> Iterator[Edit]:
    by_place = {event.before: event for event in events}
    by_lineage = {event.lineage: event for event in events if event.before}
    for pin in present:
        event = by_place.get(Place(pin.path, pin.text))
        # A broken pin follows only a deliberate edit: an undo may stop short of the pinned text.
        if not event and plan.action == "edit":
            event = by_lineage.get(pin.lineage)
        if event:
            yield _edit(workspace, pin, event.after)


def _edit(workspace: Workspace, pin: pins.Pin, place: Place | None) -> Edit:
    data = replace(pin, path=place.path, text=place.text).encode() if place else None
    return Edit(pin.file, workspace.ledger.read(pin.file), data)


def _events(workspace: Workspace, plan: Plan) -> list[EntryEvent]:
    """What the plan will do to entries, once it is merged with the files as they are."""
    ledger = workspace.ledger
    old: dict[str, Keyed] = {}
    new: dict[str, list[str]] = {}
    for edit in (edit for edit in plan.edits if stores.holds_entries(edit.path)):
        now, referee = ledger.read(edit.path), Referee(edit.path, plan.choices, [])
        after = decode(ledger.formats.merge(edit.base, edit.data, now, referee, plan.rewordings))
        if after is not None:
            old[edit.path], new[edit.path] = ledger.log.entries(edit.path), after
    ids = lineage.assign(old, new, plan.rewordings, ledger.log.lineages_of)
    return list(lineage.events(old, {path: dict(zip(ids[path], new[path], strict=True)) for path in new}))
