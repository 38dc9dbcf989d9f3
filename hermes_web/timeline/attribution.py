"""Finding the tool call behind each recorded change. The evidence may come later, so this runs often."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from hermes_web.cron.service import jobs_changed
from hermes_web.errors import Refusal
from hermes_web.history import credit
from hermes_web.history.allowlist import JOBS
from hermes_web.history.facts import Fact, Origin
from hermes_web.history.log import Change, Filter, Log
from hermes_web.jobs import PeriodicWorker
from hermes_web.timeline import writes
from hermes_web.timeline.matching import Authors, Match, match_file
from hermes_web.timeline.writes import CallIndex, Write
from hermes_web.workspace import Workspace
from sessions import state_db
from sessions.state_db import StateDb, signature

SLACK = 2
"""Seconds. A change's time is rounded down, and comes a little after the look at the disk."""

_CREDITABLE_ACTORS = ("outside", "baseline", "mixed", "agent")
"""The actors of changes that a stored call may have made."""
_BRIEF_SECONDS = 0.5
_INTERVAL = 0.5


@dataclass(frozen=True)
class Version:
    """One change, as far as it concerns one file."""

    change: Change
    path: str
    since: float
    """When the file was last recorded before. Whatever happened to it, happened after that."""
    known: Mapping[str, Origin]

    @cached_property
    def time(self) -> float:
        return self.change.time.timestamp()

    def admits(self, write: Write) -> bool:
        """Return whether the write's time fits this version, and the plugin saw no other call make it."""
        if write.stored.latest < self.since - SLACK or write.stored.earliest > self.time + SLACK:
            return False
        certain = [by for by in self.known.values() if by.confidence == "certain"]
        is_witnessed = certain and self.change.actor == "agent"
        return not is_witnessed or any(_is_same_call(by, write) for by in certain)


class Attributor(PeriodicWorker):
    """The background worker that calls `catch_up`. While nothing changes it keeps no database open."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._last_states: list[object] = []

    def step(self) -> float:
        state = (signature(self._workspace.home), self._workspace.log.head())
        if self._last_states != [state, state]:  # Twice, for a row that was written but not yet readable.
            catch_up(self._workspace, lambda _: not self.stopping.is_set())
            self._last_states = [*self._last_states[-1:], state]
        return _INTERVAL


def catch_up(workspace: Workspace, keep_going: Callable[[float], bool] = lambda share: True) -> CallIndex:
    """Read the new calls, and credit them with the changes that they explain. Raises `Refusal`.

    During a long first reading `keep_going` is given the share that is done, and returns False to put the
    rest off.
    """
    index = writes.load_index(workspace)
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        if all(map(keep_going, index.scan(db))):
            _credit_changes(workspace, db, index)
        writes.save_index(workspace, index)
    return index


def catch_up_briefly(workspace: Workspace) -> None:
    """Catch up for a command that has other work to do. It never takes long, and never fails."""
    deadline = time.monotonic() + _BRIEF_SECONDS
    with suppress(Refusal):
        catch_up(workspace, lambda _: time.monotonic() < deadline)


def _credit_changes(workspace: Workspace, db: StateDb, index: CallIndex) -> None:
    """Record an origin for each change that a stored call explains."""
    log = workspace.log
    newest = log.ids(limit=1)
    if not newest or (newest[0] == index.examined and index.news_since is None):
        return
    versions = _versions(log, index, min(log.time_of(index.examined) or 0, index.news_since or time.time()))
    found: dict[str, dict[str, Match]] = defaultdict(dict)
    changes: dict[str, Change] = {}
    for path, chain in versions.items():
        wanted, since = writes.targets_of(path), chain[0].since - SLACK
        stored_calls = [
            s for s in index.stored_calls if s.latest >= since and not wanted.isdisjoint(s.targets)
        ]
        if stored_calls:
            # An earlier change may have used up one of these calls.
            earliest = min(chain[0].time, *(stored.earliest for stored in stored_calls))
            chain = (
                list(_versions_of(log, path, _changes(log, earliest, path)))
                if earliest < chain[0].time
                else chain
            )
        for version, part, match in _match_versions(log, chain, writes.read_writes(db, stored_calls)):
            by = version.known.get(part)
            if not by or (by.actor == "agent" and by.message_id is None):
                found[version.change.id][part], changes[version.change.id] = match, version.change
    facts = [fact for key, matches in found.items() for fact in _facts(log, db, changes[key], matches)]
    workspace.ledger.record_facts(facts)
    index.examined, index.news_since = newest[0], None


def _versions(log: Log, index: CallIndex, since: float) -> dict[str, list[Version]]:
    """Return the versions since that time, by path, of the files that any call has ever named."""
    named = {target for stored in index.stored_calls for target in stored.targets}
    by_path = defaultdict(list)
    for change in _changes(log, since) if named else []:
        for path in change.paths:
            if not named.isdisjoint(writes.targets_of(path)):
                by_path[path].append(change)
    return {path: list(_versions_of(log, path, changes)) for path, changes in by_path.items()}


def _changes(log: Log, since: float, *paths: str) -> list[Change]:
    """Return this machine's changes that a call may have made, oldest first."""
    start = datetime.fromtimestamp(max(since - SLACK, 0), UTC)
    found = log.changes(Filter(paths=paths, actors=_CREDITABLE_ACTORS, since=start))
    return [change for change in reversed(found) if not change.machine]  # Another has its own evidence.


