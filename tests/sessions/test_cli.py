import json
import time

import pytest

from hermes_web.text.secrets import MASK
from tests.support.database import PASSWORD, add, index_bytes, sql


def test_search_counts_every_match_and_pages_through_them(empty, cli):
    numbers = [add(empty, f"s{n}", f"數據庫備份 {n}", time=1_750_000_000 + n)[0] for n in range(5)]
    found = cli.json("sessions", "search", "备份", "--sort", "oldest", "--limit", 2, "--offset", 1)
    assert (found["total"], found["index"]["complete"]) == (5, True)
    assert [(group["id"], group["hits"][0]["message_id"]) for group in found["sessions"]] == [
        ("s1", numbers[1]),
        ("s2", numbers[2]),
    ]
    assert "You: 數據庫備份 4" in cli("sessions", "search", "备份", "4").stdout
    assert cli("sessions", "search", "没有").stdout == "No message matches.\n"
    assert cli("sessions", "search", "postgres").stdout.endswith("try: postgres*\n")


def test_a_query_may_start_with_a_dash_but_a_mistyped_option_is_not_searched_for(empty, cli):
    add(empty, "s", "run it with --verbose")
    add(empty, "job", "verbose", source="cron")
    assert cli.json("sessions", "search", "--verbose")["total"] == 1
    assert cli.json("sessions", "search", "verbose", "-source:cron")["total"] == 1
    assert "No such option: --limt" in cli("sessions", "search", "run", "--limt", 3, status=2).stderr


@pytest.mark.parametrize("command", [["search", "x"], ["list"], ["show", "s"], ["index"], ["delete", "s"]])
def test_a_damaged_database_is_a_refusal(home, cli, command):
    (home / "state.db").write_bytes(b"not a database" * 100)
    error = cli.json("sessions", *command, status=1)["error"]
    assert (error["code"], "is damaged" in error["message"]) == ("unreadable", True)


def test_the_list_is_filtered(empty, cli):
    add(empty, "old", "First words", source="telegram")
    add(empty, "job", "Check the frost", source="cron", time=time.time())

    def listed(*options):
        return [(item["id"], item["title"]) for item in cli.json("sessions", "list", *options)["sessions"]]

    assert listed() == [("job", "Check the frost"), ("old", "First words")]
    assert listed("--since", "2d") == listed("--kind", "cron") == listed()[:1]
    assert listed("--until", "2d") == listed("--source", "telegram") == listed()[1:]
    assert cli.json("sessions", "list", "--since", "soon", status=1)["error"]["code"] == "invalid"


def test_show_masks_secrets_and_cannot_drive_the_terminal(empty, cli):
    numbers = add(empty, "20260101_abc", *map(str, range(20)), f"password={PASSWORD} \x1b[2J")
    around = cli.json("sessions", "show", "2026", "--at", numbers[7])["messages"]
    assert [message["id"] for message in around] == numbers[2:13]
    printed = cli("sessions", "show", "2026").stdout
    assert MASK in printed
    assert PASSWORD not in printed
    assert "[2J" in printed  # The test runner drops a real escape sequence whole.
    assert PASSWORD in cli("sessions", "show", "2026", "--reveal").stdout
    assert cli.json("sessions", "show", "1999", status=1)["error"]["code"] == "not_found"


def test_an_export_takes_its_format_from_the_name_and_never_replaces_the_database(empty, cli, tmp_path):
    add(empty, "s", "你好")
    cli("sessions", "export", "s", "-o", tmp_path / "chat.json")
    assert json.loads((tmp_path / "chat.json").read_bytes())["messages"][0]["content"] == "你好"
    assert cli("sessions", "export", "s").stdout.startswith("# 你好\n")
    cli("sessions", "export", "s", "-o", empty / "state.db", status=1)
    assert sql(empty, "SELECT content FROM messages") == [("你好",)]


def test_deleting_asks_first_and_saves_the_export_before_anything_goes(empty, cli, workspace, tmp_path):
    add(empty, "doomed", "xylophone")
    add(empty, "kept", "stays")
    copy, taken = tmp_path / "copy.jsonl", tmp_path / "taken.jsonl"
    taken.write_bytes(b"an earlier export")
    assert cli.json("sessions", "index")["indexed"] == 2

    assert cli.json("sessions", "delete", "doomed", status=1)["error"]["code"] == "not_confirmed"
    assert cli.json("sessions", "delete", "doomed", "--dry-run", "--export", copy)["messages"] == 1
    cli("sessions", "delete", "doomed", "--yes", "--export", taken, status=1)
    cli("sessions", "delete", "doomed", "mistyped", "--yes", status=1)
    assert (len(sql(empty, "SELECT id FROM sessions")), copy.exists()) == (2, False)
    assert taken.read_bytes() == b"an earlier export"

    assert cli.json("sessions", "delete", "doomed", "--yes", "--export", copy)["conversations"] == ["doomed"]
    assert json.loads(copy.read_bytes())["messages"][0]["content"] == "xylophone"
    assert sql(empty, "SELECT id FROM sessions") == [("kept",)]
    assert b"xylophone" not in index_bytes(workspace)


def test_pruning_takes_only_what_is_old_and_from_that_source(empty, cli):
    add(empty, "old job", "a", source="cron")
    add(empty, "new job", "b", source="cron", time=time.time())
    add(empty, "old chat", "c")
    prune = ["sessions", "prune", "--older-than", 30, "--source", "cron", "--yes"]
    assert cli(*prune).stdout == "Deleted 1 conversation.\n"
    assert sql(empty, "SELECT id FROM sessions ORDER BY id") == [("new job",), ("old chat",)]
    assert "nothing was deleted" in cli(*prune).stdout
