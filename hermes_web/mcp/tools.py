"""The MCP tools for search, memory and skills. A tool's name and docstring are what the model reads."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import Field

from hermes_web.errors import Unreadable
from hermes_web.hermes import version
from hermes_web.history.log import Change
from hermes_web.mcp import reading, writing
from hermes_web.text.encoding import for_editor
from hermes_web.text.query import Query, excerpt, parse
from hermes_web.text.question import read_question
from hermes_web.timeline import attribution, origins
from hermes_web.workspace import Workspace
from memory import pins, queries, stores
from memory.queries import MemoryFile
from sessions import as_json
from sessions.messages import ChatMessage
from sessions.transcript import CONTEXT, Transcript
from skills import files, layout
from skills import queries as skills_queries

Json = dict[str, object]
PAGE_CHARS = 20_000
Offset = Annotated[int, Field(ge=0, le=10**9, description="To read on, the last answer's next_offset.")]
_TITLE_CHARS = 200
_TEXT_CHARS = 500
_MATCH_CHARS = 1500
_SYNTAX = (
    "Key words, or a question as a person would ask it, in any language and with dates such as last March. "
    'If few texts have every word, the best matches follow. "A phrase", AND, OR, NOT and prefix* are exact. '
    "Filters such as role:user or after:2026-01-31 search conversations only."
)
_MAX_STORES = 100
_MAX_VERSIONS = 15
_VERSION_CHARS = 1000
StoreName = Annotated[
    str, Field(description="memory (notes on the work), user (facts about the user), or a shelf's name.")
]
EntryMatch = Annotated[str, Field(description="The entry's id, or words that only this entry contains.")]
EntryText = Annotated[str, Field(description="The whole entry: one short, lasting fact. No credentials.")]
_MAX_FILES = 100
SkillName = Annotated[str, Field(description="The skill's name or path.")]
SkillFile = Annotated[str, Field(description="A path inside the skill, such as references/api.md.")]


@dataclass(frozen=True)
class Caller:
    """The client that calls a tool, and the workspace that it is served."""

    workspace: Workspace
    name: str

    def submit(self, request: writing.Request) -> Json:
        """Save the request or hold it for approval, and return the tool's answer."""
        receipt = writing.submit(self.workspace, self.name, request)
        status = "saved" if receipt.change else "awaiting_approval" if receipt.pending else "unchanged"
        return {"status": status, **receipt._asdict()}


class Tool(NamedTuple):
    """The function takes a `Caller` first. Its name, docstring and other parameters are for the model."""

    function: Callable[..., Json]
    writes: bool = False
    destroys: bool = False


def search(
    caller: Caller,
    query: Annotated[str, Field(description=_SYNTAX)],
    semantic: Annotated[bool, Field(description="Also go by meaning, when the words are not known.")] = False,
) -> Json:
    """Search memory, shelves, skills and all past conversations. Finds Chinese in either script, and inside
    tool calls. Gives the best three conversations, with five messages on each side of the match."""
    workspace, parsed = caller.workspace, parse(query)
    found, release = reading.search(workspace, parsed, by_meaning=semantic), version.detect(workspace.home)
    held = {e.id: (file.store.name, e.text) for file in queries.read_all(workspace) for e in file.entries}
    return {
        "entries": [
            {
                "id": hit.id,
                "store": held[hit.id][0],
                "text": reading.entry_text(held[hit.id][1], release, _TEXT_CHARS),
            }
            for hit in found.entries
            if hit.id in held
        ],
        "skills": [
            {"path": hit.id, "text": reading.clip(hit.snippet.text, _TEXT_CHARS)} for hit in found.skills
        ],
        "conversations": [_conversation_json(read, parsed) for read in found.conversations],
        "best": found.is_best,
        "index": as_json.coverage(found.coverage) if workspace.home.state_db.exists() else None,
        "problems": [{"code": problem.code, "message": str(problem)} for problem in found.problems],
    }


