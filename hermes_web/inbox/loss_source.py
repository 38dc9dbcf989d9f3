"""Losses that wait for a decision: a wiped home, a mass deletion by sync, and another machine's forget."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial

from hermes_web import confirmation
from hermes_web.errors import NotFound
from hermes_web.history.log import FileChange
from hermes_web.history.plan import Plan, Revision
from hermes_web.inbox.item import Action, Decision, Item, Review, Risk, Source
from hermes_web.message import Message, msg
from hermes_web.privacy import recovery
from hermes_web.sync import forgets, merge, service, settings, sides, status
from hermes_web.sync.sides import Held
from hermes_web.timeline.changes import differences
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace


def _items(workspace: Workspace) -> Iterator[Item]:
    if offer := recovery.pending(workspace):
        yield _wiped(workspace, offer)
    yield from (_deletion(workspace, held) for held in status.deletions(workspace))
    if salts := status.waiting_forgets(workspace):
        yield _forget(workspace, salts)


def _waiting(workspace: Workspace) -> list[str]:
    return [item.id for item in _items(workspace)]


def _describe(workspace: Workspace, item_id: str) -> Item:
    if found := next((item for item in _items(workspace) if item.id == item_id), None):
        return found
    raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))


def _wiped(workspace: Workspace, offer: recovery.Offer) -> Item:
    def bring_back() -> Decision:
        found = recovery.offer(workspace)
        return Decision(recovery.plan(workspace, found), found.changes)

    def leave() -> Decision:
        return Decision(reviewed=offer.changes, finish=partial(recovery.dismiss, workspace, offer))

    risk = Risk("home_wiped", 99, msg("Much is gone"), offer.wipes[0].loss.summary)
    return Item(
        f"wiped-{offer.wipes[0].id[:12]}",
        "home_wiped",
        msg("This home seems to have been wiped or rolled back"),
        offer.wipes[0].changes[-1].time,
        {"undo": Action(msg("Bring it back"), bring_back), "keep": Action(msg("Leave it as it is"), leave)},
        lambda: Review(_differences(workspace, offer.files), [risk]),
        offer.remark or msg("What is shown as added would return. What was written since stays."),
    )


def _deletion(workspace: Workspace, held: Held) -> Item:
    wording, unit = merge.DELETION_WORDING[held.way], held.unit

    def decision(*, delete: bool) -> Decision:
        here_changes = delete == (held.way == "incoming")
        states = (unit.here, unit.there) if delete else (unit.there, unit.here)
        return Decision(
            carry_out=partial(service.decide_deletion, workspace, held, delete=delete),
            expected=_differences(workspace, sides.differences(*states)) if here_changes else None,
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
        lambda: Review(_differences(workspace, sides.differences(unit.here, unit.there)), [risk]),
        msg("Until you decide, each machine keeps its own version."),
    )


def _forget(workspace: Workspace, salts: list[str]) -> Item:
    """Accepting cannot be undone, so it happens only beside the full preview, never on one key."""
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


def _differences(workspace: Workspace, files: Iterable[FileChange]) -> Differences:
    read = workspace.log.read
    revisions = [
        Revision(path, read(old), read(new), bool(new and new.executable)) for path, old, new in files
    ]
    return differences.of_revisions(workspace, revisions, Plan())


SOURCE = Source(_waiting, _describe)
