"""Small homes for what real Hermes would take too long to play: rows as it writes them, at chosen times."""

import json
import sqlite3
import time
from contextlib import closing

from hermes_web.app import wiring
from hermes_web.hermes import entries, prompt
from hermes_web.hermes.home import Home
from hermes_web.hermes.version import Release
from hermes_web.timeline import attribution
from memory import stores

_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source DEFAULT 'cli', model, model_config,
    system_prompt, title, parent_session_id, started_at, ended_at, end_reason);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content,
    tool_call_id, tool_calls, tool_name, timestamp{});
"""
OK = {"success": True}


def edit(home, *texts):
    (home / stores.MEMORY).write_text(entries.join(texts), encoding="utf-8")


def add(text, result=OK):
    return "memory", {"action": "add", "content": text}, result


def remove(old_text):
    return "memory", {"action": "remove", "old_text": old_text}, OK


def replace(old_text, text):
    return "memory", {"action": "replace", "old_text": old_text, "content": text}, OK


class Scene:
    """Times are seconds from a day ago. With `late`, rows are stored as 0.13 and 0.15 store them."""

    def __init__(self, home, data, late=False):
        self.home, self.start, self.now, self.calls = home, int(time.time()) - 86_400, 0, 0
        self.workspace = wiring.open_workspace(Home(home), data, lambda: self.start + self.now)
        self.log = self.workspace.log
        self.sql(_SCHEMA.format("" if late else ", active DEFAULT 1"))

    def sql(self, script):
        with closing(sqlite3.connect(self.home / "state.db")) as db:
            db.executescript(script)

    def record(self, at, *texts):
        """MEMORY.md is found holding these. Returns the change's id."""
        self.now = at
        edit(self.home, *texts)
        self.workspace.ledger.catch_up()
        return self.log.latest().id

    def begin(self, at, session, *texts):
        frozen = prompt.block("memory", texts, 2200, Release.V0_19)
        with closing(sqlite3.connect(self.home / "state.db")) as db, db:
            sql = "INSERT OR IGNORE INTO sessions (id, system_prompt, started_at) VALUES (?, ?, ?)"
            db.execute(sql, (session, frozen, self.start + at))

    def turn(self, at, *calls, session="s1", said="Remember this.", call_id=None):
        self.begin(at, session)
        rows = [("user", said, None, None)]
        for name, arguments, result in calls:
            self.calls += 1
            key = call_id or f"call_{self.calls:020}"
            call = {"id": key, "function": {"name": name, "arguments": json.dumps(arguments)}}
            rows += [("assistant", None, None, json.dumps([call])), ("tool", json.dumps(result), key, None)]
        with closing(sqlite3.connect(self.home / "state.db")) as db, db:
            db.executemany(
                "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, timestamp)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                [(session, *row, self.start + at + number / 1000) for number, row in enumerate(rows)],
            )

    def actors(self):
        """Of each change after the first record, oldest first, once the evidence is in."""
        attribution.catch_up(self.workspace)
        return [change.actor for change in self.log.changes()][-2::-1]
