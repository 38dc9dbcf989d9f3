"""Inbox items for the turns of the agent, and other changes, that the user neither made nor has looked at."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, partial

from hermes_web import inbox_items
from hermes_web.cron import service as cron
from hermes_web.errors import Conflict, NotFound
from hermes_web.history import combining, credit, facts, revert, unreviewed
from hermes_web.history.allowlist import PROJECTED, USAGE_FILE, area_of
from hermes_web.history.combining import Piece
from hermes_web.history.formats import as_text
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change, Filter
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox import broken_pins, turns, undecided
from hermes_web.inbox.turns import Turn
from hermes_web.inbox_items import Action, Decision, Draft, Editor, Item, Review, Risk, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.setup.overflow import UNDECIDED
from hermes_web.sync.sides import is_script
from hermes_web.text.encoding import for_editor, from_editor
from hermes_web.text.merge import Side
from hermes_web.timeline import changes, differences
from hermes_web.workspace import Workspace
from memory import pins, service, stores
from memory.format import decode, encode
from memory.queries import entry_id
from skills import layout

_MAX_EDITABLE_FILES = 5
_BURST = timedelta(minutes=5)
"""The curator archives one skill after another, so one run can be many changes."""
_PUT_BACK = msg("The pin guard has already put the pinned text back.")
_SET_ASIDE = msg(
    "It is unclear whether what the agent dropped still holds, so the agent does not see it now. "
    "Either choice keeps the rest of this turn."
)


def _waiting(workspace: Workspace) -> Mapping[str, Turn]:
    return turns.waiting(workspace, broken_pins.changes_shown(workspace))


def _write_ids(workspace: Workspace) -> set[str]:
    pieces = [piece for turn in _waiting(workspace).values() for piece in turn.pieces]
    return {*map(turns.piece_id, pieces), *(piece.change_id for piece in pieces)}


def _questions_shown(workspace: Workspace) -> list[str]:
    """Return the items of the entries that a waiting turn set aside. The turn's item asks about them."""
    if not (questions := undecided.texts_by_id(workspace)):
        return []
    log, ids = workspace.log, set(workspace.log.ids(Filter(paths=[UNDECIDED.path])))
    setting_aside = (t for t in _waiting(workspace).values() if any(p.change_id in ids for p in t.pieces))
    texts = {text for t in setting_aside for text in _set_aside(workspace, combining.combine(t.changes(log)))}
    return [item_id for item_id, text in questions.items() if text in texts]


def _set_aside(workspace: Workspace, change: Change) -> list[str]:
    """Return the entries that overflow set aside in this change, and that still wait there."""
    texts = [event.place.text for event in change.events if inbox_items.is_set_aside(event)]
    waiting = set(undecided.texts_by_id(workspace).values()) if texts else set()
    return [text for text in texts if text in waiting]


def _turn_item(workspace: Workspace, item_id: str) -> Item:
    if not (turn := turns.find(workspace, item_id, broken_pins.changes_shown(workspace))):
        raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))
    change, pieces = _combined(workspace, turn), turn.pieces
    put_back = _put_back_by_guard(workspace, turn, change)
    label = msg("Keep") if not put_back else msg("Keep the pinned text")
    actions: dict[Verb, Action] = {"keep": Action(label, partial(_keep, workspace, turn, change, put_back))}
    if set_aside := _set_aside(workspace, change):
        settle = partial(undecided.settle, workspace, set_aside)
        actions["keep"] = Action(undecided.RECALL, lambda: Decision(settle(recall=True), pieces))
        actions["reject"] = Action(undecided.LEAVE_OUT, lambda: Decision(settle(recall=False), pieces))
    if put_back:
        actions["approve"] = Action(
            msg("Use this version after all"),
            lambda: Decision(revert.revert(workspace.ledger, put_back), pieces),
        )
    undo = partial(_undo, workspace, turn)
    actions["undo"] = Action(msg("Undo"), partial(undo, "", {}))
    return Item(
        turn.id if item_id != change.id else item_id,
        "undecided" if set_aside else "change",
        _summary(turn, change),
        change.time,
        actions,
        partial(_review_turn, workspace, turn, change),
        _SET_ASIDE if set_aside else _PUT_BACK if put_back else None,
        change=change,
        editor=_editor(workspace, turn, change),
        pieces=pieces,
        undo=undo,
    )