def memory_read(
    caller: Caller,
    store: Annotated[str, Field(description="memory, user or a shelf. Empty for memory and user.")] = "",
    offset: Offset = 0,
) -> Json:
    """Read the entries of long-term memory, and list every store with its size and limit. Shelves are
    stores without a limit that are not loaded into the prompt."""
    workspace = caller.workspace
    names = [store] if store else ["memory", "user"]
    files = [queries.read(workspace, stores.find(workspace.home, name)) for name in names]
    if not any(file.readable for file in files):
        raise Unreadable(files[0].problems[0].message)
    release, pinned = version.detect(workspace.home), pins.by_entry_id(workspace)
    entries: Iterator[Json] = (
        {
            "id": e.id,
            "store": file.store.name,
            "text": reading.entry_text(e.text, release),
            "pinned": e.id in pinned,
        }
        for file in files
        for e in file.entries
    )
    listed = [_store_json(file) for file in queries.read_all(workspace)[:_MAX_STORES]]
    return {"stores": listed, **_paginate("entries", entries, offset)}


def memory_history(caller: Caller, entry: EntryMatch, store: StoreName = "memory") -> Json:
    """Tell where an entry came from: who wrote it, in answer to what, and its versions, newest first."""
    workspace = caller.workspace
    attribution.catch_up_briefly(workspace)
    found = origins.explain(workspace, stores.find(workspace.home, store), entry)
    release = version.detect(workspace.home)
    steps = _entry_versions(caller, found)
    versions = [
        step | {"text": reading.entry_text(text, release, _VERSION_CHARS)}
        for step, text in steps[:_MAX_VERSIONS]
    ]
    return {
        "id": queries.entry_id(found.path, found.text),
        "actor": found.source.origin.actor,
        "confidence": found.source.origin.confidence,
        "session_id": found.source.origin.session_id,
        "request": reading.clip(found.source.request, _VERSION_CHARS) or None,
        "total": len(steps),
        "versions": versions,
    }


def memory_add(caller: Caller, text: EntryText, store: StoreName = "memory") -> Json:
    """Add an entry. If memory is full, shorten or remove another, or use the shelf "archive"."""
    return caller.submit(writing.add_entry(caller.workspace, store, text))


def memory_replace(caller: Caller, entry: EntryMatch, text: EntryText, store: StoreName = "memory") -> Json:
    """Replace the whole of one entry. Pinned entries cannot be changed."""
    return caller.submit(writing.replace_entry(caller.workspace, store, entry, text))


def memory_remove(caller: Caller, entry: EntryMatch, store: StoreName = "memory") -> Json:
    """Remove one entry. Pinned entries cannot be removed."""
    return caller.submit(writing.remove_entry(caller.workspace, store, entry))


def skills_list(
    caller: Caller,
    category: Annotated[str, Field(description="Only this category. Empty for all.")] = "",
    offset: Offset = 0,
) -> Json:
    """List the skills (stored procedures) by name and description. Open one with skill_read."""
    found = skills_queries.select(reading.offered_skills(caller.workspace), category=category)
    listed: Iterator[Json] = (
        {
            "path": skill.path,
            "name": reading.clip(skill.name, layout.MAX_NAME),
            "description": reading.clip(skill.description, layout.MAX_DESCRIPTION),
            "pinned": skill.usage.pinned,
        }
        for skill in found
    )
    return {"total": len(found), **_paginate("skills", listed, offset)}


def skill_read(caller: Caller, skill: SkillName, file: SkillFile = layout.MAIN, offset: Offset = 0) -> Json:
    """Read a skill's SKILL.md with the list of its other files, or one of those files."""
    found = reading.offered_skill(caller.workspace, skill)
    # Masked as a whole, since half of a key is no longer recognised as one.
    whole = for_editor(reading.read_text_file(caller.workspace, found, file))
    text, end = caller.workspace.redactor.mask(whole), offset + PAGE_CHARS
    answer: Json = {"path": found.path, "file": file, "text": text[offset:end]}
    if file == found.main and not offset:
        others = [other.path for other in files.listing(found)[1:] if other.is_kept]
        answer |= {"files": others[:_MAX_FILES], "total_files": len(others)}
    return answer | {"next_offset": end if end < len(text) else None}


