"""state.db in a backup, with real Hermes on both ends."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hermes_web.history.tombstones import Tombstones
from tests.backup.homes import Place
from tests.support import database
from tests.support.fronts import Cli
from tests.support.hermes import LATEST

_KEEP_WRITING = """
import select
db.create_session("live", "cli")
print("ready", flush=True)
count = 0
while not select.select([sys.stdin], [], [], 0.005)[0]:
    db.append_message("live", role="user", content=f"still talking {count}")
    count += 1
print(count)
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A home that real Hermes wrote, and its backup."""
    folder = tmp_path_factory.mktemp("written")
    place = Place(Cli(), folder / "home", folder / "data")
    for turn in ("1-release", "2-chinese"):
        LATEST.turn(place.home, turn)
        place.changes()
    place("backup", "create", folder / "backup.zip", "--conversations")
    return place, folder / "backup.zip"


def test_restored_elsewhere_it_has_the_same_bytes_history_and_search_results(written, there):
    here, archive = written
    there("backup", "restore", archive, "--yes")
    assert there.files() == here.files()
    assert there.changes() == here.changes()
    for query in ("release", "的", "memory"):
        assert there("sessions", "search", query) == here("sessions", "search", query)
        assert there("search", query) == here("search", query)
        assert there("search", query)["hits"]
    search = "result = [hit['id'] for hit in db.search_messages('release')]"
    assert (
        database.in_hermes(LATEST, there.home, search) == database.in_hermes(LATEST, here.home, search) != []
    )


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_it_is_copied_while_hermes_writes_and_never_replaced_under_it(
    written, here, there, tmp_path, journal
):
    here("backup", "restore", written[1], "--yes")
    process = LATEST.start(
        here.home, f"{database.OPEN}\ndb._conn.execute('PRAGMA journal_mode={journal}')\n{_KEEP_WRITING}"
    )
    try:
        assert process.stdout.readline() == "ready\n"
        here("memory", "add", "While Hermes runs.")
        here("backup", "create", tmp_path / "live.zip", "--conversations")
        before = here.files()
        refused = here("backup", "restore", written[1], "--yes", "--replace-conversations", status=1)
        assert (refused["error"]["code"], here.files()) == ("busy", before)
    finally:
        output, errors = process.communicate("\n", timeout=60)
    live = "SELECT count(*) FROM messages WHERE session_id = 'live'"
    assert database.sql(here.home, live) == [(int(output),)], errors
    there("backup", "restore", tmp_path / "live.zip", "--yes")
    assert database.sql(there.home, live) == database.sql(
        there.home, "SELECT message_count FROM sessions WHERE id = 'live'"
    )
    assert database.sql(there.home, "PRAGMA integrity_check") == [("ok",)]


def test_conversations_are_replaced_only_when_asked_and_the_old_ones_kept(written, here):
    database.write(LATEST, here.home, {"id": "own", "messages": [database.user("marmalade")]})
    assert not here("backup", "restore", written[1], "--yes")["conversations"]
    assert here("sessions", "search", "marmalade")["total"] == 1
    old = here("backup", "restore", written[1], "--yes", "--replace-conversations")["old_database"]
    assert here("sessions", "search", "marmalade")["total"] == 0
    assert here("sessions", "search", "release") == written[0]("sessions", "search", "release")
    with closing(sqlite3.connect(old)) as kept:
        assert kept.execute("SELECT content FROM messages").fetchall() == [("marmalade",)]


def test_a_damaged_database_is_not_backed_up_but_can_be_replaced(written, here, tmp_path):
    here.write("state.db", b"not a database" * 100)
    assert (
        "damaged"
        in here("backup", "create", tmp_path / "b.zip", "--conversations", status=1)["error"]["message"]
    )
    assert not (tmp_path / "b.zip").exists()
    old = here("backup", "restore", written[1], "--yes", "--replace-conversations")["old_database"]
    assert here("sessions", "search", "release")["total"]
    assert Path(old).stat().st_size == 1400


def test_conversations_that_may_hold_forgotten_text_wait_to_be_asked_for(written, here):
    with here.workspace() as workspace:
        workspace.ledger.rewrite(Tombstones.of(["something forgotten"]))
    assert "forget it again" in here("backup", "restore", written[1], "--yes")["warnings"][1]
    assert not (here.home / "state.db").exists()
