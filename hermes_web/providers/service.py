"""Changing the active provider's memories.

A provider cannot take part in a plan, so these verbs act rather than return one. They share an order that
never leaves a text nowhere: add to the provider, then write the files and history, then delete.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Conflict, Invalid, OverLimit, Refusal
from hermes_web.history import revert
from hermes_web.history.log import Change
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.providers import record
from hermes_web.providers.connection import configured, connected
from hermes_web.providers.record import Record
from hermes_web.saving import Saved, save
from hermes_web.workspace import Finding, Workspace
from memory import queries as entries
from memory import service as memory
from memory.providers.base import Item, Provider, ProviderError, Stored
from memory.stores import Store

MAX_CHARS = 10_000


@dataclass(frozen=True)
class WriteResult:
    """The result of a write to a provider."""

    change: str | None = None
    items: Sequence[Item] = ()
    """What was added or deleted, or under a dry run would be."""
    notes: Sequence[Message] = ()
    warnings: Sequence[Finding] = ()
    """About what it does to the files."""

    @classmethod
    def of(cls, saved: Saved, items: Sequence[Item], notes: Sequence[Message] = ()) -> "WriteResult":
        return cls(saved.change_id, items, notes, saved.warnings)


def add(workspace: Workspace, text: str, scope: str = "", *, dry_run: bool = False) -> WriteResult:
    """Add a memory to the provider, and record that in history."""
    text = clean(text)
    if dry_run:
        configured(workspace, scope)
        return WriteResult(None, [Item("", text)])
    workspace.ledger.catch_up(["settings"])  # Refuses if the write could not be logged.
    with connected(workspace, scope) as provider:
        stored = provider.add(text)
        added = [Item(stored.id, text)]
        plan = Plan([Record.at(provider, added).edit()] if stored.is_new else [], "provider-add")
        return WriteResult.of(save(workspace, plan), added)


def delete(
    workspace: Workspace,
    item_id: str,
    scope: str = "",
    *,
    dry_run: bool = False,
    confirm: Callable[[str, Item], None] = lambda title, item: None,
) -> WriteResult:
    """Delete a memory from the provider. `confirm` may raise to stop it."""
    with connected(workspace, scope) as provider:
        item = _deletable(provider, item_id)
        if dry_run:
            return WriteResult(None, [item])
        confirm(provider.title, item)
        return log_then_delete(
            workspace, provider, Plan(action="provider-delete"), Record.at(provider, (), [item])
        )


def push(
    workspace: Workspace, store: Store, wanted: str, scope: str = "", *, dry_run: bool = False
) -> WriteResult:
    """Move an entry to the provider. It leaves its file only once the provider shows that it has it."""
    text = clean(entries.match(store, memory.read_for_edit(workspace, store)[1], wanted))
    removal = memory.remove_entry(workspace, store, wanted)
    expected = save(workspace, removal, dry_run=True)
    if dry_run:
        configured(workspace, scope)
        return WriteResult.of(expected, [Item("", text)])
    with connected(workspace, scope) as provider:
        stored = read_back(provider, provider.add(text), text)
        added = [Item(stored.id, text)]
        record = Record.at(provider, added if stored.is_new else ()).edit()
        try:
            return WriteResult.of(save(workspace, Plan([*removal.edits, record], "provider-push")), added)
        except Refusal:
            # The entry changed meanwhile and stays. The provider has its copy all the same.
            save(workspace, Plan([record], "provider-add"))
            raise


def pull(
    workspace: Workspace, item_id: str, store: Store, scope: str = "", *, dry_run: bool = False
) -> WriteResult:
    """Move a memory to a file. Where the provider cannot delete it, it is copied."""
    with connected(workspace, scope) as provider:
        item = provider.get(item_id)
        plan = memory.add_entry(workspace, store, item.text)
        expected = save(workspace, plan, dry_run=True)
        if dry_run:
            return WriteResult.of(expected, [item])
        if not item.deletable:
            note = msg("%(name)s cannot delete this memory, so it keeps its copy.", name=provider.title)
            return WriteResult.of(save(workspace, plan), [item], [note])
        plan = replace(plan, action="provider-pull" if plan.edits else "provider-delete")
        return log_then_delete(workspace, provider, plan, Record.at(provider, (), [item]))


def log_then_delete(workspace: Workspace, provider: Provider, plan: Plan, record: Record) -> WriteResult:
    """Save the plan with the record, then delete the record's items, so that history has them first."""
    if record.deleted:
        provider.prepare_write()
    edit = record.edit()
    saved = save(workspace, replace(plan, edits=[*plan.edits, edit]))
    try:
        notes = {str(note): note for item in record.deleted if (note := provider.delete(item))}
    except Exception:
        save(workspace, Plan([Edit(edit.path, edit.data, None)], "provider-failed"))
        raise
    return WriteResult.of(saved, [*record.added, *record.deleted], list(notes.values()))


