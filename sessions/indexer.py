"""Keeping the search index current: the background worker, updates on demand, and maintenance.

Maintenance is of three kinds: an audit looks for edited messages, a purge removes deleted text from the file,
and a merge speeds up searches. Every generator here commits before it yields, so it can be stopped there.
"""

import sqlite3
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from hermes_web.hermes.home import Home
from hermes_web.jobs import PeriodicWorker
from hermes_web.workspace import Workspace
from sessions import correction_index, index_update, search_index, state_db
from sessions.index_update import Coverage
from sessions.state_db import NoDatabase

_AUDIT_STEP = 2000
_MERGE_PAGES = 1000
_MAX_PURGED = 15_000
_DELETED_DOCUMENTS = "SELECT document FROM hidden WHERE document NOT IN (SELECT document FROM documents)"

# Maintenance takes time in proportion to the index, and so does the rest after it. In messages a second.
# At 200,000 messages there are 11 minutes between audits and about 6 hours between purges.
_AUDIT_PACE = 300
_PURGE_PACE = 10
LOCK_TIMEOUT = 120
"""Seconds to wait for the lock when the caller cannot go on without it."""

_INTERVAL = 0.4
_IDLE_INTERVAL = 30.0
_LOCK_SECONDS = 5.0
"""Seconds before the lock is offered to a command that waits for it."""


