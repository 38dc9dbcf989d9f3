"""The tools for memory and shelves."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from pydantic import Field

from hermes_web.errors import Unreadable
from hermes_web.hermes import version
from hermes_web.history.log import Change
from hermes_web.mcp.policy import showing, writing
from hermes_web.mcp.tool import Caller, Json, Offset, Tool, page
from hermes_web.timeline import attribution, origins
from memory import pins, queries, stores
from memory.queries import MemoryFile

_MOST_STORES = 100
_MOST_VERSIONS = 15
_VERSION_CHARS = 1000

StoreName = Annotated[
    str, Field(description="memory (notes on the work), user (facts about the user), or a shelf's name.")
]
Wanted = Annotated[str, Field(description="The entry's id, or words that only this entry contains.")]
Text = Annotated[str, Field(description="The whole entry: one short, lasting fact. No credentials.")]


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
            "text": showing.entry(e.text, release),
            "pinned": e.id in pinned,
        }
        for file in files
        for e in file.entries
    )
    listed = [_about(file) for file in queries.read_all(workspace)[:_MOST_STORES]]
    return {"stores": listed, **page("entries", entries, offset)}


def memory_history(caller: Caller, entry: Wanted, store: StoreName = "memory") -> Json:
    """Tell where an entry came from: who wrote it, in answer to what, and its versions, newest first."""
    workspace = caller.workspace
    attribution.catch_up_briefly(workspace)
    found = origins.explain(workspace, stores.find(workspace.home, store), entry)
    release = version.detect(workspace.home)
    steps = _steps(caller, found)
    versions = [
        step | {"text": showing.entry(text, release, _VERSION_CHARS)} for step, text in steps[:_MOST_VERSIONS]
    ]
    return {
        "id": queries.entry_id(found.path, found.text),
        "actor": found.source.origin.actor,
        "confidence": found.source.origin.confidence,
        "session_id": found.source.origin.session_id,
        "request": showing.clipped(found.source.request, _VERSION_CHARS) or None,
        "total": len(steps),
        "versions": versions,
    }


def memory_add(caller: Caller, text: Text, store: StoreName = "memory") -> Json:
    """Add an entry. If memory is full, shorten or remove another, or use the shelf "archive"."""
    return caller.submit(writing.add_entry(caller.workspace, store, text))


def memory_replace(caller: Caller, entry: Wanted, text: Text, store: StoreName = "memory") -> Json:
    """Replace the whole of one entry. Pinned entries cannot be changed."""
    return caller.submit(writing.replace_entry(caller.workspace, store, entry, text))


def memory_remove(caller: Caller, entry: Wanted, store: StoreName = "memory") -> Json:
    """Remove one entry. Pinned entries cannot be removed."""
    return caller.submit(writing.remove_entry(caller.workspace, store, entry))


def _about(file: MemoryFile) -> Json:
    return {
        "name": file.store.name,
        "entries": len(file.entries),
        "chars": file.chars,
        "limit": file.store.limit,
        "readable": file.readable,
    }


def _steps(caller: Caller, found: origins.Why) -> list[tuple[Json, str]]:
    """Each with the entry's text after it, or for a removal the text that went."""
    lineages = {text: key for key, text in caller.workspace.log.entries(found.path).items()}
    recorded = [
        (_step(change.time, event.kind, by.actor, change), event.place.text)
        for change, by in found.changes
        for event in change.events
        if event.lineage == lineages.get(found.text)
    ]
    earlier = [(_step(s.time, s.kind, "agent"), s.after or s.before or "") for s in found.earlier]
    if recorded and earlier and recorded[-1][1] == earlier[0][1]:
        recorded.pop()  # The first record only found what the last of the earlier steps had written.
    return recorded + earlier


def _step(time: datetime, kind: str, actor: str, change: Change | None = None) -> Json:
    return {
        "time": time.isoformat(timespec="seconds"),
        "kind": kind,
        "actor": actor,
        "change": change and change.id,
        "client": change and change.client,
    }


TOOLS = (
    Tool(memory_read),
    Tool(memory_history),
    Tool(memory_add, writes=True),
    Tool(memory_replace, writes=True, destroys=True),
    Tool(memory_remove, writes=True, destroys=True),
)