def _combined(workspace: Workspace, turn: Turn) -> Change:
    """Return all that the turn did as one change. Of a change by several authors, it names its own."""
    change, (change_id, parts) = combining.combine(turn.changes(workspace.log)), turn.pieces[-1]
    authors = {(by.actor, by.session_id) for by in map(partial(workspace.log.origin, change_id), parts)}
    if len(authors) != 1:
        return change
    [(actor, session_id)] = authors
    return replace(change, actor=actor, session_id=session_id)


def _summary(turn: Turn, change: Change) -> Message:
    if len(turn.pieces) > 1 and not change.files:
        return msg("%(who)s wrote something and took it back", who=changes.actor_name(change.actor))
    return changes.summarise(change)


def _put_back_by_guard(workspace: Workspace, turn: Turn, change: Change) -> Change | None:
    """Return the change in which the pin guard took this turn back, if the entry is still as that left it."""
    log, own = workspace.log, {piece.change_id for piece in turn.pieces}
    for event in change.events:
        later = log.ids(Filter(lineage=event.lineage), 2) if event.before else []
        if own.intersection(later[1:]) and (last := log.get(later[0])).actor == "guard":
            return last
    return None


def _keep(workspace: Workspace, turn: Turn, change: Change, put_back: Change | None) -> Decision:
    """Mark the turn as seen. That writes nothing, so it says “Kept” only of what is still in effect."""
    if put_back:
        message = msg("The pinned text stays, as the pin guard put it back. No file changed.")
    elif change.events and not any(_is_in_effect(workspace, event) for event in change.events):
        message = msg("Marked as seen. Later changes have replaced this one, and they stay.")
    else:
        message = msg("Kept.")
    return Decision(reviewed=turn.pieces, unchanged=message)


def _is_in_effect(workspace: Workspace, event: EntryEvent) -> bool:
    is_present = event.place.text in workspace.log.entries(event.place.path).values()
    return is_present if event.after else not is_present


def _earlier_decision(workspace: Workspace, wanted: str) -> Verb | None:
    prefix, _, tag = wanted.partition("-")
    with suppress(NotFound):
        change = workspace.log.get(prefix)
        meant = {facts.WHOLE, *(part for part in credit.parts(change) if turns.part_tag(part) == tag)}
        if tag and len(meant) == 1:
            return None
        if meant & unreviewed.undone_parts(workspace.ledger, change.id):
            return "undo"
        marked = workspace.log.facts(unreviewed.KIND, [change.id]).get(change.id, {})
        return "keep" if meant.intersection(marked) else None
    return None


def _undo(workspace: Workspace, turn: Turn, lineage: str, choices: Mapping[str, Side]) -> Decision:
    """Revert the turn, or one of its entries, as one change. If nothing is left to revert, it is kept."""
    run = turn.changes(workspace.log)
    change, pieces = combining.combine(run), list(turn.pieces)
    only = changes.find_event(change, lineage) if lineage else None
    if only:
        lineages = {event.lineage for event in revert.with_shared_text(change, only)}
        pieces = [Piece(c.id, tuple(e.lineage for e in c.events if e.lineage in lineages)) for c in run]
        pieces = [piece for piece in pieces if piece.parts]
    plan = revert.revert_run(workspace.ledger, run, only, choices)
    _spare_unseen(workspace, turn, change, plan)
    if not save(workspace, replace(plan, past_limit=True), dry_run=True).changes_something:
        return Decision(plan, pieces)
    return Decision(plan, undone=[] if pieces == [Piece(change.id)] else pieces)