def _versions_of(log: Log, path: str, changes: Sequence[Change]) -> Iterator[Version]:
    for change in changes:
        yield Version(change, path, log.known_since(path, change), credit.known_origins(log, change))


def _facts(log: Log, db: StateDb, change: Change, matches: dict[str, Match]) -> list[Fact]:
    known, found = credit.known_origins(log, change), {}
    for part, (write, confidence, _) in matches.items():
        stored, session = write.stored, write.session_id
        after_web = writes.used_web_before(db, session, stored.message_id)
        by = known.get(part) or Origin("agent", confidence, session, time=min(stored.latest, time.time()))
        found[part] = replace(
            by,
            tool=write.tool,
            call_id=stored.call_id,
            message_id=stored.message_id,
            after_web=by.after_web or after_web,
        )
    complete = all(match.complete or part in known for part, match in matches.items())
    return credit.origin_facts(log, change, found, complete=complete)


def _match_versions(
    log: Log, versions: Sequence[Version], writes: Sequence[Write]
) -> Iterator[tuple[Version, str, Match]]:
    """Yield each part of a version that a call explains. `versions` are oldest first; a call explains one."""
    unused = list(writes)
    found: list[tuple[Version, str, Match]] = []
    unexplained = []
    for version in versions if writes else ():
        matches = list(_matches(log, version, [write for write in unused if version.admits(write)]))
        found += [(version, part, match) for part, match in matches]
        unexplained += [] if matches else [version]
        for _, match in matches:  # What its conversation did before is in this change too, or earlier.
            unused = [write for write in unused if not _precedes(write, match.write)]
    for version, part, match in found:
        others = (other for other in unexplained if other.change.seq > version.change.seq)
        if part in version.known or not any(_also_fits(log, other, match.write) for other in others):
            yield version, part, match


def _matches(log: Log, version: Version, writes: Sequence[Write]) -> Iterator[tuple[str, Match]]:
    """Yield each entry's lineage, or else the file's path, with the call that explains its change."""
    change, path = version.change, version.path
    if not writes:
        return
    events = [event for event in change.events if event.place.path == path and event.kind != "moved"]
    if events:
        authors = Authors.of(list(log.entries(path, change.seq - 1).values()), writes, path, version.time)
        for event in events:
            if match := authors.match(
                *(place.text if place else None for place in (event.before, event.after))
            ):
                yield event.lineage, match
        return
    if path == JOBS:
        yield from _match_jobs(change, writes)
        return
    file = next(file for file in change.files if file.path == path)
    writes = [write for write in writes if not _deletes_another(write, change)]
    if match := match_file(path, log.read(file.before), log.read(file.after), writes, version.time):
        yield path, match


def _match_jobs(change: Change, writes: Sequence[Write]) -> Iterator[tuple[str, Match]]:
    """Yield the last call that explains a change to a job, and whether calls explain all of them."""
    by_job = [[w for w in writes if w.job and w.job.explains(job)] for job in jobs_changed(change)]
    if found := [write for write in writes if any(write in calls for calls in by_job)]:
        yield JOBS, Match(found[-1], complete=all(by_job))


def _is_same_call(by: Origin, write: Write) -> bool:
    """Return whether the plugin saw this very call. It learns a call's id only from Hermes 0.19 on."""
    same_id = by.call_id in (None, write.stored.call_id)
    return by.actor == "agent" and by.session_id == write.session_id and same_id


def _precedes(write: Write, last: Write) -> bool:
    """Return whether `write` is `last`, or came before it in the same conversation."""
    a, b = write.stored, last.stored
    return write.session_id == last.session_id and (a.latest, a.result_id) <= (b.latest, b.result_id)


def _also_fits(log: Log, other: Version, write: Write) -> bool:
    """Return whether the call could as well have made `other`, as when a person makes the same edit."""
    overlaps = write.stored.latest > other.since + 1 and other.admits(write)
    return overlaps and any(_matches(log, other, [write]))


def _deletes_another(write: Write, change: Change) -> bool:
    """Return whether the call deleted a skill that this change did not. A category can have its name."""
    deleted = [edit.skill for edit in write.edits if edit.skill and not edit.path]
    gone = [file.path for file in change.files if not file.after]
    return any(not any(path.endswith(f"/{name}/SKILL.md") for path in gone) for name in deleted)
