import json
import os
import sys
import time

import pytest

from hermes_web.errors import Conflict, Unwritable
from hermes_web.hermes import prompt
from hermes_web.hermes.version import LATEST
from sessions import deletion, details, queries, service, space, state_db
from tests.support import cases, newer_database
from tests.support.database import add, ids, sql, user, write
from tests.support.forms import submit
from tests.support.newer_database import share

COMMAND = f"""#!{sys.executable}
import os, sqlite3, sys
with sqlite3.connect(os.environ["HERMES_HOME"] + "/state.db") as db:
    for table, column in [("dreams", "session_id"), ("messages", "session_id"), ("sessions", "id")]:
        db.execute(f"DELETE FROM {{table}} WHERE {{column}} = ?", sys.argv[-1:])
"""


@pytest.fixture
def newer(home, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    newer_database.create(home)
    for name in "abc":
        add(home, name, f"apple {name}")
    return home


@pytest.fixture
def future(newer):
    """A layout that only its own command can delete from."""
    sql(newer, "CREATE TABLE dreams AS SELECT id AS session_id FROM sessions")
    cases.write(newer, "hermes-agent/venv/bin/hermes", COMMAND).chmod(0o700)
    return newer


def listed(cli, *options):
    return sorted(item["id"] for item in cli.json("sessions", "list", *options)["sessions"])


def test_deleting_takes_the_prompts_that_no_other_conversation_shares(newer, workspace):
    share(newer, "a", "system_prompt_hash", "Private.")
    for name in "ab":
        share(newer, name, "tool_names", "[]")
    assert not service.delete(workspace, deletion.plan_delete(workspace, ["a"])).by_hermes
    assert sql(newer, "SELECT prompt FROM system_prompts") == [("[]",)]
    sql(newer, "INSERT INTO messages_fts (messages_fts, rank) VALUES ('integrity-check', 1)")


def test_an_unknown_layout_goes_through_the_command_with_progress(future, workspace):
    shares = []
    plan = deletion.plan_delete(workspace, ["a", "b"])
    assert "own command" in str(service.check(workspace, plan))
    done = service.delete(workspace, plan, shrink=True, progress=lambda _, share: shares.append(share))
    assert (done, shares) == (service.Deleted(2, True, []), [0, 0.5])
    assert sql(future, "SELECT * FROM dreams") == sql(future, "SELECT id FROM sessions") == [("c",)]


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO messages (session_id, role, content) VALUES ('a', 'user', 'wait')",
        "INSERT INTO sessions (id, parent_session_id) VALUES ('late', 'a')",
        "UPDATE sessions SET pinned = 1 WHERE id = 'a'",
    ],
)
def test_a_conversation_that_changes_meanwhile_stops_it_and_keeps_its_files(future, workspace, change):
    kept, gone = (cases.write(future, f"sessions/{name}.json", "{}") for name in "ab")
    plan = deletion.plan_delete(workspace, ["a", "b"])
    with pytest.raises(Conflict, match="after 1 of 2"):
        service.delete(workspace, plan, progress=lambda _, share: share and sql(future, change))
    assert (kept.exists(), gone.exists()) == (True, False)
    assert sql(future, "SELECT * FROM dreams") == [("a",), ("c",)]


def test_an_index_that_needs_an_extension_needs_the_command(newer, workspace):
    newer_database.add_index_that_needs_an_extension(newer)
    with pytest.raises(Unwritable, match="messages_fts_cjk"):
        service.check(workspace, deletion.plan_delete(workspace, ["a"]))


def test_any_hermes_deletes_exactly_the_preview_from_an_unknown_layout(hermes, home, workspace, monkeypatch):
    write(hermes, home, *({"id": name, "messages": [user("apple")]} for name in ("a", "ab")))
    sql(home, "CREATE TABLE dreams (session_id)")
    monkeypatch.setenv("PATH", f"{hermes.bin}{os.pathsep}{os.defpath}")
    assert service.delete(workspace, deletion.plan_delete(workspace, ["a"])).by_hermes
    assert sql(home, "SELECT session_id FROM messages") == [("ab",)]


