"""The tool calls in state.db that wrote a file that we keep, and the requests that led to them."""

import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hermes_web.cron import calls as job_calls
from hermes_web.errors import Refusal
from hermes_web.hermes import calls
from hermes_web.hermes.calls import Arguments, FileEdit, Operation, is_web_tool
from hermes_web.history.allowlist import JOBS, area_of
from hermes_web.history.project_files import history_path
from hermes_web.stored.json_files import Fields, StateFile
from hermes_web.text.secrets import plain_name
from hermes_web.workspace import Workspace
from sessions import folders, messages, state_db
from sessions.messages import ChatMessage, ToolCall, decode_calls
from sessions.state_db import StateDb, message_time_sql

_RESULT_DISTANCE = 2000
_TURN_SAVE_SECONDS = 2
"""Seconds within which the rows of one turn are saved."""
_UNIQUE_ID_LENGTH = 20
"""Characters. Some models number their calls from 0 in every conversation, or every turn."""

FILE = "origins-calls.json"
FORMAT = 2
_ROWS_PER_STEP = 2000
_CALL_TIMEOUT = 3600
"""Seconds for which a call without a result may still be running."""
_CANDIDATES_SQL = """
SELECT id FROM messages WHERE id > ? AND id <= ? AND role = 'assistant' AND (
    instr(tool_calls, '"memory"') OR instr(tool_calls, '"skill_manage"')
    OR instr(tool_calls, '"tool_call"') OR instr(tool_calls, '"cronjob')
    OR (instr(tool_calls, '"write_file"') OR instr(tool_calls, '"patch"'))
        AND (instr(tool_calls, 'memories') OR instr(tool_calls, 'skills') OR instr(tool_calls, 'MEMORY')
            OR instr(tool_calls, 'scripts')
            OR instr(tool_calls, 'USER.md') OR instr(tool_calls, 'SOUL.md') OR instr(tool_calls, 'SKILL.md')
            OR instr(lower(tool_calls), 'agents.') OR instr(lower(tool_calls), 'claude.md')
            OR instr(lower(tool_calls), 'hermes.md') OR instr(tool_calls, '.cursor')))
"""

_MAX_SUMMARIES = 5


class StoredCall(NamedTuple):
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
    """A stored call with what it wrote."""

    stored: StoredCall
    session_id: str
    tool: str
    operations: Sequence[Operation] = ()
    edits: Sequence[FileEdit] = ()
    job: job_calls.JobCall | None = None

    @property
    def targets(self) -> Sequence[str]:
        return self.stored.targets


class Unanswered(Exception):
    """The call has no result yet."""


@dataclass
class CallIndex:
    """A cache, without text, of where the writing calls are, so that state.db is read through only once."""

    stored_calls: list[StoredCall] = field(default_factory=list)
    last_id: int = 0
    last_time: float | None = None
    """Of the row `last_id`, to notice a database that was replaced."""
    unanswered: list[int] = field(default_factory=list)
    news_since: float | None = None
    """How far back the calls reach that have not been compared with the history yet."""
    examined: str = ""
    """The last change that has been compared with the calls."""

    def scan(self, db: StateDb) -> Iterator[float]:
        """Read the rows that are new. Yields the share that is done, and may be left at any yield."""
        newest = db.rows("SELECT ifnull(max(id), 0) FROM messages")[0][0]
        if newest < self.last_id or _time_of(db, self.last_id) not in (None, self.last_time):
            self.stored_calls, self.unanswered, self.last_id = [], [], 0
        self._read_calls(db, self.unanswered)
        while self.last_id < newest:
            first = db.rows("SELECT min(id) FROM messages WHERE id > ?", self.last_id)[0][0] or newest
            end = min(first + _ROWS_PER_STEP, newest)
            self._read_calls(db, [row[0] for row in db.rows(_CANDIDATES_SQL, self.last_id, end)])
            self.last_id, self.last_time = end, _time_of(db, end)
            if end < newest:
                yield end / newest

    def _read_calls(self, db: StateDb, ids: Sequence[int]) -> None:
        known = {stored.key: stored for stored in self.stored_calls} if ids else {}
        unanswered = set(self.unanswered) - set(ids)
        for message in messages.read(db, ids):
            for call in message.calls:
                try:
                    if stored := _locate_call(db, message, call):
                        self._add(stored, known.get(stored.key))
                        known.setdefault(stored.key, stored)
                except Unanswered:
                    if message.time.timestamp() > time.time() - _CALL_TIMEOUT:
                        unanswered.add(message.id)
        self.unanswered = sorted(unanswered)

    def _add(self, stored: StoredCall, original: StoredCall | None) -> None:
        if not original:
            self.stored_calls.append(stored)
            self.news_since = min(stored.earliest, self.news_since or stored.earliest)
        elif original.message_id != stored.message_id:  # A copy, whose rows may bear the time of copying.
            self.stored_calls.append(stored._replace(earliest=original.earliest, latest=original.latest))


