"""Writing the demo's conversations into a state.db, with the columns of Hermes 0.19 that we read."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from hermes_web.workspace import Workspace
from memory import queries
from skills import library

_SCHEMA = """
CREATE TABLE IF NOT EXISTS schema_version AS SELECT 22 AS version;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, source TEXT, model TEXT, model_config TEXT, system_prompt TEXT, title TEXT,
    parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT,
    input_tokens INTEGER, output_tokens INTEGER, estimated_cost_usd REAL
);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT, tool_call_id TEXT,
    tool_calls TEXT, tool_name TEXT, timestamp REAL, reasoning TEXT, active INTEGER, compacted INTEGER
);
"""
_SECONDS_APART = 9


@dataclass(frozen=True)
class Said:
    """A message of the user or the agent."""

    role: str
    text: str
    reasoning: str | None = None
    state: str = "active"


@dataclass(frozen=True)
class Tool:
    """A tool call with its result."""

    name: str
    arguments: Mapping[str, object]
    result: Mapping[str, object]
    state: str = "active"


@dataclass(frozen=True)
class Chat:
    title: str
    source: str
    lines: Sequence[Said | Tool]
    model: str = "hermes-4-405b"
    helper: "Chat | None" = None
    """A subagent that worked for it."""


def store(workspace: Workspace, chat: Chat, session: str, end: datetime, parent: str | None = None) -> None:
    """Store a conversation that ends at `end`. Its prompt holds the memory as it is now."""
    start = end.timestamp() - _SECONDS_APART * len(chat.lines)
    rows = [
        (
            session,
            *row,
            start + _SECONDS_APART * (number + 1),
            line.state == "active",
            line.state == "compacted",
        )
        for number, line in enumerate(chat.lines)
        for row in _rows(line, f"call_{number}")
    ]
    prompt = _system_prompt(workspace)
    written = sum(len(str(row[2] or row[4])) for row in rows) // 3
    read = (len(prompt) // 3 + 2400 + written) * len(chat.lines) // 2
    config = json.dumps({"_delegate_from": parent}) if parent else None
    facts = (session, chat.source, chat.model, config, prompt, chat.title, parent, start, end.timestamp())
    with closing(sqlite3.connect(workspace.home.state_db)) as db, db:
        db.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        db.execute(
            "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'cli_close', ?, ?, ?)",
            (*facts, read, written, (read + 3 * written) / 1e6),
        )
        db.executemany(
            "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, tool_name, reasoning,"
            " timestamp, active, compacted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows,
        )
    if chat.helper:
        store(workspace, chat.helper, f"{session[:-1]}s", end, session)


def user(text: str) -> Said:
    return Said("user", text)


def agent(text: str, reasoning: str | None = None) -> Said:
    return Said("assistant", text, reasoning)


def terminal(command: str, output: str, exit_code: int = 0) -> Tool:
    return Tool("terminal", {"command": command}, {"output": output, "exit_code": exit_code, "error": None})


def _system_prompt(workspace: Workspace) -> str:
    """Return a short prompt with the parts of a real one."""
    soul = (workspace.ledger.read("SOUL.md") or b"You are a careful assistant.").decode().strip()
    rows = "".join(f"    {skill.index_line}\n" for skill in library.load(workspace).live if skill.is_offered)
    index = f"## Skills\nLoad one when it fits.\n\n<available_skills>\n  general:\n{rows}</available_skills>"
    guidance = "You run on Hermes Agent (a demo). A real prompt has several pages of instructions here."
    return "\n\n".join(filter(None, [soul, guidance, rows and index, queries.prompt_text(workspace)]))


def _rows(line: Said | Tool, call_id: str) -> list[tuple[str | None, ...]]:
    if isinstance(line, Said):
        return [(line.role, line.text, None, None, None, line.reasoning)]
    function = {"name": line.name, "arguments": json.dumps(line.arguments, ensure_ascii=False)}
    calls = json.dumps([{"id": call_id, "type": "function", "function": function}])
    return [
        ("assistant", None, None, calls, None, None),
        ("tool", json.dumps(line.result, ensure_ascii=False), call_id, None, line.name, None),
    ]
