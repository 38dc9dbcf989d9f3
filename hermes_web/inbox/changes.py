"""Inbox items for recorded changes that the user neither made nor has looked at, and for broken pins."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial

from hermes_web import inbox_items
from hermes_web.cron import service as cron
from hermes_web.errors import Conflict, NotFound, Refusal
from hermes_web.history import revert, unreviewed
from hermes_web.history.allowlist import PROJECTED, area_of
from hermes_web.history.formats import as_text
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Change, Filter
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox_items import Action, Decision, Draft, Editor, Item, Review, Risk, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.sync.sides import is_script
from hermes_web.text.encoding import for_editor, from_editor
from hermes_web.timeline import changes, differences
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace
from memory import pins, service, stores
from memory.format import decode, encode
from memory.queries import entry_id
from skills import layout

_MAX_EDITABLE_FILES = 5
_BROKEN_PIN = Risk(
    "pin_broken", 100, msg("Broken pin"), msg("New conversations no longer get the text that you pinned.")
)
_BURST = timedelta(minutes=5)
"""The curator archives one skill after another, so one run can be many changes."""
_PUT_BACK = msg("The pin guard has already put the pinned text back.")


def _unreviewed_ids(workspace: Workspace) -> list[str]:
    shown_as_pins = _changes_shown_as_pins(workspace)
    return [change_id for change_id in unreviewed.ids(workspace.ledger) if change_id not in shown_as_pins]


def _change_item(workspace: Workspace, change_id: str) -> Item:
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
        changes.summarise(change),
        change.time,
        actions,
        partial(_review_change, workspace, change),
        _PUT_BACK if put_back else None,
        change=change,
        editor=_editor(workspace, change),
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
    """Mark the change as seen. That writes nothing, so it says “Kept” only of what is still in effect."""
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


def _earlier_decision(workspace: Workspace, prefix: str) -> Verb | None:
    with suppress(NotFound):
        change = workspace.log.get(prefix)
        if revert.is_undone(workspace.ledger, change.id):
            return "undo"
        return "keep" if workspace.log.facts(unreviewed.KIND, [change.id]) else None
    return None


def _undo(workspace: Workspace, change: Change) -> Decision:
    """Revert the change. That takes it out of the inbox by itself, unless nothing is left to revert."""
    plan = revert.revert(workspace.ledger, change)
    return Decision(plan, [] if save(workspace, plan, dry_run=True).changes_something else [change.id])


def _review_change(workspace: Workspace, change: Change) -> Review:
    found = [*_cached_risks(workspace, change.id, change.commit)]
    losses = [risk for risk in found if risk.code in ("lost_text", "shrink")]
    if losses and _is_all_restored(workspace, change):
        found = [risk for risk in found if risk not in losses]
    if gone := _count_skills_gone(workspace, change):
        around = Filter(paths=[layout.ROOT], since=change.time - _BURST, until=change.time + _BURST)
        burst = [other for other in workspace.log.changes(around, 100) if other.actor != "you"]
        found += inbox_items.bulk_archive_risks(
            max(gone, sum(_count_skills_gone(workspace, other) for other in burst))
        )
    deleted = {file.path for file in change.files if not file.after and area_of(file.path) == "scripts"}
    for finding in cron.check_scripts(workspace) if deleted else ():
        if finding.path in deleted:
            found.append(Risk("job_script", 60, msg("A job needs it"), finding.message))
    origins = workspace.log.facts("origin", [change.id]).get(change.id, {})
    if any(origin.get("after_web") for origin in origins.values()):
        found.append(inbox_items.AFTER_WEB)
    return Review(differences.of_change(workspace, change), found)


@lru_cache(maxsize=1024)
def _cached_risks(workspace: Workspace, change_id: str, _commit: str) -> tuple[Risk, ...]:
    """Return the risks that depend on the change alone. `_commit` differs if history was rewritten."""
    change = workspace.log.get(change_id)
    return (
        *inbox_items.text_risks(differences.of_change(workspace, change)),
        *inbox_items.shrink_risks(list(_sizes(workspace, change))),
        *(
            inbox_items.script_risks([f.path for f in change.files if is_script(f.path, f.after)])
            if change.machine
            else []
        ),
        *([inbox_items.PINNED] if _touches_a_pin(workspace, change) else []),
    )


def _sizes(workspace: Workspace, change: Change) -> Iterator[tuple[str, int, int]]:
    rewritten = [file for file in change.files if file.after or stores.holds_entries(file.path)]
    for path, *versions in rewritten[: inbox_items.MAX_FILES]:
        before, after = (len((workspace.log.read(blob) or b"").decode(errors="replace")) for blob in versions)
        yield stores.file_name(path), before, after


def _touches_a_pin(workspace: Workspace, change: Change) -> bool:
    files = (f"{pins.FOLDER}/{event.lineage}.json" for event in change.events if event.before)
    return any(path.startswith(f"{pins.FOLDER}/") for path in change.paths) or any(
        workspace.log.version(file, change.seq) for file in files
    )


def _is_all_restored(workspace: Workspace, change: Change) -> bool:
    """Return whether every text that the change took away is there again."""
    places = [event.before for event in change.events if event.before]
    _changes_shown_as_pins = {
        place.path for event in change.events for place in (event.before, event.after) if place
    }
    files = [
        file
        for file in change.files
        if file.before and file.path not in {*_changes_shown_as_pins, revert.USAGE_FILE}
    ]
    return all(text in workspace.log.entries(path).values() for path, text in places) and all(
        workspace.log.version(file.path) == file.before for file in files
    )


def _count_skills_gone(workspace: Workspace, change: Change) -> int:
    """Count the skills that the change deleted or archived, and that have not come back."""
    mains = [f for f in change.files if f.path.endswith(f"/{layout.MAIN}") and not layout.is_archived(f.path)]
    gone = sum(not file.after and not workspace.log.version(file.path) for file in mains)
    return max(0, gone - sum(not file.before for file in mains))


UNREVIEWED = Source(_unreviewed_ids, _change_item, _earlier_decision)


def _editor(workspace: Workspace, change: Change) -> Editor | None:
    """Return an editor for what the change wrote, as it stands today, or None."""
    if any(event.after for event in change.events) or _editable_files(change):
        return Editor(partial(_drafts, workspace, change), partial(_decide_edit, workspace, change))
    return None


def _editable_files(change: Change) -> list[str]:
    written = [file.path for file in change.files if file.after and file.path not in PROJECTED]
    paths = [path for path in written if path == stores.SOUL or area_of(path) in ("skills", "scripts")]
    return paths if len(paths) <= _MAX_EDITABLE_FILES and not change.moves else []


def _drafts(workspace: Workspace, change: Change) -> list[Draft]:
    """Return the texts to edit.

    A key holds the version that was opened, so that what the agent writes meanwhile is merged in.
    """
    ledger, drafts = workspace.ledger, []
    for event in change.events:
        if event.after and (last := workspace.log.last_event(event.lineage)) and last.after:
            path, text = last.after
            key = f"{ledger.save_edit_base(ledger.read(path))}:{entry_id(path, text)}:{path}"
            drafts.append(Draft(key, stores.file_name(path), text))
    for path in _editable_files(change):
        if (data := ledger.read(path)) is not None and as_text(data) is not None:
            drafts.append(Draft(f"{ledger.save_edit_base(data)}::{path}", path, for_editor(data)))
    return drafts


def _decide_edit(workspace: Workspace, change: Change, texts: Mapping[str, str]) -> Decision:
    edits: dict[str, Edit] = {}
    rewordings = {}
    for key, text in texts.items():
        seen, _, place = key.partition(":")
        wanted, _, path = place.partition(":")
        base = workspace.ledger.load_edit_base(seen)
        if path in _editable_files(change) and as_text(base or b"") is not None:
            edits[path] = Edit(path, base, from_editor(text, base))
            continue
        entries = decode(edits[path].data if path in edits else base) or []
        old = next((entry for entry in entries if entry_id(path, entry) == wanted), None)
        if old is None or not stores.holds_entries(path):
            raise Conflict(msg("That text has changed meanwhile. Copy your version, and open it again."))
        if (new := service.clean_entry(text)) != old:
            rewordings[new] = old
            edits[path] = Edit(path, base, encode([new if entry == old else entry for entry in entries]))
    return Decision(Plan(list(edits.values()), rewordings=rewordings), [change.id])


def _changes_shown_as_pins(workspace: Workspace) -> set[str]:
    """Return the changes that did nothing but break a pin. The pin's item stands for them."""
    causes = (_breaking_change(workspace, pin) for pin in pins.broken(workspace))
    return {change.id for change in causes if change and _is_single_edit(change)}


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
