"""Scratch state.db files: written by a real Hermes, and changed through its own classes or its triggers."""

import sqlite3
from contextlib import closing

from hermes_web.text.query import parse
from sessions import indexer, search

PASSWORD = "tulip-Kettle-93x"

OPEN = """
from pathlib import Path
from hermes_state import SessionDB
db = SessionDB(Path(os.environ["HERMES_HOME"], "state.db"))
result = None
"""
_WRITE = """
for session in given:
    messages, ended = session.pop("messages", []), session.pop("ended", None)
    name, title = session.pop("id"), session.pop("title", None)
    db.create_session(name, session.pop("source", "cli"), **session)
    for message in messages:
        db.append_message(name, **message)
    if title:
        db.set_session_title(name, title)
    if ended:
        db.end_session(name, ended)
"""


def in_hermes(hermes, home, code, given=None):
    """Run `code` with `db`, Hermes's own `SessionDB`."""
    return hermes.call(home, f"{OPEN}\n{code}\ndb.close()", given)


def write(hermes, home, *sessions):
    in_hermes(hermes, home, _WRITE, sessions)


def user(content):
    return {"role": "user", "content": content}


def agent(content):
    return {"role": "assistant", "content": content}


def exchange(call_id, tool, arguments, output):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": output, "tool_call_id": call_id},
    ]


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        return db.execute(statement, values).fetchall()


def add(home, session, *texts, role="user", source="cli", time=1_750_000_000):
    """Quicker than starting Hermes. Returns the new ids."""
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute(
            "INSERT OR IGNORE INTO sessions (id, source, started_at) VALUES (?, ?, ?)",
            (session, source, time),
        )
        statement = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)"
        return [db.execute(statement, (session, role, text, time)).lastrowid for text in texts]


def hits(workspace, text, **options):
    results = search.best_messages(workspace, parse(text), limit=100_000, **options)
    found = [hit for group in results.groups for hit in group.hits]
    assert results.total == len(found)
    return found


def ids(workspace, text):
    indexer.update_all(workspace)
    return sorted(hit.message_id for hit in hits(workspace, text))


def index_bytes(workspace):
    return b"".join(file.read_bytes() for file in workspace.folder.glob("sessions-index*"))
