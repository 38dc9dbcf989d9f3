"""Finding the tool call behind each recorded change. The evidence may come later, so this runs often."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from hermes_web.errors import Refusal
from hermes_web.history import credit
from hermes_web.history.facts import Fact, Origin, record_facts
from hermes_web.history.log import Change, Filter, Log
from hermes_web.jobs import PeriodicWorker
from hermes_web.timeline.origins import call_index, crediting, turns, writes
from hermes_web.timeline.origins.call_index import CallIndex
from hermes_web.timeline.origins.crediting import SLACK, Version
from hermes_web.timeline.origins.matching import Match
from hermes_web.workspace import Workspace
from sessions import state_db
from sessions.index_update import signature
from sessions.state_db import StateDb

_OPEN = ("outside", "baseline", "mixed", "agent")
"""The actors of changes that a stored call may have made."""
_GLANCE = 0.5
_INTERVAL = 0.5


def catch_up(workspace: Workspace, carry_on: Callable[[float], bool] = lambda share: True) -> CallIndex:
    """Read the calls that are new, and credit what they explain. Raises `Refusal`.

    During a long first reading `carry_on` is told the share that is done, and can put the rest off.
    """
    index = call_index.load(workspace)
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        if all(map(carry_on, index.scan(db))):
            _attribute(workspace, db, index)
        call_index.save(workspace, index)
    return index


def glance(workspace: Workspace) -> None:
    """For a command that has other work: never long, and never a failure."""
    deadline = time.monotonic() + _GLANCE
    with suppress(Refusal):
        catch_up(workspace, lambda _: time.monotonic() < deadline)


class Attributor(PeriodicWorker):
    """The background worker. While nothing changes it keeps no database open."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: list[object] = []

    def step(self) -> float:
        state = (signature(self._workspace.home), self._workspace.ledger.repo.head())
        if self._seen != [state, state]:  # Twice, for a row that was written but not yet readable.
            catch_up(self._workspace, lambda _: not self.stopping.is_set())
            self._seen = [*self._seen[-1:], state]
        return _INTERVAL


def _attribute(workspace: Workspace, db: StateDb, index: CallIndex) -> None:
    log = workspace.log
    newest = log.ids(limit=1)
    if not newest or (newest[0] == index.examined and index.news_since is None):
        return
    versions = _versions(log, index, min(log.time_of(index.examined) or 0, index.news_since or time.time()))
    found: dict[str, dict[str, Match]] = defaultdict(dict)
    changes: dict[str, Change] = {}
    for path, chain in versions.items():
        wanted, since = writes.targets_of(path), chain[0].since - SLACK
        sightings = [s for s in index.sightings if s.latest >= since and not wanted.isdisjoint(s.targets)]
        if sightings:
            # An earlier change may have used up one of these calls.
            earliest = min(chain[0].time, *(seen.earliest for seen in sightings))
            chain = (
                list(_chain(log, path, _changes(log, earliest, path))) if earliest < chain[0].time else chain
            )
        for version, part, match in crediting.explain(log, chain, writes.read(db, sightings)):
            by = version.known.get(part)
            if not by or (by.actor == "agent" and by.message_id is None):
                found[version.change.id][part], changes[version.change.id] = match, version.change
    facts = [fact for key, matches in found.items() for fact in _facts(log, db, changes[key], matches)]
    record_facts(workspace.ledger.repo, facts)
    index.examined, index.news_since = newest[0], None


def _versions(log: Log, index: CallIndex, since: float) -> dict[str, list[Version]]:
    """By path, for the files that any call has ever named."""
    named = {target for seen in index.sightings for target in seen.targets}
    by_path = defaultdict(list)
    for change in _changes(log, since) if named else []:
        for path in change.paths:
            if not named.isdisjoint(writes.targets_of(path)):
                by_path[path].append(change)
    return {path: list(_chain(log, path, changes)) for path, changes in by_path.items()}


def _changes(log: Log, since: float, *paths: str) -> list[Change]:
    start = datetime.fromtimestamp(max(since - SLACK, 0), UTC)
    found = log.changes(Filter(paths=paths, actors=_OPEN, since=start))
    return [change for change in reversed(found) if not change.machine]  # Another has its own evidence.


def _chain(log: Log, path: str, changes: Sequence[Change]) -> Iterator[Version]:
    for change in changes:
        yield Version(change, path, log.known_since(path, change), credit.known_origins(log, change))


def _facts(log: Log, db: StateDb, change: Change, matches: dict[str, Match]) -> list[Fact]:
    known, found = credit.known_origins(log, change), {}
    for part, (write, confidence, _) in matches.items():
        seen, session = write.seen, write.session_id
        after_web = turns.read_the_web(db, session, seen.message_id)
        by = known.get(part) or Origin("agent", confidence, session, time=min(seen.latest, time.time()))
        found[part] = replace(
            by,
            tool=write.tool,
            call_id=seen.call_id,
            message_id=seen.message_id,
            after_web=by.after_web or after_web,
        )
    complete = all(match.complete or part in known for part, match in matches.items())
    return credit.origin_facts(log, change, found, complete=complete)
