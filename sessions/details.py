"""A conversation's details: what it used and cost, its relatives, and the memory that it started with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hermes_web.hermes import entries, prompt
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions import layout, queries, state_db
from sessions.chains import Chains, Relation, read_chains
from sessions.messages import decode_calls
from sessions.queries import Conversation
from sessions.state_db import IN_LIST, StateDb, as_list

TOKEN_LABELS = {
    "input": msg("Input tokens"),
    "output": msg("Output tokens"),
    "cache_read": msg("Tokens read from cache"),
    "cache_write": msg("Tokens written to cache"),
    "reasoning": msg("Reasoning tokens"),
}
_MAX_OFFSHOOTS = 50

EntryStatus = Literal["kept", "gone", "new", "hidden", "unknown"]
"""`hidden`: Hermes put a placeholder in its place. `unknown`: today's file cannot be read."""

_FILES = {"memory": "MEMORY.md", "user": "USER.md"}


@dataclass(frozen=True)
class Relative:
    """A conversation that another came from, or that came from it."""

    relation: Relation
    conversation: Conversation


@dataclass(frozen=True)
class Details:
    tokens: Mapping[str, int]
    cost: float | None
    """In US dollars. None if Hermes knew no price."""
    cost_is_estimate: bool
    tools: Mapping[str, int]
    """Calls by tool, the most used first."""
    folder: str
    origin: Relative | None
    offshoots: Sequence[Relative]


@dataclass(frozen=True)
class FrozenEntry:
    """An entry as a stored system prompt has it, and what has become of it since."""

    text: str
    fate: EntryStatus


@dataclass(frozen=True)
class FrozenStore:
    """One memory file as a conversation started with it, compared with today's."""

    store: str
    file: str
    entries: Sequence[FrozenEntry]
    """Those of the prompt in their order, then those that are new since."""


def get_details(workspace: Workspace, conversation: Conversation, copies: Sequence[int] = ()) -> Details:
    """Return a conversation's usage and relatives. The calls of the messages in `copies` are not counted."""
    with state_db.connect(workspace.home) as db:
        sessions = as_list(conversation.sessions)
        columns = {
            **{f"{name}_tokens": "0" for name in TOKEN_LABELS},
            "actual_cost_usd": "NULL",
            "estimated_cost_usd": "NULL",
            "cwd": "''",
        }
        rows = db.rows(f"SELECT {db.select('sessions', columns)} FROM sessions WHERE id {IN_LIST}", sessions)
        costs = [estimated if actual is None else actual for *_, actual, estimated, _ in rows]
        calls = db.rows(
            f"SELECT CAST(tool_calls AS BLOB) FROM messages WHERE session_id {IN_LIST}"
            f" AND role = 'assistant' AND tool_calls IS NOT NULL AND NOT id {IN_LIST}",
            sessions,
            as_list(copies),
        )
        chains = read_chains(db)
        origin = chains.origin(conversation.id)
        parent = queries.read_some(db, chains, [origin.parent]) if origin else []
        return Details(
            {name: sum(row[column] for row in rows) for column, name in enumerate(TOKEN_LABELS)},
            sum(filter(None, costs)) or None,
            any(actual is None for *_, actual, _, _ in rows),
            dict(Counter(call.name for (raw,) in calls for call in decode_calls(raw)).most_common()),
            next((folder for *_, folder in rows if folder), ""),
            Relative(origin.relation, queries.with_title_and_count(db, parent[0]))
            if origin and parent
            else None,
            _offshoots(db, chains, conversation),
        )


def read_frozen_memory(db: StateDb, session: str) -> dict[str, list[str]] | None:
    """Return the entries in a session's system prompt, by store, or None if no prompt was kept.

    Compaction and a change of model replace the prompt.
    """
    rows = db.rows(f"SELECT {layout.prompt_sql(db)} FROM sessions WHERE id = ?", session)
    return prompt.parse(rows[0][0]) if rows and rows[0][0] else None


def compare_with_today(workspace: Workspace, conversation: Conversation) -> list[FrozenStore] | None:
    """Compare the memory that the conversation started with to today's. None if no prompt was kept."""
    with state_db.connect(workspace.home) as db:
        blocks = read_frozen_memory(db, conversation.id)
    if blocks is None:
        return None
    return [
        FrozenStore(
            store, file, _compare_entries(blocks.get(store, []), _current_entries(workspace.home, file))
        )
        for store, file in _FILES.items()
    ]


def _offshoots(db: StateDb, chains: Chains, conversation: Conversation) -> list[Relative]:
    found = queries.read_some(db, chains, chains.offshoots(conversation.id))[:_MAX_OFFSHOOTS]
    return [
        Relative(chains.links[child.id].relation, queries.with_title_and_count(db, child))
        for child in found[::-1]
    ]


def _compare_entries(then: Sequence[str], now: Sequence[str] | None) -> list[FrozenEntry]:
    def status(entry: str) -> EntryStatus:
        if prompt.is_placeholder(entry):
            return "hidden"
        return "unknown" if now is None else "kept" if entry in now else "gone"

    new = [FrozenEntry(entry, "new") for entry in now or [] if entry not in then]
    return [FrozenEntry(entry, status(entry)) for entry in then] + new


def _current_entries(home: Home, file: str) -> list[str] | None:
    """Return the entries of a memory file, or None if it cannot be read."""
    try:
        return entries.parse(read_small_file(home.memories / file).decode())
    except FileNotFoundError:
        return []
    except (OSError, UnicodeDecodeError):
        return None
