"""Slow work on the index: looking for edited text, merging its pieces, and purging what was deleted.

The generators commit before each yield, so they can be left off.
"""

import sqlite3
from collections.abc import Iterator

from hermes_web.hermes.home import Home
from sessions import state_db
from sessions.index import documents, store

_AUDIT_STEP = 2000
_MERGE_PAGES = 1000
_MAX_PURGED = 15_000
_GONE = "SELECT document FROM hidden WHERE document NOT IN (SELECT document FROM documents)"


def audit(index: sqlite3.Connection, home: Home) -> Iterator[None]:
    """Drop every document whose message was edited, for the next update to index again."""
    sql = "SELECT document, message, checksum FROM documents WHERE document > ? ORDER BY document LIMIT ?"
    after = store.read_meta(index).get("audit_position", 0)
    while known := index.execute(sql, (after, _AUDIT_STEP)).fetchall():
        with state_db.connect(home) as db:
            documents.remove_edited(index, db, known)
        if index.in_transaction:
            store.write_meta(index, signature="")
        after = known[-1][0]
        store.write_meta(index, audit_position=after)
        index.commit()
        yield
    store.write_meta(index, audit_position=0)


def is_scattered(index: sqlite3.Connection) -> bool:
    """Whether enough was added since the last merge that another would speed searches up."""
    merged = store.read_meta(index).get("merged", 0)
    return bool(_last_document(index) > max(merged * 1.2, 2000))


def merge(index: sqlite3.Connection) -> Iterator[None]:
    for tier in store.TIERS:
        # A negative number starts a merge of everything. SQLite tells that it is over by changing little.
        pages, changes = -_MERGE_PAGES, index.total_changes - 2
        while index.total_changes - changes >= 2:
            changes = index.total_changes
            index.execute(f"INSERT INTO {tier} ({tier}, rank) VALUES ('merge', ?)", [pages])
            index.commit()
            pages = _MERGE_PAGES
            yield
    store.write_meta(index, merged=_last_document(index))
    index.commit()
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def holds_deleted_text(index: sqlite3.Connection) -> bool:
    return index.execute(_GONE).fetchone() is not None


def is_cheaper_to_rebuild(index: sqlite3.Connection) -> bool:
    """A purge holds the words of all that is gone in memory."""
    return bool(index.execute(f"SELECT count(*) FROM ({_GONE})").fetchone()[0] > _MAX_PURGED)


def purge(index: sqlite3.Connection) -> None:
    """Remove every trace of the documents that are gone from the file. It takes a pass over all of it."""
    if not holds_deleted_text(index):
        return
    # The words in passing must not reach a temporary file either.
    index.execute("PRAGMA temp_store = MEMORY")
    index.execute("CREATE TEMP TABLE gone (document INTEGER PRIMARY KEY)")
    index.execute(f"INSERT INTO gone {_GONE}")
    for tier in store.TIERS:
        if index.execute(f"SELECT 1 FROM {tier}_docsize WHERE id IN gone").fetchone():
            _purge_tier(index, tier)
    index.execute("DELETE FROM hidden WHERE document IN gone")
    index.execute("DROP TABLE gone")
    index.commit()
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _purge_tier(index: sqlite3.Connection, tier: str) -> None:
    """A table without content must be told the tokens to delete, so they are read back from it."""
    index.execute(f"CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, {tier}, instance)")
    texts = index.execute(
        "SELECT doc, CAST(group_concat(term, ' ') AS BLOB) FROM words WHERE doc IN gone GROUP BY doc"
    ).fetchall()
    index.executemany(
        f"INSERT INTO {tier} ({tier}, rowid, body) VALUES ('delete', ?, CAST(? AS TEXT))", texts
    )
    index.execute("DROP TABLE words")
    index.execute(f"INSERT INTO {tier} ({tier}) VALUES ('optimize')")


def _last_document(index: sqlite3.Connection) -> int:
    return int(index.execute("SELECT ifnull(max(document), 0) FROM documents").fetchone()[0])
