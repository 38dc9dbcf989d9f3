import os
import shutil
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from hermes_web.errors import Busy, Conflict, Invalid, Unwritable
from sessions import deletion, exclusive, layout, search_index, service
from tests.support import cases
from tests.support.database import OPEN, add, agent, ids, in_hermes, index_bytes, sql, user, write
from tests.support.hermes import LATEST

FAMILY = [
    {"id": "main", "messages": [user("xylophone 向日葵"), agent("yes")], "ended": "compression"},
    {"id": "next", "parent_session_id": "main", "messages": [user("xylophone again")]},
    {
        "id": "worker",
        "parent_session_id": "next",
        "model_config": {"_delegate_from": "next"},
        "messages": [user("xylophone")],
    },
    {
        "id": "fork",
        "parent_session_id": "main",
        "model_config": {"_branched_from": "main"},
        "messages": [user("kept")],
    },
    {"id": "main_2", "messages": [user("kept 向日葵")]},
]


@pytest.fixture(autouse=True)
def _no_installed_hermes(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert not shutil.which("hermes")


@contextmanager
def running(hermes, home):
    """A Hermes that holds state.db, and writes to it once more before it ends."""
    code = f"{OPEN}\nprint(flush=True)\nsys.stdin.read()\ndb.append_message('main_2', 'user', 'still here')"
    process = hermes.start(home, code)
    try:
        process.stdout.readline()
        yield process
    finally:
        errors = process.communicate("")[1]
    assert (process.returncode, errors) == (0, "")


def sessions(home):
    return sql(home, "SELECT id, parent_session_id FROM sessions ORDER BY id")


def test_deleting_leaves_a_database_that_hermes_finds_clean(hermes, home, workspace):
    write(hermes, home, *FAMILY)
    gone = ["main.json", "next.jsonl", "request_dump_worker_20260101_1.json", "session_main.json"]
    kept = ["main_2.json", "request_dump_main_2_20260101_1.json", "sessions.json"]
    for name in gone + kept:
        cases.write(home, f"sessions/{name}", "{}")
    assert len(ids(workspace, "xylophone")) == 3
    plan = deletion.plan_delete(workspace, ["next"])
    assert (plan.sessions, plan.subagents, plan.kept, plan.messages) == (["main", "next", "worker"], 1, 1, 4)
    assert [file.name for file in plan.files] == gone

    assert service.delete(workspace, plan) == service.Deleted(2, False, [])
    assert sessions(home) == [("fork", None), ("main_2", None)]
    assert sorted(file.name for file in (home / "sessions").iterdir()) == kept
    assert b"xylophone" not in index_bytes(workspace)
    assert len(ids(workspace, "kept")) == 2
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    assert sql(home, "PRAGMA foreign_key_check") == []
    assert sql(home, "PRAGMA journal_mode") == [("wal",)]
    for table in layout.SEARCH_TABLES:
        assert sql(home, f"SELECT count(*) FROM {table}") == [(2,)]
        sql(home, f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")
    code = "result = [len(db.search_messages(words)) for words in given]"
    assert in_hermes(hermes, home, code, ["xylophone", "向日葵", "kept"]) == [0, 1, 2]


def test_while_hermes_runs_its_own_command_does_the_deleting(hermes, home, workspace, monkeypatch):
    write(hermes, home, *FAMILY[:2], FAMILY[-1])
    other = home / "profiles" / "work"
    other.mkdir(parents=True)
    write(hermes, other, FAMILY[0])
    cases.write(home, "active_profile", "work\n")
    assert ids(workspace, "xylophone")
    monkeypatch.setenv("PATH", f"{hermes.bin}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("HOME", str(home.parent))
    with running(hermes, home):
        assert service.delete(workspace, deletion.plan_delete(workspace, ["main"])).by_hermes
    assert (sessions(home), sessions(other)) == ([("main_2", None)], [("main", None)])
    assert b"xylophone" not in index_bytes(workspace)
    assert ids(workspace, "still here")


@pytest.mark.parametrize("visible", [True, False])
def test_without_that_command_it_says_to_stop_hermes(home, workspace, monkeypatch, visible):
    write(LATEST, home, *FAMILY)
    if not visible:
        monkeypatch.setattr(exclusive, "holders", lambda _: [])
    with running(LATEST, home) as process, pytest.raises(Busy, match="Stop Hermes") as refusal:
        service.delete(workspace, deletion.plan_delete(workspace, ["main"]))
    assert (process.pid in refusal.value.details.get("pids", ())) == visible
    assert str(process.pid) not in str(refusal.value)
    assert len(sessions(home)) == 5


def test_a_command_that_deletes_nothing_is_not_believed(home, workspace):
    write(LATEST, home, *FAMILY)
    cases.write(home, "hermes-agent/venv/bin/hermes", "#!/bin/sh\necho out of order").chmod(0o700)
    transcript = cases.write(home, "sessions/main.json", "{}")
    with running(LATEST, home), pytest.raises(Unwritable, match=r"0 of 2 conversations \(out of order\)"):
        service.delete(workspace, deletion.plan_delete(workspace, ["main"]))
    assert transcript.exists()


@pytest.mark.parametrize(
    "change",
    [
        "DROP TRIGGER messages_fts_trigram_delete",
        "CREATE VIRTUAL TABLE messages_fts_other USING fts5(content)",
        "CREATE TABLE attachments (session_id, body)",
        "CREATE TABLE pins (pinned DEFAULT 'a' REFERENCES sessions (id)); INSERT INTO pins DEFAULT VALUES",
    ],
)
def test_an_unknown_layout_is_left_alone_if_hermes_has_no_command(empty, workspace, change):
    add(empty, "a", "apple")
    for statement in change.split(";"):
        sql(empty, statement)
    with pytest.raises(Unwritable):
        service.delete(workspace, deletion.plan_delete(workspace, ["a"]))
    assert ids(workspace, "apple") == [1]


def test_a_message_that_arrives_after_the_preview_stops_the_delete(empty, workspace):
    add(empty, "a", "apple")
    plan = deletion.plan_delete(workspace, ["a"])
    add(empty, "a", "pear")
    with pytest.raises(Conflict):
        service.delete(workspace, plan)
    assert ids(workspace, "apple OR pear") == [1, 2]


def test_a_full_disk_stops_the_delete(empty, workspace, monkeypatch):
    add(empty, "a", "apple")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(Unwritable, match="free disk space"):
        service.delete(workspace, deletion.plan_delete(workspace, ["a"]))
    assert sessions(empty)


def test_a_delete_that_could_not_purge_the_index_says_both(empty, workspace):
    add(empty, "s", "xylophone")
    search_index.path(workspace).mkdir()
    done = service.delete(workspace, deletion.plan_delete(workspace, ["s"]))
    assert (done.count, sessions(empty)) == (1, [])
    assert "may still be in the search index" in str(done.warnings[0])


def test_an_id_is_never_taken_as_a_path(empty, workspace):
    add(empty, "../auth", "apple")
    (empty / "sessions").mkdir()
    credentials = cases.write(empty, "auth.json", "{}")
    service.delete(workspace, deletion.plan_delete(workspace, ["../auth"]))
    assert (sessions(empty), credentials.exists()) == ([], True)


def test_pruning_goes_by_the_last_message_and_frees_what_it_promised(empty, workspace):
    old = time.time() - 100 * 86_400
    log = " ".join(f"xylophone{number * 7919}" for number in range(5000))
    add(empty, "old-job", *[log] * 20, source="cron", time=old)
    add(empty, "old-chat", "apple", time=old)
    add(empty, "resumed-job", "pear", source="cron", time=old)
    add(empty, "resumed-job", "fig", time=time.time())
    assert sorted(deletion.plan_prune(workspace, 90).sessions) == ["old-chat", "old-job"]
    assert not deletion.plan_prune(workspace, 101).conversations
    with pytest.raises(Invalid):
        deletion.plan_prune(workspace, -1)
    plan = deletion.plan_prune(workspace, 90, "cron")
    before = (empty / "state.db").stat().st_size
    service.delete(workspace, plan, shrink=True)
    assert [session for session, _ in sessions(empty)] == ["old-chat", "resumed-job"]
    assert before - (empty / "state.db").stat().st_size == pytest.approx(plan.freed, rel=0.25)
    assert b"xylophone" not in (empty / "state.db").read_bytes()
