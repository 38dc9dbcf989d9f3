"""Recorded changes that the user neither made nor has looked at."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial

from hermes_web.errors import NotFound
from hermes_web.history import revert, unreviewed
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change, Filter
from hermes_web.inbox import change_editing, pin_source, risks
from hermes_web.inbox.item import Action, Decision, Item, Review, Risk, Source, Verb
from hermes_web.message import msg
from hermes_web.saving import save
from hermes_web.sync.sides import is_script
from hermes_web.timeline.changes import differences, summary
from hermes_web.workspace import Workspace
from memory import pins, stores
from skills import layout

_BURST = timedelta(minutes=5)
"""The curator archives one skill after another, so one run can be many changes."""
_PUT_BACK = msg("The pin guard has already put the pinned text back.")


def _waiting(workspace: Workspace) -> list[str]:
    shown_as_pins = pin_source.explained(workspace)
    return [change_id for change_id in unreviewed.ids(workspace.ledger) if change_id not in shown_as_pins]


def _describe(workspace: Workspace, change_id: str) -> Item:
    change = workspace.log.get(change_id)
    put_back = _put_back_by_guard(workspace, change)
    label = msg("Keep") if not put_back else msg("Keep the pinned text")
    actions: dict[Verb, Action] = {"keep": Action(label, partial(_keep, workspace, change, put_back))}
    if put_back:
        actions["approve"] = Action(
            msg("Use this version after all"),
            lambda: Decision(revert.revert(workspace.ledger, put_back), [change.id]),
        )
    actions["undo"] = Action(msg("Undo"), partial(_undo, workspace, change))
    return Item(
        change.id,
        "change",
        summary.summarise(change),
        change.time,
        actions,
        partial(_examine, workspace, change),
        _PUT_BACK if put_back else None,
        change=change,
        editor=change_editing.editor(workspace, change),
    )


def _put_back_by_guard(workspace: Workspace, change: Change) -> Change | None:
    """Return the change in which the pin guard took this one back, if the entry is still as that left it."""
    log = workspace.log
    for event in change.events:
        later = log.ids(Filter(lineage=event.lineage), 2) if event.before else []
        if later[1:] == [change.id] and (last := log.get(later[0])).actor == "guard":
            return last
    return None


def _keep(workspace: Workspace, change: Change, put_back: Change | None) -> Decision:
    """Keeping writes nothing, so it says “Kept” only of what is still in effect."""
    if put_back:
        message = msg("The pinned text stays, as the pin guard put it back. No file changed.")
    elif change.events and not any(_is_in_effect(workspace, event) for event in change.events):
        message = msg("Marked as seen. Later changes have replaced this one, and they stay.")
    else:
        message = msg("Kept.")
    return Decision(reviewed=[change.id], unchanged=message)


def _is_in_effect(workspace: Workspace, event: EntryEvent) -> bool:
    is_present = event.place.text in workspace.log.entries(event.place.path).values()
    return is_present if event.after else not is_present


def _settled(workspace: Workspace, prefix: str) -> Verb | None:
    with suppress(NotFound):
        change = workspace.log.get(prefix)
        if revert.is_undone(workspace.ledger, change.id):
            return "undo"
        return "keep" if workspace.log.facts(unreviewed.KIND, [change.id]) else None
    return None


def _undo(workspace: Workspace, change: Change) -> Decision:
    """An undo takes the change out of the inbox by itself, unless it finds nothing left to do."""
    plan = revert.revert(workspace.ledger, change)
    return Decision(plan, [] if save(workspace, plan, dry_run=True).changes_something else [change.id])


def _examine(workspace: Workspace, change: Change) -> Review:
    found = [*_lasting_risks(workspace, change.id, change.commit)]
    losses = [risk for risk in found if risk.code in ("lost_text", "shrink")]
    if losses and _is_all_back(workspace, change):
        found = [risk for risk in found if risk not in losses]
    if gone := _skills_gone(workspace, change):
        around = Filter(paths=[layout.ROOT], since=change.time - _BURST, until=change.time + _BURST)
        burst = [other for other in workspace.log.changes(around, 100) if other.actor != "you"]
        found += risks.of_skills_gone(max(gone, sum(_skills_gone(workspace, other) for other in burst)))
    origins = workspace.log.facts("origin", [change.id]).get(change.id, {})
    if any(origin.get("after_web") for origin in origins.values()):
        found.append(risks.AFTER_WEB)
    return Review(differences.of_change(workspace, change), found)


@lru_cache(maxsize=1024)
def _lasting_risks(workspace: Workspace, change_id: str, _commit: str) -> tuple[Risk, ...]:
    """Those that depend on the change alone. The commit differs if history was rewritten."""
    change = workspace.log.get(change_id)
    return (
        *risks.of_text(differences.of_change(workspace, change)),
        *risks.of_sizes(list(_sizes(workspace, change))),
        *(
            risks.of_scripts([f.path for f in change.files if is_script(f.path, f.after)])
            if change.machine
            else []
        ),
        *([risks.PINNED] if _touches_a_pin(workspace, change) else []),
    )


def _sizes(workspace: Workspace, change: Change) -> Iterator[tuple[str, int, int]]:
    rewritten = [file for file in change.files if file.after or stores.holds_entries(file.path)]
    for path, *versions in rewritten[: risks.MOST_FILES]:
        before, after = (len((workspace.log.read(blob) or b"").decode(errors="replace")) for blob in versions)
        yield stores.file_name(path), before, after


def _touches_a_pin(workspace: Workspace, change: Change) -> bool:
    files = (f"{pins.FOLDER}/{event.lineage}.json" for event in change.events if event.before)
    return any(path.startswith(f"{pins.FOLDER}/") for path in change.paths) or any(
        workspace.log.version(file, change.seq) for file in files
    )


def _is_all_back(workspace: Workspace, change: Change) -> bool:
    """Return whether every text that the change took away is there again."""
    places = [event.before for event in change.events if event.before]
    explained = {place.path for event in change.events for place in (event.before, event.after) if place}
    files = [
        file for file in change.files if file.before and file.path not in {*explained, revert.USAGE_FILE}
    ]
    return all(text in workspace.log.entries(path).values() for path, text in places) and all(
        workspace.log.version(file.path) == file.before for file in files
    )


def _skills_gone(workspace: Workspace, change: Change) -> int:
    """Count the skills that the change deleted or archived, and that have not come back."""
    mains = [f for f in change.files if f.path.endswith(f"/{layout.MAIN}") and not layout.is_archived(f.path)]
    gone = sum(not file.after and not workspace.log.version(file.path) for file in mains)
    return max(0, gone - sum(not file.before for file in mains))


SOURCE = Source(_waiting, _describe, _settled)