def _spare_unseen(workspace: Workspace, turn: Turn, change: Change, plan: Plan) -> None:
    """Refuse to delete, along with a new skill, the files that the turn added after it was shown."""
    unseen = {path for later in Turn(turn.later).changes(workspace.log) for path in later.paths}
    if any(edit.data is None and edit.path in unseen.difference(change.paths) for edit in plan.edits):
        raise Conflict(msg("The agent has since added files to this skill. Look at the inbox again."))


def _review_turn(workspace: Workspace, turn: Turn, change: Change) -> Review:
    found = [*_cached_risks(workspace, turn, change.commit)]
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
    origins = (
        workspace.log.origin(key, part) for key, parts in turn.pieces for part in parts or [facts.WHOLE]
    )
    if any(origin.after_web for origin in origins):
        found.append(inbox_items.AFTER_WEB)
    return Review(differences.of_change(workspace, change), found)


@lru_cache(maxsize=1024)
def _cached_risks(workspace: Workspace, turn: Turn, _commit: str) -> tuple[Risk, ...]:
    """Return the risks that depend on the turn alone. `_commit` differs if history was rewritten."""
    change = _combined(workspace, turn)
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
    """Yield each file's name and length before and after. Of entries, only this change's own count."""
    rewritten = [file for file in change.files if file.after or stores.holds_entries(file.path)]
    for path, *versions in rewritten[: inbox_items.MAX_FILES]:
        before, after = _lengths(workspace, versions)
        if path in combining.entry_paths(change.events):
            lost = sum(len(e.before.text) for e in change.events if e.before and e.before.path == path)
            gained = sum(len(e.after.text) for e in change.events if e.after and e.after.path == path)
            after = after if lost - gained > (before - after) // 2 else before
        yield stores.file_name(path), before, after


def _lengths(workspace: Workspace, versions: Sequence[Blob | None]) -> list[int]:
    """Return the versions' characters, or their bytes if one is too large to be worth reading."""
    sizes = [workspace.log.size(blob) if blob else 0 for blob in versions]
    if max(sizes) > 4 * inbox_items.MAX_CHARS:
        return sizes
    return [len((workspace.log.read(blob) or b"").decode(errors="replace")) for blob in versions]


def _touches_a_pin(workspace: Workspace, change: Change) -> bool:
    files = (f"{pins.FOLDER}/{event.lineage}.json" for event in change.events if event.before)
    return any(path.startswith(f"{pins.FOLDER}/") for path in change.paths) or any(
        workspace.log.version(file, change.seq) for file in files
    )


def _is_all_restored(workspace: Workspace, change: Change) -> bool:
    """Return whether every text that the change took away is there again."""
    places = [event.before for event in change.events if event.before]
    ignored = {*combining.entry_paths(change.events), USAGE_FILE}
    files = [file for file in change.files if file.before and file.path not in ignored]
    return all(text in workspace.log.entries(path).values() for path, text in places) and all(
        workspace.log.version(file.path) == file.before for file in files
    )


def _count_skills_gone(workspace: Workspace, change: Change) -> int:
    """Count the skills that the change deleted or archived, and that have not come back."""
    mains = [f for f in change.files if f.path.endswith(f"/{layout.MAIN}") and not layout.is_archived(f.path)]
    gone = sum(not file.after and not workspace.log.version(file.path) for file in mains)
    return max(0, gone - sum(not file.before for file in mains))


UNREVIEWED = Source(
    lambda workspace: list(_waiting(workspace)), _turn_item, _earlier_decision, _questions_shown, _write_ids
)


def _editor(workspace: Workspace, turn: Turn, change: Change) -> Editor | None:
    """Return an editor for what the change wrote, as it stands today, or None."""
    if any(event.after for event in change.events) or _editable_files(change):
        return Editor(partial(_drafts, workspace, change), partial(_decide_edit, workspace, turn, change))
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


def _decide_edit(workspace: Workspace, turn: Turn, change: Change, texts: Mapping[str, str]) -> Decision:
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
    return Decision(Plan(list(edits.values()), rewordings=rewordings), turn.pieces)
