"""The one search, shaped for an agent: what it may know now, and the best conversations in context."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from hermes_web.errors import Invalid, NotFound, Refusal
from hermes_web.mcp.policy import skill_access
from hermes_web.message import msg
from hermes_web.recall import embeddings, fusion
from hermes_web.recall import search as words
from hermes_web.recall.search import Hit
from hermes_web.text.query import Query
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace
from sessions import indexer, transcript
from sessions import search as messages
from sessions.index_update import Coverage
from sessions.transcript import Transcript

CONVERSATIONS = 3
HITS_OF_A_KIND = 8
_CANDIDATES = 30
_PATIENCE = 10.0
"""Seconds to wait for the index. After that the answer comes from what is there, and says so."""
_SEARCH_TOOL = re.compile(r"session_search|mcp_+hermes_web_+search")
_ANCHOR = re.compile(r"#m(\d+)$")

_Place = tuple[str, int | None]
"""A conversation, and the message that matched unless its title did."""


@dataclass(frozen=True)
class Recalled:
    entries: Sequence[Hit]
    """Never deleted ones: the user may have removed them so that no agent would act on them."""
    skills: Sequence[Hit]
    conversations: Sequence[Transcript]
    problems: Sequence[Refusal]
    coverage: Coverage


def search(workspace: Workspace, query: Query, *, by_meaning: bool = False) -> Recalled:
    if not query:
        raise Invalid(msg("Say what to search for."))
    _await_index(workspace)
    found, places = (_by_meaning if by_meaning else _by_words)(workspace, query)
    offered = {skill.path for skill in skill_access.offered(workspace)}
    return Recalled(
        [hit for hit in found.hits if hit.kind == "memory"][:HITS_OF_A_KIND],
        [hit for hit in found.hits if hit.kind == "skill" and hit.id in offered][:HITS_OF_A_KIND],
        list(islice(_in_context(workspace, places), CONVERSATIONS)),
        found.problems,
        indexer.coverage(workspace),
    )


def _await_index(workspace: Workspace) -> None:
    deadline = time.monotonic() + _PATIENCE

    def give_up_in_time(_: Coverage) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with suppress(Refusal, TimeoutError):  # The search meets the same refusal, and reports it.
        indexer.update_all(workspace, give_up_in_time)


def _by_words(workspace: Workspace, query: Query) -> tuple[words.Found, list[_Place]]:
    found = words.without_messages(workspace, query, _CANDIDATES)
    try:
        groups = messages.by_conversation(workspace, query, limit=_CANDIDATES).groups
    except Refusal as refusal:
        return words.Found(found.hits, found.totals, words.with_problem(found.problems, refusal)), []
    return found, [*((group.id, hit.message_id) for group in groups for hit in group.hits), *_places(found)]


def _by_meaning(workspace: Workspace, query: Query) -> tuple[words.Found, list[_Place]]:
    embeddings.update_briefly(workspace)
    found = fusion.search(workspace, query, 2 * _CANDIDATES, find_links, ask_provider=False).found
    return found, list(_places(found))


def _places(found: words.Found) -> Iterator[_Place]:
    for hit in found.hits:
        if hit.kind == "session":
            anchor = _ANCHOR.search(hit.path)
            yield hit.id, int(anchor[1]) if anchor else None


def _in_context(workspace: Workspace, places: Iterable[_Place]) -> Iterator[Transcript]:
    seen = set()
    for name, at in places:
        if name in seen:
            continue
        with suppress(NotFound):  # Hermes rewrote or deleted it just now.
            if at is None:
                read = transcript.read_page(workspace, name)
            else:
                read = transcript.read_context(workspace, name, at)
            if not _is_echo(read):
                seen.add(name)
                yield read


def _is_echo(read: Transcript) -> bool:
    """Hermes stores every search and its answer, which would come back as the best hit of the next one."""
    found = [message for message in read.messages if message.id == read.focus]
    tools = (name for message in found for name in (message.tool, *(call.name for call in message.calls)))
    return any(map(_SEARCH_TOOL.fullmatch, tools))
