"""Working out what each side should become: memory merges by entry, skills by line, settings by key.

Conflicts and whatever the write path would refuse are held for a decision. So is a mass deletion: before it
is pushed, and again where it arrives.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from hermes_web.errors import Busy, Invalid, OverLimit, Refusal, Unavailable
from hermes_web.history import formats, portability, revert
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.log import FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Plan
from hermes_web.history.remote import Base
from hermes_web.message import Message, msg
from hermes_web.privacy import losses, recovery
from hermes_web.privacy.losses import Loss
from hermes_web.saving import save
from hermes_web.setup import config_format
from hermes_web.sync import forgets, sides
from hermes_web.sync.settings import Settings
from hermes_web.sync.sides import (
    Direction,
    Files,
    Held,
    Outcome,
    Tip,
    Unit,
    choice_key,
    differences,
    entries_of,
    has_entries,
)
from hermes_web.text.merge import MergeConflict, Referee, Side, interleave
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace
from memory import pins

Choices = Mapping[str, Side]
# These name folders, programs and services of one machine.
_LOCAL_SETTINGS = ("memory.provider", "skills.external_dirs", "plugins.enabled", "plugins.disabled")

DELETION_KEY_PREFIX = "delete-"
DELETION_DECIDED = msg("Decided. The other machines learn of it with the next sync.")


def merge_unit(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Merge one unit, applying the choices that the user has made."""
    if unit.path == config_format.PATH:
        return _merge_settings(workspace, unit, choices)
    if unit.here in (unit.base, unit.there):
        return Outcome.settled(unit, unit.there)
    if unit.there == unit.base:
        return Outcome.settled(unit, unit.here)
    if has_entries(workspace, unit.path):
        return _merge_entries(workspace, unit, choices)
    return _merge_whole(workspace, unit, choices)


def merge_file(
    workspace: Workspace, referee: Referee, base: Blob | None, ours: Blob | None, theirs: Blob | None
) -> Blob | None:
    """Merge three versions of a file, with its executable bit, and store the result."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    read = workspace.log.read
    data = workspace.ledger.formats.merge(read(base), read(ours), read(theirs), referee)
    was, ours_is, theirs_is = (bool(blob and blob.executable) for blob in (base, ours, theirs))
    return None if data is None else workspace.ledger.store(data, theirs_is if ours_is == was else ours_is)


class DeletionWording(NamedTuple):
    title: Message
    keep: Message
    delete: Message


DELETION_WORDING: Mapping[Direction | None, DeletionWording] = {
    "outgoing": DeletionWording(
        msg("A lot is gone from this machine. Sync has not deleted it on the others"),
        msg("Bring it back here"),
        msg("Delete it on the other machines too"),
    ),
    "incoming": DeletionWording(
        msg("Another machine deleted a lot. Sync has not deleted it here"),
        msg("Keep it on every machine"),
        msg("Delete it here too"),
    ),
}


@dataclass(frozen=True)
class Reconciled:
    """The outcome of every unit, with the states that it was worked out from."""

    here: Tip
    there: Tip
    base: Base
    outcomes: Sequence[Outcome]
    deletion_keys: Sequence[str] = ()
    """Of the mass deletions that were found, decided or not."""
    unsendable: Scrubber | None = None
    """Finds the texts that another machine forgot and this one has not."""

    @cached_property
    def incoming(self) -> list[FileChange]:
        return [file for o in self.outcomes for file in differences(o.unit.here, o.here)]

    @cached_property
    def outgoing(self) -> list[FileChange]:
        return [file for o in self.outcomes for file in differences(o.unit.there, o.there)]

    @property
    def held(self) -> list[Held]:
        return [held for outcome in self.outcomes for held in outcome.held]

    @property
    def stopped(self) -> set[str]:
        return {path for outcome in self.outcomes if outcome.is_stopped for path in outcome.unit.paths}

    @property
    def withheld(self) -> list[str]:
        return [outcome.unit.path for outcome in self.outcomes if outcome.is_withheld]

    def files(self, pick: Callable[[Outcome], Files]) -> Files:
        return {path: blob for outcome in self.outcomes for path, blob in pick(outcome).items()}


def reconcile(workspace: Workspace, config: Settings) -> Reconciled:
    """Merge this home with the remote as it was last fetched. Neither side is changed."""
    choices = config.choices
    workspace.ledger.catch_up()
    here = sides.local_tip(workspace, workspace.log.latest())
    there = sides.remote_tip(workspace, workspace.ledger.remote.head())
    base = sides.load_base(workspace, there.commit)
    stones = forgets.withheld(workspace, config)
    unsendable = stones.scrubber() if stones else None
    agreed = forgets.without_texts(workspace, base, there.files, unsendable) if unsendable else base
    outcomes: Sequence[Outcome] = [
        _refused(unit, refusal)
        if (refusal := _check_unit(workspace, unit))
        else merge_unit(workspace, unit, choices)
        for unit in sides.split_into_units(workspace, agreed.files, here.files, there.files)
    ]
    outcomes = _hold_unportable_names(workspace, outcomes)
    outcomes, deletion_keys = _hold_mass_deletions(workspace, outcomes, choices)
    if _try_save(workspace, outcomes):
        outcomes = [_hold_if_refused(workspace, outcome, choices) for outcome in outcomes]
    outcomes = _hold_early_pins(workspace, _hold_partial_moves(workspace, outcomes))
    if unsendable:
        outcomes = [forgets.hold_back(workspace, outcome, unsendable) for outcome in outcomes]
    return Reconciled(here, there, base, outcomes, deletion_keys, unsendable)


def plan_for(workspace: Workspace, files: Sequence[FileChange], everything: Files) -> Plan:
    return replace(revert.plan_from_changes(workspace.log, files, everything), action="sync")


def _merge_files(workspace: Workspace, unit: Unit, choices: Choices) -> tuple[Files, list[MergeConflict]]:
    """Merge each file of a unit. Where a conflict is still open, the result has the remote's version."""
    conflicts: list[MergeConflict] = []
    merged = {
        path: merge_file(
            workspace,
            Referee(path, choices, conflicts),
            *(s.get(path) for s in (unit.base, unit.here, unit.there)),
        )
        for path in unit.paths
    }
    return {path: blob for path, blob in merged.items() if blob}, conflicts