def read_back(provider: Provider, stored: Stored, text: str) -> Stored:
    """Read a stored text back. A provider may store it later or never, or answer with a similar one."""
    listed = () if stored.id else provider.everything().items
    found = provider.find(stored.id) if stored.id else next((i for i in listed if i.text == text), None)
    if not (found and (provider.rewords or " ".join(text.split()) in " ".join(found.text.split()))):
        raise ProviderError(
            msg(
                "%(name)s took the text but does not show it yet, so nothing else was changed. "
                "Look for it there before you try again.",
                name=provider.title,
            )
        )
    return Stored(found.id, stored.is_new)


def clean(text: str) -> str:
    """Return the cleaned text, or refuse it if it is empty or too long."""
    if not (text := memory.clean_text(text)):
        raise Invalid(msg("A memory cannot be empty. Type some text."))
    if len(text) > MAX_CHARS:
        raise OverLimit(msg("A memory can have %(limit)s characters. Shorten it.", limit=f"{MAX_CHARS:,}"))
    return text


def _deletable(provider: Provider, item_id: str) -> Item:
    if "delete" not in provider.abilities:
        raise provider.cannot_delete()
    if not (item := provider.get(item_id)).deletable:
        raise Invalid(
            msg("%(name)s derives this from other memories. Delete those instead.", name=provider.title)
        )
    return item


def revert_write(workspace: Workspace, plan: Plan, *, dry_run: bool = False) -> WriteResult | None:
    """Apply a revert's plan together with its part at the provider, or return None if it has none.

    Reverting the files alone would leave the provider as it is.
    """
    change = workspace.log.get(plan.target) if plan.action == "revert" and plan.target else None
    # Also if the plan is for one entry: a move has no other, and half of it would leave the text nowhere.
    written = change and record.of_change(workspace, change)
    if not (change and written):
        return None
    if _is_undone(workspace, change):
        return WriteResult()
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
            return WriteResult.of(expected, [*written.added, *written.deleted])
        added = [back for item in written.deleted if (back := _restore_item(provider, item, present))]
        deleted = [
            now for item in written.added if can_delete and (now := _find_added(provider, item, present))
        ]
        done = log_then_delete(workspace, provider, plan, Record.at(provider, added, deleted, change.id))
        return done if can_delete else replace(done, notes=[provider.cannot_delete().message])


def _is_undone(workspace: Workspace, change: Change) -> bool:
    """Return whether the write is undone.

    An undo that the provider did not confirm has lost its record, and can be tried again.
    """
    found = revert.find_undone(workspace.ledger, change.id)
    paths = workspace.log.get(found.by).paths if found else []
    return any(record.is_record(path) and workspace.log.version(path) for path in paths)


def _restore_item(provider: Provider, item: Item, present: Sequence[Item]) -> Item | None:
    if any((other.text, other.kind) == (item.text, item.kind) for other in present):
        return None
    stored = read_back(provider, provider.restore(item), item.text)
    return replace(item, id=stored.id) if stored.is_new else None


def _find_added(provider: Provider, item: Item, present: Sequence[Item]) -> Item | None:
    """Return the memory that was added, unless it was reworded. Deleting and undoing gives it a new id."""
    same = [other for other in present if other.text == item.text and other.deletable]
    found = next((other for other in same if other.id == item.id), None)
    found = found or (provider.find(item.id) if item.id else None) or next(iter(same), None)
    return found if found and found.text == item.text else None
