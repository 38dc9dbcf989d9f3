"""Pinned entries that something else has changed or removed."""

from datetime import datetime
from functools import partial

from hermes_web.errors import NotFound, Refusal
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change, Filter
from hermes_web.inbox.item import Action, Decision, Item, Review, Risk, Source
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace
from memory import pins, stores

_BROKEN = Risk(
    "pin_broken", 100, msg("Broken pin"), msg("New conversations no longer get the text that you pinned.")
)


def explained(workspace: Workspace) -> set[str]:
    """The changes that did nothing but break a pin. The pin's item stands for them."""
    causes = (_cause(workspace, pin) for pin in pins.broken(workspace))
    return {change.id for change in causes if change and _is_all_of(change)}


def _broken(workspace: Workspace) -> dict[str, pins.Pin]:
    return {f"pin-{pin.lineage}": pin for pin in pins.broken(workspace)}


def _cause(workspace: Workspace, pin: pins.Pin) -> Change | None:
    return workspace.log.latest(Filter(lineage=pin.lineage))


def _is_all_of(change: Change) -> bool:
    return len(change.events) == len(change.files) == 1


def _describe(workspace: Workspace, item_id: str) -> Item:
    if not (pin := _broken(workspace).get(item_id)):
        raise NotFound(msg("That pinned entry is back as it was."))
    cause, file = _cause(workspace, pin), stores.file_name(pin.path)
    reviewed = [cause.id] if cause and _is_all_of(cause) else []
    if pins.successor(workspace, pin):
        summary, keep = msg("A pinned entry of %(file)s was changed", file=file), msg("Pin the new text")
    else:
        summary, keep = msg("A pinned entry was removed from %(file)s", file=file), msg("Let it go")
    return Item(
        item_id,
        "pin_broken",
        summary,
        cause.time if cause else datetime.now().astimezone(),
        {
            "undo": Action(msg("Put it back"), lambda: Decision(pins.put_back(workspace, pin), reviewed)),
            "keep": Action(keep, lambda: Decision(pins.accept(workspace, pin), reviewed)),
        },
        partial(_examine, workspace, pin),
        _note(workspace, pin),
        cause,
    )


def _examine(workspace: Workspace, pin: pins.Pin) -> Review:
    event = EntryEvent(pin.lineage, Place(pin.path, pin.text), pins.successor(workspace, pin))
    obstacle = None
    try:
        save(workspace, pins.put_back(workspace, pin), dry_run=True)
    except Refusal as refusal:
        obstacle = refusal.code, refusal.message
    return Review(Differences([event], (), ()), [_BROKEN], obstacle)


def _note(workspace: Workspace, pin: pins.Pin) -> Message | None:
    if not pins.is_made_by_user(workspace, pin):
        return msg("Another program wrote this pin. Put the text back only if you recognise it.")
    if pin.put_back and pins.has_given_up(workspace, pin):
        return msg(
            "It was put back %(times)s times within a day, and changed again each time. "
            "Tell the agent why the rule stands.",
            times=pins.MAX_PUT_BACKS_PER_DAY,
        )
    return None


SOURCE = Source(lambda workspace: list(_broken(workspace)), _describe)
