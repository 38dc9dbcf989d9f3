import sqlite3
from contextlib import closing

import pytest

from hermes_web.errors import Busy, Unreadable
from sessions import checks, queries, state_db
from sessions.queries import Selection
from tests.support.database import add, hits, ids, sql


def refusals(workspace, kind):
    """What listing, searching and Doctor each say."""
    with pytest.raises(kind) as listing:
        queries.list_conversations(workspace, Selection())
    with pytest.raises(kind) as searching:
        hits(workspace, "apple")
    return [str(listing.value), str(searching.value), str(next(checks.run(workspace)).message)]


def test_a_missing_database_is_named_and_not_created(home, workspace):
    assert all("no conversation database" in text for text in refusals(workspace, state_db.NoDatabase))
    assert not list(home.glob("state.db*"))


@pytest.mark.parametrize("kept", [0, 5000])
def test_a_damaged_database_is_never_no_results(empty, workspace, kept):
    add(empty, "a", "apple")
    assert ids(workspace, "apple") == [1]
    sql(empty, "PRAGMA wal_checkpoint(TRUNCATE)")
    whole = (empty / "state.db").read_bytes()
    (empty / "state.db").write_bytes(whole[:kept].ljust(len(whole), b"?"))
    assert all("is damaged" in text for text in refusals(workspace, Unreadable))


def test_another_programs_database_is_told_apart(home, workspace):
    sql(home, "CREATE TABLE recipes (name)")
    assert all("not laid out as Hermes" in text for text in refusals(workspace, Unreadable))


def test_a_locked_database_says_so(empty, workspace):
    with closing(sqlite3.connect(empty / "state.db")) as other:
        other.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        assert all("has locked" in text for text in refusals(workspace, Busy))


def test_a_slow_statement_is_stopped(empty, workspace, monkeypatch):
    monkeypatch.setattr(state_db, "DEADLINE", 0.05)
    with state_db.connect(workspace.home) as db, pytest.raises(Busy, match="took too long"):
        db.rows("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")


def test_reading_changes_nothing(empty, workspace):
    add(empty, "a", "apple")
    before = (empty / "state.db").read_bytes()
    assert ids(workspace, "apple") == [1]
    assert [finding.level for finding in checks.run(workspace)] == ["ok"] * 3
    with state_db.connect(workspace.home) as db, pytest.raises(Unreadable, match="readonly"):
        db.rows("DELETE FROM sessions")
    assert (empty / "state.db").read_bytes() == before


def test_doctor_says_what_takes_the_space(empty, workspace):
    add(empty, "job", "x" * 400_000, source="cron", role="tool")
    add(empty, "chat", "y" * 100_000)
    (empty / "checkpoints").mkdir()
    with (empty / "checkpoints" / "big").open("wb") as file:
        file.truncate(60_000_000)
    said = {finding.code: str(finding.message) for finding in checks.run(workspace)}
    assert "Conversations: 2. Messages: 2." in said["sessions_size"]
    by_source = "500 kB (Scheduled job: 400 kB, Terminal: 100 kB), of which tool output is 400 kB"
    assert by_source in said["sessions_space"]
    assert said["large_folder"] == "The folder checkpoints/ takes 60 MB."
    assert "0% built" in said["sessions_index_partial"]
