"""Logged writes, their undo, moving entries, export and import, and forget."""

import json

import pytest

from tests.providers.homes import OURS, THEIRS, activate, id_of, mem0_library, snapshot, texts

SECRET = "hunter2-kX9vQ4mZ7pLw"


def entries(cli):
    return [entry["text"] for entry in cli.json("memory", "list")["memory"]["entries"]]


def undo(cli, change):
    return cli.json("history", "revert", change)["change"]


def test_an_addition_is_logged_undone_and_redone(cli, mem0):
    change = cli.json("provider", "add", OURS)["change"]
    assert cli.json("history", "list")["changes"][0]["summary"] == "You added a memory to Mem0"
    undone = undo(cli, change)
    assert mem0.texts == []
    assert undo(cli, change) is None
    undo(cli, undone)
    assert mem0.texts == [OURS]
    undo(cli, change)
    assert mem0.texts == []


def test_undo_leaves_a_memory_that_the_agent_has_reworded(cli, mem0):
    added = cli.json("provider", "add", OURS)
    mem0.rows[added["items"][0]["id"]] = ("hermes-user", "Staging moved to 6000.")
    undo(cli, added["change"])
    assert mem0.texts == ["Staging moved to 6000."]


def test_undo_reaches_the_provider_and_scope_of_the_time(cli, home, mem0):
    change = cli.json("provider", "add", OURS, "--scope", "guest")["change"]
    cli("provider", "setup", "holographic")
    undo(cli, change)
    assert mem0.texts == []


def test_undo_refuses_another_server(cli, home, mem0, closed_address):
    change = cli.json("provider", "add", OURS)["change"]
    (home / "mem0.json").write_text(json.dumps({"host": closed_address}))
    for flags in (["--dry-run"], []):
        assert cli.json("history", "revert", change, *flags, status=1)["error"]["code"] == "conflict"


def test_undo_refuses_a_store_on_disk_in_place_of_the_server(cli, home, mem0):
    change = cli.json("provider", "add", OURS)["change"]
    activate(home, "mem0", files=mem0_library({"config": {"path": str(home / "qdrant")}}))
    assert cli.json("history", "revert", change, status=1)["error"]["code"] == "conflict"


def test_deleting_asks_first_and_a_dry_run_changes_nothing(cli, home, mem0):
    key = mem0.put("hermes-user", THEIRS)
    cli("memory", "add", OURS)
    before = snapshot(home)
    assert cli.json("provider", "delete", key, status=1)["error"]["code"] == "not_confirmed"
    for command in (["delete", key], ["add", "New"], ["push", "Staging"], ["pull", key], ["off"]):
        assert cli.json("provider", *command, "--dry-run")["dry_run"]
    assert (mem0.texts, snapshot(home)) == ([THEIRS], before)


@pytest.mark.parametrize("wanted", ["", " ", ".", "..", "../memories", "unknown"])
def test_an_id_that_names_no_memory_deletes_nothing(cli, mem0, wanted):
    mem0.put("hermes-user", THEIRS)
    assert cli.json("provider", "delete", wanted, "--yes", status=1)["error"]["code"] == "not_found"
    assert "DELETE" not in {call.method for call in mem0.calls}


@pytest.mark.parametrize(
    ("text", "code"), [(" \n", "invalid"), ("x" * 10_001, "over_limit")], ids=["empty", "long"]
)
def test_an_unfit_text_is_not_sent(cli, mem0, text, code):
    assert cli.json("provider", "add", text, status=1)["error"]["code"] == code
    assert mem0.calls == []


def test_an_entry_moves_to_the_provider_and_back_and_each_move_is_undone(cli, mem0):
    cli("memory", "add", OURS)
    pushed = cli.json("provider", "push", "Staging")["change"]
    assert (entries(cli), mem0.texts) == ([], [OURS])
    pulled = cli.json("provider", "pull", id_of(cli, OURS))["change"]
    assert (entries(cli), mem0.texts) == ([OURS], [])
    undo(cli, pulled)
    assert (entries(cli), mem0.texts) == ([], [OURS])
    undo(cli, pushed)
    assert (entries(cli), mem0.texts) == ([OURS], [])


@pytest.mark.parametrize("answer", [(500, {}), {"results": []}, {"results": [{"id": "never-stored"}]}])
def test_an_entry_stays_unless_the_provider_has_it(cli, mem0, answer):
    cli("memory", "add", OURS)
    mem0.fault = lambda call: answer if call.method == "POST" else None
    cli("provider", "push", "Staging", status=1)
    assert entries(cli) == [OURS]


def test_an_entry_stays_if_the_provider_answers_with_another_memory(cli, mem0):
    cli("memory", "add", OURS)
    similar = mem0.put("hermes-user", "Staging listens on port 6000.")
    mem0.fault = lambda call: {"results": [{"id": similar}]} if call.method == "POST" else None
    cli("provider", "push", "Staging", status=1)
    assert entries(cli) == [OURS]


def test_undoing_the_entry_of_a_move_undoes_the_whole_move(cli, mem0):
    pulled = cli.json("provider", "pull", mem0.put("hermes-user", OURS))["change"]
    cli("history", "revert", pulled, "--entry", "Staging")
    assert (entries(cli), mem0.texts) == ([], [OURS])


