"""What sync held back: conflicts, merges that cannot be written, and another machine's settings."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial

from hermes_web.errors import NotFound, OverLimit
from hermes_web.history import unreviewed
from hermes_web.history.allowlist import is_within
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change
from hermes_web.history.plan import Plan, Revision
from hermes_web.inbox import risks
from hermes_web.inbox.item import Action, Decision, Item, Review, Risk, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.sync import service, settings, sides, status
from hermes_web.sync.sides import Held, is_script
from hermes_web.text.merge import Side
from hermes_web.timeline.changes import differences
from hermes_web.timeline.changes.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from memory import stores

_HELD = Risk("sync_held", 70, msg("Not synced"), msg("Until you decide, each machine keeps its own version."))
_DIRECTION = msg("What only this machine has is shown as removed, and the other machine's version as added.")
_TAKE, _KEEP = msg("Take the other version"), msg("Keep this machine's")


def _waiting(workspace: Workspace) -> list[str]:
    return [held.id for held in status.held(workspace)]


def _describe(workspace: Workspace, item_id: str) -> Item:
    held = next((held for held in status.held(workspace) if held.id == item_id), None)
    if held is None:
        raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))
    actions: dict[Verb, Action] = {
        verb: Action(label, partial(_decision, workspace, held, side))
        for verb, (label, side) in _choices(held).items()
    }
    is_full = isinstance(held.refusal, OverLimit)
    return Item(
        held.id,
        "sync_setting" if held.kind == "setting" else "sync_conflict",
        _summary(held),
        datetime.fromtimestamp(settings.require(workspace).tried).astimezone(),
        actions,
        partial(_examine, workspace, held),
        held.refusal.message if held.refusal else _DIRECTION,
        page=("tidy:index", []) if is_full else None,
    )


def _examine(workspace: Workspace, held: Held) -> Review:
    """The other version is reviewed here and not again, so its risks are shown here."""
    found = _differences(workspace, held)
    arriving = sides.differences(held.unit.here, held.unit.there)
    scripts = risks.of_scripts([path for path, _, new in arriving if is_script(path, new)])
    in_text = [risk for risk in risks.of_text(found) if risk != risks.LOST]
    return Review(found, [_HELD, *scripts, *in_text])


def _choices(held: Held) -> Mapping[Verb, tuple[Message, Side]]:
    if held.refusal:
        return {"approve": (msg("Go over the limit"), "both")} if isinstance(held.refusal, OverLimit) else {}
    choices: dict[Verb, tuple[Message, Side]] = {"approve": (_TAKE, "theirs"), "reject": (_KEEP, "ours")}
    if held.clash and held.clash.can_keep_both:
        choices["keep"] = (msg("Keep both"), "both")
    return choices


def _decision(workspace: Workspace, held: Held, side: Side) -> Decision:
    return Decision(
        carry_out=partial(_take, workspace, held, side),
        expected=None if side == "ours" else _expected(workspace, held, side),
        unchanged=msg("This machine's version stays. No file changed.") if side == "ours" else None,
    )


def _take(workspace: Workspace, held: Held, side: Side) -> list[str]:
    """Decide it. The change that this makes is the user's own choice, and must not wait for review."""
    received = service.decide(workspace, held.key, side)
    unreviewed.mark(workspace.ledger, [key for key in received if _is_about(held, workspace.log.get(key))])
    return received


def _is_about(held: Held, change: Change) -> bool:
    """Whatever else had been fetched arrives with the decision, and nobody has seen that yet."""
    if held.clash and change.events:
        shown = (held.clash.ours, held.clash.theirs)
        return all(event.place.text in shown for event in change.events)
    return all(is_within(path, held.unit.path) for path in change.paths)


def _expected(workspace: Workspace, held: Held, side: Side) -> Differences:
    found = _differences(workspace, held)
    if held.clash and side == "both":
        return replace(found, entries=[EntryEvent("", None, event.after) for event in found.entries])
    return found


def _summary(held: Held) -> Message:
    what = stores.file_name(held.unit.path)
    if held.clash and held.kind == "setting":
        return msg("Another machine changed the setting %(key)s", key=held.clash.base)
    if held.refusal:
        return msg("%(what)s cannot be merged with another machine's", what=what)
    return msg("This machine and another changed %(what)s differently", what=what)


def _differences(workspace: Workspace, held: Held) -> Differences:
    unit, clash = held.unit, held.clash
    if clash and held.kind == "setting":
        ours, theirs = (None if text is None else f"{text}\n".encode() for text in (clash.ours, clash.theirs))
        return Differences((), (), [FileDifference(unit.path, "changed", lambda: (ours, theirs))])
    if clash:
        before, after = (
            None if text is None else Place(unit.path, text) for text in (clash.ours, clash.theirs)
        )
        return Differences([EntryEvent("", before, after)], (), ())
    revisions = [
        Revision(path, workspace.log.read(old), workspace.log.read(new), bool(new and new.executable))
        for path, old, new in sides.differences(unit.here, unit.there)
        if not sides.is_too_large(workspace, new)
    ]
    return differences.of_revisions(workspace, revisions, Plan())


SOURCE = Source(_waiting, _describe)
