"""What a conversation used and cost, and how it relates to others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hermes_web.hermes import entries, prompt
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.workspace import Workspace
from sessions import queries, state_db
from sessions.chains import Chains, Relation, read_chains
from sessions.messages import decode_calls
from sessions.queries import Conversation
from sessions.state_db import IN_LIST, StateDb, as_list

_TOKENS = ("input", "output", "cache_read", "cache_write", "reasoning")
_MAX_OFFSHOOTS = 50


@dataclass(frozen=True)
class Relative:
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


def get_details(workspace: Workspace, conversation: Conversation, copies: Sequence[int] = ()) -> Details:
    """`copies` are the messages whose calls must not be counted again."""
    with state_db.connect(workspace.home) as db:
        sessions = as_list(conversation.sessions)
        columns = {
            **{f"{name}_tokens": "0" for name in _TOKENS},
            "actual_cost_usd": "NULL",
            "estimated_cost_usd": "NULL",
            "cwd": "''",
        }
        rows = db.rows(f"SELECT {db.select('sessions', columns)} FROM sessions WHERE id {IN_LIST}", sessions)
        costs = [row[-2] if row[-3] is None else row[-3] for row in rows]
        calls = db.rows(
            f"SELECT CAST(tool_calls AS BLOB) FROM messages WHERE session_id {IN_LIST}"
            f" AND role = 'assistant' AND tool_calls IS NOT NULL AND NOT id {IN_LIST}",
            sessions,
            as_list(copies),
        )
        lineage = read_chains(db)
        origin = lineage.origin(conversation.id)
        parent = queries.read_some(db, lineage, [origin.parent]) if origin else []
        return Details(
            {name: sum(row[column] for row in rows) for column, name in enumerate(_TOKENS)},
            sum(filter(None, costs)) or None,
            any(row[-3] is None for row in rows),
            dict(Counter(call.name for (raw,) in calls for call in decode_calls(raw)).most_common()),
            next((row[-1] for row in rows if row[-1]), ""),
            Relative(origin.relation, queries.with_title_and_count(db, parent[0]))
            if origin and parent
            else None,
            _offshoots(db, lineage, conversation),
        )


def _offshoots(db: StateDb, lineage: Chains, conversation: Conversation) -> list[Relative]:
    found = queries.read_some(db, lineage, lineage.offshoots(conversation.id))[:_MAX_OFFSHOOTS]
    return [
        Relative(lineage.links[child.id].relation, queries.with_title_and_count(db, child))
        for child in found[::-1]
    ]


Fate = Literal["kept", "gone", "new", "hidden", "unknown"]
"""`hidden`: Hermes put a placeholder in its stead. `unknown`: today's file cannot be read."""

_FILES = {"memory": "MEMORY.md", "user": "USER.md"}


@dataclass(frozen=True)
class FrozenEntry:
    text: str
    fate: Fate


@dataclass(frozen=True)
class FrozenStore:
    store: str
    file: str
    entries: Sequence[FrozenEntry]
    """Those of the prompt in their order, then those that are new since."""


def read_frozen_memory(db: StateDb, session: str) -> dict[str, list[str]] | None:
    """The entries by store. None if no prompt was kept. Compaction and a change of model replace it."""
    columns = db.columns("sessions")
    places = ["system_prompt"] if "system_prompt" in columns else []
    if "system_prompt_hash" in columns and {"hash", "prompt"} <= db.columns("system_prompts"):
        places.insert(0, "(SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash)")
    rows = db.rows(
        f"SELECT coalesce({', '.join([*places, 'NULL', 'NULL'])}) FROM sessions WHERE id = ?", session
    )
    return prompt.parse(rows[0][0]) if rows and rows[0][0] else None


def compare_with_today(workspace: Workspace, conversation: Conversation) -> list[FrozenStore] | None:
    with state_db.connect(workspace.home) as db:
        blocks = read_frozen_memory(db, conversation.id)
    if blocks is None:
        return None
    return [
        FrozenStore(store, file, _compare(blocks.get(store, []), _current_entries(workspace.home, file)))
        for store, file in _FILES.items()
    ]


def _compare(then: Sequence[str], now: Sequence[str] | None) -> list[FrozenEntry]:
    def fate(entry: str) -> Fate:
        if prompt.is_placeholder(entry):
            return "hidden"
        return "unknown" if now is None else "kept" if entry in now else "gone"

    new = [FrozenEntry(entry, "new") for entry in now or [] if entry not in then]
    return [FrozenEntry(entry, fate(entry)) for entry in then] + new


def _current_entries(home: Home, file: str) -> list[str] | None:
    try:
        return entries.parse(read_small_file(home.memories / file).decode())
    except FileNotFoundError:
        return []
    except (OSError, UnicodeDecodeError):
        return None
