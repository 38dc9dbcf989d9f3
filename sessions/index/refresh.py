"""Deciding what the index needs, and doing it under the writer's lock."""

import sqlite3
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from hermes_web.errors import Unwritable
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions.index import store, update, upkeep
from sessions.index.update import Coverage
from sessions.state_db import NoDatabase

# Upkeep takes time in proportion to the index, so the rest between rounds does too: in messages a second.
# At 200,000 messages there are 11 minutes between audits and about 6 hours between purges.
_AUDIT_PACE = 300
_PURGE_PACE = 10
PATIENCE = 120
"""Seconds to wait for the lock when there is no doing without it."""


def coverage(workspace: Workspace) -> Coverage:
    with suppress(store.Damaged), store.reading(workspace) as index:
        return update.coverage_of(store.read_meta(index))
    return Coverage()


def has_work(workspace: Workspace) -> bool:
    with suppress(store.Damaged), store.reading(workspace) as index:
        meta = store.read_meta(index)
        if update.is_current(meta, update.signature(workspace.home)):
            return _audit_due(meta) or _purge_due(index, meta) or upkeep.is_scattered(index)
    return True


def work(workspace: Workspace, *, wait: float, thorough: bool = False) -> Generator[Coverage, None, None]:
    """Index what changed, then do the upkeep that is due; if `thorough`, all of it.

    It may be closed after any step. Raises `store.Locked` if another writer stays for `wait` seconds.
    """
    with store.lock(workspace, wait):
        for _ in range(2):
            try:
                with store.writing(workspace) as index:
                    yield from _steps(index, workspace, thorough)
                return
            except store.Damaged:
                store.discard(workspace)
            except NoDatabase:
                if workspace.home.path.is_dir():  # Otherwise its disk may only be unmounted.
                    store.discard(workspace)
                raise
    raise Unwritable(
        msg(
            "The search index cannot be built. It needs SQLite 3.35 or later with FTS5; this is %(version)s.",
            version=sqlite3.sqlite_version,
        )
    )


def complete(
    workspace: Workspace, progress: Callable[[Coverage], None] = lambda _: None, *, thorough: bool = False
) -> Coverage:
    """Returns when all is indexed, by this call or by a running server."""
    while thorough or has_work(workspace):
        try:
            for reached in work(workspace, wait=0.5, thorough=thorough):
                progress(reached)
            return reached
        except store.Locked:
            progress(coverage(workspace))
    return coverage(workspace)


def briefly(workspace: Workspace, *, wait: float) -> None:
    """One step, which is enough for anything but the first build. A writer at work is left to it."""
    with suppress(store.Locked), closing(work(workspace, wait=wait)) as steps:
        next(steps)


def rebuild_later(workspace: Workspace) -> None:
    with store.lock(workspace, PATIENCE):
        store.discard(workspace)


def purge(workspace: Workspace) -> None:
    """After text has left state.db, by deleting or by editing: make sure that none of it is in the index."""
    if coverage(workspace).complete:
        # Should the index start over instead, the old file is gone, and the new one need not be waited for.
        with closing(work(workspace, wait=PATIENCE, thorough=True)) as steps:
            if all(reached.complete for reached in steps):
                return
    rebuild_later(workspace)


def _steps(index: sqlite3.Connection, workspace: Workspace, thorough: bool) -> Iterator[Coverage]:
    home, meta = workspace.home, store.read_meta(index)
    if not meta:
        store.write_meta(index, audited=update.signature(home), audited_at=time.time())
    if thorough or not update.is_current(meta, update.signature(home)):
        yield from update.steps(index, home)
    meta = store.read_meta(index)
    reached = update.coverage_of(meta)
    yield reached
    if thorough or _audit_due(meta):
        if thorough:
            store.write_meta(index, audit_position=0)
        yield from (reached for _ in upkeep.audit(index, home))
        store.write_meta(index, audited=meta["signature"], audited_at=time.time())
        index.commit()
        if not store.read_meta(index)["signature"]:
            yield from update.steps(index, home)
    if thorough or _purge_due(index, meta):
        if upkeep.is_cheaper_to_rebuild(index):
            raise store.Damaged
        store.write_meta(index, purged_at=time.time())
        upkeep.purge(index)
        index.commit()
    if upkeep.is_scattered(index):
        yield from (reached for _ in upkeep.merge(index))


def _audit_due(meta: dict[str, Any]) -> bool:
    if meta["audited"] == meta["signature"]:
        return False
    replaced = meta["audited"].partition(":")[0] != meta["signature"].partition(":")[0]
    return bool(replaced or abs(time.time() - meta["audited_at"]) > meta["total"] / _AUDIT_PACE)


def _purge_due(index: sqlite3.Connection, meta: dict[str, Any]) -> bool:
    rested = abs(time.time() - meta.get("purged_at", 0)) > meta["total"] / _PURGE_PACE
    return rested and upkeep.holds_deleted_text(index)