def skill_create(
    caller: Caller,
    name: Annotated[str, Field(description="Lower-case letters, digits and hyphens.")],
    text: Annotated[
        str,
        Field(description="All of SKILL.md: YAML front matter with name and description, then the steps."),
    ],
    category: Annotated[str, Field(description="The folder to put it in. Empty for none.")] = "",
) -> Json:
    """Create a skill. Look at skills_list first: patching a similar one is better than a second copy."""
    return caller.submit(writing.create_skill(caller.workspace, name, text, category))


def skill_patch(
    caller: Caller,
    skill: SkillName,
    old_text: Annotated[str, Field(description="A passage that occurs exactly once, copied exactly.")],
    new_text: Annotated[str, Field(description="What takes its place. Empty deletes it.")],
    file: SkillFile = layout.MAIN,
) -> Json:
    """Replace one passage in a file of a skill. Choose a passage without a masked secret in it."""
    return caller.submit(writing.patch_skill(caller.workspace, skill, file, old_text, new_text))


def encode_json(answer: object) -> str:
    """Return compact JSON. Chinese stays unescaped, which costs a model a sixth of the characters."""
    text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()


def _paginate(key: str, items: Iterable[Json], offset: int) -> Json:
    """Return as many items from `offset` as fit on a page, at least one, and the next offset."""
    taken: list[Json] = []
    size = 0
    for item in islice(items, offset, None):
        size += len(encode_json(item))
        if taken and size > PAGE_CHARS:
            return {key: taken, "next_offset": offset + len(taken)}
        taken.append(item)
    return {key: taken, "next_offset": None}


def _conversation_json(read: Transcript, query: Query) -> Json:
    shown = read.messages[: 2 * CONTEXT + 1]
    return {
        "id": read.conversation.id,
        "title": reading.clip(read.conversation.title, _TITLE_CHARS),
        "source": reading.clip(read.conversation.source, _TITLE_CHARS),
        "match": read.focus,
        "messages": [
            _message_json(message, query if message.id == read.focus else None) for message in shown
        ],
    }


def _message_json(message: ChatMessage, query: Query | None) -> Json:
    """Return a message, clipped. `query` is given for the one that matched, so that its match is kept."""
    text = message.text
    if query and len(text) > _MATCH_CHARS:
        text = excerpt(text, query if query.matches(text) else read_question(query).words_in(text))
    return {
        "id": message.id,
        "role": reading.clip(message.role, _TITLE_CHARS),
        "time": message.time.isoformat(timespec="seconds"),
        "text": reading.clip(text, _MATCH_CHARS if query else _TEXT_CHARS),
        **({"undone": True} if message.state == "undone" else {}),
    }


def _store_json(file: MemoryFile) -> Json:
    return {
        "name": file.store.name,
        "entries": len(file.entries),
        "chars": file.chars,
        "limit": file.store.limit,
        "readable": file.readable,
    }


def _entry_versions(caller: Caller, found: origins.Why) -> list[tuple[Json, str]]:
    """Return an entry's versions, newest first, each with its text, or for a removal the text that went."""
    lineages = {text: key for key, text in caller.workspace.log.entries(found.path).items()}
    recorded = [
        (_version_json(change.time, event.kind, by.actor, change), event.place.text)
        for change, by in found.changes
        for event in change.events
        if event.lineage == lineages.get(found.text)
    ]
    earlier = [(_version_json(s.time, s.kind, "agent"), s.after or s.before or "") for s in found.earlier]
    if recorded and earlier and recorded[-1][1] == earlier[0][1]:
        recorded.pop()  # The first record only found what the last of the earlier steps had written.
    return recorded + earlier


def _version_json(time: datetime, kind: str, actor: str, change: Change | None = None) -> Json:
    return {
        "time": time.isoformat(timespec="seconds"),
        "kind": kind,
        "actor": actor,
        "change": change and change.id,
        "client": change and change.client,
    }


TOOLS = (
    Tool(search),
    Tool(memory_read),
    Tool(memory_history),
    Tool(memory_add, writes=True),
    Tool(memory_replace, writes=True, destroys=True),
    Tool(memory_remove, writes=True, destroys=True),
    Tool(skills_list),
    Tool(skill_read),
    Tool(skill_create, writes=True),
    Tool(skill_patch, writes=True, destroys=True),
)
