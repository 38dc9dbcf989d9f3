"""One search by words over memory, lost entries, skills, jobs, conversations and the memory provider."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args
from urllib.parse import quote

from hermes_web.cron import queries as cron
from hermes_web.errors import Refusal, Unreadable
from hermes_web.providers import queries
from hermes_web.text import secrets
from hermes_web.text.query import Query, Snippet, mark, snippet, start_of_day
from hermes_web.timeline import lost
from hermes_web.timeline.lost import LostText
from hermes_web.workspace import Workspace
from memory import queries as memory
from memory import stores
from sessions import as_json as sessions_json
from sessions import queries as conversations
from sessions import search as messages
from sessions.index_update import Coverage
from sessions.state_db import NoDatabase
from skills import search
from skills.skill import Skill

Kind = Literal["memory", "history", "skill", "job", "session", "provider"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Hit:
    kind: Kind
    id: str
    """Of the entry, the change that took it out if one did, the skill or the conversation."""
    title: str
    snippet: Snippet
    """Masked. Of an entry, all of it."""
    path: str
    """Of its page, below the profile's address."""
    lost: LostText | None = None
    """What can be brought back, for a text that is gone from memory."""
    profile: str = ""
    """Set in a search of all profiles."""
    time: datetime | None = None
    """When a message was written, so that a later decision can be told from an earlier one."""


@dataclass(frozen=True)
class Found:
    hits: Sequence[Hit]
    """What the agent knows now comes first: memory, then deleted entries, skills and conversations."""
    totals: Mapping[Kind, int]
    problems: Sequence[Refusal]
    """What could not be searched."""
    coverage: Coverage | None = None


def everything(
    workspace: Workspace,
    query: Query,
    limit: int,
    *,
    kinds: Collection[Kind] = KINDS,
    remote: bool = False,
) -> Found:
    """Return the first `limit` hits of these kinds. A provider elsewhere is asked only if `remote`."""
    found = without_messages(workspace, query, limit, kinds)
    found = with_provider(workspace, query, found, remote) if "provider" in kinds else found
    if "session" not in kinds:
        return Found(found.hits[:limit], found.totals, found.problems)
    try:
        results = messages.all_messages(workspace, query, limit=limit)
    except Refusal as refusal:
        return Found(found.hits[:limit], found.totals, with_problem(found.problems, refusal))
    totals: dict[Kind, int] = {**found.totals, "session": found.totals["session"] + results.total}
    problems = with_problem(found.problems, results.problem) if results.problem else found.problems
    return Found([*found.hits, *_message_hits(results)][:limit], totals, problems, results.coverage)


def in_files(
    workspace: Workspace, query: Query, limit: int, within: conversations.Selection | None = None
) -> Found:
    """Return the hits in conversations that exist only as files."""
    results = messages.in_files(workspace, query, limit=limit, within=within)
    return Found(_message_hits(results), {"session": results.total}, [*filter(None, [results.problem])])


def without_messages(
    workspace: Workspace, query: Query, limit: int, kinds: Collection[Kind] = KINDS
) -> Found:
    """Return up to `limit` hits of each kind. Conversations are matched by their titles only."""
    hits: list[Hit] = []
    totals: Counter[Kind] = Counter()
    problems: list[Refusal] = []
    # Filters describe messages, but a lost text has a date too.
    only_dates = all(item.name in ("before", "after") for item in query.filters)
    for kind, source in _SOURCES.items():
        totals[kind] = 0
        is_asked = kind in kinds and (not query.filters or (kind == "history" and only_dates))
        try:
            for hit in source(workspace, query) if query and is_asked else ():
                totals[kind] += 1
                hits += [hit] if totals[kind] <= limit else []
        except Refusal as refusal:
            problems = with_problem(problems, refusal)
    return Found(hits, totals, problems)


def with_problem(problems: Sequence[Refusal], refusal: Refusal) -> list[Refusal]:
    """Return the problems plus this one, unless it is a repeat or only says that there is no state.db."""
    is_new = not isinstance(refusal, NoDatabase) and str(refusal) not in map(str, problems)
    return [*problems, refusal] if is_new else list(problems)


def as_json(found: Found, base: str = "/") -> dict[str, object]:
    return {
        "hits": [
            {
                "kind": hit.kind,
                "id": hit.id,
                "title": hit.title,
                "text": hit.snippet.text,
                "url": (f"/p/{hit.profile}/" if hit.profile else base) + hit.path,
                **({"profile": hit.profile} if hit.profile else {}),
                **({"entry": hit.lost.id} if hit.lost else {}),
            }
            for hit in found.hits
        ],
        "totals": dict(found.totals),
        "problems": [{"code": problem.code, "message": str(problem)} for problem in found.problems],
        "index": sessions_json.coverage(found.coverage) if found.coverage else None,
    }


def entry_hit(store: stores.Store, entry: memory.Entry, query: Query) -> Hit:
    shown = _masked_snippet(entry.text, query)
    return Hit("memory", entry.id, store.file_name, shown, f"memory/#entry-{entry.id}")