class Indexer(PeriodicWorker):
    """The background worker. While nothing changes it only stats two files, and keeps no database open."""

    after_refusal = 1.0
    after_fault = _IDLE_INTERVAL
    stop_timeout = 3.0
    """What is indexed so far is kept. A purge is not waited for: cut short, it rolls back."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._last_state: tuple[str, bool] | None = None
        self._check_at = 0.0

    def step(self) -> float:
        state, now = self._state(), time.monotonic()
        if state == self._last_state and now < self._check_at:
            return _INTERVAL
        if has_work(self._workspace):
            self._last_state = None
            self._update(state[0])
            return 0.05 if state_db.signature(self._workspace.home) == state[0] else _INTERVAL
        # Soon after a change there is one more look, for a write that was not yet readable.
        self._last_state, self._check_at = state, now + (_IDLE_INTERVAL if state == self._last_state else 1.1)
        return _INTERVAL

    def _state(self) -> tuple[str, bool]:
        return state_db.signature(self._workspace.home), search_index.path(self._workspace).exists()

    def _update(self, signature: str) -> None:
        """Work for a few seconds. Stop early when Hermes writes, so that new messages are indexed first."""
        began = time.monotonic()
        with closing(update_steps(self._workspace, wait=0)) as steps:
            for _ in steps:
                spent = time.monotonic() - began
                changed = spent > 1 and state_db.signature(self._workspace.home) != signature
                if self.stopping.is_set() or changed or spent > _LOCK_SECONDS:
                    return


def coverage(workspace: Workspace) -> Coverage:
    """Return how much of state.db is indexed, without updating anything."""
    with suppress(search_index.Damaged), search_index.reading(workspace) as index:
        return index_update.coverage_of(search_index.read_meta(index))
    return Coverage()


def has_work(workspace: Workspace) -> bool:
    """Return whether the index is out of date, or maintenance is due."""
    with suppress(search_index.Damaged), search_index.reading(workspace) as index:
        meta = search_index.read_meta(index)
        if index_update.is_current(meta, state_db.signature(workspace.home)):
            return _audit_due(meta) or _purge_due(index, meta) or _merge_due(index)
    return True


def update_steps(
    workspace: Workspace, *, wait: float, thorough: bool = False
) -> Generator[Coverage, None, None]:
    """Index what changed, then do the maintenance that is due, or all of it if `thorough`.

    It may be closed after any step. A damaged index is built again. Raises `search_index.Locked` if another
    writer stays for `wait` seconds.
    """
    with search_index.lock(workspace, wait):
        for _ in range(2):
            try:
                with search_index.writing(workspace) as index:
                    yield from _steps(index, workspace, thorough)
                return
            except search_index.Damaged:
                search_index.discard(workspace)
            except NoDatabase:
                if workspace.home.path.is_dir():  # Otherwise its disk may only be unmounted.
                    search_index.discard(workspace)
                raise
    raise search_index.cannot_build()


def update_all(
    workspace: Workspace, progress: Callable[[Coverage], None] = lambda _: None, *, thorough: bool = False
) -> Coverage:
    """Return once everything is indexed, by this call or by a running server."""
    while thorough or has_work(workspace):
        try:
            for covered in update_steps(workspace, wait=0.5, thorough=thorough):
                progress(covered)
            return covered
        except search_index.Locked:
            progress(coverage(workspace))
    return coverage(workspace)


def update_briefly(workspace: Workspace, *, wait: float) -> None:
    """Take one step, which is enough for anything but the first build. Do nothing if a writer is at work."""
    with suppress(search_index.Locked), closing(update_steps(workspace, wait=wait)) as steps:
        next(steps)


def discard_index(workspace: Workspace) -> None:
    """Delete the index, and that of lessons, which comes from the same texts. Both are built again."""
    with search_index.lock(workspace, LOCK_TIMEOUT):
        search_index.discard(workspace)
    correction_index.discard(workspace.folder)


def purge(workspace: Workspace) -> None:
    """Make sure that no text that was deleted from state.db, or edited out of it, stays in the index."""
    if coverage(workspace).complete:
        # Should the index start over instead, the old file is gone, and the new one need not be waited for.
        with closing(update_steps(workspace, wait=LOCK_TIMEOUT, thorough=True)) as steps:
            if all(covered.complete for covered in steps):
                return
    discard_index(workspace)


def _steps(index: sqlite3.Connection, workspace: Workspace, thorough: bool) -> Iterator[Coverage]:
    home, meta = workspace.home, search_index.read_meta(index)
    if not meta:
        search_index.write_meta(index, audited=state_db.signature(home), audited_at=time.time())
    if thorough or not index_update.is_current(meta, state_db.signature(home)):
        yield from index_update.steps(index, home)
    meta = search_index.read_meta(index)
    covered = index_update.coverage_of(meta)
    yield covered
    if thorough or _audit_due(meta):
        if thorough:
            search_index.write_meta(index, audit_position=0)
        yield from (covered for _ in _audit(index, home))
        search_index.write_meta(index, audited=meta["signature"], audited_at=time.time())
        index.commit()
        if not search_index.read_meta(index)["signature"]:
            yield from index_update.steps(index, home)
    if thorough or _purge_due(index, meta):
        if _is_cheaper_to_rebuild(index):
            raise search_index.Damaged
        search_index.write_meta(index, purged_at=time.time())
        _purge_deleted(index)
        index.commit()
    if _merge_due(index):
        yield from (covered for _ in _merge_segments(index))


def _audit_due(meta: dict[str, Any]) -> bool:
    if meta["audited"] == meta["signature"]:
        return False
    replaced = meta["audited"].partition(":")[0] != meta["signature"].partition(":")[0]
    return bool(replaced or abs(time.time() - meta["audited_at"]) > meta["total"] / _AUDIT_PACE)


def _audit(index: sqlite3.Connection, home: Home) -> Iterator[None]:
    """Remove every document whose message was edited, for the next update to index again."""
    sql = "SELECT document, message, checksum FROM documents WHERE document > ? ORDER BY document LIMIT ?"
    after = search_index.read_meta(index).get("audit_position", 0)
    while known := index.execute(sql, (after, _AUDIT_STEP)).fetchall():
        with state_db.connect(home) as db:
            index_update.remove_edited(index, db, known)
        if index.in_transaction:
            search_index.write_meta(index, signature="")
        after = known[-1][0]
        search_index.write_meta(index, audit_position=after)
        index.commit()
        yield
    search_index.write_meta(index, audit_position=0)


def _purge_due(index: sqlite3.Connection, meta: dict[str, Any]) -> bool:
    has_rested = abs(time.time() - meta.get("purged_at", 0)) > meta["total"] / _PURGE_PACE
    return has_rested and _holds_deleted_text(index)


def _holds_deleted_text(index: sqlite3.Connection) -> bool:
    return index.execute(_DELETED_DOCUMENTS).fetchone() is not None


def _is_cheaper_to_rebuild(index: sqlite3.Connection) -> bool:
    """Return whether too much was deleted for a purge, which holds all its words in memory."""
    return bool(index.execute(f"SELECT count(*) FROM ({_DELETED_DOCUMENTS})").fetchone()[0] > _MAX_PURGED)


def _purge_deleted(index: sqlite3.Connection) -> None:
    """Remove every trace of the deleted documents from the file. It takes a pass over the whole index."""
    if not _holds_deleted_text(index):
        return
    # The words in passing must not reach a temporary file either.
    index.execute("PRAGMA temp_store = MEMORY")
    index.execute("CREATE TEMP TABLE gone (document INTEGER PRIMARY KEY)")
    index.execute(f"INSERT INTO gone {_DELETED_DOCUMENTS}")
    for tier in search_index.TIERS:
        if index.execute(f"SELECT 1 FROM {tier}_docsize WHERE id IN gone").fetchone():
            _purge_tier(index, tier)
    index.execute("DELETE FROM hidden WHERE document IN gone")
    index.execute("DROP TABLE gone")
    index.commit()
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _purge_tier(index: sqlite3.Connection, tier: str) -> None:
    """Delete tokens from a contentless table. It must be told them, so they are read back first."""
    index.execute(f"CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, {tier}, instance)")
    texts = index.execute(
        "SELECT doc, CAST(group_concat(term, ' ') AS BLOB) FROM words WHERE doc IN gone GROUP BY doc"
    ).fetchall()
    index.executemany(
        f"INSERT INTO {tier} ({tier}, rowid, body) VALUES ('delete', ?, CAST(? AS TEXT))", texts
    )
    index.execute("DROP TABLE words")
    index.execute(f"INSERT INTO {tier} ({tier}) VALUES ('optimize')")


def _merge_due(index: sqlite3.Connection) -> bool:
    """Return whether enough was added since the last merge that another would speed searches up."""
    merged = search_index.read_meta(index).get("merged", 0)
    return bool(_last_document(index) > max(merged * 1.2, 2000))


def _merge_segments(index: sqlite3.Connection) -> Iterator[None]:
    for tier in search_index.TIERS:
        # A negative number starts a merge of everything. SQLite tells that it is over by changing little.
        pages, changes = -_MERGE_PAGES, index.total_changes - 2
        while index.total_changes - changes >= 2:
            changes = index.total_changes
            index.execute(f"INSERT INTO {tier} ({tier}, rank) VALUES ('merge', ?)", [pages])
            index.commit()
            pages = _MERGE_PAGES
            yield
    search_index.write_meta(index, merged=_last_document(index))
    index.commit()
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _last_document(index: sqlite3.Connection) -> int:
    return int(index.execute("SELECT ifnull(max(document), 0) FROM documents").fetchone()[0])
