"""What the agent wanted to remember, but Hermes refused for lack of room.

The errors were checked on the same releases as `hermes.calls`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hermes_web.errors import Refusal
from hermes_web.hermes import calls
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.calls import Operation
from hermes_web.history.plan import Plan
from hermes_web.message import msg_n
from hermes_web.plugin.overflow import GAVE_UP, NO_ROOM
from hermes_web.text import pairs
from hermes_web.text.encoding import unix_newlines
from hermes_web.text.fold import well_formed
from hermes_web.upkeep.tidy import dismissals
from hermes_web.upkeep.tidy.dismissals import digest
from hermes_web.workspace import Finding, Workspace
from memory import pins, queries, service
from memory.queries import MemoryFile
from memory.stores import Store
from sessions import messages, state_db
from sessions.messages import ChatMessage, ToolCall
from sessions.state_db import StateDb

_ERROR_PREFIX = '{"success": false, '
_MAX_ERRORS = 200


@dataclass(frozen=True)
class RefusedWrite:
    id: str
    store: Store
    text: str
    time: datetime
    session_id: str
    message_id: int
    replaces: str | None
    """The entry that it was to take the place of, if that is still there and not pinned."""
    like: str | None
    """A present entry that may be the agent's second, shorter try."""
    lacks: int
    """The characters to free before it fits."""

    def as_json(self) -> dict[str, object]:
        keys = ("id", "text", "session_id", "message_id", "replaces", "like", "lacks")
        values = {key: getattr(self, key) for key in keys}
        return {**values, "store": self.store.name, "time": self.time.isoformat()}


def find(workspace: Workspace) -> list[RefusedWrite]:
    """Return the refused texts that were never saved, each once, newest first.

    Refuses if state.db cannot be read.
    """
    try:
        with state_db.connect(workspace.home) as db:
            attempts = list(_read_attempts(db))
    except state_db.NoDatabase:
        return []
    if not attempts:
        return []
    files = {file.store.name: file for file in queries.read_all(workspace)}
    dismissed, pinned = dismissals.dismissed_ids(workspace), pins.by_entry_id(workspace)
    settled = {entry.text for file in files.values() for entry in file.entries}
    described = [(a, write) for a in attempts if (write := _describe(a, files[a.target], pinned))]
    settled |= {write.text for attempt, write in described if attempt.id in dismissed}
    found = []
    for _, write in described:
        if write.text not in settled and not workspace.log.lineages_of(write.text):
            found.append(write)
        settled.add(write.text)
    return found


def add(workspace: Workspace, wanted: str, to: Store | None = None) -> Plan:
    """Plan to save a refused text as the agent meant to, or as a new entry of the store `to`."""
    write = next((write for write in find(workspace) if write.id == wanted), None)
    if write is None:
        raise dismissals.not_suggested(wanted)
    if write.replaces and to in (None, write.store):
        old = queries.entry_id(write.store.path, write.replaces)
        return service.replace_entry(workspace, write.store, old, write.text)
    return service.add_entry(workspace, to or write.store, write.text)


def check_refused_writes(workspace: Workspace) -> Iterator[Finding]:
    """Warn if writes were refused. An unreadable state.db is for the check of conversations to report."""
    with suppress(Refusal):
        if found := find(workspace):
            message = msg_n(
                "The agent could not save %(count)s entry because memory was full. Add it on the tidy page.",
                "The agent could not save %(count)s entries because memory was full. "
                "Add them on the tidy page.",
                len(found),
            )
            yield Finding("warning", "refused_writes", message, found[0].store.path)


@dataclass(frozen=True)
class _Attempt:
    id: str
    target: str
    step: Operation
    message: ChatMessage


def _describe(attempt: _Attempt, file: MemoryFile, pinned: Mapping[str, object]) -> RefusedWrite | None:
    """Compare the attempt with the file as it is today. A patch means nothing once its entry is gone."""
    step, texts = attempt.step, [entry.text for entry in file.entries]
    matches = [] if step.action == "add" else calls.select_entries(texts, step.old_text)
    met = matches[0] if len(matches) == 1 else None
    if step.action == "patch" and met and step.old_text in step.content and step.content in met:
        return None  # It was saved since, and would apply again and again.
    try:
        text = (step.applied(met) or "").strip()
    except ValueError:
        return None
    replaces = met if met and queries.entry_id(file.store.path, met) not in pinned else None
    others, reading = [other for other in texts if other != replaces], pairs.read(text)
    like = next((other for other in others if pairs.compare(reading, pairs.read(other))), None)
    excess = hermes.size([*others, text]) - max(file.store.limit or 0, file.chars)
    said = attempt.message
    return RefusedWrite(
        attempt.id,
        file.store,
        text,
        said.time,
        said.session_id,
        said.id,
        replaces,
        like,
        max(excess, 0),
    )


def _read_attempts(db: StateDb) -> Iterator[_Attempt]:
    """Yield the recent writes that the memory tool refused for lack of room, newest first."""
    rows = db.rows(
        "SELECT id, session_id, tool_call_id, substr(content, 1, 120) FROM messages"
        " WHERE id > (SELECT max(id) FROM messages) - ? AND role = 'tool'"
        " AND substr(content, 1, ?) = ? AND instr(lower(substr(content, 1, 120)), 'memory')"
        " ORDER BY id DESC LIMIT ?",
        messages.RECENT_ROWS,
        len(_ERROR_PREFIX),
        _ERROR_PREFIX,
        _MAX_ERRORS,
    )
    for result_id, session, call_id, error in rows:
        if NO_ROOM.search(error) or GAVE_UP in error:
            for message, call in _find_call(db, session, result_id, call_id):
                yield from _attempts_in_call(
                    message, call, ("add",) if GAVE_UP in error else ("add", "replace", "patch")
                )


def _find_call(
    db: StateDb, session: str, result_id: int, call_id: str
) -> Iterator[tuple[ChatMessage, ToolCall]]:
    """Yield the call of the memory tool that this result answers, unless the user took it back."""
    rows = db.rows(
        "SELECT id FROM messages WHERE session_id = ? AND id < ? AND role = 'assistant'"
        " ORDER BY id DESC LIMIT 1",
        session,
        result_id,
    )
    for message in messages.read(db, [number for (number,) in rows]):
        if message.state != "undone":
            yield from ((message, c) for c in message.calls if c.id == call_id and c.name == "memory")


def _attempts_in_call(message: ChatMessage, call: ToolCall, actions: Sequence[str]) -> Iterator[_Attempt]:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    batch = arguments.get("operations")
    target = "user" if arguments.get("target") == "user" else "memory"
    if batch and "replace" not in actions:
        return  # A batch may have failed for another reason.
    for number, given in enumerate(calls.steps(arguments)):
        for step in calls.operations(given):
            if step.action in actions and step.content.strip():
                text = unix_newlines(well_formed(step.content))
                # Not from the text, of which a dismissal must keep no trace. Some models reuse call ids.
                key = digest([message.session_id, call.id, str(number), str(len(text))])
                yield _Attempt(key, target, step._replace(content=text), message)
