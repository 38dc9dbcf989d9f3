import subprocess

import pytest

from tests.support.cases import write
from tests.support.fronts import COMMAND
from tests.support.homes import KEY, MEMORY, USER, entries_on_disk, write_entries


def test_entries_are_edited_by_unique_substring(home, cli):
    for text in ("port 22", "住在杭州", "temporary"):
        assert cli.json("memory", "add", text)["change"]
    cli("memory", "replace", "22", "port 2200")
    cli("memory", "remove", "temp")
    cli("memory", "move", "杭州", "--to", "user")
    listed = cli.json("memory", "list")
    assert (listed["memory"]["chars"], listed["memory"]["limit"], listed["user"]["limit"]) == (9, 2200, 1375)
    assert (
        [entry["text"] for entry in listed["user"]["entries"]] == entries_on_disk(home, USER) == ["住在杭州"]
    )
    assert "port 2200" in cli.json("memory", "prompt")["text"]


def test_an_ambiguous_match_lists_the_matches(home, cli):
    write_entries(home, "port 22", "port 80")
    errors = cli("memory", "remove", "port", status=1).stderr
    assert "port 22" in errors
    assert "port 80" in errors


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["add", "x" * 2300], "over_limit"),
        (["add", "a\n§\nb"], "invalid"),
        (["remove", "nothing"], "not_found"),
        (["add", "a", "--store", "../x"], "not_found"),
        (["add", "a", "--store", "user"], "unreadable"),
    ],
)
def test_a_refusal_has_a_code(home, cli, arguments, code):
    write(home, USER, "住在杭州".encode("gbk"))
    assert cli.json("memory", *arguments, status=1)["error"]["code"] == code


def test_a_dry_run_shows_the_change_and_makes_none(home, cli):
    write(home, MEMORY, "## A\none\n\n## B\ntwo\n")
    assert "## B" in cli("memory", "repair", "--dry-run").stdout
    assert len(entries_on_disk(home)) == 1
    cli("memory", "repair")
    assert len(entries_on_disk(home)) == 2


def test_a_listing_masks_secrets_and_disarms_terminal_codes(home, cli):
    write_entries(home, f"key {KEY}", "\x1b]0;title\x07\x1b[2J")
    assert KEY not in cli("memory", "list").stdout
    assert KEY in cli("memory", "list", "--reveal").stdout
    assert "\\x1b[2J" in cli("memory", "list").stdout


def test_a_missing_home_is_not_shown_as_empty_or_created(tmp_path, cli):
    for command in (["list"], ["add", "a"]):
        answer = cli.json("--home", tmp_path / "typo", "memory", *command, status=1)
        assert "missing" in answer["error"]["message"]
    assert not (tmp_path / "typo").exists()


def test_chinese_survives_a_pipe_in_an_ascii_locale(home, monkeypatch):
    write_entries(home, "住在杭州")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "住在杭州".encode() in subprocess.check_output([COMMAND, "memory", "list", "--json"])
