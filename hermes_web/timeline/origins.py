"""Why memory holds an entry: following a change to the message behind it, and a call to its change."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.errors import NotFound, Refusal
from hermes_web.hermes.calls import TOOLS
from hermes_web.history import facts
from hermes_web.history.facts import WHOLE, Origin
from hermes_web.history.log import Change, Filter, Written
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.timeline import changes, past, writes
from hermes_web.timeline.past import PastEvent
from hermes_web.workspace import Workspace
from memory import queries, service
from memory.stores import Store
from sessions import messages, state_db
from sessions.messages import ChatMessage, ToolCall
from sessions.queries import read_titles
from sessions.state_db import StateDb

_MAX_CANDIDATES = 200
_MAX_SOURCES = 10

EVIDENCE = {
    "certain": msg("Seen as it was written."),
    "high": msg("The conversation shows the agent saving exactly this."),
    "medium": msg("The conversation shows the agent saving something very like this."),
    "none": msg("No conversation shows who wrote this. It may be an edit by hand, or a background review."),
}


@dataclass(frozen=True)
class Source:
    """An origin, with its conversation and message as state.db has them now."""

    origin: Origin
    title: str = ""
    """Of the conversation, masked. Empty if there is none, or state.db cannot be read."""
    message_id: int | None = None
    """The message with the call, as it is numbered now. For a review, the last one that it reviewed."""
    request: str = ""
    """The user's words that led to the write, not masked."""
    deleted: bool = False
    """The conversation is not in this home any more."""


@dataclass(frozen=True)
class Trace:
    """The change, and the part of it, that a tool call made."""

    change_id: str
    part: str
    in_first_record: bool
    """That holds the work of many calls, and cannot be undone."""

    @property
    def lineage(self) -> str | None:
        return self.part if self.part.isalnum() else None


@dataclass(frozen=True)
class Why:
    """Who wrote an entry, in answer to what, and all that happened to it."""

    path: str
    text: str
    written: Written | None
    source: Source
    changes: Sequence[tuple[Change, Origin]]
    earlier: Sequence[PastEvent]
    """Reconstructed. Both are newest first."""

    def as_json(self, *, reveal: bool = False) -> dict[str, object]:
        by, source = self.source.origin, self.source
        return {
            "id": queries.entry_id(self.path, self.text),
            "actor": by.actor,
            "confidence": by.confidence,
            "time": self.written.time.isoformat() if self.written else None,
            "session_id": by.session_id,
            "session_deleted": source.deleted,
            "message_id": source.message_id,
            "call_id": by.call_id,
            "request": (source.request if reveal else secrets.mask(source.request)) or None,
            "after_web": by.after_web,
            "changes": [
                {**changes.as_json(change), "actor": by.actor, "session_id": by.session_id}
                for change, by in self.changes
            ],
            "reconstructed": [event_as_json(step, reveal=reveal) for step in self.earlier],
        }


def explain(workspace: Workspace, store: Store, wanted: str) -> Why:
    """Return why memory holds the entry that `wanted` picks out, by its id or its words."""
    log = workspace.log
    store, text = _find_entry(workspace, store, wanted)
    lineage = next((key for key, entry in log.entries(store.path).items() if entry == text), None)
    if not lineage:  # Recording is failing.
        return Why(store.path, text, None, Source(Origin("outside", "none")), [], [])
    earlier = before_recording(workspace, lineage)
    written = log.last_written(lineage)
    changes = [(change, log.origin(change.id, lineage)) for change in log.changes(Filter(lineage=lineage))]
    change_id, part = (written.change_id, written.part) if written else (changes[0][0].id, lineage)
    source = source_of(workspace, change_id, part)
    return Why(store.path, text, written, source, changes, earlier)


def before_recording(workspace: Workspace, lineage: str) -> list[PastEvent]:
    """Return the reconstructed events that led to the entry as it was first recorded."""
    first = workspace.log.first_event(lineage)
    with suppress(Refusal):
        return past.rebuild(workspace).leading_to(*first.place) if first else []
    return []


def event_as_json(step: PastEvent, *, reveal: bool = False) -> dict[str, object]:
    before, after = (text if reveal or not text else secrets.mask(text) for text in (step.before, step.after))
    return {
        "time": step.time.isoformat(),
        "kind": step.kind,
        "path": step.path,
        "before": before,
        "after": after,
        "session_id": step.session_id,
        "message_id": step.message_id,
    }


def source_of(workspace: Workspace, change_id: str, part: str = WHOLE) -> Source:
    """Return the source of a change, or of its `part`: an entry's lineage or another file's path."""
    return follow(workspace, workspace.log.origin(change_id, part))


