"""The tool that searches memory, shelves, skills and conversations."""

from typing import Annotated

from pydantic import Field

from hermes_web.hermes import version
from hermes_web.mcp.policy import recall, showing
from hermes_web.mcp.tool import Caller, Json, Tool
from hermes_web.text.query import Query, excerpt, parse
from memory import queries
from sessions import as_json
from sessions.messages import ChatMessage
from sessions.transcript import CONTEXT, Transcript

_TITLE_CHARS = 200
_TEXT_CHARS = 500
_MATCH_CHARS = 1500
_SYNTAX = (
    'A few key words in any language; all must occur. Also "a phrase", OR, NOT and prefix*. '
    "Filters such as role:user or after:2026-01-31 search conversations only."
)


def search(
    caller: Caller,
    query: Annotated[str, Field(description=_SYNTAX)],
    semantic: Annotated[bool, Field(description="Also go by meaning, when the words are not known.")] = False,
) -> Json:
    """Search memory, shelves, skills and all past conversations. Finds Chinese in either script, and inside
    tool calls. Gives the best three conversations, with five messages on each side of the match."""
    workspace, parsed = caller.workspace, parse(query)
    found, release = recall.search(workspace, parsed, by_meaning=semantic), version.detect(workspace.home)
    held = {e.id: (file.store.name, e.text) for file in queries.read_all(workspace) for e in file.entries}
    return {
        "entries": [
            {
                "id": hit.id,
                "store": held[hit.id][0],
                "text": showing.entry(held[hit.id][1], release, _TEXT_CHARS),
            }
            for hit in found.entries
            if hit.id in held
        ],
        "skills": [
            {"path": hit.id, "text": showing.clipped(hit.snippet.text, _TEXT_CHARS)} for hit in found.skills
        ],
        "conversations": [_conversation(read, parsed) for read in found.conversations],
        "index": as_json.coverage(found.coverage) if workspace.home.state_db.exists() else None,
        "problems": [{"code": problem.code, "message": str(problem)} for problem in found.problems],
    }


def _conversation(read: Transcript, query: Query) -> Json:
    shown = read.messages[: 2 * CONTEXT + 1]
    return {
        "id": read.conversation.id,
        "title": showing.clipped(read.conversation.title, _TITLE_CHARS),
        "source": showing.clipped(read.conversation.source, _TITLE_CHARS),
        "match": read.focus,
        "messages": [_message(message, query if message.id == read.focus else None) for message in shown],
    }


def _message(message: ChatMessage, query: Query | None) -> Json:
    """`query` is given for the message that matched, whose matching part must not be cut off."""
    text = message.text
    if query and len(text) > _MATCH_CHARS:
        text = excerpt(text, query)
    return {
        "id": message.id,
        "role": showing.clipped(message.role, _TITLE_CHARS),
        "time": message.time.isoformat(timespec="seconds"),
        "text": showing.clipped(text, _MATCH_CHARS if query else _TEXT_CHARS),
        **({"undone": True} if message.state == "undone" else {}),
    }


TOOLS = (Tool(search),)