def test_the_preview_shows_a_child_that_hermes_would_take_for_its_inherited_mark(newer, workspace):
    mark = json.dumps({"_delegate_from": "a", "_branched_from": "b"})
    sql(newer, "UPDATE sessions SET parent_session_id = 'b', model_config = ? WHERE id = 'c'", mark)
    assert deletion.plan_delete(workspace, ["b"]).sessions == ["b", "c"]


def test_shared_prompts_are_read_exported_and_measured(newer, workspace, cli):
    text = prompt.block("memory", ["Likes tea."], 100, LATEST)
    share(newer, "a", "system_prompt_hash", text)
    share(newer, "a", "tool_names", "[]")
    with state_db.connect(workspace.home) as db:
        assert details.read_frozen_memory(db, "a") == {"memory": ["Likes tea."]}
        assert space.measure(db).prompts == len(text.encode()) + 2
    (row,) = json.loads(cli("sessions", "export", "a", "--format", "json").stdout)["sessions"]
    assert (row["system_prompt"], row["tool_names"]) == (text, "[]")


def test_archived_and_hidden_conversations_are_searched_but_listed_apart(newer, workspace, cli):
    sql(newer, "UPDATE sessions SET archived = id != 'b', hidden = id = 'b', pinned = id = 'c'")
    assert listed(cli) == ["c"]
    assert (listed(cli, "--kind", "archived"), listed(cli, "--kind", "hidden")) == (["a"], ["b"])
    assert ids(workspace, "apple") == [1, 2, 3]
    prune = ("sessions", "prune", "--older-than", "1", "--dry-run")
    assert cli.json(*prune)["spared"] == {"a": "archived", "c": "pinned"}
    assert sorted(cli.json(*prune, "--include-archived")["conversations"]) == ["a", "b"]


@pytest.mark.parametrize("mark", ["display_kind = 'hidden'", "display_metadata = '{\"model_only\": true}'"])
def test_scaffolding_is_in_no_title_count_transcript_or_search(newer, workspace, cli, mark):
    add(newer, "a", "My own words")
    sql(newer, f"UPDATE messages SET {mark} WHERE id = 1")
    shown = cli.json("sessions", "show", "a")
    assert (shown["title"], shown["message_count"]) == ("My own words", 1)
    assert [message["id"] for message in shown["messages"]] == [4]
    assert ids(workspace, "apple") == [2, 3]


def test_a_chat_after_a_reset_is_the_users_own_with_or_without_the_mark(newer, workspace):
    sql(newer, "UPDATE sessions SET session_key = 'chat', end_reason = 'daily' WHERE id != 'c'")
    sql(newer, "UPDATE sessions SET parent_session_id = 'a' WHERE id != 'a'")
    sql(newer, "UPDATE sessions SET model_config = ? WHERE id = 'c'", json.dumps({"_reset_from": "a"}))
    assert queries.list_conversations(workspace, queries.Selection()).kinds == {"own": 3}
    assert deletion.plan_delete(workspace, ["a"]).sessions == ["a"]


def test_a_long_deletion_shows_its_progress_and_then_its_outcome(future, client, monkeypatch):
    monkeypatch.setattr("hermes_web.pages.sessions._QUICK_DELETE", 0)
    gate = future / "go"
    wait = f"import time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)"
    cases.write(future, "hermes-agent/venv/bin/hermes", COMMAND + wait)
    preview = client.get("/sessions/delete?days=1")
    try:
        for _ in range(2):  # A second click starts nothing new.
            assert "<progress" in submit(client, preview, "Delete 3 conversations", follow=True).text
    finally:
        gate.touch()
    while (page := client.get("/sessions/delete", follow=True)).request["PATH_INFO"] == "/sessions/deleting":
        time.sleep(0.2)
    assert "Deleted 3 conversations." in page.text
    assert sql(future, "SELECT id FROM sessions") == []
