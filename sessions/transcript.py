"""Reading a conversation's messages, a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hermes_web.errors import NotFound
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions import messages, queries, state_db
from sessions.chains import read_chains
from sessions.messages import ChatMessage
from sessions.outline import Outline, read_outline
from sessions.queries import Conversation

PAGE = 100
CONTEXT = 5


@dataclass(frozen=True)
class Transcript:
    """A stretch of a conversation."""

    conversation: Conversation
    outline: Outline
    messages: Sequence[ChatMessage]
    start: int
    """How many messages come before these."""
    focus: int | None
    """The message asked for, or its original if it is a copy. None if it is no longer there."""

    @property
    def total(self) -> int:
        return len(self.outline.ids)


def read_page(workspace: Workspace, name: str, *, page: int = 1, at: int | None = None) -> Transcript:
    """Return one page, counted from 1. If the message `at` exists, return the page that holds it."""
    return _read(workspace, name, at, page=page)


def read_context(workspace: Workspace, name: str, at: int, *, reach: int = CONTEXT) -> Transcript:
    """Return the message `at` with `reach` others on each side. Raises `NotFound`."""
    transcript = _read(workspace, name, at, reach=reach)
    if transcript.focus is None:
        raise _no_message(at)
    return transcript


def read_whole(workspace: Workspace, conversation: Conversation) -> Iterator[ChatMessage]:
    """Yield every message but the copies. The database is closed between pages, however slow the reader."""
    with state_db.connect(workspace.home) as db:
        ids = read_outline(db, conversation.sessions).ids
    for start in range(0, len(ids), PAGE):
        with state_db.connect(workspace.home) as db:
            page = list(messages.read(db, ids[start : start + PAGE], reasoning=True))
        yield from page


def _read(
    workspace: Workspace, name: str, at: int | None, *, page: int = 1, reach: int | None = None
) -> Transcript:
    with state_db.connect(workspace.home) as db:
        conversation = queries.find(db, read_chains(db), name)
        outline = read_outline(db, conversation.sessions)
        focus = None if at is None else outline.originals.get(at, at)
        position = outline.ids.index(focus) if focus is not None and focus in outline.ids else None
        if reach is None:
            last_page = max(len(outline.ids) - 1, 0) // PAGE
            start = PAGE * (min(max(page - 1, 0), last_page) if position is None else position // PAGE)
            end = start + PAGE
        else:
            start, end = (0, 0) if position is None else (max(position - reach, 0), position + reach + 1)
        found = list(messages.read(db, outline.ids[start:end], reasoning=True))
        conversation = queries.with_title_and_count(db, conversation, len(outline.ids))
    return Transcript(conversation, outline, found, start, None if position is None else focus)


def _no_message(number: int) -> NotFound:
    return NotFound(
        msg(
            "This conversation has no message %(number)s. Hermes may have rewritten it; search again.",
            number=number,
        )
    )