def test_what_the_agent_writes_during_a_move_is_kept(cli, home, mem0):
    cli("memory", "add", OURS)

    def agent_writes(call):
        (home / "memories/MEMORY.md").write_text(f"{OURS}\n§\nWritten meanwhile")

    mem0.fault = agent_writes
    cli("provider", "push", "Staging")
    assert (entries(cli), mem0.texts) == (["Written meanwhile"], [OURS])


def test_a_memory_that_does_not_fit_stays_at_the_provider(cli, mem0):
    key = mem0.put("hermes-user", "x" * 3000)
    assert cli.json("provider", "pull", key, status=1)["error"]["code"] == "over_limit"
    assert key in mem0.rows


def test_a_failed_deletion_is_logged_as_such_and_a_failed_undo_can_be_repeated(cli, mem0):
    change = cli.json("provider", "add", OURS)["change"]
    mem0.fault = lambda call: (500, {}) if call.method == "DELETE" else None
    cli("history", "revert", change, status=1)
    assert cli.json("history", "list")["changes"][0]["summary"] == "Mem0 did not confirm a deletion"
    mem0.fault = None
    undo(cli, change)
    assert mem0.texts == []


def test_an_export_is_imported_into_another_provider_once_and_undone(cli, home, mem0, tmp_path):
    for text in (OURS, THEIRS, THEIRS, "x" * 10_001):
        mem0.put("hermes-user", text)
    cli("provider", "export", "-o", file := tmp_path / "memories.json")
    activate(home, "holographic")
    assert cli.json("provider", "import", file, "--dry-run")["added"] == 2
    done = cli.json("provider", "import", file)
    assert (done["added"], done["known"], done["unfit"], texts(cli)) == (2, 1, 1, sorted([OURS, THEIRS]))
    assert cli.json("provider", "import", file)["change"] is None
    undo(cli, done["change"])
    assert texts(cli) == []


def test_an_import_that_is_cut_short_logs_its_part_and_can_be_run_again(cli, mem0):
    data = json.dumps({"items": [{"text": f"Fact {number}"} for number in range(5)]})
    mem0.fault = lambda call: (503, {}) if len(mem0.rows) == 2 else None
    cli("provider", "import", "-", stdin=data, status=1)
    assert cli.json("history", "list")["changes"][0]["action"] == "provider-import"
    mem0.fault = None
    assert cli.json("provider", "import", "-", stdin=data)["added"] == 3


@pytest.mark.parametrize("status", [413, 422])
def test_an_import_goes_on_past_a_text_that_the_provider_refuses(cli, mem0, status):
    data = json.dumps({"items": [{"text": text} for text in ("Too many tokens", OURS)]})
    mem0.fault = lambda call: (status, {}) if "tokens" in str(call.body) else None
    done = cli.json("provider", "import", "-", stdin=data)
    assert (done["added"], done["unfit"], mem0.texts) == (1, 1, [OURS])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_windows_saved_is_read(cli, mem0, encoding):
    data = json.dumps({"items": [{"text": THEIRS}]}, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    cli("provider", "import", "-", stdin=data.encode(encoding))
    assert mem0.texts == [THEIRS]


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b'{"items": [{"text": 1}]}', b'{"format": 2, "items": []}', '{"茶": 1}'.encode("gbk")],
)
def test_a_file_that_is_no_export_is_refused(cli, mem0, data):
    assert cli.json("provider", "import", "-", stdin=data, status=1)["error"]["code"] == "invalid"


def test_forget_cleans_the_provider_and_the_log_without_sending_the_secret(cli, home, mem0):
    cli("provider", "add", f"The router's password is {SECRET}, on the sticker.")
    mem0.put("hermes-user", SECRET)
    mem0.put("hermes-user", THEIRS)
    mem0.calls.clear()
    answer = cli.json("forget", "--yes", stdin=SECRET)
    assert answer["finished"]
    assert [item["found"] for item in answer["unreached"] if item["place"] == "provider"] == [False]
    assert len(mem0.texts) == 2
    assert "on the sticker" in mem0.texts[0]
    assert SECRET not in repr([mem0.texts, mem0.calls, snapshot(home)])


def test_forget_is_unfinished_while_the_provider_is_down(cli, mem0):
    mem0.put("hermes-user", SECRET)
    mem0.fault = lambda call: (503, {})
    assert cli.json("forget", "--yes", stdin=SECRET, status=1)["finished"] is False
    mem0.fault = None
    cli("forget", "--finish", "--yes")
    assert mem0.texts == []


def test_forget_is_unfinished_if_the_provider_does_not_list_everything(cli, mem0):
    for text in (f"{SECRET} is listed", *map(str, range(1000)), f"{SECRET} is not"):
        mem0.put("hermes-user", text)
    assert cli.json("forget", "--yes", stdin=SECRET, status=1)["finished"] is False
    assert [text for text in mem0.texts if SECRET in text] == [f"{SECRET} is not"]
    assert cli.json("forget", "--finish", "--yes", "--skip", "provider")["finished"]


def test_moving_a_pinned_entry_warns_and_undo_brings_the_pin_back(cli, mem0):
    cli("memory", "add", "Never deploy on Fridays.")
    cli("memory", "pin", "Fridays")
    pinned = cli.json("memory", "pins")
    for flags in (["--dry-run"], []):
        moved = cli.json("provider", "push", "Fridays", *flags)
        assert [warning["code"] for warning in moved["warnings"]] == ["pin_ended"]
    cli("history", "revert", moved["change"])
    assert cli.json("memory", "pins") == pinned