def lost_hit(entry: LostText, query: Query) -> Hit:
    title, text = stores.file_name(entry.path), _masked_snippet(entry.text, query)
    return Hit("history", entry.change_id or entry.id, title, text, _lost_path(entry), entry)


def skill_hit(skill: Skill, text: str, query: Query) -> Hit:
    page = f"skills/view/{quote(skill.path)}/"
    return Hit("skill", skill.path, secrets.mask(skill.name), snippet(text, query), page)


def job_hit(found: cron.Text, query: Query) -> Hit:
    return Hit("job", found.id, secrets.mask(found.title), snippet(found.text, query), found.page)


def title_hit(conversation: str, title: str, query: Query) -> Hit:
    shown = _masked_snippet(title, query)
    return Hit("session", conversation, shown.text, shown, _conversation_path(conversation))


def message_hit(conversation: str, title: str, message: int, shown: Snippet, time: datetime | None) -> Hit:
    page = f"{_conversation_path(conversation)}?at={message}#m{message}"
    return Hit("session", conversation, title, shown, page, time=time)


def check_readable(files: Sequence[memory.MemoryFile]) -> None:
    """Refuse if a memory file could not be read, and so was not searched."""
    for file in files:
        if not file.readable and file.problems:
            raise Unreadable(file.problems[0].message)


def with_provider(workspace: Workspace, query: Query, found: Found, remote: bool) -> Found:
    """Return the hits plus those of the memory provider."""
    try:
        title, items = queries.search_hits(workspace, query, asked=remote)
    except Refusal as refusal:
        return Found(found.hits, found.totals, with_problem(found.problems, refusal))
    page = f"providers/?q={quote(query.text)}"
    hits = [Hit("provider", item.id, title, _masked_snippet(item.text, query), page) for item in items]
    totals: Mapping[Kind, int] = {**found.totals, "provider": len(hits)} if title else found.totals
    return Found([*found.hits, *hits], totals, found.problems)


def _message_hits(results: messages.Results) -> list[Hit]:
    return [
        message_hit(group.id, group.title, hit.message_id, hit.snippet, hit.time)
        for group in results.groups
        for hit in group.hits
    ]


def _memory_hits(workspace: Workspace, query: Query) -> Iterator[Hit]:
    files = memory.read_all(workspace)
    entries = [(file.store, entry) for file in files for entry in file.entries if query.matches(entry.text)]
    for store, entry in sorted(entries, key=lambda item: -query.score(item[1].text)):
        yield entry_hit(store, entry, query)
    check_readable(files)


def _lost_hits(workspace: Workspace, query: Query) -> Iterator[Hit]:
    """Yield lost texts. Those that are gone come before earlier wordings of an entry that still matches."""
    recorded = lost.recorded(workspace, query.matches)
    found = {entry.text: entry for entry in recorded if _matches_lost(entry, query)}
    problem = None
    try:
        rebuilt = [entry for entry in lost.reconstructed(workspace) if _matches_lost(entry, query)]
    except Refusal as refusal:
        rebuilt, problem = [], refusal
    entries = [*found.values(), *(entry for entry in rebuilt if entry.text not in found)]
    for entry in sorted(entries, key=lambda e: (query.matches(e.successor or ""), -query.score(e.text))):
        yield lost_hit(entry, query)
    if problem:
        raise problem


def _matches_lost(entry: LostText, query: Query) -> bool:
    """Return whether a lost text matches. `before:` and `after:` go by the day on which it was lost."""
    for item in query.filters:
        day = start_of_day(item.value)
        if day and ((entry.time < day) == (item.name == "before")) == item.negated:
            return False
    return query.matches(entry.text)


def _lost_path(entry: LostText) -> str:
    if entry.lineage:
        return f"history/entries/{entry.lineage}/"
    if entry.change_id:
        return f"history/{entry.change_id}/#lost-{entry.id}"
    return f"history/memory/past/?all=1#lost-{entry.id}"


def _skill_hits(workspace: Workspace, query: Query) -> Iterator[Hit]:
    for match in search.search_skills(workspace, query):
        yield skill_hit(match.skill, match.text, query)


def _job_hits(workspace: Workspace, query: Query) -> Iterator[Hit]:
    return (job_hit(found, query) for found in cron.texts(workspace) if query.matches(found.text))


def _title_hits(workspace: Workspace, query: Query) -> Iterator[Hit]:
    for found in conversations.search_titles(workspace, query, shown=0):
        yield title_hit(found.id, found.title, query)


def _masked_snippet(entry: str, query: Query) -> Snippet:
    return mark(secrets.mask(entry), query)


def _conversation_path(name: str) -> str:
    return f"sessions/{quote(name)}/"


_SOURCES: dict[Kind, Callable[[Workspace, Query], Iterator[Hit]]] = {
    "memory": _memory_hits,
    "history": _lost_hits,
    "skill": _skill_hits,
    "job": _job_hits,
    "session": _title_hits,
}
