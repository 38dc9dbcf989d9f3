"""The overflow switch, and the ways to go on with a change that would pass a memory file's limit.

What happens inside Hermes is in `plugin.overflow`.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from hermes_web.errors import Invalid, Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.history import formats
from hermes_web.history.plan import Edit, Effect, Plan, Revision
from hermes_web.message import Message, msg
from hermes_web.plugin import overflow as in_hermes
from hermes_web.plugin.drop_reasons import Reason
from hermes_web.plugin.shelf_settings import record_path
from hermes_web.saving import Saved, save
from hermes_web.setup import config_format, hermes_settings, plugin_install
from hermes_web.stored import json_files
from hermes_web.text.fold import fold
from hermes_web.workspace import Finding, Workspace
from memory import pins, queries, service, shelf_settings, stores
from memory.format import decode, encode, not_utf8
from memory.stores import Store

WhenFull = Literal["shelf", "raise"]
SHELF = Store("overflow", in_hermes.SHELF, None)
UNDECIDED = Store("undecided", in_hermes.UNDECIDED, None)
_LIMIT_STEP = 100
_NOT_RECALLED = msg(
    "The overflow shelf does not reach the agent yet. Switch overflow on, and it is recalled when relevant."
)


@dataclass(frozen=True)
class Status:
    on: bool
    shelved: int
    undecided: int
    warnings: Sequence[Finding]

    @property
    def message(self) -> Message:
        if self.on:
            return msg("Overflow is on: what does not fit is kept on a shelf, and recalled when relevant.")
        return msg("Overflow is off: when memory is full, the agent must drop something to learn more.")

    def as_json(self) -> dict[str, object]:
        counts = {"shelved": self.shelved, "undecided": self.undecided}
        return {"on": self.on, **counts, "warnings": [warning.as_json() for warning in self.warnings]}


def is_on(workspace: Workspace) -> bool:
    return in_hermes.is_on(workspace.home.path)


def status(workspace: Workspace) -> Status:
    on, files = is_on(workspace), [queries.read(workspace, store) for store in (SHELF, UNDECIDED)]
    warnings = [
        Finding("warning", "unreadable", not_utf8(f.store.path).message) for f in files if not f.readable
    ]
    warnings += _limitations(workspace) if on else ()
    return Status(on, len(files[0].entries), len(files[1].entries), warnings)


def switch(workspace: Workspace, *, on: bool, dry_run: bool = False) -> tuple[Saved, list[Finding]]:
    """Switch overflow, and return the change with what the user should know. On installs the plugin.

    Off leaves the shelf and its setting alone, so that nothing kept so far is lost to the agent.
    """
    edits, notes = list[Edit](), list[Finding]()
    if on != is_on(workspace):
        data = json_files.encode_readable(in_hermes.FORMAT, {"on": on})
        edits.append(Edit(in_hermes.SWITCH, workspace.ledger.read(in_hermes.SWITCH), data))
    if on and not in_hermes.is_recalled(workspace.home.path):
        edits += shelf_settings.set_recall(workspace, SHELF, "relevant").edits
    if on and not plugin_install.status(workspace).works:
        if dry_run:
            edits += plugin_install.enable_plan(workspace).edits
        else:
            plugin_install.install(workspace)
            notes.append(Finding("info", "plugin_installed", plugin_install.INSTALLED))
    saved = save(workspace, Plan(edits, "overflow-on" if on else "overflow-off"), dry_run=dry_run)
    return saved, notes if dry_run else [*notes, *status(workspace).warnings]


def make_room(workspace: Workspace, plan: Plan, how: WhenFull | None) -> Plan:
    """Return the plan with what it needs to fit: a higher limit, or its new entries sent to the shelf."""
    if how is None or not plan.edits:
        return plan
    revisions = save(workspace, replace(plan, past_limit=True), dry_run=True).revisions
    edits = {edit.path: edit for edit in (*plan.edits, *_room_edits(workspace, revisions, how))}
    return replace(plan, edits=list(edits.values()), past_limit=how == "raise")


def make_room_after(workspace: Workspace, written: Sequence[Revision], how: WhenFull | None) -> Plan:
    """Plan the same for revisions that are written already, as a sync's are."""
    bases = {revision.path: revision.after for revision in written}
    edits = _room_edits(workspace, written, how) if how else []
    return Plan([replace(edit, base=bases.get(edit.path, edit.base)) for edit in edits])


