import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from hermes_web.stored.index import IndexFile, stored_version

SCHEMA = (
    "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text UNIQUE)",
    "CREATE VIRTUAL TABLE words USING fts5(body)",
)


@pytest.fixture(params=[True, False], ids=["wal", "journal"])
def index(tmp_path, request):
    index = IndexFile(tmp_path / "an index?.db", 1, SCHEMA, wal=request.param)
    run(index, "INSERT INTO notes VALUES (1, 'lighthouse')")
    return index


def run(index, sql):
    with closing(index.connect()) as db, db:
        index.prepare(db)
        return db.execute(sql).fetchall()


def error_of(index, sql):
    with pytest.raises(sqlite3.Error) as raised:
        run(index, sql)
    return raised.value


@pytest.mark.parametrize(
    "sql",
    ["SELEC 1", "SELECT * FROM nots", "SELECT txt FROM notes", "INSERT INTO notes VALUES (2, 'lighthouse')"],
)
def test_a_mistake_in_a_query_is_not_damage(index, sql):
    assert not index.is_damage(error_of(index, sql))


@pytest.mark.parametrize("harm", ["DROP TABLE notes", "ALTER TABLE notes RENAME text TO other"])
def test_a_missing_table_or_column_is_damage(index, harm):
    run(index, harm)
    assert index.is_damage(error_of(index, "SELECT text FROM notes"))


def test_garbage_is_damage_and_deleting_it_mends_the_index(index):
    index.path.write_bytes(b"?" * 9000)
    assert index.is_damage(error_of(index, "SELECT * FROM notes"))
    index.delete()
    assert index.size() == 0
    assert run(index, "SELECT * FROM notes") == []


def test_rows_are_kept_until_the_version_changes(index):
    assert run(index, "SELECT text FROM notes") == [("lighthouse",)]
    assert run(replace(index, version=2), "SELECT text FROM notes") == []
    with closing(index.connect("ro")) as db:
        assert stored_version(db) == 2


def test_deleted_text_leaves_the_file(index):
    run(index, "DELETE FROM notes")
    assert b"lighthouse" not in index.path.read_bytes()
