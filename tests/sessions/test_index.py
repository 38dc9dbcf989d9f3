import shutil
import time
from contextlib import closing

import pytest

from hermes_web.errors import Unreadable, Unwritable
from hermes_web.text.query import parse
from sessions import index_update, search, search_index
from sessions.indexer import Indexer, purge, update_all, update_steps
from tests.support.database import OPEN, add, agent, hits, ids, in_hermes, index_bytes, sql, user, write
from tests.support.hermes import LATEST


@pytest.fixture
def indexer(workspace):
    worker = Indexer(workspace)
    yield worker
    worker.stop()


def indexed(workspace, token):
    """Asks the index itself, because a search would bring it up to date."""
    try:
        with search_index.reading(workspace) as index:
            statement = "SELECT count(*) FROM talk WHERE talk MATCH ? AND rowid NOT IN hidden"
            return index.execute(statement, [token]).fetchone()[0]
    except search_index.Damaged:
        return 0


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_follows_a_transcript_that_hermes_replaces_and_deletes(hermes, home, workspace):
    write(
        hermes,
        home,
        {"id": "a", "messages": [user("apple"), agent("pear")]},
        {"id": "b", "messages": [user("fig")]},
    )
    assert ids(workspace, "apple OR pear OR fig") == [1, 2, 3]
    code = "db.replace_messages('a', given)\ndb.delete_session('b')"
    in_hermes(hermes, home, code, [user("apple"), agent("quince")])
    assert [hit.snippet.text for hit in hits(workspace, "NOT nothing", order="oldest")] == ["apple", "quince"]


def test_it_follows_undoing_and_redoing(home, workspace):
    write(
        LATEST, home, {"id": "a", "messages": [user("apple"), agent("pear"), user("fig"), agent("fig too")]}
    )
    assert ids(workspace, "fig") == [3, 4]
    in_hermes(LATEST, home, "db.rewind_to_message('a', 3)")
    assert ids(workspace, "fig") == []
    in_hermes(LATEST, home, "db.restore_rewound('a', 3)")
    assert ids(workspace, "fig") == [3, 4]


def test_it_notices_a_recent_message_edited_in_place(empty, workspace):
    add(empty, "a", "apple")
    assert ids(workspace, "apple") == [1]
    sql(empty, "UPDATE messages SET content = 'lemon'")
    assert (len(hits(workspace, "lemon")), len(hits(workspace, "apple"))) == (1, 0)


def test_it_notices_an_old_edit_by_the_revision_or_at_the_next_audit(empty, workspace):
    sql(empty, "ALTER TABLE sessions ADD COLUMN transcript_revision INTEGER DEFAULT 0")
    add(empty, "a", "apple")
    add(empty, "b", "pear")
    add(empty, "c", *["filler"] * 600)
    update_all(workspace)
    sql(empty, "UPDATE messages SET content = 'lemon' WHERE id < 3")
    sql(empty, "UPDATE sessions SET transcript_revision = 1 WHERE id = 'a'")
    assert 1 in [hit.message_id for hit in hits(workspace, "lemon")]
    eventually(lambda: ids(workspace, "lemon") == [1, 2])
    assert ids(workspace, "apple OR pear") == []


def test_it_follows_a_database_restored_from_an_older_copy(empty, workspace, tmp_path):
    add(empty, "a", "apple")
    shutil.copy(empty / "state.db", tmp_path / "older.db")
    add(empty, "a", "pear")
    assert ids(workspace, "pear") == [2]
    (tmp_path / "older.db").replace(empty / "state.db")
    add(empty, "a", "fig")
    assert (ids(workspace, "pear"), ids(workspace, "fig")) == ([], [2])