def _room_edits(workspace: Workspace, revisions: Sequence[Revision], how: WhenFull) -> list[Edit]:
    """Return the edits that make the revisions fit. Each stands in for any other edit of its file."""
    planned, edits = {revision.path: revision for revision in revisions}, list[Edit]()
    limits, leaving = dict[str, str | None](), list[str]()
    for revision in (planned[path] for path in stores.LIMIT_KEYS if path in planned):
        before, after = decode(revision.before) or [], decode(revision.after) or []
        room = max(stores.limit_of(workspace.home, revision.path) or 0, hermes.size(before))
        if hermes.size(after) <= room:
            continue
        limits[stores.LIMIT_KEYS[revision.path]] = str((hermes.size(after) // _LIMIT_STEP + 1) * _LIMIT_STEP)
        staying = {entry for entry in after if entry in before}
        for entry in after:
            if hermes.size({*staying, entry}) <= room:
                staying.add(entry)
        leaving += [entry for entry in after if entry not in staying]
        edits.append(Edit(revision.path, revision.before, encode([e for e in after if e in staying])))
    if not limits:
        return []
    if how == "raise":
        return [_raise_limits(workspace, limits, planned.get(config_format.PATH))]
    base, shelved = service.read_for_edit(workspace, SHELF)
    if SHELF.path in planned:
        shelved = decode(planned[SHELF.path].after) or []
    return [Edit(SHELF.path, base, encode([*shelved, *leaving])), *edits, *recall_new_shelf(workspace)]


def recall_new_shelf(workspace: Workspace) -> Sequence[Edit]:
    """Return the edit that has the shelf recalled, unless it exists or the user has chosen its setting."""
    if any(workspace.ledger.read(path) is not None for path in (SHELF.path, record_path(SHELF.path))):
        return []
    return shelf_settings.set_recall(workspace, SHELF, "relevant").edits


def retire_outdated(workspace: Workspace, plan: Plan) -> Plan:
    """Add to the user's edit of memory what keeps the shelf from recalling the value that it corrects."""
    edits = {edit.path: edit for edit in plan.edits}
    is_correction = plan.action == "approve" or (plan.action == "edit" and not plan.past_limit)
    own = [edit for path, edit in edits.items() if path in (*stores.LIMIT_KEYS, SHELF.path)]
    if not (is_correction and own and in_hermes.is_recalled(workspace.home.path)) or UNDECIDED.path in edits:
        return plan
    old = {entry for edit in own for entry in decode(edit.base) or ()}
    new = {entry for edit in own for entry in decode(edit.data) or ()}
    # What the user removes from the shelf itself says nothing about the entries beside it.
    dropped = {e for edit in own if edit.path != SHELF.path for e in decode(edit.base) or ()} - new
    successors = {was: now for now, was in plan.rewordings.items()}
    with suppress(Unreadable, Invalid):  # A damaged shelf is not recalled, and must not stop the edit.
        base, shelved = service.read_for_edit(workspace, SHELF)
        if planned := edits.get(SHELF.path):
            base, shelved = planned.base, decode(planned.data) or []
        spared = {pin.text for pin in pins.read_all(workspace) if pin.path == SHELF.path}
        spared |= set(shelved) - set(decode(base) or ())
        found = in_hermes.find_outdated(
            [entry for entry in shelved if entry not in spared],
            new - old,
            {entry: successors.get(entry, "") for entry in dropped},
            fold,
        )
        if found:
            held_base, held = service.read_for_edit(workspace, UNDECIDED)
            unclear = [entry for entry, why in found.items() if why is Reason.UNCLEAR]
            edits |= {edit.path: edit for edit in service.edits_to(UNDECIDED, held_base, [*held, *unclear])}
            edits[SHELF.path] = Edit(SHELF.path, base, encode([e for e in shelved if e not in found]))
            return replace(plan, edits=list(edits.values()))
    return plan


def warnings(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn if a save puts entries on the shelf while nothing recalls them."""
    revisions = effect.revisions
    shelf = next((revision for revision in revisions if revision.path == SHELF.path), None)
    if shelf and set(decode(shelf.after) or ()) - set(decode(shelf.before) or ()):
        is_set = any(revision.path == record_path(SHELF.path) for revision in revisions)
        is_recalled = is_set or in_hermes.is_recalled(workspace.home.path)
        if not (is_recalled and plugin_install.status(workspace).works):
            yield Finding("warning", "not_recalled", _NOT_RECALLED, SHELF.path)


def _raise_limits(workspace: Workspace, limits: dict[str, str | None], planned: Revision | None) -> Edit:
    [edit] = hermes_settings.change(workspace, limits).edits
    if planned is None:
        return edit
    values = formats.decode_values(edit.data)
    raised = formats.set_values(edit.path, planned.after, {key: values[key] for key in limits})
    return replace(raised, base=planned.before)


def _limitations(workspace: Workspace) -> Iterator[Finding]:
    plugin = plugin_install.status(workspace)
    if not plugin.works:
        yield Finding("warning", "no_plugin", plugin.message)
    if not in_hermes.is_recalled(workspace.home.path):
        message = msg(
            "The overflow shelf is set never to be recalled, so the agent does not see what it keeps."
        )
        yield Finding("warning", "not_recalled", message, SHELF.path)