def _merge_whole(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Merge a unit all or nothing: half of a skill is of no use, so one conflict holds all of it."""
    merged, conflicts = _merge_files(workspace, unit, {})
    is_gone_on_one_side = bool(unit.base) and not (unit.here and unit.there)
    if unit.path in PROJECTED or not (conflicts or is_gone_on_one_side):
        return Outcome.settled(unit, merged)
    key = choice_key(unit, "conflict")
    if (side := choices.get(key)) is None:
        return Outcome.stopped(unit, Held(key, "conflict", unit))
    if is_gone_on_one_side:
        return Outcome.settled(unit, unit.here if side == "ours" else unit.there)
    return Outcome.settled(
        unit, _merge_files(workspace, unit, {conflict.key: side for conflict in conflicts})[0]
    )


def _merge_entries(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Merge a file of entries. Only those in conflict wait; the rest flows both ways."""
    there, conflicts = _merge_files(workspace, unit, choices)
    if not conflicts:
        return Outcome.settled(unit, there)
    ours: dict[str, Side] = {conflict.key: "ours" for conflict in conflicts}
    here, _ = _merge_files(workspace, unit, {**choices, **ours})
    pulled, pushed = (_with_old_base(workspace, unit, files, conflicts) for files in (unit.there, there))
    return Outcome(unit, here, there, pulled, pushed, [Held(c.key, "conflict", unit, c) for c in conflicts])


def _with_old_base(
    workspace: Workspace, unit: Unit, files: Files, conflicts: Sequence[MergeConflict]
) -> Files:
    """Return the files with the conflicting entries as in the base, so that they come up again."""
    old, new = (entries_of(workspace, unit.path, side.get(unit.path)) or [] for side in (unit.base, files))
    back = {conflict.theirs: conflict.base for conflict in conflicts}
    texts = [kept for text in new if (kept := back.get(text, text))]
    texts = [
        t for t in interleave(texts, old) if t in texts or any(t == conflict.base for conflict in conflicts)
    ]
    data = workspace.ledger.formats.of(unit.path).from_entries(texts)
    return {unit.path: workspace.ledger.store(data)}


def _merge_settings(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Merge settings. Ours go out unasked; theirs wait, and one that is declined stays different here."""
    base, here, there = (
        dict(formats.decode_values(workspace.log.read(side.get(unit.path))))
        for side in (unit.base, unit.here, unit.there)
    )
    pulled, pushed, held = dict(base), dict(base), []
    for key, is_valid in config_format.KEYS.items():
        ours, theirs = here.get(key), there.get(key)
        if key in _LOCAL_SETTINGS or not (theirs is None or is_valid(theirs)):
            continue
        conflict = MergeConflict(unit.path, key, _setting_line(key, ours), _setting_line(key, theirs))
        choice_key = MergeConflict(unit.path, key, None, conflict.theirs).key
        if ours == theirs or choices.get(choice_key) == "theirs":
            here[key] = pulled[key] = pushed[key] = theirs
        elif theirs == base.get(key):
            there[key] = pushed[key] = ours
        elif choice_key not in choices:
            held.append(Held(choice_key, "setting", unit, conflict))

    def stored(values: formats.Values) -> Files:
        data, was = formats.encode_values(values), unit.here.get(unit.path)
        return {unit.path: workspace.ledger.store(data, bool(was and was.executable))} if data else {}

    return Outcome(unit, stored(here), stored(there), stored(pulled), stored(pushed), held)


def _setting_line(key: str, value: object) -> str | None:
    return None if value is None else (formats.encode_values({key: value}) or b"").decode().strip("{}\n ")


def _hold_mass_deletions(
    workspace: Workspace, outcomes: Sequence[Outcome], choices: Choices
) -> tuple[Sequence[Outcome], list[str]]:
    """Hold, pass or take back each direction's mass deletion. Also return the keys of those found."""
    keys = []
    ways: tuple[Direction, ...] = ("outgoing", "incoming")
    for way in ways:
        before, after = _files_before_and_after(outcomes, way)
        loss = losses.measure(workspace, before, after)
        if not (
            losses.is_mass_deletion(workspace, loss, before)
            or (way == "outgoing" and _is_wipe(workspace, loss))
        ):
            continue
        keys.append(key := _deletion_key(way, loss))
        paths = loss.paths - PROJECTED
        if key not in choices:
            outcomes = _hold_deletion(outcomes, paths, key, way, loss)
        # "Ours" is this machine's state: without the files if it deleted them, and with them otherwise.
        elif (choices[key] == "ours") == (way == "incoming"):
            outcomes = [_undo_deletion(workspace, o, loss) if _touches(o, paths) else o for o in outcomes]
    return outcomes, keys


def _files_before_and_after(outcomes: Sequence[Outcome], way: Direction) -> tuple[Files, Files]:
    """Return the files of the side that would lose them, before and after the sync."""
    pairs = [(o.unit.there, o.there) if way == "outgoing" else (o.unit.here, o.here) for o in outcomes]
    before, after = (
        {p: b for pair in pairs for p, b in pair[n].items() if p not in PROJECTED} for n in (0, 1)
    )
    return before, after


def _is_wipe(workspace: Workspace, loss: Loss) -> bool:
    """Return whether this home lost the files to a wipe or a rollback.

    That is held however few were synced.
    """
    offer = recovery.pending(workspace) if loss.files else None
    return offer is not None and not loss.paths.isdisjoint(offer.paths)


def _deletion_key(way: Direction, loss: Loss) -> str:
    """Return a key made from what would go, so that the agent can add entries while the user decides."""
    with_entries = {place.path for place in loss.entries}
    gone = (way, loss.entries, [file for file in loss.files if file.path not in with_entries])
    return DELETION_KEY_PREFIX + hashlib.sha256(repr(gone).encode()).hexdigest()[:12]


def _touches(outcome: Outcome, paths: set[str]) -> bool:
    return not paths.isdisjoint(outcome.unit.paths)


def _hold_deletion(
    outcomes: Sequence[Outcome], paths: set[str], key: str, way: Direction, loss: Loss
) -> list[Outcome]:
    """Stop every unit that loses something, as one held item."""
    waiting = [outcome for outcome in outcomes if _touches(outcome, paths)]
    before, after = _files_before_and_after(waiting, way)
    shown = Unit("", here=before, there=after)
    held = Held(key, "deletion", shown, way=way, loss=loss)
    return [
        Outcome.stopped(o.unit, *([held] if o is waiting[0] else [])) if _touches(o, paths) else o
        for o in outcomes
    ]


def _undo_deletion(workspace: Workspace, outcome: Outcome, loss: Loss) -> Outcome:
    paths = set(outcome.unit.paths)
    here, there, pushed = (
        losses.put_back(workspace, loss, files, paths)
        for files in (outcome.here, outcome.there, outcome.pushed)
    )
    return replace(outcome, here=here, there=there, pushed=pushed)


def _check_unit(workspace: Workspace, unit: Unit) -> Refusal | None:
    """Refuse a malformed file in either direction: one bad byte costs Hermes its whole memory."""
    for path, ours, theirs in differences(unit.here, unit.there):
        if has_entries(workspace, path) and entries_of(workspace, path, ours) is None:
            return Invalid(msg("%(path)s is not UTF-8 here. Repair it, then sync again.", path=path))
        if theirs and not _is_well_formed(workspace, path, theirs):
            return Invalid(
                msg(
                    "The other machine's %(path)s is too large or malformed. Correct it there.",
                    path=path,
                )
            )
    return None


def _hold_unportable_names(workspace: Workspace, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Stop each unit that would bring a name, either way, that some machine cannot hold or tell apart.

    It is held on every system, since only the machine that made the name can change it.
    """
    reasons: dict[str, Message] = {}
    for way in ("outgoing", "incoming"):
        before, after = _files_before_and_after(outcomes, way)
        new = after.keys() - before.keys()
        reasons |= portability.case_clashes(new, after) | portability.illegal_names(new)
        if way == "incoming" and new and portability.ignores_case(workspace.home.path):
            # Here even a change of case alone would write a file, then delete it under its old name.
            reasons |= portability.case_clashes(before.keys() ^ after.keys(), before)
    return [
        _refused(outcome.unit, Invalid(reason))
        if (reason := next((reasons[path] for path in outcome.unit.paths if path in reasons), None))
        else outcome
        for outcome in outcomes
    ]


def _is_well_formed(workspace: Workspace, path: str, blob: Blob) -> bool:
    if sides.is_too_large(workspace, blob):
        return False
    if path not in PROJECTED:
        return not has_entries(workspace, path) or entries_of(workspace, path, blob) is not None
    try:
        values = json.loads(workspace.log.read(blob) or b"")
        return isinstance(values, dict) and bool(json.dumps(values, ensure_ascii=False).encode())
    except (ValueError, RecursionError):
        return False


def _try_save(
    workspace: Workspace, outcomes: Sequence[Outcome], *, past_limit: bool = False
) -> Refusal | None:
    """Dry-run what would arrive, and return the write path's refusal, if any."""
    files = [file for outcome in outcomes for file in differences(outcome.unit.here, outcome.here)]
    try:
        if files:
            plan = replace(plan_for(workspace, files, {}), past_limit=past_limit)
            save(workspace, plan, actor="sync", dry_run=True)
    except (Busy, Unavailable):
        raise
    except Refusal as refusal:
        return refusal
    return None


def _hold_if_refused(workspace: Workspace, outcome: Outcome, choices: Choices) -> Outcome:
    past_limit = choice_key(outcome.unit, OverLimit.code) in choices
    refusal = _try_save(workspace, [outcome], past_limit=past_limit)
    return _refused(outcome.unit, refusal) if refusal else outcome


def _refused(unit: Unit, refusal: Refusal) -> Outcome:
    return Outcome.stopped(unit, Held(choice_key(unit, refusal.code), "refused", unit, None, refusal))


def _hold_partial_moves(workspace: Workspace, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Stop a file whose entries move to or from a stopped one, so that no entry leaves without arriving."""

    def differing(unit: Unit) -> set[str]:
        if not has_entries(workspace, unit.path):
            return set()
        ours, theirs = (entries_of(workspace, unit.path, s.get(unit.path)) for s in (unit.here, unit.there))
        return set(ours or ()) ^ set(theirs or ())

    stuck = {text for outcome in outcomes if outcome.is_stopped for text in differing(outcome.unit)}
    return [
        Outcome.stopped(o.unit) if stuck and not o.is_stopped and differing(o.unit) & stuck else o
        for o in outcomes
    ]


def _hold_early_pins(workspace: Workspace, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Stop a pin that would arrive without its entry, since it could put any text into memory unseen."""
    files = {path: blob for outcome in outcomes for path, blob in outcome.here.items()}

    def is_early(unit: Unit) -> bool:
        if not unit.path.startswith(f"{pins.FOLDER}/") or files.get(unit.path) == unit.here.get(unit.path):
            return False
        pin = pins.parse(unit.path, workspace.log.read(files.get(unit.path)))
        return pin is not None and pin.text not in (
            entries_of(workspace, pin.path, files.get(pin.path)) or ()
        )

    return [Outcome.stopped(outcome.unit) if is_early(outcome.unit) else outcome for outcome in outcomes]
