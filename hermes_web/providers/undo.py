"""Undoing a write to a provider. Reverting its files alone would leave the provider as it is."""

from collections.abc import Sequence
from dataclasses import replace

from hermes_web.errors import Conflict
from hermes_web.history import undone
from hermes_web.history.change import Change
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.providers import record, service
from hermes_web.providers.connection import connected
from hermes_web.providers.record import Record
from hermes_web.providers.service import Done
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from memory.providers.base import Item, Provider


def apply(workspace: Workspace, plan: Plan, *, dry_run: bool = False) -> Done | None:
    """Apply a plan from `revert.revert`, with its part at the provider. `None` if it has no such part."""
    change = workspace.log.get(plan.target) if plan.action == "revert" and plan.target else None
    # Also if the plan is for one entry: a move has no other, and half of it would leave the text nowhere.
    written = change and record.of_change(workspace, change)
    if not (change and written):
        return None
    if _is_undone(workspace, change):
        return Done()
    # The record of the first write stays: it did happen.
    plan = replace(plan, edits=[edit for edit in plan.edits if not record.is_record(edit.path)])
    expected = save(workspace, plan, dry_run=True)
    with connected(workspace, written.scope, written.provider) as provider:
        # A store on disk moves with its home.
        has_moved = provider.is_on_disk and "://" not in written.address
        if provider.address != written.address and not has_moved:
            text = msg(
                "That change was made at %(address)s, but %(name)s is now elsewhere. Set it back to undo.",
                address=written.address,
                name=provider.title,
            )
            raise Conflict(text)
        present = provider.everything().items
        can_delete = "delete" in provider.abilities
        if not (can_delete or plan.edits):
            raise provider.cannot_delete()
        if dry_run:
            return Done.of(expected, [*written.added, *written.deleted])
        added = [back for item in written.deleted if (back := _put_back(provider, item, present))]
        deleted = [now for item in written.added if can_delete and (now := _now(provider, item, present))]
        done = service.log_then_delete(
            workspace, provider, plan, Record.at(provider, added, deleted, change.id)
        )
        return done if can_delete else replace(done, notes=[provider.cannot_delete().message])


def _is_undone(workspace: Workspace, change: Change) -> bool:
    """An undo that the provider did not confirm has lost its record, and can be tried again."""
    found = undone.find(workspace.ledger, change.id)
    paths = workspace.log.get(found.by).paths if found else []
    return any(record.is_record(path) and workspace.log.version(path) for path in paths)


def _put_back(provider: Provider, item: Item, present: Sequence[Item]) -> Item | None:
    if any((other.text, other.kind) == (item.text, item.kind) for other in present):
        return None
    stored = service.confirmed(provider, provider.restore(item), item.text)
    return replace(item, id=stored.id) if stored.is_new else None


def _now(provider: Provider, item: Item, present: Sequence[Item]) -> Item | None:
    """The memory that was added, unless it has been reworded. Deleting and undoing gives it a new id."""
    same = [other for other in present if other.text == item.text and other.deletable]
    found = next((other for other in same if other.id == item.id), None)
    found = found or (provider.find(item.id) if item.id else None) or next(iter(same), None)
    return found if found and found.text == item.text else None