def test_a_first_build_goes_newest_first_says_what_it_covers_and_resumes(empty, workspace, monkeypatch):
    for day in range(1, 11):
        add(empty, f"day{day}", *["word " * 20] * 10, time=1e9 + day * 86_400)
    monkeypatch.setattr(index_update, "_STEP_CHARACTERS", 2000)
    added = []
    monkeypatch.setattr(
        index_update, "tokenize", lambda text, real=index_update.tokenize: added.append(text) or real(text)
    )
    with closing(update_steps(workspace, wait=0)) as steps:
        next(steps)
        partial = search.best_messages(workspace, parse("word"), limit=100, order="newest")
    assert [group.id for group in partial.groups] == ["day10", "day9", "day8"]
    assert (partial.total, partial.coverage.percent, partial.coverage.complete) == (21, 21, False)
    assert partial.coverage.since.timestamp() == 1e9 + 8 * 86_400
    assert len(ids(workspace, "word")) == len(added) == 100


@pytest.mark.parametrize("damage", ["garbage", "truncated", "middle", "version", "table"])
def test_a_damaged_index_rebuilds_itself(empty, workspace, damage):
    add(empty, "a", *[f"apple {number}" for number in range(500)])
    update_all(workspace)
    with search_index.writing(workspace) as index:
        index.executescript(
            {"version": "PRAGMA user_version = 99", "table": "DROP TABLE hidden"}.get(damage, "")
        )
        index.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    whole = search_index.path(workspace).read_bytes()
    broken = {
        "garbage": b"?" * 9000,
        "truncated": whole[:9000],
        "middle": whole[:16384].ljust(len(whole), b"?"),
    }
    search_index.path(workspace).write_bytes(broken.get(damage, whole))
    assert len(hits(workspace, "apple")) == 500


def test_a_mistake_in_a_query_is_not_taken_for_damage(empty, workspace):
    add(empty, "a", "apple")
    update_all(workspace)
    with pytest.raises(Unwritable, match="no such column"), search_index.reading(workspace) as index:
        index.execute("SELECT misspelt FROM documents")
    assert indexed(workspace, "apple")


def test_purging_takes_deleted_and_edited_words_out_of_the_file(empty, workspace):
    add(empty, "a", "keep this", "xylophone", "zeppelin 向日葵")
    update_all(workspace)
    assert all(word.encode() in index_bytes(workspace) for word in ("xylophone", "zeppelin", "向日"))
    sql(empty, "DELETE FROM messages WHERE id = 2")
    sql(empty, "UPDATE messages SET content = 'edited' WHERE id = 3")
    purge(workspace)
    assert not any(word.encode() in index_bytes(workspace) for word in ("xylophone", "zeppelin", "向日"))
    assert ids(workspace, "keep OR edited") == [1, 3]
    with search_index.writing(workspace) as index:
        index.execute("INSERT INTO talk (talk) VALUES ('integrity-check')")


def test_the_index_goes_when_the_database_does(empty, workspace):
    add(empty, "a", "xylophone")
    update_all(workspace)
    for file in empty.glob("state.db*"):
        file.unlink()
    with pytest.raises(Unreadable, match="no conversation database"):
        hits(workspace, "xylophone")
    assert b"xylophone" not in index_bytes(workspace)


def test_the_indexer_waits_for_a_database_and_then_keeps_up(home, workspace, indexer):
    indexer.start()
    write(LATEST, home, {"id": "a", "messages": [user("apple")]})
    eventually(lambda: indexed(workspace, "apple"))
    add(home, "a", "xylophone")
    eventually(lambda: indexed(workspace, "xylophone"))
    sql(home, "DELETE FROM messages WHERE id = 2")
    eventually(lambda: not indexed(workspace, "xylophone") and b"xylophone" not in index_bytes(workspace))


def test_hermes_keeps_writing_while_we_index_and_search(hermes, home, workspace, indexer):
    write(hermes, home, {"id": "a"})
    indexer.start()
    code = (
        "import time\nfor n in range(300):\n db.append_message('a', 'user', f'备份 {n}')\n time.sleep(0.003)"
    )
    writer = hermes.start(home, f"{OPEN}\n{code}")
    totals = []
    while writer.poll() is None:
        totals.append(search.best_messages(workspace, parse("备份")).total)
    assert (writer.returncode, writer.communicate()[1]) == (0, "")
    assert totals == sorted(totals)
    assert any(0 < total < 300 for total in totals)
    assert len(ids(workspace, "备份")) == 300
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
