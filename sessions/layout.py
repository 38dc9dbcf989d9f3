"""The shape of state.db: its tables, its search indexes and its shared prompts. No version number is read."""

import re
from dataclasses import dataclass

from hermes_web.errors import Unreadable
from sessions.state_db import StateDb, quoted

PROMPTS = "system_prompts"
"""After 0.19, Hermes stores each system prompt and tool list once, under its SHA-256."""
SEARCH_TABLES = ("messages_fts", "messages_fts_trigram")

# Hermes leaves rows in the others when it deletes a session, or has SQLite delete them. Checked to 0.20.3.
_KNOWN_SESSION_TABLES = (
    "sessions",
    "messages",
    "session_model_usage",
    "session_turn_leases",
    "compression_locks",
    "telegram_dm_topic_bindings",
)
_KNOWN_OTHER_TABLES = (
    PROMPTS,
    "schema_version",
    "state_meta",
    "async_delegations",
    "conversation_generations",
    "delivery_obligations",
    "gateway_heartbeats",
    "gateway_hygiene_state",
    "gateway_routing",
    "telegram_dm_topic_mode",
)
_SESSION_COLUMNS = {"session_id", "conversation_id", "message_id", "message_uid"}
_FTS5_PARTS = ("data", "idx", "docsize", "config", "content")


@dataclass(frozen=True)
class SearchIndex:
    """A virtual table, which in state.db is a search index."""

    name: str
    is_fts5: bool
    is_usable: bool
    """False if it needs an extension that only Hermes loads, or is of a kind that we cannot maintain."""
    has_own_text: bool
    """It stores the text as well as its words."""
    follows_updates: bool
    follows_deletes: bool

    def owns(self, table: str) -> bool:
        """Return whether the table is one of those in which SQLite keeps this index."""
        part = table.removeprefix(f"{self.name}_")
        return part != table and (part in _FTS5_PARTS or not self.is_fts5)


def search_indexes(db: StateDb) -> list[SearchIndex]:
    tables = dict(db.rows("SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name"))
    triggers = [sql for (sql,) in db.rows("SELECT sql FROM sqlite_master WHERE type = 'trigger'")]

    def follows(index: str, event: str) -> bool:
        pattern = rf"(?is)\b(?:AFTER|BEFORE)\s+{event}\b.*\b{re.escape(index)}\b"
        return any(re.search(pattern, sql) for sql in triggers)

    indexes = []
    for name, sql in tables.items():
        found = re.match(r"(?is)CREATE\s+VIRTUAL\b.*?\bUSING\s+(\w+)", sql)
        if found and (module := found[1].lower()) != "fts5vocab":
            is_fts5 = module == "fts5"
            is_contentless = re.search(r"""(?i)\bcontent\s*=\s*(?:''|"")""", sql)
            updates = follows(name, "UPDATE")
            is_usable = is_fts5 and (updates or not is_contentless) and _can_search(db, name)
            has_text = f"{name}_content" in tables
            indexes.append(SearchIndex(name, is_fts5, is_usable, has_text, updates, follows(name, "DELETE")))
    return indexes


def text_tables(db: StateDb) -> list[str]:
    """Return the tables that can hold text of their own. An index counts if no trigger keeps it in step."""
    indexes = search_indexes(db)
    names = db.rows("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY name")
    return [
        *(
            name
            for (name,) in names
            if not name.startswith("sqlite_") and not any(i.owns(name) for i in indexes)
        ),
        *(i.name for i in indexes if i.is_usable and i.has_own_text and not i.follows_updates),
    ]


def unknown_tables(db: StateDb) -> list[str]:
    """Return the tables that no checked release has."""
    known = {*_KNOWN_SESSION_TABLES, *_KNOWN_OTHER_TABLES, *SEARCH_TABLES}
    return [table for table in text_tables(db) if table not in known]


def row_key(db: StateDb, table: str) -> list[str]:
    """Return SQL for the columns that name a row: its rowid, or the primary key of a table without one."""
    try:
        db.rows(f"SELECT _rowid_ FROM {quoted(table)} LIMIT 0")
    except Unreadable:
        key = db.rows("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)
        if not key:
            raise
        return [quoted(name) for (name,) in key]
    return ["_rowid_"]


def references_to(db: StateDb, table: str, column: str) -> set[tuple[str, str]]:
    """Return each table and column whose values name a row of `table` by `column`."""
    found = db.rows(
        'SELECT child.name, link."from" FROM sqlite_master child, pragma_foreign_key_list(child.name) link'
        " WHERE child.type = 'table' AND child.rootpage > 0 AND link.\"table\" = ?1 COLLATE NOCASE"
        ' AND ifnull(link."to", (SELECT name FROM pragma_table_info(?1) WHERE pk = 1)) = ?2',
        table,
        column,
    )
    undeclared = prompt_columns(db) if (table, column) == (PROMPTS, "hash") else []
    return {*found, *(("sessions", name) for name in undeclared)}


def prompt_columns(db: StateDb) -> list[str]:
    """Return the columns of `sessions` that name a row of `PROMPTS`."""
    if not {"hash", "prompt"} <= db.columns(PROMPTS):
        return []
    return [name for name in ("system_prompt_hash", "tool_names") if name in db.columns("sessions")]


def prompt_sql(db: StateDb) -> str:
    """Return SQL for the system prompt of a row of `sessions`, wherever it is kept. It can be NULL."""
    inline = "sessions.system_prompt" if "system_prompt" in db.columns("sessions") else "NULL"
    if "system_prompt_hash" not in prompt_columns(db):
        return inline
    return f"ifnull((SELECT prompt FROM {PROMPTS} WHERE hash = sessions.system_prompt_hash), {inline})"


def unknown_to_delete(db: StateDb) -> str | None:
    """Return a table that deleting a conversation may concern in a way that only Hermes knows, or None."""
    for index in search_indexes(db):
        if not (index.name in SEARCH_TABLES and index.is_usable and index.follows_deletes):
            return index.name
    targets = [("sessions", "id"), ("messages", "id"), (PROMPTS, "hash")]
    linked = {table for target in targets for table, _ in references_to(db, *target)}
    for table in text_tables(db):
        is_known = table in _KNOWN_SESSION_TABLES or table in SEARCH_TABLES
        if not is_known and (table in linked or _SESSION_COLUMNS & db.columns(table)):
            return table
    return PROMPTS if db.columns(PROMPTS) and not prompt_columns(db) else None


def _can_search(db: StateDb, index: str) -> bool:
    """Try a search, since SQLite looks for an index's tokenizer only when it needs it."""
    try:
        db.rows(f"SELECT rowid FROM {quoted(index)} WHERE {quoted(index)} MATCH 'zqzq' LIMIT 1")
    except Unreadable:
        return False
    return True
