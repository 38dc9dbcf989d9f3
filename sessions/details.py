"""What a conversation used and cost, and how it relates to others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hermes_web.workspace import Workspace
from sessions import queries, state_db
from sessions.content import decode_calls
from sessions.lineage import Lineage, Relation, read_lineage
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
        lineage = read_lineage(db)
        origin = lineage.origin(conversation.id)
        parent = queries.read_some(db, lineage, [origin.parent]) if origin else []
        return Details(
            {name: sum(row[column] for row in rows) for column, name in enumerate(_TOKENS)},
            sum(filter(None, costs)) or None,
            any(row[-3] is None for row in rows),
            dict(Counter(call.name for (raw,) in calls for call in decode_calls(raw)).most_common()),
            next((row[-1] for row in rows if row[-1]), ""),
            Relative(origin.relation, queries.filled_in(db, parent[0])) if origin and parent else None,
            _offshoots(db, lineage, conversation),
        )


def _offshoots(db: StateDb, lineage: Lineage, conversation: Conversation) -> list[Relative]:
    found = queries.read_some(db, lineage, lineage.offshoots(conversation.id))[:_MAX_OFFSHOOTS]
    return [Relative(lineage.links[child.id].relation, queries.filled_in(db, child)) for child in found[::-1]]