def load_index(workspace: Workspace) -> CallIndex:
    """Return the saved call index, or an empty one if it is missing or damaged."""

    def parse(fields: Fields) -> CallIndex:
        return CallIndex([StoredCall(*call) for call in fields.pop("sightings")], **fields)

    return StateFile(workspace.folder / FILE, FORMAT).read_or(parse, CallIndex())


def save_index(workspace: Workspace, index: CallIndex) -> None:
    """Save the call index. It needs no lock: whichever process saves last, at worst work is repeated."""
    fields = vars(index).copy()
    with suppress(OSError):
        StateFile(workspace.folder / FILE, FORMAT).write({"sightings": fields.pop("stored_calls"), **fields})


def read_writes(db: StateDb, stored_calls: Sequence[StoredCall]) -> list[Write]:
    """Return what the calls wrote, oldest first and each once, without those of deleted conversations."""
    found: dict[int, Write] = {}
    for stored in stored_calls:
        if stored.key not in found and (write := next(_read_write(db, stored), None)):
            found[stored.key] = write
    return sorted(found.values(), key=lambda write: write.stored.latest)


def unknown_actions(workspace: Workspace) -> list[str]:
    """Return the actions of the latest memory and skill calls that we do not know, as `TOOL ACTION`."""
    found = set()
    with suppress(Refusal), state_db.connect(workspace.home) as db:
        newest = db.rows("SELECT ifnull(max(id), 0) FROM messages")[0][0]
        ids = [row[0] for row in db.rows(_CANDIDATES_SQL, newest - _ROWS_PER_STEP, newest)]
        for message in messages.read(db, ids):
            for call in filter(_may_write, message.calls):
                with suppress(Unanswered):  # A call that failed shows only what a model made up.
                    if (actions := calls.unknown_actions(call.name, call.arguments)) and _locate_call(
                        db, message, call
                    ):
                        found |= {f"{call.name} {plain_name(action)}" for action in actions}
    return sorted(found)


def targets_of(path: str) -> set[str]:
    """Return what a call must name to have written this file."""
    folders = path.split("/")[1:-1] if path.startswith("skills/") else []
    return {path, *(f"skill:{name}" for name in folders)}


def request_before(db: StateDb, session: str, before: int) -> ChatMessage | None:
    """Return the user's last message before that one. Compaction's summaries are not the user's words."""
    rows = db.rows(
        "SELECT id FROM messages WHERE session_id = ? AND +id < ? AND role = 'user'"
        f" AND NOT {messages.scaffolding_sql(db)} ORDER BY +id DESC LIMIT ?",
        session,
        before,
        _MAX_SUMMARIES,
    )
    return next(
        (
            message
            for message in messages.read(db, [row[0] for row in rows])
            if not (message.is_summary or message.is_scaffolding)
        ),
        None,
    )


def request_at(db: StateDb, session: str, when: float) -> ChatMessage | None:
    """Return the user's last message before that time, for a write that left no message of its own."""
    rows = db.rows(
        f"SELECT max(id) FROM messages WHERE session_id = ? AND {message_time_sql()} <= ?", session, when
    )
    return request_before(db, session, rows[0][0] + 1) if rows[0][0] else None


def used_web_before(db: StateDb, session: str, before: int) -> bool:
    """Return whether the agent used a web tool in this turn, before that message."""
    opening = request_before(db, session, before)
    rows = db.rows(
        "SELECT CAST(tool_calls AS BLOB) FROM messages WHERE session_id = ? AND +id > ? AND +id < ?"
        " AND role = 'assistant' AND tool_calls IS NOT NULL",
        session,
        opening.id if opening else 0,
        before,
    )
    return any(is_web_tool(call.name) for (raw,) in rows for call in decode_calls(raw))