def of_change(workspace: Workspace, change_id: str, part: str = WHOLE) -> list[Source]:
    """Return a source for each request behind the change. One made through hermes-web has none."""
    log = workspace.log
    by = log.origin(change_id, part)
    if by.actor not in ("agent", "review", "curator", "mixed", "outside"):
        return []
    parts = log.facts(facts.ORIGIN, [change_id]).get(change_id, {}) if part == WHOLE else {}
    origins = dict.fromkeys(Origin.decode(value) for key, value in parts.items() if key != WHOLE) or [by]
    found = (follow(workspace, one) for one in sorted(origins, key=lambda one: one.time or 0)[-_MAX_SOURCES:])
    return list({(one.origin.actor, one.origin.session_id, one.request): one for one in found}.values())


def follow(workspace: Workspace, by: Origin) -> Source:
    """Return the source of an origin. If state.db cannot be read, it holds only the origin."""
    try:
        if by.session_id and by.actor in ("agent", "review", "mixed"):
            with state_db.connect(workspace.home) as db:
                return locate(db, by)
    except state_db.NoDatabase:
        return Source(by, deleted=True)
    except Refusal:
        pass
    return Source(by)


def locate(db: StateDb, by: Origin) -> Source:
    """Look up an origin's conversation, its message and the user's request in state.db."""
    session = by.session_id or ""
    if not (found := read_titles(db, [session])):
        return Source(by, deleted=True)
    if by.actor == "review":
        message = writes.request_at(db, session, by.time) if by.time else None
        message_id = message.id if message else None
    else:
        message_id = _current_message_id(db, by)
        message = writes.request_before(db, session, message_id) if message_id else None
    return Source(by, found[session][0], message_id, message.content if message else "")


def request_id(db: StateDb, by: Origin) -> int | None:
    """Return the id of the user's message that began the origin's turn, 0 if none did, or None if unknown."""
    session = by.session_id or ""
    if by.actor == "review":
        message = writes.request_at(db, session, by.time) if by.time else None
        return message.id if message else None
    if (call := _current_message_id(db, by)) is None:
        return None
    message = writes.request_before(db, session, call)
    return message.id if message else 0


def trace(workspace: Workspace, message: ChatMessage, call: ToolCall) -> Trace | None:
    """Return the change that was credited to this call, if any."""
    log = workspace.log
    ids = log.ids(Filter(session_id=message.session_id)) if call.name in TOOLS else []
    same_id = [
        (key, part, by)
        for key, parts in log.facts(facts.ORIGIN, ids).items()
        for part, by in zip(parts, map(Origin.decode, parts.values()), strict=True)
        if (by.session_id, by.call_id, by.tool) == (message.session_id, call.id, call.name)
    ]
    found = [(key, part) for key, part, by in same_id if by.message_id == message.id]
    if same_id and not found:
        with state_db.connect(workspace.home) as db:
            found = [(key, part) for key, part, by in same_id if _current_message_id(db, by) == message.id]
    first = log.ids(Filter(actors=["baseline"]))
    return next((Trace(key, part, key in first) for key, part in found), None)


def _current_message_id(db: StateDb, by: Origin) -> int | None:
    """Return the id that the origin's message has now, since rewriting a transcript renumbers it.

    None if a model reused the call's id, so that there is no telling.
    """
    if not by.call_id:
        return None
    if by.message_id and _calls(db, by, [by.message_id]):
        return by.message_id
    rows = db.rows(
        "SELECT id FROM messages WHERE session_id = ? AND role = 'assistant' AND instr(tool_calls, ?)"
        " ORDER BY +id LIMIT ?",
        by.session_id,
        f'"{by.call_id}"',
        _MAX_CANDIDATES,
    )
    found = _calls(db, by, [row[0] for row in rows])
    return found[0][0] if found and all(call == found[0][1] for _, call in found) else None


def _calls(db: StateDb, by: Origin, ids: Sequence[int]) -> list[tuple[int, ToolCall]]:
    return [
        (message.id, call)
        for message in messages.read(db, ids)
        for call in message.calls
        if (message.session_id, call.id, call.name) == (by.session_id, by.call_id, by.tool)
    ]


def _find_entry(workspace: Workspace, store: Store, wanted: str) -> tuple[Store, str]:
    """Look in `store`, and then in the other files: whoever asks why seldom knows which one holds it."""
    try:
        return store, queries.match(store, service.read_for_edit(workspace, store)[1], wanted)
    except NotFound:
        for file in queries.read_all(workspace):
            with suppress(NotFound):
                return file.store, queries.match(file.store, [entry.text for entry in file.entries], wanted)
        raise
