import os
import sqlite3
from contextlib import closing

import pytest

from tests.providers.homes import OURS, THEIRS, activate, id_of, plugin, round_trip, snapshot, texts
from tests.support.hermes import LATEST

SECRET = "Quokka Lantern Zebra"


@pytest.fixture(autouse=True)
def _active(home):
    activate(home, "holographic")


def rows(home, sql):
    with closing(sqlite3.connect(home / "memory_store.db")) as database, database:
        return database.execute(sql).fetchall()


def facts(home, hermes=LATEST, **arguments):
    return plugin(home, "holographic", ("fact_store", arguments), programs=hermes.bin)


def test_the_store_is_shared_with_hermes(cli, home, hermes):
    round_trip(
        cli,
        lambda text: facts(home, hermes, action="add", content=text),
        lambda words: facts(home, hermes, action="search", query=words),
    )
    rows(home, "INSERT INTO facts_fts(facts_fts, rank) VALUES ('integrity-check', 1)")


def test_hermes_takes_over_a_store_that_we_began(cli, home):
    cli("provider", "add", "Gone again")
    cli("provider", "add", OURS)
    cli("provider", "delete", id_of(cli, "Gone again"), "--yes")
    assert OURS in facts(home, action="search", query="staging")
    rows(home, "INSERT INTO facts_fts(facts_fts, rank) VALUES ('integrity-check', 1)")


def test_with_hermes_at_hand_a_fact_gets_its_entities_and_forget_wipes_them(cli, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{LATEST.bin}{os.pathsep}{os.defpath}")
    cli("provider", "add", f"the safe opens to {SECRET} only")
    assert rows(home, "SELECT name FROM entities") == [(SECRET,)]
    assert {file.name for file in home.iterdir() if file.is_dir()} == {"memories", "hermes-web"}
    answer = cli.json("forget", "--yes", stdin=SECRET)
    assert "provider" in {item["place"] for item in answer["removed"]}
    assert texts(cli)[0].startswith("the safe opens to")
    assert not any(b"quokka" in data.lower() for data, _ in snapshot(home).values())


def test_looking_changes_nothing_and_creates_nothing(cli, home):
    commands = (["status"], ["list"], ["search", "乌龙茶"], ["export"])
    for command in commands:
        cli("provider", *command)
    assert not (home / "memory_store.db").exists()
    cli("provider", "add", THEIRS)
    before = snapshot(home)
    with closing(sqlite3.connect(home / "memory_store.db", isolation_level=None)) as hermes:
        hermes.execute("BEGIN IMMEDIATE")
        for command in commands:
            cli("provider", *command)
        assert texts(cli, "search", "烏龍茶") == [THEIRS]
    assert snapshot(home) == before


def test_undoing_a_deletion_brings_back_trust_category_and_tags(cli, home):
    cli("provider", "add", OURS)
    rows(home, "UPDATE facts SET trust_score = 0.0, category = 'tool', tags = 'db'")
    assert cli.json("provider", "list")["items"][0]["trust"] == 0
    cli("history", "revert", cli.json("provider", "delete", id_of(cli, OURS), "--yes")["change"])
    assert rows(home, "SELECT content, trust_score, category, tags FROM facts") == [(OURS, 0, "tool", "db")]


def test_undoing_a_move_leaves_a_fact_that_was_there_before(cli):
    cli("provider", "add", OURS)
    assert cli.json("provider", "add", OURS)["change"] is None
    cli("memory", "add", OURS)
    cli("history", "revert", cli.json("provider", "push", "Staging")["change"])
    assert (
        texts(cli) == [OURS] == [entry["text"] for entry in cli.json("memory", "list")["memory"]["entries"]]
    )


def test_a_store_elsewhere_is_followed_and_a_broken_one_is_named(cli, home):
    with (home / "config.yaml").open("a") as config:
        config.write("plugins:\n  hermes-memory-store:\n    db_path: $HERMES_HOME/facts.db\n")
    (home / "facts.db").write_bytes(b"not a database" * 100)
    assert "facts.db" in cli("provider", "list", status=1).stderr
    cli("doctor", "--check", "provider", status=1)
