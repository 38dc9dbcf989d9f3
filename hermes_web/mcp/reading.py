"""What an MCP client may read: entries, the skills that Hermes offers its own agent, and search results.

Text is masked, bounded in length, and without what Hermes keeps from its own model.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from hermes_web.errors import Invalid, NotFound, Refusal, Unreadable
from hermes_web.hermes import prompt
from hermes_web.hermes.entries import as_loaded
from hermes_web.hermes.version import Release
from hermes_web.history.formats import as_text
from hermes_web.message import msg
from hermes_web.recall import embeddings, fusion
from hermes_web.recall import search as words
from hermes_web.recall.search import Hit
from hermes_web.text import secrets
from hermes_web.text.query import Query, masked_part
from hermes_web.text.question import read_question
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace
from sessions import indexer, transcript
from sessions import search as messages
from sessions.index_update import Coverage
from sessions.transcript import Transcript
from skills import files, library
from skills.library import Library
from skills.skill import STATES, Skill

CUT = "[…cut by hermes-web]"
WITHHELD = "[withheld by hermes-web: Hermes's scan blocks this entry]"
MAX_ENTRY_CHARS = 8000
_MAX_CONVERSATIONS = 3
_MAX_HITS_PER_KIND = 8
_CANDIDATES = 30
_KINDS: tuple[words.Kind, ...] = ("memory", "skill", "session")
_INDEX_TIMEOUT = 10.0
"""Seconds to wait for the index. After that the answer comes from what is there, and says so."""
_SEARCH_TOOL = re.compile(r"session_search|mcp_+hermes_web_+search")
_ANCHOR = re.compile(r"#m(\d+)$")
_Place = tuple[str, int | None]
"""A conversation, and the message that matched unless its title did."""


@dataclass(frozen=True)
class SearchResult:
    entries: Sequence[Hit]
    """Never deleted ones: the user may have removed them so that no agent would act on them."""
    skills: Sequence[Hit]
    conversations: Sequence[Transcript]
    problems: Sequence[Refusal]
    coverage: Coverage
    is_best: bool
    """Whether there may be hits that lack some of the words."""


def clip(text: str, limit: int) -> str:
    """Return the text masked, and cut at `limit` characters with a mark that says so."""
    return secrets.mask(text) if len(text) <= limit else masked_part(text, 0, limit) + CUT


def entry_text(text: str, release: Release, limit: int = MAX_ENTRY_CHARS) -> str:
    """Return an entry clipped, or a placeholder if Hermes's scan blocks it.

    That goes for shelves too: Hermes never scans one, but through us it does reach a model.
    """
    return WITHHELD if prompt.hidden(as_loaded(text, release), release) else clip(text, limit)


def offered_skills(workspace: Workspace) -> list[Skill]:
    """Return the skills that Hermes offers its own agent."""
    return [skill for skill in library.load(workspace).skills if skill.is_offered]


def offered_skill(workspace: Workspace, wanted: str) -> Skill:
    """Find a skill among those offered. For another one, the refusal names its state."""
    found = library.load(workspace)
    try:
        return Library([skill for skill in found.skills if skill.is_offered], ()).find(wanted)
    except NotFound:
        state = STATES[found.find(wanted).state]
        raise NotFound(
            msg("The skill %(name)s is not in use (%(state)s). Choose another.", name=wanted, state=state)
        ) from None


def read_text_file(workspace: Workspace, skill: Skill, file: str) -> bytes:
    """Return the bytes of a skill's file. Refuses one that is not UTF-8 text."""
    data = files.read(workspace, skill, file)
    if as_text(data) is None:
        raise Unreadable(msg("%(file)s is not UTF-8 text, so it cannot be shown.", file=file))
    return data


def search(workspace: Workspace, query: Query, *, by_meaning: bool = False) -> SearchResult:
    """Return the matching entries and offered skills, and the best conversations around their match.

    If the exact words find little, the best matches follow them.
    """
    if not query:
        raise Invalid(msg("Say what to search for."))
    _wait_for_index(workspace)
    found, places = (_search_by_meaning if by_meaning else _search_by_words)(workspace, query)
    exact = len(places) + sum(hit.kind in ("memory", "skill") for hit in found.hits)
    is_best = (by_meaning or exact < fusion.FEW_HITS) and not read_question(query).is_exact
    if is_best and not by_meaning:
        best = fusion.search(workspace, query, 2 * _CANDIDATES, kinds=_KINDS).found
        shown = {hit.path for hit in found.hits}
        found = replace(found, hits=[*found.hits, *(hit for hit in best.hits if hit.path not in shown)])
        places += _places(best)
    offered = {skill.path for skill in offered_skills(workspace)}
    return SearchResult(
        [hit for hit in found.hits if hit.kind == "memory"][:_MAX_HITS_PER_KIND],
        [hit for hit in found.hits if hit.kind == "skill" and hit.id in offered][:_MAX_HITS_PER_KIND],
        list(islice(_read_in_context(workspace, places), _MAX_CONVERSATIONS)),
        found.problems,
        indexer.coverage(workspace),
        is_best,
    )


def _wait_for_index(workspace: Workspace) -> None:
    deadline = time.monotonic() + _INDEX_TIMEOUT

    def give_up_in_time(_: Coverage) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with suppress(Refusal, TimeoutError):  # The search meets the same refusal, and reports it.
        indexer.update_all(workspace, give_up_in_time)


def _search_by_words(workspace: Workspace, query: Query) -> tuple[words.Found, list[_Place]]:
    found = words.without_messages(workspace, query, _CANDIDATES)
    try:
        groups = messages.by_conversation(workspace, query, limit=_CANDIDATES).groups
    except Refusal as refusal:
        return words.Found(found.hits, found.totals, words.with_problem(found.problems, refusal)), []
    return found, [*((group.id, hit.message_id) for group in groups for hit in group.hits), *_places(found)]


def _search_by_meaning(workspace: Workspace, query: Query) -> tuple[words.Found, list[_Place]]:
    embeddings.update_briefly(workspace)
    found = fusion.search(workspace, query, 2 * _CANDIDATES, find_links, kinds=_KINDS).found
    return found, list(_places(found))


def _places(found: words.Found) -> Iterator[_Place]:
    for hit in found.hits:
        if hit.kind == "session":
            anchor = _ANCHOR.search(hit.path)
            yield hit.id, int(anchor[1]) if anchor else None


def _read_in_context(workspace: Workspace, places: Iterable[_Place]) -> Iterator[Transcript]:
    """Yield each conversation once, around its first match that is not an earlier search."""
    seen = set()
    for name, at in places:
        if name in seen:
            continue
        with suppress(NotFound):  # Hermes rewrote or deleted it just now.
            if at is None:
                read = transcript.read_page(workspace, name)
            else:
                read = transcript.read_context(workspace, name, at)
            if not _is_earlier_search(read):
                seen.add(name)
                yield read


def _is_earlier_search(read: Transcript) -> bool:
    """Return whether the match is a search or its answer.

    Hermes stores both, and they would come back as the best hit of the next search.
    """
    found = [message for message in read.messages if message.id == read.focus]
    tools = (name for message in found for name in (message.tool, *(call.name for call in message.calls)))
    return any(map(_SEARCH_TOOL.fullmatch, tools))
