"""The user's words that led to a pending write. A background review leaves none to find."""

from contextlib import suppress
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.inbox.item import Item
from hermes_web.timeline.origins import turns
from hermes_web.workspace import Workspace
from sessions import state_db

_LATEST_MESSAGES = 20_000


class Asked(NamedTuple):
    words: str
    session_id: str
    message_id: int


def behind(workspace: Workspace, item: Item) -> Asked | None:
    """The record names no conversation, but the tool's answer in the conversation names the record."""
    if item.kind != "pending":
        return None
    with suppress(Refusal), state_db.connect(workspace.home) as db:
        rows = db.rows(
            "SELECT session_id, id FROM messages WHERE id > (SELECT max(id) FROM messages) - ?"
            " AND tool_name IN ('memory', 'skill_manage') AND instr(content, ?) ORDER BY id DESC LIMIT 1",
            _LATEST_MESSAGES,
            f'"pending_id": "{item.id}"',
        )
        if rows and (said := turns.request(db, *rows[0])):
            return Asked(said.content, rows[0][0], said.id)
    return None
