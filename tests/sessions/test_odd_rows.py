import json
import sqlite3
import time
from contextlib import closing

import pytest

from sessions import deletion, queries, transcript
from sessions.queries import Selection
from tests.support.cases import write
from tests.support.database import add, ids, sql

DAY = 86_400


def listed(workspace):
    return {item.id: item for item in queries.list_conversations(workspace, Selection()).conversations}


@pytest.mark.parametrize("bad", ["soon", "2026-01-02", 5.49e246, 9_999_999_999, 0, -5, b"\xff", float("inf")])
def test_a_bad_timestamp_is_ignored_in_favour_of_the_valid_ones(empty, workspace, bad):
    now = time.time()
    for name, when in (("new", now), ("old", now - 90 * DAY)):
        add(empty, name, "plum", time=when)
        add(empty, name, "pear", time=bad)
        sql(empty, "UPDATE sessions SET started_at = ? WHERE id = ?", bad, name)
    add(empty, "undated", "fig", time=bad)
    found = listed(workspace)
    assert (found["new"].started_at, found["new"].active_at) == (now, now)
    assert [message.timestamp for message in transcript.read_whole(workspace, found["new"])] == [now, now]
    assert ids(workspace, "pear after:7d") == [2]
    plan = deletion.plan_prune(workspace, 30)
    assert (plan.sessions, plan.spared) == (["old"], {"undated": "undated"})


def test_milliseconds_count_as_the_time_that_they_mean(empty, workspace):
    now = time.time()
    add(empty, "old", "plum", time=(now - 90 * DAY) * 1000)
    add(empty, "resumed", "plum", time=(now - 90 * DAY) * 1000)
    add(empty, "resumed", "pear", time=now)
    assert deletion.plan_prune(workspace, 30).sessions == ["old"]


def test_prune_spares_and_counts_what_is_pinned_or_in_use(empty, workspace):
    sql(empty, "ALTER TABLE sessions ADD COLUMN pinned INTEGER")
    for name in ("pinned", "parent", "chat", "plain"):
        add(empty, name, "plum")
    add(empty, "helper", "pear", time=time.time())
    sql(empty, "UPDATE sessions SET pinned = 1 WHERE id = 'pinned'")
    sql(empty, "UPDATE sessions SET model_config = ? WHERE id = 'helper'", '{"_delegate_from": "parent"}')
    write(empty, "sessions/sessions.json", json.dumps({"agent:main:telegram:dm:1": {"session_id": "chat"}}))
    plan = deletion.plan_prune(workspace, 30)
    assert plan.sessions == ["plain"]
    assert plan.spared == {"pinned": "pinned", "parent": "active", "chat": "active"}
    assert "1 conversation is kept because it is pinned in Hermes." in map(str, plan.consequences())
    named = deletion.plan_delete(workspace, ["pinned"])
    assert "1 of these is pinned in Hermes." in map(str, named.consequences())


def test_a_chat_after_a_reset_is_a_conversation_of_its_own(empty, workspace):
    for number, name in enumerate(("first", "continued", "afresh")):
        add(empty, name, name, time=1_750_000_000 + number)
    sql(empty, "UPDATE sessions SET parent_session_id = 'first' WHERE id != 'first'")
    sql(empty, "UPDATE sessions SET end_reason = 'compression' WHERE id = 'first'")
    sql(empty, "UPDATE sessions SET model_config = ? WHERE id = 'afresh'", '{"_reset_from": "first"}')
    found = {item.id: (item.kind, list(item.sessions)) for item in listed(workspace).values()}
    assert found == {"first": ("own", ["first", "continued"]), "afresh": ("own", ["afresh"])}


@pytest.mark.parametrize("odd", [b"\xffplum", "plum", 7.5])
def test_a_wrongly_typed_value_in_any_column_stops_nothing(empty, cli, client, odd):
    add(empty, "sound", "plum jam")
    add(empty, "odd", "plum tart", "plum pie")
    with closing(sqlite3.connect(empty / "state.db")) as db, db:
        for table, row in (("sessions", "id = 'odd'"), ("messages", "id = 2")):
            for _, column, *_ in db.execute(f"PRAGMA table_info({table})").fetchall():
                if column not in ("id", "session_id"):
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE {row}", [odd])
    assert cli.json("sessions", "list")["total"] == 2
    assert cli.json("sessions", "search", "pie OR jam")["total"] == 2
    assert len(cli.json("sessions", "show", "odd")["messages"]) == 2
    for command in (
        "search plum",
        "sessions export odd",
        "sessions export odd --format json --redact",
        "sessions delete odd --dry-run",
        "secrets scan",
        "doctor --check sessions",
        "report",
    ):
        assert cli(*command.split()).stdout
    for url in ("/", "/sessions/", "/sessions/?q=plum", "/sessions/odd/", "/search/?q=plum", "/tidy/"):
        assert client.get(url).status_code == 200


@pytest.mark.parametrize("command", [("delete", "old"), ("prune", "--older-than", "30")])
def test_a_dry_run_refuses_whatever_the_real_run_would(empty, cli, tmp_path, command):
    def refusals(*options):
        answers = [cli.json("sessions", *command, *options, how, status=1) for how in ("--dry-run", "--yes")]
        assert answers[0] == answers[1]
        return answers[0]["error"]["code"]

    add(empty, "old", "plum")
    assert refusals("--export", write(tmp_path, "kept.jsonl", "earlier")) == "invalid"
    sql(empty, "CREATE TABLE attachments (session_id TEXT, name TEXT)")
    assert refusals() == "unwritable"