def _locate_call(db: StateDb, message: ChatMessage, call: ToolCall) -> StoredCall | None:
    """Return where a call is stored, if it changed something that we keep. Raises `Unanswered`."""
    if not _may_write(call):
        return None
    result_id = _result_id(db, message, call)
    result = next(messages.read(db, [result_id]), None)
    answer = calls.outcome(result.content) if result else None
    if not result or not answer or not (targets := _targets(db, message.session_id, call, answer)):
        return None
    scope = "" if len(call.id) >= _UNIQUE_ID_LENGTH else message.session_id
    key = zlib.crc32(json.dumps([scope, call.id, call.arguments], sort_keys=True).encode())
    latest = result.time.timestamp()
    return StoredCall(
        key, message.id, call.id, result_id, targets, min(_earliest(db, message), latest), latest
    )


def _read_write(db: StateDb, stored: StoredCall) -> Iterator[Write]:
    for message in messages.read(db, [stored.message_id]):
        for call in message.calls:
            if call.id != stored.call_id or not _may_write(call):
                continue
            about = (stored, message.session_id, call.name)
            answers = (calls.outcome(result.content) for result in messages.read(db, [stored.result_id]))
            answer = next(filter(None, answers), {})
            if call.name == "memory":
                yield Write(*about, operations=calls.operations(call.arguments, answer))
            elif call.name == "skill_manage":
                yield Write(*about, edits=calls.skill_edits(call.arguments))
            elif call.name in job_calls.TOOLS:
                yield Write(*about, job=job_calls.read_call(call.arguments, answer))
            else:
                yield Write(*about, edits=_edits(db, message.session_id, call, answer))


def _targets(db: StateDb, session: str, call: ToolCall, answer: Arguments) -> list[str]:
    if call.name == "memory":
        store = calls.store_of(call.arguments)
        return [store] if store and calls.operations(call.arguments) else []
    if call.name in job_calls.TOOLS:
        return [JOBS] if job_calls.read_call(call.arguments, answer) else []
    if call.name == "skill_manage":
        return list(dict.fromkeys(f"skill:{edit.skill}" for edit in calls.skill_edits(call.arguments)))
    return list(dict.fromkeys(edit.path for edit in _edits(db, session, call, answer)))


def _edits(db: StateDb, session: str, call: ToolCall, answer: Arguments) -> list[FileEdit]:
    """Return a call's edits to tracked files. Only Hermes 0.19 says where a relative path led."""
    edits = calls.file_edits(call.name, call.arguments)
    resolved = answer.get("resolved_path") if len({edit.path for edit in edits}) == 1 else None
    paths = [
        _tracked_path(db, session, resolved if isinstance(resolved, str) else edit.path) for edit in edits
    ]
    return [edit._replace(path=path) for edit, path in zip(edits, paths, strict=True) if path]


def _tracked_path(db: StateDb, session: str, given: str) -> str | None:
    """Return the path in history of the file that a call named, or None if it could have none."""
    path = calls.in_home(db.home.path, given)
    if path and area_of(path) in ("memory", "skills", "scripts"):
        return path
    with suppress(OSError, RuntimeError, ValueError):
        file = Path(given).expanduser()
        if not file.is_absolute():  # A guess, as the agent may have moved. The texts must still match.
            file = (folders.folder_of(db, session) or Path()) / file
        return history_path(Path(os.path.realpath(file))) if file.is_absolute() else None
    return None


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
    """Return the earliest time at which a call can have run.

    Hermes 0.19 stores a call before it runs. Earlier releases store a turn when it ends, all at once.
    """
    if "active" in db.columns("messages"):
        return message.time.timestamp()
    valid = state_db.valid_time_sql("timestamp")
    rows = db.rows(
        f"SELECT coalesce((SELECT max({valid}) FROM messages WHERE session_id = ?1 AND {valid} < ?2),"
        f" (SELECT {state_db.valid_time_sql('started_at')} FROM sessions WHERE id = ?1), ?2)",
        message.session_id,
        message.timestamp - _TURN_SAVE_SECONDS,
    )
    return state_db.local_time(rows[0][0]).timestamp()


def _time_of(db: StateDb, message_id: int) -> float | None:
    rows = db.rows("SELECT CAST(timestamp AS REAL) FROM messages WHERE id = ?", message_id)
    return rows[0][0] if rows else None


def _may_write(call: ToolCall) -> bool:
    return call.name in (*calls.TOOLS, *job_calls.TOOLS) and isinstance(call.arguments, dict)
