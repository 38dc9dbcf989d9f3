"""Holding a mass deletion for a decision: before it is pushed, and again where it arrives."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from hermes_web.history.allowlist import PROJECTED
from hermes_web.message import Message, msg
from hermes_web.privacy.erase import losses, recovery
from hermes_web.privacy.erase.losses import Loss
from hermes_web.sync.merge import Choices
from hermes_web.sync.outcome import Held, Outcome, Way
from hermes_web.sync.sides import Files
from hermes_web.sync.units import Unit
from hermes_web.workspace import Workspace

KEY_PREFIX = "delete-"
DECIDED = msg("Decided. The other machines learn of it with the next sync.")


class Wording(NamedTuple):
    title: Message
    keep: Message
    delete: Message


WORDING: Mapping[Way | None, Wording] = {
    "outgoing": Wording(
        msg("Much is gone from this machine. Sync has not deleted it on the others"),
        msg("Bring it back here"),
        msg("Delete it on the other machines too"),
    ),
    "incoming": Wording(
        msg("Another machine deleted much. Sync has not deleted it here"),
        msg("Keep it on every machine"),
        msg("Delete it here too"),
    ),
}


def review(
    workspace: Workspace, outcomes: Sequence[Outcome], choices: Choices
) -> tuple[Sequence[Outcome], list[str]]:
    """Stop, pass or take back each direction's mass deletion. Also returns the keys of those it found."""
    keys = []
    ways: tuple[Way, ...] = ("outgoing", "incoming")
    for way in ways:
        before, after = _states(outcomes, way)
        loss = losses.measure(workspace, before, after)
        if not (losses.is_mass(workspace, loss, before) or (way == "outgoing" and _is_wipe(workspace, loss))):
            continue
        keys.append(key := _key(way, loss))
        paths = loss.paths - PROJECTED
        if key not in choices:
            outcomes = _stopped(outcomes, paths, key, way, loss)
        # "Ours" is this machine's state: without the files if it deleted them, and with them otherwise.
        elif (choices[key] == "ours") == (way == "incoming"):
            outcomes = [_restored(workspace, o, loss) if _touches(o, paths) else o for o in outcomes]
    return outcomes, keys


def _states(outcomes: Sequence[Outcome], way: Way) -> tuple[Files, Files]:
    """The files of the side that would lose them, before and after the sync."""
    pairs = [(o.unit.there, o.there) if way == "outgoing" else (o.unit.here, o.here) for o in outcomes]
    before, after = (
        {p: b for pair in pairs for p, b in pair[n].items() if p not in PROJECTED} for n in (0, 1)
    )
    return before, after


def _is_wipe(workspace: Workspace, loss: Loss) -> bool:
    """Whatever this home lost to a wipe or a rollback is held, however little of it had been synced."""
    offer = recovery.pending(workspace) if loss.files else None
    return offer is not None and not loss.paths.isdisjoint(offer.paths)


def _key(way: Way, loss: Loss) -> str:
    """Made from what would go, so that the agent can go on adding entries while the user decides."""
    with_entries = {place.path for place in loss.entries}
    gone = (way, loss.entries, [file for file in loss.files if file.path not in with_entries])
    return KEY_PREFIX + hashlib.sha256(repr(gone).encode()).hexdigest()[:12]


def _touches(outcome: Outcome, paths: set[str]) -> bool:
    return not paths.isdisjoint(outcome.unit.paths)


def _stopped(outcomes: Sequence[Outcome], paths: set[str], key: str, way: Way, loss: Loss) -> list[Outcome]:
    """Every unit that loses something waits, as one item."""
    waiting = [outcome for outcome in outcomes if _touches(outcome, paths)]
    before, after = _states(waiting, way)
    shown = Unit("", here=before, there=after)
    held = Held(key, "deletion", shown, way=way, loss=loss)
    return [
        Outcome.stopped(o.unit, *([held] if o is waiting[0] else [])) if _touches(o, paths) else o
        for o in outcomes
    ]


def _restored(workspace: Workspace, outcome: Outcome, loss: Loss) -> Outcome:
    paths = set(outcome.unit.paths)
    here, there, pushed = (
        losses.put_back(workspace, loss, files, paths)
        for files in (outcome.here, outcome.there, outcome.pushed)
    )
    return replace(outcome, here=here, there=there, pushed=pushed)
