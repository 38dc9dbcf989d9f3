"""The inbox as a whole: what waits, in which order, and deciding it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from hermes_web.errors import Ambiguous, Conflict, Invalid, NotFound, Refusal
from hermes_web.fs import locked
from hermes_web.history import unreviewed
from hermes_web.history.combining import Piece
from hermes_web.inbox import broken_pins, changes, held_back, pending_writes, rules, undecided
from hermes_web.inbox_items import Decision, Item, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.saving import Saved, save
from hermes_web.setup import overflow
from hermes_web.setup.overflow import WhenFull
from hermes_web.text.merge import Side
from hermes_web.upkeep.assist import proposals
from hermes_web.workspace import Finding, Workspace

SOURCES = [
    changes.UNREVIEWED,
    held_back.LOSSES,
    pending_writes.PENDING_WRITES,
    broken_pins.BROKEN_PINS,
    rules.WAITING_RULES,
    proposals.INBOX_SOURCE,
    held_back.SYNC_CONFLICTS,
    undecided.UNDECIDED_ENTRIES,
]
"""Every source of items. A new one is defined in its subject's package and added here."""
MAX_RANKED = 300
"""Of each source. Older items wait their turn."""
BULK_KINDS: Mapping[Verb, str] = {
    "keep": "change",
    "undo": "change",
    "approve": "pending",
    "reject": "pending",
}
"""The kind of item that each verb takes all at once. The other kinds need a look each."""


@dataclass(frozen=True)
class Decided:
    """What deciding one item did, or in a dry run would do."""

    saved: Saved
    changes: Sequence[str]
    """The ids of all the changes that it made."""
    decision: Decision

    @property
    def unchanged(self) -> Message:
        """Return what to say if there are no `changes`."""
        return self.decision.unchanged or msg("Done. No file changed.")


@dataclass
class Tally:
    """What deciding many items did, or in a dry run would do."""

    decided: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    refused: dict[str, Refusal] = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """In a dry run, those of `decided` that build on an earlier one, so that they may yet be refused."""


def waiting_ids(workspace: Workspace) -> list[str]:
    """Return the ids for the frame of every page.

    A source that fails is skipped, so that the page still shows.
    """
    return list(waiting(workspace, Refusal, OSError))


def waiting(workspace: Workspace, *ignored: type[Exception]) -> dict[str, Source]:
    """Return each item's source by its id, without items that another stands for: one event, one item."""
    found, covered = dict[str, Source](), set[str]()
    for source in SOURCES:
        with suppress(*ignored):
            if ids := source.waiting(workspace):
                found |= dict.fromkeys(ids, source)
                covered.update(source.stands_for(workspace))
    return {item_id: source for item_id, source in found.items() if item_id not in covered}


def items(workspace: Workspace, most: int | None = MAX_RANKED) -> Iterator[Item]:
    listed = waiting(workspace)
    for source in SOURCES:
        for item_id in [key for key, own in listed.items() if own is source][:most]:
            with suppress(NotFound):  # It was settled just now.
                yield source.describe(workspace, item_id)


def ranked(workspace: Workspace, most: int = MAX_RANKED) -> list[Item]:
    """Return the items, riskiest first.

    Among equals, what waits to be done comes before what is done, and then the newest.
    """

    def rank(item: Item) -> tuple[list[int], bool, float]:
        return [risk.weight for risk in item.risks], item.kind != "change", item.time.timestamp()

    return sorted(items(workspace, most), key=rank, reverse=True)


def find(workspace: Workspace, prefix: str) -> Item:
    """Return the item with this id, or the only one whose id starts so. Listed items come first."""
    listed = waiting(workspace)
    known = listed if prefix in listed else _decidable(workspace)
    found = [prefix] if prefix in known else [key for key in known if prefix and key.startswith(prefix)]
    found = [key for key in found if key in listed] or [k for k in found if k.partition("-")[0] == k] or found
    if not found:
        raise NotFound(msg("Nothing in the inbox has the id “%(id)s”. Look at the inbox again.", id=prefix))
    if len(found) > 1:
        raise Ambiguous(
            msg("Several items start with “%(id)s”. Give more of the id.", id=prefix),
            matches=[{"id": key} for key in found[:10]],
        )
    return known[found[0]].describe(workspace, found[0])


def rest_of(workspace: Workspace, turn: Item) -> Item | None:
    """Return the item with what still waits of a turn that was decided in part. Its id may be another."""
    holding = (i for i in items(workspace) if any(a.overlaps(b) for a in i.pieces for b in turn.pieces))
    return next(holding, None)


def is_waiting(workspace: Workspace, item_id: str) -> bool:
    return item_id in _decidable(workspace)


def _decidable(workspace: Workspace) -> dict[str, Source]:
    """Return the source of every id that can be decided, whether it is listed or not."""
    return {
        key: source for source in SOURCES for key in (*source.waiting(workspace), *source.unlisted(workspace))
    }


def decide(
    workspace: Workspace,
    prefix: str,
    verb: Verb,
    edited: Mapping[str, str] = {},
    *,
    entry: str = "",
    choices: Mapping[str, Side] = {},
    when_full: WhenFull | None = None,
    dry_run: bool = False,
) -> Decided:
    """Decide one item. The same decision made again does nothing.

    With `entry`, a lineage, only that entry of a turn is undone.
    """
    with _inbox_lock(workspace):
        item = _find_undecided(workspace, prefix, None if edited else verb)
        if item is None:
            decision = Decision(unchanged=msg("That was decided already. No file changed."))
        elif verb == "undo" and item.undo:
            decision = item.undo(entry, choices)
        else:
            decision = _build_decision(item, verb, edited, past_limit=bool(when_full))
        plan = replace(decision.plan, choices={**choices, **decision.plan.choices})
        decided = _carry_out(workspace, replace(decision, plan=plan), dry_run, when_full)
        if not dry_run:
            unreviewed.mark(workspace.ledger, decision.reviewed)
        return decided


