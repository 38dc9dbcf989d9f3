"""A state.db in the shape that Hermes gives it after 0.19, with only the parts that matter to us."""

import hashlib
import sqlite3
from contextlib import closing

from tests.support.database import sql

_INDEXED = """{row}.id > ifnull((SELECT 0 + value FROM state_meta WHERE key = 'fts_rebuild_high_water'), 0)
    OR {row}.id <= (SELECT 0 + value FROM state_meta WHERE key = 'fts_rebuild_progress')"""
_ADD = "INSERT INTO {index} (rowid, content) VALUES (new.id, new.content);"
_DROP = "INSERT INTO {index} ({index}, rowid, content) VALUES ('delete', old.id, old.content);"
_INDEX = f"""
CREATE VIRTUAL TABLE {{index}} USING fts5(content, content=messages, content_rowid=id, tokenize=porter);
CREATE TRIGGER {{index}}_insert AFTER INSERT ON messages WHEN {_INDEXED.format(row="new")} BEGIN {_ADD} END;
CREATE TRIGGER {{index}}_delete AFTER DELETE ON messages WHEN {_INDEXED.format(row="old")} BEGIN {_DROP} END;
CREATE TRIGGER {{index}}_update AFTER UPDATE OF content ON messages WHEN {_INDEXED.format(row="old")}
    BEGIN {_DROP} {_ADD} END;
"""
_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE schema_version (version);
INSERT INTO schema_version VALUES (77);
CREATE TABLE state_meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE system_prompts (hash TEXT PRIMARY KEY, prompt TEXT NOT NULL);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, source, title, model_config, session_key, parent_session_id REFERENCES sessions (id),
    started_at, ended_at, end_reason, system_prompt, system_prompt_hash REFERENCES system_prompts (hash),
    tool_names, last_activity_description, pinned DEFAULT 0, archived DEFAULT 0, hidden DEFAULT 0
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, session_id REFERENCES sessions (id), role, content, tool_calls, tool_call_id,
    timestamp, display_kind, display_metadata
);
"""


def script(home, statements):
    with closing(sqlite3.connect(home / "state.db")) as db:
        db.executescript(statements)


def create(home):
    script(home, _TABLES + _INDEX.format(index="messages_fts"))
    return home


def add_index_that_needs_an_extension(home):
    script(
        home,
        _INDEX.format(index="messages_fts_cjk")
        + "INSERT INTO messages_fts_cjk (messages_fts_cjk) VALUES ('rebuild'); PRAGMA writable_schema = ON;"
        "UPDATE sqlite_master SET sql = replace(sql, 'porter', 'absent') WHERE name = 'messages_fts_cjk'",
    )


def share(home, session, column, text):
    """Store a prompt or a tool list under its hash, and have the session name it."""
    name = hashlib.sha256(text.encode()).hexdigest()
    sql(home, "INSERT OR IGNORE INTO system_prompts VALUES (?, ?)", name, text)
    sql(home, f"UPDATE sessions SET {column} = ? WHERE id = ?", name, session)
