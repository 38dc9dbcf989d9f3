"""Working out what each side should become, holding back whatever the write path would refuse."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hermes_web.errors import Busy, Invalid, OverLimit, Refusal, Unavailable
from hermes_web.history import revert
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.change import FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.saving import save
from hermes_web.sync import deletions, forgets, remote, sides, units
from hermes_web.sync.merge import Choices, merge
from hermes_web.sync.outcome import Held, Outcome, key_of
from hermes_web.sync.settings import Settings
from hermes_web.sync.sides import Base, Files, Tip, differences, entries_of, has_entries
from hermes_web.sync.units import Unit
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace
from memory import pins


@dataclass(frozen=True)
class Reconciled:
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


def reconcile(workspace: Workspace, chosen: Settings) -> Reconciled:
    """With the remote as it was last fetched. It changes nothing."""
    repo, choices = workspace.ledger.repo, chosen.choices
    workspace.ledger.catch_up()
    here = sides.here(workspace, workspace.log.latest())
    there = sides.there(workspace, repo.head(remote.ref("changes")))
    base = sides.base(repo, there.commit)
    stones = forgets.withheld(workspace, chosen)
    unsendable = stones.scrubber() if stones else None
    agreed = forgets.without_texts(workspace, base, there.files, unsendable) if unsendable else base
    outcomes: Sequence[Outcome] = [
        _refused(unit, refusal)
        if (refusal := _objection(workspace, unit))
        else merge(workspace, unit, choices)
        for unit in units.divide(workspace, agreed.files, here.files, there.files)
    ]
    outcomes, deletion_keys = deletions.review(workspace, outcomes, choices)
    if _refusal(workspace, outcomes):
        outcomes = [_vetted(workspace, outcome, choices) for outcome in outcomes]
    outcomes = _with_pins_waiting(workspace, _with_moves_whole(workspace, outcomes))
    if unsendable:
        outcomes = [forgets.hold_back(workspace, outcome, unsendable) for outcome in outcomes]
    return Reconciled(here, there, base, outcomes, deletion_keys, unsendable)


def plan_for(workspace: Workspace, files: Sequence[FileChange], everything: Files) -> Plan:
    return replace(revert.leading_to(workspace.log, files, everything), action="sync")


def _objection(workspace: Workspace, unit: Unit) -> Refusal | None:
    """One bad byte costs Hermes its whole memory, so such a file neither leaves nor arrives."""
    for path, ours, theirs in differences(unit.here, unit.there):
        if has_entries(workspace, path) and entries_of(workspace, path, ours) is None:
            return Invalid(msg("%(path)s is not UTF-8 here. Repair it, then sync again.", path=path))
        if theirs and not _is_well_formed(workspace, path, theirs):
            return Invalid(
                msg(
                    "The remote's %(path)s is too large or malformed. Correct it where it came from.",
                    path=path,
                )
            )
    return None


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


def _refusal(
    workspace: Workspace, outcomes: Sequence[Outcome], *, past_limit: bool = False
) -> Refusal | None:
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


def _vetted(workspace: Workspace, outcome: Outcome, choices: Choices) -> Outcome:
    past_limit = key_of(outcome.unit, OverLimit.code) in choices
    refusal = _refusal(workspace, [outcome], past_limit=past_limit)
    return _refused(outcome.unit, refusal) if refusal else outcome


def _refused(unit: Unit, refusal: Refusal) -> Outcome:
    return Outcome.stopped(unit, Held(key_of(unit, refusal.code), "refused", unit, None, refusal))


def _with_moves_whole(workspace: Workspace, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """An entry that cannot arrive in one file must not leave another."""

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


def _with_pins_waiting(workspace: Workspace, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A pin arrives only with its entry, or it could put any text into memory unseen."""
    files = {path: blob for outcome in outcomes for path, blob in outcome.here.items()}

    def is_early(unit: Unit) -> bool:
        if not unit.path.startswith(f"{pins.FOLDER}/") or files.get(unit.path) == unit.here.get(unit.path):
            return False
        pin = pins.parse(unit.path, workspace.log.read(files.get(unit.path)))
        return pin is not None and pin.text not in (
            entries_of(workspace, pin.path, files.get(pin.path)) or ()
        )

    return [Outcome.stopped(outcome.unit) if is_early(outcome.unit) else outcome for outcome in outcomes]
