"""The overflow switch, the ways on at a full file, and what the user's own edits do to the shelf."""

import json

import pytest

from hermes_web.hermes import entries
from hermes_web.upkeep.graph import bulletin
from tests.support.forms import submit

FILLER = [f"Filler {n} " + "x" * 200 for n in range(10)]
FACT = "The boat is moored at pier nine, behind the fish market, and its key hangs in the harbour office."


def write(home, name, texts):
    (home / "memories" / name).write_text(entries.join(texts), encoding="utf-8")


def read(home, name):
    file = home / "memories" / name
    return entries.parse(file.read_text(encoding="utf-8")) if file.exists() else []


@pytest.fixture
def removal(cli, home):
    """The id of a change that removed FACT, after which memory filled up."""
    write(home, "MEMORY.md", [FACT])
    change = cli.json("memory", "remove", "boat")["change"]
    write(home, "MEMORY.md", FILLER)
    return change


def propose(home, content):
    payload = {"action": "add", "target": "memory", "content": content}
    record = {"id": "abcd1234", "subsystem": "memory", "origin": "assistant_tool", "created_at": 1.7e9}
    (home / "pending/memory").mkdir(parents=True)
    (home / "pending/memory/abcd1234.json").write_text(json.dumps({**record, "payload": payload}))


def test_the_switch_needs_no_config_and_can_be_repeated(cli, home):
    assert cli.json("memory", "overflow", "on", "--dry-run")["on"]
    assert not (home / "plugins").exists()
    assert not cli.json("memory", "overflow", "status")["on"]
    assert cli.json("memory", "overflow", "on")["change"]
    assert cli.json("memory", "overflow", "on")["change"] is None
    assert cli.json("memory", "overflow", "status") == {
        "on": True,
        "shelved": 0,
        "undecided": 0,
        "warnings": [],
    }
    cli("memory", "overflow", "off")
    assert not cli.json("memory", "overflow", "status")["on"]


@pytest.mark.parametrize("way", ["revert", "bring-back", "approve"])
@pytest.mark.parametrize("how", ["shelf", "raise"])
def test_a_full_file_offers_the_shelf_and_a_higher_limit(cli, home, removal, way, how):
    propose(home, FACT)
    command = {
        "revert": ["history", "revert", removal],
        "bring-back": ["memory", "bring-back", "boat"],
        "approve": ["inbox", "approve", "abcd1234"],
    }[way]
    assert f"--when-full {how}" in cli(*command, status=1).stderr
    change = cli.json(*command, "--when-full", how)["change"]
    assert read(home, "MEMORY-overflow.md") == ([FACT] if how == "shelf" else [])
    assert set(read(home, "MEMORY.md")) == {*FILLER, *([FACT] if how == "raise" else [])}
    assert cli.json("memory", "list")["memory"]["limit"] == (2300 if how == "raise" else 2200)
    cli("history", "revert", change)
    assert (read(home, "MEMORY.md"), read(home, "MEMORY-overflow.md")) == (FILLER, [])


def test_the_undo_page_and_the_inbox_offer_the_same(home, removal, client):
    submit(client, client.get(f"/history/{removal}/undo/"), "Keep it on a shelf")
    assert read(home, "MEMORY-overflow.md") == [FACT]
    propose(home, "y" * 300)
    submit(client, client.get("/inbox/?item=abcd1234"), "Raise the limit")
    assert read(home, "MEMORY.md") == [*FILLER, "y" * 300]


def test_the_users_correction_takes_the_older_value_off_the_shelf(cli, home):
    cli("memory", "overflow", "on")
    write(home, "MEMORY-overflow.md", ["User lives in Porto.", "The wiki runs on port 8080.", FACT])
    cli("memory", "add", "User lives in Oslo.", "--store", "user")
    cli("memory", "add", "The wiki runs on port 9090.")
    assert read(home, "MEMORY-overflow.md") == [FACT]
    [item] = [item for item in cli.json("inbox", "list")["items"] if item["kind"] == "undecided"]
    assert "8080" not in cli.json("bulletin")["text"]
    cli("inbox", "keep", item["id"])
    assert read(home, "MEMORY-overflow.md") == [FACT, "The wiki runs on port 8080."]
    assert read(home, "MEMORY-undecided.md") == []


def test_prune_fills_the_overflow_shelf_and_spares_what_is_unticked(cli, home, client):
    doomed = ["Maybe the printer is jammed today. " + "z" * 50, "Perhaps debugging the cache this week."]
    write(home, "MEMORY.md", [*doomed, *FILLER])
    cli("memory", "overflow", "on")
    page = "/tidy/prune/memory/"
    offered = cli.json("memory", "prune", "--dry-run")["entries"]
    assert len(offered) == 2
    assert cli.json("memory", "prune", "--dry-run", "--keep", offered[1])["entries"] == offered[:1]
    submit(client, client.get(page), "Move to the overflow shelf", choose=offered[:1])
    [moved] = read(home, "MEMORY-overflow.md")
    assert set(doomed) - set(read(home, "MEMORY.md")) == {moved}


@pytest.mark.parametrize("flag", ["--keep-current", "--fixed"])
def test_the_bulletin_keeps_itself_current_only_if_asked(cli, home, workspace, flag):
    write(home, "MEMORY.md", ["Deploys go out on Tuesdays."])
    cli("bulletin", "--publish", flag)
    cli("memory", "add", FACT)
    workspace.ledger.catch_up()
    bulletin.refresh(workspace)
    assert (FACT in bulletin.published(workspace).text) == (flag == "--keep-current")
