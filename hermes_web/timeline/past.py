"""What happened to memory while nothing recorded it, rebuilt from state.db each time that it is asked for."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from hermes_web.hermes.calls import STORES, select_entries
from hermes_web.hermes.prompt import is_placeholder
from hermes_web.history.facts import Confidence, Origin
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.message import Message, msg
from hermes_web.stored.json_files import StateFile
from hermes_web.timeline import attribution, matching, writes
from hermes_web.timeline.writes import Write
from hermes_web.workspace import Workspace
from memory import queries, stores
from sessions import state_db
from sessions.details import read_frozen_memory
from sessions.state_db import StateDb, local_time, session_start_sql

FILE = "origins-snapshots.json"
FORMAT = 1
_SETTLE_SECONDS = 3600
"""Seconds after its start by which a conversation has stored its prompt."""


@dataclass(frozen=True)
class PastEvent:
    """A change to one entry that only a conversation shows."""

    path: str
    time: datetime
    before: str | None
    after: str | None
    session_id: str
    message_id: int | None = None
    """`None` if only a prompt shows it: it happened by the start of that conversation, author unknown."""
    author: Origin | None = None

    @property
    def kind(self) -> Literal["added", "removed", "replaced", "appeared", "vanished"]:
        if self.message_id is None:
            return "appeared" if self.after else "vanished"
        return "replaced" if self.before and self.after else "added" if self.after else "removed"

    @property
    def text(self) -> str:
        return self.after or self.before or ""

    @property
    def event(self) -> EntryEvent:
        before, after = (Place(self.path, text) if text else None for text in (self.before, self.after))
        return EntryEvent("", before, after)

    @property
    def sentence(self) -> Message:
        file = stores.file_name(self.path)
        return {
            "added": msg("Agent added an entry to %(file)s", file=file),
            "removed": msg("Agent removed an entry from %(file)s", file=file),
            "replaced": msg("Agent replaced an entry in %(file)s", file=file),
            "appeared": msg("An entry was in %(file)s by this time", file=file),
            "vanished": msg("An entry was gone from %(file)s by this time", file=file),
        }[self.kind]


@dataclass(frozen=True)
class Lost:
    """An entry that memory once held, and that is neither there now nor in the recorded history."""

    path: str
    text: str
    last: PastEvent
    """The last that is known of it."""

    @property
    def id(self) -> str:
        return queries.entry_id(self.path, self.text)

    @property
    def is_ended(self) -> bool:
        """Whether it is known when it went."""
        return self.last.before == self.text

    @property
    def successor(self) -> str | None:
        return self.last.after if self.is_ended else None

    @property
    def may_be_masked(self) -> bool:
        return matching.is_masked(self.text)


@dataclass(frozen=True)
class Past:
    """The events that history lacks, and the entries that were lost through them."""

    steps: Sequence[PastEvent] = ()
    lost: Sequence[Lost] = ()
    """Both newest first."""

    def leading_to(self, path: str, text: str) -> list[PastEvent]:
        """Return how this text came to be, back through its earlier wordings."""
        found: list[PastEvent] = []
        wanted: str | None = text
        for step in self.steps:
            if wanted and step.path == path and step.after and _is_same(step.after, wanted):
                found.append(step)
                wanted = step.before
        return found


class Snapshot(NamedTuple):
    """The memory that a conversation started with."""

    time: float
    session_id: str
    blocks: Mapping[str, Sequence[str]]


def rebuild(workspace: Workspace, progress: Callable[[float], bool] = lambda share: True) -> Past:
    """Reconstruct the past from stored calls and system prompts.

    Raises `Refusal` if state.db is unreadable.
    """
    index = attribution.catch_up(workspace, progress)
    stored_calls = [
        stored for stored in index.stored_calls if not set(stored.targets).isdisjoint(STORES.values())
    ]
    steps: list[PastEvent] = []
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        calls, frozen = writes.read_writes(db, stored_calls), _read_snapshots(workspace, db)
        steps = [step for store in STORES for step in _events_of(store, calls, frozen)]
    steps.sort(key=lambda step: step.time)
    began = workspace.log.began()
    texts = {text for step in steps for text in (step.before, step.after) if text}
    today = {entry.text for file in queries.read_all(workspace) for entry in file.entries}
    kept = today | {text for text in texts if workspace.log.lineages_of(text)}
    unknown = {text for text in texts - kept if not _is_masked_copy(text, texts | kept, workspace)}
    last = {
        (step.path, text): step for step in steps for text in (step.before, step.after) if text in unknown
    }
    lost = [Lost(path, text, step) for (path, text), step in last.items() if text]
    return Past(
        [
            step
            for step in reversed(steps)
            if not began or step.time < began or unknown & {step.before, step.after}
        ],
        sorted(lost, key=lambda entry: entry.last.time, reverse=True),
    )


def _events_of(store: str, calls: Sequence[Write], frozen: Sequence[Snapshot]) -> Iterator[PastEvent]:
    """Yield what happened to one store, by replaying its calls and snapshots in order."""
    path = STORES[store]
    timeline: list[tuple[float, Write | Snapshot]] = [(s.time, s) for s in frozen if store in s.blocks]
    timeline += [(write.stored.latest, write) for write in calls if path in write.targets]
    entries: list[str] = []
    steps: list[PastEvent] = []
    unknown: list[Write] = []
    for _, item in sorted(timeline, key=lambda pair: pair[0]):
        if isinstance(item, Snapshot):
            steps += _credit_by_outcome(list(_apply_snapshot(entries, item, store)), unknown)
            unknown = []
            continue
        _restore_vanished(entries, item, steps)
        unknown += [item] if any(step.texts for step in item.operations) else []
        steps += [_event_of(item, path, *edit, "high") for edit in matching.replay(entries, item, path)]
    # Compaction replaces a prompt, which then shows a later state than its time says.
    by_calls = [step for step in steps if step.message_id]
    written, removed = {step.after for step in by_calls}, {step.before for step in by_calls}
    for step in steps:
        if step.message_id or (step.after not in written if step.after else step.before not in removed):
            yield step


def _event_of(write: Write, path: str, before: str | None, after: str | None, sure: Confidence) -> PastEvent:
    stored, session = write.stored, write.session_id
    by = Origin("agent", sure, session, write.tool, stored.call_id, stored.message_id, stored.latest)
    return PastEvent(path, local_time(stored.latest), before, after, session, stored.message_id, by)


def _credit_by_outcome(seen: Sequence[PastEvent], unknown: Sequence[Write]) -> list[PastEvent]:
    """Credit what a prompt shows to the calls since the last one whose action we do not know."""
    gone = {step.before: step for step in seen if step.before}
    found = []
    for step in (step for step in seen if step.after):
        for before in (*gone, None):
            if (match := matching.match_by_outcome(unknown, before, step.after)) and match.complete:
                found.append(_event_of(match.write, step.path, before, step.after, "medium"))
                gone.pop(before or "", None)
                break
        else:
            found.append(step)
    for before, step in gone.items():
        match = matching.match_by_outcome(unknown, before, None)
        found.append(_event_of(match.write, step.path, before, None, "medium") if match else step)
    return found


def _apply_snapshot(entries: list[str], snapshot: Snapshot, store: str) -> Iterator[PastEvent]:
    """Bring `entries` in line with the snapshot, and yield what appeared or vanished."""
    shown = [text for text in snapshot.blocks[store] if not is_placeholder(text)]
    where = (STORES[store], local_time(snapshot.time))
    yield from (
        PastEvent(*where, None, text, snapshot.session_id)
        for text in shown
        if not any(_is_same(known, text) for known in entries)
    )
    missing = [known for known in entries if not any(_is_same(known, text) for text in shown)]
    if len(shown) < len(snapshot.blocks[store]):  # Any of them may be behind a placeholder.
        entries[:] = shown + missing
    else:
        yield from (PastEvent(*where, text, None, snapshot.session_id) for text in missing)
        entries[:] = shown


def _restore_vanished(entries: list[str], write: Write, steps: Sequence[PastEvent]) -> None:
    """Put back an entry that the call found, since the prompt that lacked it was ahead of its time."""
    for operation in write.operations:
        if operation.action != "add" and not select_entries(entries, operation.old_text):
            gone = select_entries([s.text for s in steps if s.kind == "vanished"], operation.old_text)
            entries += gone if len(gone) == 1 else ()


def _read_snapshots(workspace: Workspace, db: StateDb) -> list[Snapshot]:
    """Return each snapshot that differs from the one before, oldest first.

    Prompts are large and mostly alike, so the ids of the repeats are cached.
    """
    rows = db.rows(f"SELECT {session_start_sql()} AS start, id FROM sessions WHERE start > 0 ORDER BY 1, 2")
    settled = [row for row in rows if row[0] < time.time() - _SETTLE_SECONDS]
    file, known = StateFile(workspace.folder / FILE, FORMAT), {session for _, session in rows}
    repeats = file.read_or(lambda fields: dict[str, str](fields["repeats"]), dict[str, str]())
    # A repeat says something new once the conversation that it repeated has been deleted.
    repeats = {session: of for session, of in repeats.items() if session in known and (not of or of in known)}
    count = len(repeats)
    found = list(_distinct_snapshots(db, settled, repeats))
    if len(repeats) != count:
        with suppress(OSError):
            file.write({"repeats": repeats})
    return [
        *found,
        *_distinct_snapshots(db, [row for row in rows if row[0] > (settled or [[-1]])[-1][0]], {}),
    ]


def _distinct_snapshots(
    db: StateDb, rows: Sequence[tuple[float, str]], repeats: dict[str, str]
) -> Iterator[Snapshot]:
    last: Snapshot | None = None
    for started, session in rows:
        if session in repeats:
            continue
        blocks = read_frozen_memory(db, session)
        if not blocks or (last and blocks == last.blocks):
            repeats[session] = last.session_id if last and blocks else ""
        else:
            last = Snapshot(started, session, blocks)
            yield last


def _is_same(stored: str, real: str) -> bool:
    return stored == real or matching.resembles(stored, real)


def _is_masked_copy(text: str, others: set[str], workspace: Workspace) -> bool:
    if not matching.is_masked(text):
        return False
    recorded = {former.text for former in workspace.log.former_texts()}
    return any(matching.resembles(text, other) for other in others | recorded)
