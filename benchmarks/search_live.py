"""On the search benchmark's database: how soon a change is found, and how soon pages open."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.search_rivals import Server, timed

_LONG = 5000
_ADD = "INSERT INTO messages (session_id, role, content, timestamp)"
_CHANGES = [
    ("new", f"{_ADD} VALUES ('live', 'user', 'zq1 zq2', 2e9)", "zq1", 1),
    ("rewritten", "UPDATE messages SET content = 'zq2 zq3' WHERE session_id = 'live'", "zq3", 1),
    ("undone", "UPDATE messages SET active = 0 WHERE session_id = 'live'", "zq2", 0),
    ("redone", "UPDATE messages SET active = 1 WHERE session_id = 'live'", "zq2", 1),
    ("deleted", "DELETE FROM messages WHERE session_id = 'live'", "zq2", 0),
]
_PAGES = {
    "the list": "/sessions/",
    "results for a common word": "/sessions/?q=error",
    f"the middle of {_LONG:,} messages": "/sessions/long/?page=25",
    "a 2 MB message": "/sessions/huge/",
}


def report(home: Path, server: Server) -> None:
    server.count("warm")
    with closing(sqlite3.connect(home / "state.db", isolation_level=None, timeout=60)) as db:
        for name in ("live", "long", "huge"):
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', 2e9)", [name])
        _follow(db, server)
        _open_pages(db, server)


def _follow(db: sqlite3.Connection, server: Server) -> None:
    for name, change, word, total in _CHANGES:
        db.execute(change)
        began = time.perf_counter()
        while server.count(word) != total:
            time.sleep(0.02)
        print(f"Search followed after {time.perf_counter() - began:.2f} s: {name}.")


def _open_pages(db: sqlite3.Connection, server: Server) -> None:
    db.execute(f"{_ADD} SELECT 'long', role, content, 2e9 FROM messages ORDER BY id LIMIT {_LONG}")
    db.execute(f"{_ADD} VALUES ('huge', 'user', ?, 2e9)", ["A line of **text**, 一行字。\n" * 64_000])
    while not server.count("in:huge") or server.count("in:long") < _LONG // 2:
        time.sleep(0.2)
    time.sleep(5)  # The indexer finishes, so that its work is not counted.
    timer = timed(server.get, server.cpu)
    for name, url in _PAGES.items():
        elapsed, cpu = map(median, zip(*(timer(url) for _ in range(5)), strict=True))
        print(f"The page with {name}: {1000 * elapsed:.0f} ms, {1000 * cpu:.0f} ms of CPU.")
