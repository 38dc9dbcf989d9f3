"""Recall inside Hermes: who may be given shelved entries, adding them to a message, and the search tool."""

import importlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from . import recall_log, relevance, shelf_settings, shelves, status
from .events import Call, Turn
from .shelves import Audience, Recalled, Rules

TOOL = "shelf_search"
LIBRARY = "library"
"""The folder of modules that the installer copies from `hermes_web.text`."""
WITHOUT_MEMORY = ("", "cron", "subagent", "curator")
"""The platforms of agents that Hermes 0.19 starts without its memory.

Batch runs and replies to Feishu comments, which strangers can write, have no platform.
"""
_SCANNERS = ("tools.memory_tool", "tools.memory_tool_store")
_MAX_CONVERSATIONS = 1000
_SCHEMA = {
    "name": TOOL,
    "description": (
        "Search the long-term notes that are kept on shelves, outside your memory. Use it when the user "
        "refers to something that you should know and do not. Give keywords in the notes' language."
    ),
    "parameters": {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "Keywords or a question."}},
        "required": ["query"],
    },
}
_audiences: dict[tuple[Path, str], Audience] = {}
"""The conversations whose latest turn had Hermes's own memory."""
_searches: dict[tuple[Path, str], str] = {}
"""The conversation of each search that the guard let through, by query. 0.13 does not tell the tool."""


def register(ctx: Any) -> None:
    """Offer the tool, and load the shelves and rules now, so that no message waits for them."""
    ctx.register_tool(name=TOOL, toolset="memory", schema=_SCHEMA, handler=_search, check_fn=_is_offered)
    if (home := status.find_home()) and (settings := shelves.recalled(home)):
        relevance.rank(shelves.load(home, settings, library("fold").fold).folded, "warm up")
        library("withholding").Screen([], "").withholds("warm up in 2026")


def give(turn: Turn) -> str | None:
    """Return the shelved entries that bear on the message, unless the conversation still has them."""
    key = turn.home, turn.session_id
    _audiences.pop(key, None)
    if not shelves.recalled(turn.home) or not _has_memory(turn):
        return None
    audience = _audiences[key] = Audience(turn.platform, status.working_folder())
    for old in list(_audiences)[:-_MAX_CONVERSATIONS]:
        _audiences.pop(old, None)
    if turn.history and isinstance(turn.history[-1].get("content"), list):
        return None  # Hermes drops what is added to a message with a picture.
    known = rules(turn.home)
    found = shelves.load(turn.home, shelves.recalled(turn.home, audience), known.fold)
    given = shelves.for_message(turn.home, found, known, turn.user_message, "\n".join(_given_earlier(turn)))
    return _logged(turn.home, turn.session_id, recall_log.checksum(turn.user_message), given) or None


def guard(call: Call) -> str | None:
    """Keep the search from agents that have no memory, and the shelves' settings from any agent."""
    if call.tool == TOOL:
        if (call.home, call.session_id) not in _audiences:
            return "Shelves are not available in this conversation."
        _searches[call.home, str(call.arguments.get("query"))] = call.session_id
    elif call.tool in ("write_file", "patch"):
        path = str(call.arguments.get("path", "")).replace("\\", "/")
        if f"{shelf_settings.FOLDER}/" in path or f"{shelves.FOLDER}/" in path:
            return "Refused: only the user may change when a shelf is recalled. Ask them to, in hermes-web."
    return None


def _search(arguments: Mapping[str, Any], session_id: str | None = None, **_: Any) -> str:
    with status.catching("recall"):
        home, query = status.find_home(), str(arguments.get("query"))
        guarded = _searches.pop((home, query), None) if home else None
        session_id = session_id or guarded
        if home and session_id is not None and (audience := _audiences.get((home, session_id))):
            known = rules(home)
            found = shelves.load(home, shelves.recalled(home, audience), known.fold)
            given = shelves.search(home, found, known, query)
            return _logged(home, session_id, 0, given) or "No shelved note matches. Other words may."
    return "Shelves are not available in this conversation."


def _is_offered() -> bool:
    home = status.find_home()
    return bool(home and shelves.recalled(home))


def _has_memory(turn: Turn) -> bool:
    """Return whether Hermes gave this agent its own memory."""
    if turn.platform in WITHOUT_MEMORY or not status.settings(turn.home).get("memory.memory_enabled", True):
        return False
    if os.environ.get("HERMES_IGNORE_RULES", "").lower() in ("1", "true", "yes", "on"):
        return False
    # Only the agent itself tells a subagent of 0.13 or 0.15, which has its parent's platform. Releases
    # that run hooks on another thread name the platform.
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "run_conversation":
            agent = frame.f_locals.get("agent") or frame.f_locals.get("self")
            return bool(getattr(agent, "_memory_enabled", True))
        frame = frame.f_back
    return True


def _given_earlier(turn: Turn) -> Iterator[str]:
    """Yield what recall added that the model will still read.

    The conversation is the only record, so this holds after a restart and ends with compression. Before
    0.19, Hermes keeps nothing that a plugin added, so an entry is rightly given again.
    """
    for message in turn.history:
        text = message.get("api_content") or message.get("content")
        if isinstance(text, str) and (at := text.find(shelves.OPENING)) >= 0:
            yield text[at:]


def _logged(home: Path, session_id: str, message: int, given: Recalled) -> str:
    if given.entries:
        with status.catching("recall log"):
            recall_log.append(home, session_id, message, (entry.id for entry in given.entries))
    return given.text


def rules(home: Path) -> Rules:
    """Return the rules. They raise if what was forgotten or Hermes's scan is unknown, so nothing is given."""

    @cache
    def screen() -> Any:
        published = tuple((home / name).read_bytes() for name in (shelves.FORGOTTEN, shelves.SECRETS))
        return _screen(published, shelves.read_credentials(home))

    def withholds(text: str) -> bool:
        return bool(shelves.is_expired(expiry, text) or screen().withholds(text) or scanner()(text))

    expiry = shelves.read_expiry(home)
    return Rules(library("fold").fold, withholds)


@lru_cache(maxsize=4)
def _screen(published: tuple[bytes, ...], credentials: str) -> Any:
    return library("withholding").Screen(published, credentials)


@cache
def scanner() -> Callable[[str], object]:
    """Return Hermes's own scan of a memory entry."""
    for name in _SCANNERS:
        with suppress(ImportError, AttributeError):
            scan: Callable[[str], object] = importlib.import_module(name)._scan_memory_content
            return scan
    raise LookupError("Hermes's scan of memory was not found.")


def library(name: str) -> Any:
    """Return the installer's copy of a module of `hermes_web.text`."""
    return importlib.import_module(f".{LIBRARY}.text.{name}", __package__)
