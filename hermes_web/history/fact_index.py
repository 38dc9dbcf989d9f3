"""The sidecar's copy of the facts, so that changes can be filtered by them."""

import json
import sqlite3

from hermes_web.history import origin, review
from hermes_web.history.repo import Damaged, Repo

SCHEMA = (
    "CREATE TABLE facts (kind, change_id, part, value, PRIMARY KEY (kind, change_id, part)) WITHOUT ROWID",
    "CREATE INDEX facts_by_session ON facts (json_extract(value, '$.session_id'))",
    "CREATE TABLE facts_head (commit_id)",
)
_WHOLE = f"FROM facts WHERE kind = '{origin.KIND}' AND change_id = changes.id AND part = '{origin.WHOLE}'"
_ATTRIBUTE = (
    f"UPDATE changes SET actor = ifnull((SELECT json_extract(value, '$.actor') {_WHOLE}), stamped_actor),"
    f" session_id = ifnull((SELECT json_extract(value, '$.session_id') {_WHOLE}), stamped_session)"
    " WHERE id = ? AND stamped_actor != 'baseline'"
)


def indexed(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT commit_id FROM facts_head").fetchone()
    return row[0] if row else None


def catch_up(db: sqlite3.Connection, repo: Repo) -> None:
    old, new = indexed(db), repo.head(review.REF)
    try:
        files = list(review.between(repo, old, new))
    except Damaged:  # The commit that was indexed may be gone, because the ref was rewritten.
        db.execute("DELETE FROM facts")
        db.execute("UPDATE changes SET actor = stamped_actor, session_id = stamped_session")
        files = list(review.between(repo, None, new))
    for kind, change_id, found in files:
        db.execute("DELETE FROM facts WHERE kind = ? AND change_id = ?", (kind, change_id))
        rows = [(kind, change_id, fact.part, json.dumps(fact.value)) for fact in found if fact.value]
        db.executemany("INSERT INTO facts VALUES (?,?,?,?)", rows)
        attribute(db, change_id)
    db.execute("DELETE FROM facts_head")
    db.execute("INSERT INTO facts_head VALUES (?)", (new,))


def attribute(db: sqlite3.Connection, change_id: str) -> None:
    """Give the change the actor and conversation that are known by now."""
    db.execute(_ATTRIBUTE, (change_id,))
