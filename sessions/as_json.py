"""Conversations as JSON, in the forms that the command line and the HTTP API share."""

from collections.abc import Callable
from datetime import datetime

from sessions.deletion import Deletion
from sessions.details import Details, Relative
from sessions.index_update import Coverage
from sessions.messages import ChatMessage
from sessions.queries import Conversation, Listing
from sessions.search import Hit, Results

Json = dict[str, object]


def results(found: Results) -> Json:
    groups = [
        {"id": group.id, "title": group.title, "source": group.source, "hits": [hit(h) for h in group.hits]}
        for group in found.groups
    ]
    problem = {"problem": str(found.problem)} if found.problem else {}
    return {"total": found.total, "sessions": groups, "index": coverage(found.coverage), **problem}


def hit(found: Hit) -> Json:
    return {
        "message_id": found.message_id,
        "session_id": found.session_id,
        "role": found.role,
        "tool": found.tool or None,
        "time": _time(found.time),
        "snippet": found.excerpt,
    }


def coverage(covered: Coverage) -> Json:
    return {"complete": covered.complete, "indexed": covered.indexed, "messages": covered.total}


def listing(found: Listing) -> Json:
    return {"total": found.total, "sessions": [conversation(item) for item in found.conversations]}


def conversation(item: Conversation) -> Json:
    return {
        "id": item.id,
        "title": item.title,
        "source": item.source,
        "model": item.model or None,
        "kind": item.kind,
        "folder": item.folder or None,
        "pinned": item.pinned,
        "archived": item.archived,
        "hidden": item.hidden,
        "started": _time(item.started) if item.started_at else None,
        "last_active": _time(item.last_active) if item.active_at else None,
        "message_count": item.messages,
        "session_ids": list(item.sessions),
    }


def details(found: Details) -> Json:
    def relative(item: Relative) -> Json:
        return {"id": item.conversation.id, "title": item.conversation.title, "relation": item.relation}

    return {
        "tokens": dict(found.tokens),
        "cost_usd": found.cost,
        "tools": dict(found.tools),
        "origin": relative(found.origin) if found.origin else None,
        "offshoots": [relative(item) for item in found.offshoots],
    }


def message(item: ChatMessage, mask: Callable[[str], str]) -> Json:
    """Return a message with its texts passed through `mask`."""
    return {
        "id": item.id,
        "session_id": item.session_id,
        "role": item.role,
        "time": _time(item.time) if item.timestamp else None,
        "state": item.state,
        "tool": item.tool or None,
        "content": mask(item.body),
        "reasoning": mask(item.reasoning) or None,
        "tool_calls": [{"id": call.id, "name": call.name, "text": mask(call.text)} for call in item.calls],
    }


def deletion(plan: Deletion) -> Json:
    return {
        "conversations": [item.id for item in plan.conversations],
        "session_ids": plan.sessions,
        "messages": plan.messages,
        "files": [str(file) for file in plan.files],
        "freed_bytes": plan.freed,
        "spared": dict(plan.spared),
    }


def _time(time: datetime) -> str:
    return time.isoformat(timespec="seconds")
