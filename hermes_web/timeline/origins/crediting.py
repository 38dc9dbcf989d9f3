"""Holding the changes of one file against the calls that could have made them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_web.history.facts import Origin
from hermes_web.history.log import Change, Log
from hermes_web.timeline.origins.matching import Authors, Match, match_file
from hermes_web.timeline.origins.writes import Write

SLACK = 2
"""Seconds. A change's time is rounded down, and comes a little after the look at the disk."""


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
        if write.seen.latest < self.since - SLACK or write.seen.earliest > self.time + SLACK:
            return False
        certain = [by for by in self.known.values() if by.confidence == "certain"]
        is_witnessed = certain and self.change.actor == "agent"
        return not is_witnessed or any(_is_same_call(by, write) for by in certain)


def explain(
    log: Log, versions: Sequence[Version], writes: Sequence[Write]
) -> Iterator[tuple[Version, str, Match]]:
    """Each part that a call accounts for. `versions` are oldest first, and a call explains only one."""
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
        rivals = (rival for rival in unexplained if rival.change.seq > version.change.seq)
        if part in version.known or not any(_also_fits(log, rival, match.write) for rival in rivals):
            yield version, part, match


def _is_same_call(by: Origin, write: Write) -> bool:
    """The plugin learns a call's id only from 0.19 on."""
    same_id = by.call_id in (None, write.seen.call_id)
    return by.actor == "agent" and by.session_id == write.session_id and same_id


def _precedes(write: Write, last: Write) -> bool:
    a, b = write.seen, last.seen
    return write.session_id == last.session_id and (a.latest, a.result_id) <= (b.latest, b.result_id)


def _also_fits(log: Log, rival: Version, write: Write) -> bool:
    """If a person made the same edit while the call could have been running, either may be the agent's."""
    overlaps = write.seen.latest > rival.since + 1 and rival.admits(write)
    return overlaps and any(_matches(log, rival, [write]))


def _matches(log: Log, version: Version, writes: Sequence[Write]) -> Iterator[tuple[str, Match]]:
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
    file = next(file for file in change.files if file.path == path)
    writes = [write for write in writes if not _deletes_another(write, change)]
    if match := match_file(path, log.read(file.before), log.read(file.after), writes, version.time):
        yield path, match


def _deletes_another(write: Write, change: Change) -> bool:
    """A category can have the name of a skill."""
    if not write.skill or write.edits[0].path:
        return False
    return not any(f.path.endswith(f"/{write.skill}/SKILL.md") and not f.after for f in change.files)
