"""The messages that get vectors: what the user and the agent said, without tools, subagents or cron jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, starmap
from urllib.parse import quote

from hermes_web.llm.embedding.embedder import Near
from hermes_web.llm.vectors import VectorIndex
from hermes_web.recall.meaning import passages
from hermes_web.recall.search import Hit
from hermes_web.text.query import Query
from hermes_web.text.snippet import mark
from hermes_web.text.terms import All
from hermes_web.workspace import Workspace
from sessions import messages, state_db, titles
from sessions.index import spoken, store, update
from sessions.index.lookup import Matches
from sessions.messages import ChatMessage

MESSAGE = "message"

_MOST_PASSAGES = 4
_SHORTEST = 22
"""Letters, in UTF-8 bytes: five words or eight Han characters. “好的，记下了” is near to every query."""


def waiting(workspace: Workspace, vectors: VectorIndex, limit: int) -> list[str]:
    """The newest messages without vectors. Vectors of messages that are gone are dropped."""
    if not workspace.home.state_db.exists():
        return vectors.expect(MESSAGE, [], is_all=workspace.home.path.is_dir(), limit=limit)
    try:
        with store.reading(workspace) as index:
            is_all = update.coverage_of(store.read_meta(index)).complete
            keys = starmap(_key, spoken.newest_first(index))
            return vectors.expect(MESSAGE, keys, is_all=is_all, limit=limit)
    except store.Damaged:  # The search index is about to be built again, and then it will say.
        return []


def read(workspace: Workspace, keys: Sequence[str]) -> dict[str, ChatMessage]:
    """Leaves out a message that has since been deleted or edited."""
    with state_db.connect(workspace.home) as db:
        found = messages.read(db, [_message_id(key) for key in keys])
        return {key: message for message in found if (key := _key(message.id, message.checksum)) in keys}


def cut(message: ChatMessage) -> list[str]:
    found = passages.cut(message.content, _MOST_PASSAGES)
    return [passage for passage in found if len("".join(filter(str.isalnum, passage)).encode()) >= _SHORTEST]


def passing_filters(workspace: Workspace, query: Query) -> list[str]:
    """The keys of the messages that the query's filters, such as `role:user`, let through."""
    with store.reading(workspace) as index, state_db.connect(workspace.home) as db:
        batches = Matches(index, db, replace(query, node=All())).batches("newest")
        allowed = {number for number, _ in chain.from_iterable(batches)}
        return [_key(*message) for message in spoken.newest_first(index) if message[0] in allowed]


def hits(workspace: Workspace, query: Query, found: Sequence[Near]) -> Iterator[tuple[Near, Hit, str]]:
    """Each with its message's whole text."""
    said = {k: m for k, m in read(workspace, [near.key for near in found]).items() if m.state != "undone"}
    with store.reading(workspace) as index:
        conversations = spoken.conversations(index, [message.session_id for message in said.values()])
    with state_db.connect(workspace.home) as db:
        names = titles.read(db, list(conversations.values()))
    for near in found:
        if (message := said.get(near.key)) and (name := conversations.get(message.session_id)):
            shown = mark("".join(cut(message)[near.part : near.part + 1]), query)
            path = f"sessions/{quote(name)}/?at={message.id}#m{message.id}"
            yield near, Hit("session", name, names.get(name, (name,))[0], shown, path), message.content


def conversation_hit(name: str, title: str, query: Query) -> Hit:
    return Hit("session", name, title, mark(title, query), f"sessions/{quote(name)}/")


def _key(message: int, checksum: int) -> str:
    return f"{message}:{checksum}"


def _message_id(key: str) -> int:
    return int(key.partition(":")[0])
