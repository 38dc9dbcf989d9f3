"""Measuring what takes the space in state.db."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sessions import layout
from sessions.state_db import IN_LIST, StateDb, as_list

_SAMPLE = 20_000
_CHUNK = 500
_TEXT_COLUMNS = (
    "content",
    "tool_calls",
    "api_content",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "codex_reasoning_items",
    "codex_message_items",
)
_ROW_BYTES = 100


@dataclass(frozen=True)
class Space:
    """Sizes in bytes. Past 20,000 messages, their share is estimated from an even sample."""

    total: int
    free: int
    prompts: int
    by_source: Mapping[str, int]
    """The messages, largest first."""
    tool_output: int

    @property
    def messages(self) -> int:
        return sum(self.by_source.values())

    @property
    def indexes(self) -> int:
        """All the rest, which is mostly Hermes's own search indexes."""
        return max(self.total - self.free - self.prompts - self.messages, 0)


def measure(db: StateDb) -> Space:
    """Return how the size of state.db divides among messages, prompts, indexes and free pages."""
    page, pages, free = (
        db.rows(f"PRAGMA {name}")[0][0] for name in ("page_size", "page_count", "freelist_count")
    )
    (count,) = db.rows("SELECT count(*) FROM messages")[0]
    # An odd step, since roles alternate.
    step = count // _SAMPLE | 1
    sources = dict(db.rows("SELECT id, source FROM sessions"))
    ids = [row[0] for row in db.rows("SELECT id FROM messages WHERE id % ? = 0 ORDER BY +id", step)]
    by_source: Counter[str] = Counter()
    tool_output = 0
    for start in range(0, len(ids), _CHUNK):
        sql = f"SELECT session_id, role, {_bytes_sql(db)} FROM messages WHERE id {IN_LIST}"
        for session, role, size in db.rows(sql, as_list(ids[start : start + _CHUNK])):
            by_source[sources.get(session, "")] += size * step
            tool_output += size * step if role == "tool" else 0
    prompts = _prompt_bytes(db, list(sources))
    return Space(page * pages, page * free, prompts, dict(by_source.most_common()), tool_output)


def taken_by(db: StateDb, sessions: Sequence[str]) -> int:
    """Return about how many bytes these sessions take, with their share of Hermes's indexes."""
    sql = f"SELECT total({_bytes_sql(db)}) FROM messages WHERE session_id = ?"
    text = sum(db.rows(sql, session)[0][0] for session in sessions)
    space = measure(db)
    share = min(text / max(space.messages, 1), 1)
    return int(text + share * space.indexes) + _prompt_bytes(db, sessions)


def format_bytes(size: float) -> str:
    """Return a size such as `1.5 MB`, in decimal units."""
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.0f} {unit}" if size >= 10 or unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def _bytes_sql(db: StateDb) -> str:
    present = (name for name in _TEXT_COLUMNS if name in db.columns("messages"))
    return " + ".join([str(_ROW_BYTES), *(f"ifnull(length(CAST({name} AS BLOB)), 0)" for name in present)])


def _prompt_bytes(db: StateDb, sessions: Sequence[str]) -> int:
    """Return the size of the sessions' prompts. One that other sessions share does not count."""
    column = db.select("sessions", {"system_prompt": "''"})
    sql = f"SELECT total(length(CAST({column} AS BLOB))) FROM sessions WHERE id {IN_LIST}"
    chunks = (sessions[start : start + _CHUNK] for start in range(0, len(sessions), _CHUNK))
    size = sum(db.rows(sql, as_list(chunk))[0][0] for chunk in chunks)
    if columns := layout.prompt_columns(db):
        rows, chosen = db.rows(f"SELECT id, {', '.join(columns)} FROM sessions"), set(sessions)
        own = {name for row in rows if row[0] in chosen for name in row[1:]}
        own -= {name for row in rows if row[0] not in chosen for name in row[1:]}
        sql = f"SELECT total(length(CAST(prompt AS BLOB))) FROM {layout.PROMPTS} WHERE hash {IN_LIST}"
        size += db.rows(sql, as_list(own))[0][0]
    return int(size)
