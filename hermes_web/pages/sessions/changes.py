"""Finding the recorded change that a memory or skill write in a transcript made."""

from datetime import timedelta

from hermes_web.history.change import Change
from hermes_web.history.log import Filter
from hermes_web.workspace import Workspace
from sessions.content import ToolCall
from sessions.messages import ChatMessage

# Hermes 0.13 and 0.15 store a turn when it ends, which may be long after its writes.
_EARLIER, _LATER = timedelta(minutes=30), timedelta(minutes=2)
_FOLDERS = {"memory": "memories", "skill_manage": "skills"}


def made_by(workspace: Workspace, message: ChatMessage, call: ToolCall) -> str | None:
    """Only if exactly one change of that time did what the call asked for."""
    if call.name not in _FOLDERS or not isinstance(call.arguments, dict):
        return None
    nearby = Filter(paths=[_FOLDERS[call.name]], since=message.time - _EARLIER, until=message.time + _LATER)
    changes = [c for c in workspace.log.changes(nearby, 50) if c.actor not in ("you", "baseline")]
    if call.name == "memory":
        operations = call.arguments.get("operations")
        asked = operations if isinstance(operations, list) else [call.arguments]
        found = [c for c in changes if any(isinstance(one, dict) and _did(c, one) for one in asked)]
    else:
        found = [c for c in changes if any(call.arguments.get("name") in p.split("/")[1:-1] for p in c.paths)]
    return found[0].id if len(found) == 1 else None


def _did(change: Change, operation: dict[str, object]) -> bool:
    if operation.get("action") == "remove":
        old = str(operation.get("old_text") or "").strip()
        return any(event.kind == "removed" and old and old in event.place.text for event in change.events)
    content = str(operation.get("content") or "").strip()
    return any(event.after and event.after.text == content for event in change.events)
