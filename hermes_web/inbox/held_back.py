"""Inbox items for what sync held back, and for a home that seems to have been wiped.

Sync holds back conflicts, merges that cannot be written, and another machine's settings, mass deletions and
forgets.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial

from hermes_web import confirmation, inbox_items
from hermes_web.errors import NotFound, OverLimit
from hermes_web.history import unreviewed
from hermes_web.history.allowlist import is_within
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change, FileChange
from hermes_web.history.plan import Plan, Revision
from hermes_web.inbox_items import Action, Decision, Item, Review, Risk, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.privacy import recovery
from hermes_web.sync import forgets, merge, service, settings, sides, status
from hermes_web.sync.sides import Held, is_script
from hermes_web.text.merge import Side
from hermes_web.timeline import differences
from hermes_web.timeline.differences import Differences, FileDifference
from hermes_web.workspace import Workspace

_HELD = Risk("sync_held", 70, msg("Not synced"), msg("Until you decide, each machine keeps its own version."))
_TAKE, _KEEP = msg("Take the other version"), msg("Keep this machine's")


def _conflict_ids(workspace: Workspace) -> list[str]:
    return [held.id for held in status.held(workspace)]


def _conflict_item(workspace: Workspace, item_id: str) -> Item:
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
        status.summarise(held),
        datetime.fromtimestamp(settings.require(workspace).tried).astimezone(),
        actions,
        partial(_review_conflict, workspace, held),
        held.refusal.message if held.refusal else None,
        approve_past_limit=partial(_past_limit, workspace, held) if is_full else None,
    )


def _review_conflict(workspace: Workspace, held: Held) -> Review:
    """Show the other version with its risks, since it is reviewed here and not again."""
    found = _conflict_differences(workspace, held)
    arriving = sides.differences(held.unit.here, held.unit.there)
    scripts = inbox_items.script_risks([path for path, _, new in arriving if is_script(path, new)])
    in_text = [risk for risk in inbox_items.text_risks(found) if risk != inbox_items.LOST]
    here = msg("This machine (%(name)s)", name=settings.require(workspace).machine)
    found = replace(found, versions=(here, sides.other_machine(workspace, held) or msg("The other machine")))
    return Review(found, [_HELD, *scripts, *in_text])


def _choices(held: Held) -> Mapping[Verb, tuple[Message, Side]]:
    if held.refusal:
        return {"approve": (msg("Go over the limit"), "both")} if isinstance(held.refusal, OverLimit) else {}
    choices: dict[Verb, tuple[Message, Side]] = {"approve": (_TAKE, "theirs"), "reject": (_KEEP, "ours")}
    if held.conflict and held.conflict.can_keep_both:
        choices["keep"] = (msg("Keep both"), "both")
    return choices


def _decision(workspace: Workspace, held: Held, side: Side) -> Decision:
    return Decision(
        carry_out=partial(_resolve, workspace, held, side),
        expected=None if side == "ours" else _expected_differences(workspace, held, side),
        unchanged=msg("This machine's version stays. No file changed.") if side == "ours" else None,
    )


def _past_limit(workspace: Workspace, held: Held) -> Decision:
    arriving = [
        Revision(path, workspace.ledger.read(path), workspace.log.read(held.unit.there.get(path)))
        for path in held.unit.paths
    ]
    return replace(_decision(workspace, held, "both"), arriving=arriving)


def _resolve(workspace: Workspace, held: Held, side: Side) -> list[str]:
    """Decide it. The change that this makes is the user's own choice, and must not wait for review."""
    received = service.decide(workspace, held.key, side)
    unreviewed.mark(workspace.ledger, [key for key in received if _is_about(held, workspace.log.get(key))])
    return received


def _is_about(held: Held, change: Change) -> bool:
    """Return whether the change holds only what was shown.

    Whatever else had been fetched arrives with the decision, and nobody has seen that yet.
    """
    if held.conflict and change.events:
        shown = (held.conflict.ours, held.conflict.theirs)
        return all(event.place.text in shown for event in change.events)
    return all(is_within(path, held.unit.path) for path in change.paths)


def _expected_differences(workspace: Workspace, held: Held, side: Side) -> Differences:
    found = _conflict_differences(workspace, held)
    if held.conflict and side == "both":
        return replace(found, entries=[EntryEvent("", None, event.after) for event in found.entries])
    return found


def _conflict_differences(workspace: Workspace, held: Held) -> Differences:
    unit, conflict = held.unit, held.conflict
    if conflict and held.kind == "setting":
        ours, theirs = (
            None if text is None else f"{{\n  {text}\n}}\n".encode()
            for text in (conflict.ours, conflict.theirs)
        )
        return Differences((), (), [FileDifference(unit.path, "changed", lambda: (ours, theirs))])
    if conflict:
        before, after = (
            None if text is None else Place(unit.path, text) for text in (conflict.ours, conflict.theirs)
        )
        return Differences([EntryEvent("", before, after)], (), ())
    revisions = [
        Revision(path, workspace.log.read(old), workspace.log.read(new), bool(new and new.executable))
        for path, old, new in sides.differences(unit.here, unit.there)
        if not sides.is_too_large(workspace, new)
    ]
    return differences.of_revisions(workspace, revisions, Plan())


