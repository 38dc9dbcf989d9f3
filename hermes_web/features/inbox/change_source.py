"""Recorded changes that the user neither made nor has looked at."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial

from hermes_web.errors import NotFound
from hermes_web.features.changes import differences, summary
from hermes_web.features.inbox import change_editing, pin_source, risks
from hermes_web.features.inbox.item import Action, Decision, Item, Review, Risk, Source, Verb
from hermes_web.features.sync.units import is_script
from hermes_web.history import revert, unreviewed
from hermes_web.history.change import Change
from hermes_web.history.log import Filter
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from memory import pins, stores
from skills import layout

_BURST = timedelta(minutes=5)
"""The curator archives one skill after another, so one run can be many changes."""


def _waiting(workspace: Workspace) -> list[str]:
    shown_as_pins = pin_source.explained(workspace)
    return [change_id for change_id in unreviewed.ids(workspace.ledger) if change_id not in shown_as_pins]


def _describe(workspace: Workspace, change_id: str) -> Item:
    change = workspace.log.get(change_id)
    return Item(
        change.id,
        "change",
        summary.summarise(change),
        change.time,
        {
            "keep": Action(msg("Keep"), lambda: Decision(reviewed=[change.id])),
            "undo": Action(msg("Undo"), partial(_undo, workspace, change)),
        },
        partial(_examine, workspace, change),
        change=change,
        editor=change_editing.editor(workspace, change),
    )


def _settled(workspace: Workspace, prefix: str) -> Verb | None:
    with suppress(NotFound):
        change = workspace.log.get(prefix)
        if workspace.log.undone_by(change):
            return "undo"
        return "keep" if workspace.log.facts(unreviewed.KIND, [change.id]) else None
    return None


def _undo(workspace: Workspace, change: Change) -> Decision:
    """An undo takes the change out of the inbox by itself, unless it finds nothing left to do."""
    plan = revert.revert(workspace.ledger, change)
    return Decision(plan, [] if plan.moves or workspace.ledger.preview(plan) else [change.id])


def _examine(workspace: Workspace, change: Change) -> Review:
    found = [*_lasting_risks(workspace, change.id, change.commit)]
    if _skills_gone(change):
        around = Filter(paths=[layout.ROOT], since=change.time - _BURST, until=change.time + _BURST)
        burst = [other for other in workspace.log.changes(around, 100) if other.actor != "you"]
        found += risks.of_skills_gone(max(_skills_gone(change), sum(map(_skills_gone, burst))))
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


def _skills_gone(change: Change) -> int:
    mains = [f for f in change.files if f.path.endswith(f"/{layout.MAIN}") and not layout.is_archived(f.path)]
    return max(0, sum(bool(file.before) - bool(file.after) for file in mains))


SOURCE = Source(_waiting, _describe, _settled)
