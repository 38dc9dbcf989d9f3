"""Inbox items for pinned entries that something else changed or removed."""

from datetime import datetime
from functools import partial

from hermes_web.errors import NotFound, Refusal
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change, Filter
from hermes_web.inbox_items import Action, Decision, Item, Review, Risk, Source
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace
from memory import pins, stores

_BROKEN_PIN = Risk(
    "pin_broken", 100, msg("Broken pin"), msg("New conversations no longer get the text that you pinned.")
)


def changes_shown(workspace: Workspace) -> frozenset[str]:
    """Return the changes that did nothing but break a pin. The pin's item stands for them."""
    causes = (_breaking_change(workspace, pin) for pin in pins.broken(workspace))
    return frozenset(change.id for change in causes if change and _is_single_edit(change))


def _broken_pins(workspace: Workspace) -> dict[str, pins.Pin]:
    return {f"pin-{pin.lineage}": pin for pin in pins.broken(workspace)}


def _breaking_change(workspace: Workspace, pin: pins.Pin) -> Change | None:
    return workspace.log.latest(Filter(lineage=pin.lineage))


def _is_single_edit(change: Change) -> bool:
    return len(change.events) == len(change.files) == 1


def _pin_item(workspace: Workspace, item_id: str) -> Item:
    if not (pin := _broken_pins(workspace).get(item_id)):
        raise NotFound(msg("That pinned entry is back as it was."))
    cause, file = _breaking_change(workspace, pin), stores.file_name(pin.path)
    reviewed = [cause.id] if cause and _is_single_edit(cause) else []
    if pins.successor(workspace, pin):
        summary, keep = msg("A pinned entry of %(file)s was changed", file=file), msg("Pin the new text")
    else:
        summary, keep = msg("A pinned entry was removed from %(file)s", file=file), msg("Leave it out")
    return Item(
        item_id,
        "pin_broken",
        summary,
        cause.time if cause else datetime.now().astimezone(),
        {
            "undo": Action(msg("Bring back"), lambda: Decision(pins.put_back(workspace, pin), reviewed)),
            "keep": Action(keep, lambda: Decision(pins.accept(workspace, pin), reviewed)),
        },
        partial(_review_pin, workspace, pin),
        _pin_note(workspace, pin),
        cause,
    )


def _review_pin(workspace: Workspace, pin: pins.Pin) -> Review:
    event = EntryEvent(pin.lineage, Place(pin.path, pin.text), pins.successor(workspace, pin))
    obstacle = None
    try:
        save(workspace, pins.put_back(workspace, pin), dry_run=True)
    except Refusal as refusal:
        obstacle = refusal.code, refusal.message
    return Review(Differences([event], (), ()), [_BROKEN_PIN], obstacle)


def _pin_note(workspace: Workspace, pin: pins.Pin) -> Message | None:
    if not pins.is_made_by_user(workspace, pin):
        return msg("Another program wrote this pin. Put the text back only if you recognise it.")
    if pin.put_back and pins.has_given_up(workspace, pin):
        return msg(
            "It was put back %(times)s times within a day, and changed again each time. "
            "Tell the agent why the rule stands.",
            times=pins.MAX_PUT_BACKS_PER_DAY,
        )
    return None


BROKEN_PINS = Source(lambda workspace: list(_broken_pins(workspace)), _pin_item)
