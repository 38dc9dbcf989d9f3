"""Crediting a recorded change, part by part, to those who turn out to have made it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.facts import ORIGIN, WHOLE, Confidence, Fact, Origin
from hermes_web.history.log import Change, Log


def parts(change: Change) -> list[str]:
    """Return the change's entries by lineage, and its other files by path, without Hermes's bookkeeping."""
    with_events = {place.path for event in change.events for place in (event.before, event.after) if place}
    others = [path for path in change.paths if path not in with_events and path not in PROJECTED]
    return [*(event.lineage for event in change.events), *others]


def known_origins(log: Log, change: Change) -> dict[str, Origin]:
    """Return the origin of each part that has one."""
    facts = log.facts(ORIGIN, [change.id]).get(change.id, {})
    found = {part: Origin.decode(value) for part, value in facts.items() if part != WHOLE}
    if not found and (whole := log.origin(change.id)).confidence != "none":
        return dict.fromkeys(parts(change), whole)
    return found


def origin_facts(
    log: Log, change: Change, found: Mapping[str, Origin], *, complete: bool = True
) -> list[Fact]:
    """Return the facts that credit parts to `found`, and the change as a whole to their summary.

    Pass `complete=False` if more happened to a part than its origin explains.
    """
    origins = {**known_origins(log, change), **found}
    stated = [by.about(change.id, part) for part, by in origins.items()]
    if change.is_baseline or not found:
        return stated
    whole = _summary(list(origins.values()))
    if not complete or not origins.keys() >= set(parts(change)):
        whole = replace(whole, actor="mixed")
    return [*stated, whole.about(change.id)]


def _summary(origins: Sequence[Origin]) -> Origin:
    """Combine origins into one: that of the last write, as far as they all agree."""
    last = max(origins, key=lambda by: (by.time or 0, by.message_id or 0))
    if any(by.session_id != last.session_id for by in origins):
        last = Origin(last.actor, last.confidence, time=last.time)
    return replace(
        last,
        actor=last.actor if all(by.actor == last.actor for by in origins) else "mixed",
        confidence=max((by.confidence for by in origins), key=get_args(Confidence).index),
        after_web=any(by.after_web for by in origins),
    )
