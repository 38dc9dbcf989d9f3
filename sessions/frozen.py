"""The memory that a conversation started with, from its stored system prompt, beside today's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hermes_web.hermes import entries, prompt
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.workspace import Workspace
from sessions import state_db
from sessions.queries import Conversation
from sessions.state_db import StateDb

Fate = Literal["kept", "gone", "new", "hidden", "unknown"]
"""`hidden`: Hermes put a placeholder in its stead. `unknown`: today's file cannot be read."""

_FILES = {"memory": "MEMORY.md", "user": "USER.md"}


@dataclass(frozen=True)
class FrozenEntry:
    text: str
    fate: Fate


@dataclass(frozen=True)
class FrozenStore:
    store: str
    file: str
    entries: Sequence[FrozenEntry]
    """Those of the prompt in their order, then those that are new since."""


def read_blocks(db: StateDb, session: str) -> dict[str, list[str]] | None:
    """The entries by store. None if no prompt was kept. Compaction and a change of model replace it."""
    columns = db.columns("sessions")
    places = ["system_prompt"] if "system_prompt" in columns else []
    if "system_prompt_hash" in columns and {"hash", "prompt"} <= db.columns("system_prompts"):
        places.insert(0, "(SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash)")
    rows = db.rows(
        f"SELECT coalesce({', '.join([*places, 'NULL', 'NULL'])}) FROM sessions WHERE id = ?", session
    )
    return prompt.parse(rows[0][0]) if rows and rows[0][0] else None


def compare_with_today(workspace: Workspace, conversation: Conversation) -> list[FrozenStore] | None:
    with state_db.connect(workspace.home) as db:
        blocks = read_blocks(db, conversation.id)
    if blocks is None:
        return None
    return [
        FrozenStore(store, file, _compare(blocks.get(store, []), _today(workspace.home, file)))
        for store, file in _FILES.items()
    ]


def _compare(then: Sequence[str], now: Sequence[str] | None) -> list[FrozenEntry]:
    def fate(entry: str) -> Fate:
        if prompt.is_placeholder(entry):
            return "hidden"
        return "unknown" if now is None else "kept" if entry in now else "gone"

    new = [FrozenEntry(entry, "new") for entry in now or [] if entry not in then]
    return [FrozenEntry(entry, fate(entry)) for entry in then] + new


def _today(home: Home, file: str) -> list[str] | None:
    try:
        return entries.parse(read_small_file(home.memories / file).decode())
    except FileNotFoundError:
        return []
    except (OSError, UnicodeDecodeError):
        return None
