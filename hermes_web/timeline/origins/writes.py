"""The tool calls in state.db that wrote to memory or to a skill."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hermes_web.history.allowlist import area_of
from hermes_web.plugin import calls
from hermes_web.plugin.calls import Arguments, FileEdit, Operation
from sessions import messages, state_db
from sessions.messages import ChatMessage, ToolCall
from sessions.state_db import StateDb

_RESULT_DISTANCE = 2000
_BURST = 2
"""Seconds within which the rows of one turn are saved."""
_UNIQUE_ID = 20
"""Characters. Some models number their calls from 0 in every conversation, or every turn."""


class Sighting(NamedTuple):
    """Where a successful call is stored, without any of its text."""

    key: int
    """The same for the copies that compaction and retries make."""
    message_id: int
    call_id: str
    result_id: int
    targets: Sequence[str]
    """Paths in the home, and `skill:NAME`."""
    earliest: float
    latest: float
    """The write was made between these two times."""


@dataclass(frozen=True)
class Write:
    seen: Sighting
    session_id: str
    tool: str
    operations: Sequence[Operation] = ()
    edits: Sequence[FileEdit] = ()
    """Paths are in the home, or for `skill_manage` in the skill."""
    skill: str = ""

    @property
    def targets(self) -> Sequence[str]:
        return self.seen.targets


class Unanswered(Exception):
    """The call has no result yet."""


def sight(db: StateDb, message: ChatMessage, call: ToolCall) -> Sighting | None:
    """`None` unless the call changed something that we keep. Raises `Unanswered`."""
    if call.name not in calls.TOOLS or not isinstance(call.arguments, dict):
        return None
    result_id = _result_id(db, message, call)
    result = next(messages.read(db, [result_id]), None)
    answer = calls.outcome(result.content) if result else None
    if not result or not answer or not (targets := _targets(db.home.path, call, answer)):
        return None
    scope = "" if len(call.id) >= _UNIQUE_ID else message.session_id
    key = zlib.crc32(json.dumps([scope, call.id, call.arguments], sort_keys=True).encode())
    latest = result.time.timestamp()
    return Sighting(key, message.id, call.id, result_id, targets, min(_earliest(db, message), latest), latest)


def read(db: StateDb, sightings: Sequence[Sighting]) -> list[Write]:
    """Oldest first, each once. Those of deleted conversations are left out."""
    found: dict[int, Write] = {}
    for seen in sightings:
        if seen.key not in found and (write := next(_read(db, seen), None)):
            found[seen.key] = write
    return sorted(found.values(), key=lambda write: write.seen.latest)


def targets_of(path: str) -> set[str]:
    """What a call must name to have written this file."""
    folders = path.split("/")[1:-1] if path.startswith("skills/") else []
    return {path, *(f"skill:{name}" for name in folders)}


def _read(db: StateDb, seen: Sighting) -> Iterator[Write]:
    for message in messages.read(db, [seen.message_id]):
        for call in message.calls:
            if (
                call.id != seen.call_id
                or call.name not in calls.TOOLS
                or not isinstance(call.arguments, dict)
            ):
                continue
            about = (seen, message.session_id, call.name)
            if call.name == "memory":
                yield Write(*about, operations=calls.operations(call.arguments))
            elif call.name == "skill_manage":
                yield Write(
                    *about, edits=[calls.skill_edit(call.arguments)], skill=str(call.arguments["name"])
                )
            else:
                answers = (calls.outcome(result.content) for result in messages.read(db, [seen.result_id]))
                yield Write(*about, edits=_edits(db.home.path, call, next(filter(None, answers), {})))


def _targets(home: Path, call: ToolCall, answer: Arguments) -> list[str]:
    if call.name == "memory":
        store = calls.store_of(call.arguments)
        return [store] if store and calls.operations(call.arguments) else []
    if call.name == "skill_manage":
        return [f"skill:{call.arguments['name']}"] if "name" in call.arguments else []
    return list(dict.fromkeys(edit.path for edit in _edits(home, call, answer)))


def _edits(home: Path, call: ToolCall, answer: Arguments) -> list[FileEdit]:
    """Only 0.19 says where a relative path led."""
    edits = calls.file_edits(call.name, call.arguments)
    resolved = answer.get("resolved_path") if len({edit.path for edit in edits}) == 1 else None
    paths = [calls.in_home(home, resolved if isinstance(resolved, str) else edit.path) for edit in edits]
    return [
        edit._replace(path=path)
        for edit, path in zip(edits, paths, strict=True)
        if path and area_of(path) in ("memory", "skills")
    ]


def _result_id(db: StateDb, message: ChatMessage, call: ToolCall) -> int:
    rows = db.rows(
        "SELECT id FROM messages WHERE id > ?1 AND id < ?1 + ?2 AND +session_id = ?3 AND role = 'tool'"
        " AND tool_call_id = ?4 ORDER BY id LIMIT 1",
        message.id,
        _RESULT_DISTANCE,
        message.session_id,
        call.id,
    )
    if not rows:
        raise Unanswered
    return int(rows[0][0])


def _earliest(db: StateDb, message: ChatMessage) -> float:
    """0.19 stores a call before it runs. Earlier releases store a turn when it ends, all at once."""
    if "active" in db.columns("messages"):
        return message.time.timestamp()
    valid = state_db.valid_time_sql("timestamp")
    rows = db.rows(
        f"SELECT coalesce((SELECT max({valid}) FROM messages WHERE session_id = ?1 AND {valid} < ?2),"
        f" (SELECT {state_db.valid_time_sql('started_at')} FROM sessions WHERE id = ?1), ?2)",
        message.session_id,
        message.timestamp - _BURST,
    )
    return state_db.local_time(rows[0][0]).timestamp()