def _find_undecided(workspace: Workspace, prefix: str, verb: Verb | None) -> Item | None:
    """Return the item, or None if it was decided with this very verb."""
    try:
        return find(workspace, prefix)
    except NotFound:
        earlier = next(filter(None, (source.settled(workspace, prefix) for source in SOURCES)), None)
        if earlier is None:
            raise
        if earlier != verb:
            raise Conflict(
                msg("That was already decided another way. You can undo it in the history.")
            ) from None
        return None


def _build_decision(item: Item, verb: Verb, edited: Mapping[str, str], *, past_limit: bool) -> Decision:
    if edited and item.editor:
        return item.editor.decide(edited)
    if verb == "reject" and verb not in item.actions and item.review.obstacle:
        raise Invalid(item.review.obstacle[1])
    if edited or verb not in item.actions:
        raise Invalid(
            msg(
                "That cannot be done with this item. Choose one of: %(names)s.", names=", ".join(item.actions)
            )
        )
    return _decision(item, verb, past_limit=past_limit)


def _decision(item: Item, verb: Verb, *, past_limit: bool) -> Decision:
    if past_limit and verb == "approve" and item.approve_past_limit:
        return item.approve_past_limit()
    return item.actions[verb].decide()


def decide_all(
    workspace: Workspace,
    ids: Sequence[str],
    verb: Verb,
    *,
    when_full: WhenFull | None = None,
    dry_run: bool = False,
) -> Tally:
    """Decide the items that the user saw, `ids`, and nothing that came later.

    What is refused stays in the inbox.
    """
    tally, reviewed, unwritten = Tally(), list[str | Piece](), set[str]()
    with _inbox_lock(workspace):
        try:
            for item in in_bulk(workspace, verb, ids):
                if unwritten and unwritten & _touched_paths(item):
                    tally.decided.append(item.id)
                    tally.unchecked.append(item.id)
                    continue
                try:
                    decision = _decision(item, verb, past_limit=bool(when_full))
                    decided = _carry_out(workspace, decision, dry_run, when_full)
                except Refusal as refusal:
                    tally.refused[item.id] = refusal
                    continue
                tally.decided.append(item.id)
                tally.changes += decided.changes
                tally.warnings += [one for one in decided.saved.warnings if one not in tally.warnings]
                if dry_run:
                    unwritten |= {revision.path for revision in decided.saved.revisions}
                else:
                    reviewed += decided.decision.reviewed
        finally:
            unreviewed.mark(workspace.ledger, reviewed)
    return tally


def in_bulk(workspace: Workspace, verb: Verb, ids: Sequence[str] | None = None) -> list[Item]:
    """Return the items that the verb takes at once, in the order in which they apply.

    Proposals build on earlier ones, and undoing goes backwards. A project's file is undone by itself, after
    a preview.
    """
    found = [
        i
        for i in (items(workspace, None) if ids is None else _as_shown(workspace, ids))
        if i.kind == BULK_KINDS[verb] and verb in i.actions
        if not (verb == "undo" and i.change and i.change.leaves_home)
    ]
    if BULK_KINDS[verb] == "pending":
        return sorted(found, key=lambda item: item.time)
    return sorted(found, key=lambda item: -item.change.seq if item.change else 0)


def _as_shown(workspace: Workspace, ids: Sequence[str]) -> list[Item]:
    """Return the items with these ids, each turn without its later writes. No write is in two of them."""
    known, found = _decidable(workspace), list[Item]()
    for item_id in dict.fromkeys(key for key in ids if key in known):
        with suppress(NotFound):
            found.append(known[item_id].describe(workspace, item_id))
    within_others = {piece for item in found for piece in item.pieces[:-1]}
    return [item for item in found if not within_others.intersection(item.pieces[-1:])]


def _carry_out(
    workspace: Workspace, decision: Decision, dry_run: bool, when_full: WhenFull | None = None
) -> Decided:
    plan = overflow.make_room(workspace, decision.plan, when_full)
    arriving = decision.arriving if when_full else ()
    overflow.make_room_after(workspace, arriving, when_full)  # A refusal must come before the write.
    saved = save(workspace, plan, dry_run=dry_run) if plan.edits or plan.moves else Saved(None, plan, ())
    changes = [saved.change_id] if saved.change_id else []
    if not dry_run:
        changes += decision.carry_out() if decision.carry_out else ()
        if saved.change_id:
            unreviewed.mark_undone(workspace.ledger, decision.undone, saved.change_id)
        decision.finish()
        written = [replace(revision, after=workspace.ledger.read(revision.path)) for revision in arriving]
        if (room := overflow.make_room_after(workspace, written, when_full)).edits:
            saved = save(workspace, room)
            changes += filter(None, [saved.change_id])
    return Decided(saved, changes, decision)


def _touched_paths(item: Item) -> set[str]:
    found = item.review.differences
    return {event.place.path for event in found.entries} | {file.path for file in found.files}


@contextmanager
def _inbox_lock(workspace: Workspace) -> Iterator[None]:
    """Lock the inbox: two tabs, or a tab and a command, must not both find an item undecided."""
    with locked(workspace.folder / "inbox.lock"):
        yield