SYNC_CONFLICTS = Source(_conflict_ids, _conflict_item)


def _loss_items(workspace: Workspace) -> Iterator[Item]:
    if offer := recovery.pending(workspace):
        yield _wiped_item(workspace, offer)
    yield from (_deletion_item(workspace, held) for held in status.deletions(workspace))
    if salts := status.waiting_forgets(workspace):
        yield _forget_item(workspace, salts)


def _loss_ids(workspace: Workspace) -> list[str]:
    return [item.id for item in _loss_items(workspace)]


def _same_event(workspace: Workspace) -> list[str]:
    """Return the other items of a wipe: its changes, and the wipe itself once sync asks about it."""
    if not (offer := recovery.pending(workspace)):
        return []
    is_held = any(_holds_back(held, offer) for held in status.deletions(workspace))
    return [*offer.changes, *([_wiped_id(offer)] if is_held else [])]


def _holds_back(held: Held, offer: recovery.Offer) -> bool:
    return held.way == "outgoing" and not set(offer.paths).isdisjoint(held.unit.paths)


def _wiped_id(offer: recovery.Offer) -> str:
    return f"wiped-{offer.wipes[0].id[:12]}"


def _loss_item(workspace: Workspace, item_id: str) -> Item:
    if found := next((item for item in _loss_items(workspace) if item.id == item_id), None):
        return found
    raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))


def _wiped_item(workspace: Workspace, offer: recovery.Offer) -> Item:
    def bring_back() -> Decision:
        found = recovery.offer(workspace)
        return Decision(recovery.plan(workspace, found), found.changes)

    def leave() -> Decision:
        return Decision(reviewed=offer.changes, finish=partial(recovery.dismiss, workspace, offer))

    risk = Risk("home_wiped", 99, msg("Much is gone"), offer.wipes[0].loss.summary)
    return Item(
        _wiped_id(offer),
        "home_wiped",
        msg("This home seems to have been wiped or rolled back"),
        offer.wipes[0].changes[-1].time,
        {"undo": Action(msg("Bring it back"), bring_back), "keep": Action(msg("Leave it as it is"), leave)},
        lambda: Review(_file_differences(workspace, offer.files), [risk]),
        offer.remark or msg("What is shown as added would return. What was written since stays."),
    )


def _deletion_item(workspace: Workspace, held: Held) -> Item:
    wording, unit = merge.DELETION_WORDING[held.way], held.unit

    def decision(*, delete: bool) -> Decision:
        here_changes = delete == (held.way == "incoming")
        states = (unit.here, unit.there) if delete else (unit.there, unit.here)
        offer = recovery.pending(workspace)
        # Whoever deletes it everywhere need not be asked whether to bring it back here.
        left = offer if delete and offer and _holds_back(held, offer) else None
        return Decision(
            reviewed=left.changes if left else (),
            finish=partial(recovery.dismiss, workspace, left) if left else lambda: None,
            carry_out=partial(service.decide_deletion, workspace, held, delete=delete),
            expected=_file_differences(workspace, sides.differences(*states)) if here_changes else None,
            unchanged=merge.DELETION_DECIDED,
        )

    detail: Message = held.loss.summary if held.loss else wording.title
    risk = Risk("sync_deletion", 98, msg("Much is gone"), detail)
    return Item(
        held.id,
        "sync_deletion",
        wording.title,
        _last_tried(workspace),
        {
            "reject": Action(wording.keep, partial(decision, delete=False)),
            "approve": Action(wording.delete, partial(decision, delete=True)),
        },
        lambda: Review(_file_differences(workspace, sides.differences(unit.here, unit.there)), [risk]),
        msg("Until you decide, each machine keeps its own version."),
    )


def _forget_item(workspace: Workspace, salts: list[str]) -> Item:
    """Offer only to decline.

    Accepting cannot be undone, so it happens beside the full preview, never on one key.
    """
    decline = Decision(finish=partial(service.decline_forget, workspace, salts), unchanged=forgets.DECLINED)
    risk = Risk("sync_forget", 90, msg("Not synced"), forgets.WAITING)
    return Item(
        f"sync-forget-{confirmation.fingerprint(salts)[:12]}",
        "sync_forget",
        msg("Another machine forgot a text that this one holds"),
        _last_tried(workspace),
        {"reject": Action(msg("Keep it on this machine only"), lambda: decline)},
        lambda: Review(risks=[risk]),
        msg("Open it, or run “hermes-web sync forget”, to see where it is and to forget it here too."),
        page=("sync:forget", []),
    )


def _last_tried(workspace: Workspace) -> datetime:
    return datetime.fromtimestamp(settings.require(workspace).tried).astimezone()


def _file_differences(workspace: Workspace, files: Iterable[FileChange]) -> Differences:
    read = workspace.log.read
    revisions = [
        Revision(path, read(old), read(new), bool(new and new.executable)) for path, old, new in files
    ]
    return differences.of_revisions(workspace, revisions, Plan())


LOSSES = Source(_loss_ids, _loss_item, stands_for=_same_event)
