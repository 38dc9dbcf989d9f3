"""Following an origin to its message as state.db has it now, and a message back to its changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from hermes_web.errors import Refusal
from hermes_web.history import facts
from hermes_web.history.facts import WHOLE, Origin
from hermes_web.history.log import Filter
from hermes_web.plugin.calls import TOOLS
from hermes_web.timeline.origins import turns
from hermes_web.workspace import Workspace
from sessions import messages, state_db
from sessions.messages import ChatMessage, ToolCall
from sessions.queries import read_titles
from sessions.state_db import StateDb

_CANDIDATES = 200
_SHOWN = 10


@dataclass(frozen=True)
class Source:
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
    change_id: str
    part: str
    in_first_record: bool
    """That holds the work of many calls, and cannot be undone."""

    @property
    def lineage(self) -> str | None:
        return self.part if self.part.isalnum() else None


def source(workspace: Workspace, change_id: str, part: str = WHOLE) -> Source:
    """`part` is an entry's lineage or another file's path."""
    return follow(workspace, workspace.log.origin(change_id, part))


def of_change(workspace: Workspace, change_id: str, part: str = WHOLE) -> list[Source]:
    """One for each request behind the change. None if it was made through hermes-web, or only found."""
    log = workspace.log
    by = log.origin(change_id, part)
    if by.actor not in ("agent", "review", "curator", "mixed", "outside"):
        return []
    parts = log.facts(facts.ORIGIN, [change_id]).get(change_id, {}) if part == WHOLE else {}
    origins = dict.fromkeys(Origin.decode(value) for key, value in parts.items() if key != WHOLE) or [by]
    found = (follow(workspace, one) for one in sorted(origins, key=lambda one: one.time or 0)[-_SHOWN:])
    return list({(one.origin.actor, one.origin.session_id, one.request): one for one in found}.values())


def follow(workspace: Workspace, by: Origin) -> Source:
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
    session = by.session_id or ""
    if not (found := read_titles(db, [session])):
        return Source(by, deleted=True)
    if by.actor == "review":
        said = turns.request_at(db, session, by.time) if by.time else None
        message_id = said.id if said else None
    else:
        message_id = _message_now(db, by)
        said = turns.request(db, session, message_id) if message_id else None
    return Source(by, found[session][0], message_id, said.content if said else "")


def trace(workspace: Workspace, message: ChatMessage, call: ToolCall) -> Trace | None:
    """The change that was credited to this call."""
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
            found = [(key, part) for key, part, by in same_id if _message_now(db, by) == message.id]
    first = log.ids(Filter(actors=["baseline"]))
    return next((Trace(key, part, key in first) for key, part in found), None)


def _message_now(db: StateDb, by: Origin) -> int | None:
    """Rewriting a transcript renumbers it. If a model reused the call's id, there is no telling then."""
    if not by.call_id:
        return None
    if by.message_id and _calls(db, by, [by.message_id]):
        return by.message_id
    rows = db.rows(
        "SELECT id FROM messages WHERE session_id = ? AND role = 'assistant' AND instr(tool_calls, ?)"
        " ORDER BY +id LIMIT ?",
        by.session_id,
        f'"{by.call_id}"',
        _CANDIDATES,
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
