"""The providers that cannot run offline, against stand-ins. Hermes's real plugin uses the same stand-in."""

import os
import sys

import pytest

from memory.providers import mem0 as mem0_adapter
from tests.providers import stand_ins
from tests.providers.homes import OURS, THEIRS, activate, id_of, plugin, round_trip, texts
from tests.providers.stand_ins import KEY


@pytest.fixture
def retaindb(home):
    with stand_ins.RetainDB() as server:
        activate(home, "retaindb", {"RETAINDB_API_KEY": KEY, "RETAINDB_BASE_URL": server.url})
        yield server


@pytest.fixture
def platform(home, monkeypatch):
    with stand_ins.Mem0Platform() as server:
        monkeypatch.setattr(mem0_adapter, "PLATFORM", server.url)
        activate(home, "mem0", {"MEM0_API_KEY": KEY})
        yield server


@pytest.fixture
def supermemory(home):
    with stand_ins.Supermemory() as server:
        activate(
            home, "supermemory", {"SUPERMEMORY_API_KEY": KEY}, {"supermemory.json": {"base_url": server.url}}
        )
        yield server


@pytest.fixture
def brv(home, tmp_path, monkeypatch):
    (command := tmp_path / "bin" / "brv").parent.mkdir()
    command.write_text(f"#!{sys.executable}\n{stand_ins.BRV}")
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{command.parent}{os.pathsep}{os.defpath}")
    activate(home, "byterover")


def test_a_mem0_server_is_shared_with_hermes(cli, home, mem0):
    round_trip(
        cli,
        lambda text: plugin(home, "mem0", ("mem0_add", {"content": text})),
        lambda words: plugin(home, "mem0", ("mem0_search", {"query": words})),
    )


def test_retaindb_is_shared_with_hermes(cli, home, retaindb):
    round_trip(
        cli,
        lambda text: plugin(home, "retaindb", ("retaindb_remember", {"content": text})),
        lambda words: plugin(home, "retaindb", ("retaindb_search", {"query": words})),
    )
    assert cli.json("provider", "reflect", "Which tea?")["text"] == THEIRS
    assert sorted(cli.json("provider", "profile")["facts"]) == sorted([OURS, THEIRS])


def test_looking_creates_no_project_at_retaindb(cli, retaindb):
    for command in (["status"], ["list"], ["search", "tea"], ["profile"], ["reflect", "Who?"], ["export"]):
        cli("provider", *command)
    assert retaindb.projects == set()


def test_retaindb_says_when_its_listing_is_not_everything_and_still_deletes_beyond_it(cli, retaindb):
    retaindb.projects.add("hermes-home")
    keys = [retaindb.put(("hermes-home", "default"), f"Fact {number}") for number in range(201)]
    assert "at most 200" in cli("provider", "list").stderr
    assert cli.json("provider", "export")["complete"] is False
    assert "marks it as deleted" in cli.json("provider", "delete", keys[-1], "--yes")["notes"][0]
    assert len(retaindb.rows) == 200


def test_mem0s_platform_is_listed_by_page_and_by_user(cli, platform):
    for number in range(230):
        platform.put("hermes-user", f"Fact {number:03}")
    platform.put("telegram-7", "Likes rain")
    assert len(texts(cli)) == 230
    page = cli.json("provider", "list", "--limit", 100, "--page", 3)
    assert (len(page["items"]), page["total"], page["more"]) == (30, 230, False)
    assert texts(cli, "list", "--scope", "telegram-7") == ["Likes rain"]
    assert cli.json("provider", "profile", "--scope", "telegram-7")["facts"] == ["Likes rain"]


def test_a_memory_is_not_missed_when_another_goes_between_two_pages(cli, platform):
    keys = [platform.put("hermes-user", f"Fact {number:03}") for number in range(150)]

    def agent_deletes(call):
        if call.query["page"] == "2":
            platform.rows.pop(keys[0], None)

    platform.fault = agent_deletes
    assert texts(cli) == platform.texts


def test_an_export_is_not_called_complete_if_pages_overlap_and_leave_some_out(cli, platform):
    for number in range(150):
        platform.put("hermes-user", f"Fact {number:03}")

    def overlap(call):
        rows = [{"id": key, "memory": text} for key, text in platform.of("hermes-user")[:75]]
        return {"count": 150, "next": call.query["page"] == "1", "results": rows}

    platform.fault = overlap
    assert cli.json("provider", "export")["complete"] is False


def test_mem0s_platform_adds_finds_and_deletes(cli, platform):
    cli("provider", "add", OURS)
    assert texts(cli, "search", "staging") == [OURS]
    cli("provider", "delete", id_of(cli, OURS), "--yes")
    assert platform.texts == []


def test_supermemory_keeps_documents_and_memories_apart(cli, supermemory):
    supermemory.put(("memory", "hermes"), THEIRS)
    cli("provider", "add", OURS)
    assert [item["kind"] for item in cli.json("provider", "list")["items"]] == ["memory", "document"]
    assert cli.json("provider", "search", "staging")["items"][0]["deletable"] is False
    assert cli.json("provider", "profile")["facts"] == [THEIRS]
    for text in (THEIRS, OURS):
        cli("provider", "delete", id_of(cli, text), "--yes")
    assert supermemory.texts == []


def test_a_deletion_that_supermemory_refuses_with_status_200_is_a_failure(cli, supermemory):
    key = supermemory.put(("memory", "hermes"), THEIRS)
    refusal = {"count": 0, "errors": [{"id": key, "error": "Still processing"}]}
    supermemory.fault = lambda call: refusal if call.method == "DELETE" else None
    assert "Still processing" in cli("provider", "delete", key, "--yes", status=1).stderr


def test_an_older_supermemory_server_is_not_taken_for_an_empty_one(cli, supermemory):
    assert texts(cli) == []
    supermemory.fault = lambda call: (404, {})
    assert "version 5" in cli("provider", "list", status=1).stderr


@pytest.mark.usefixtures("brv")
def test_byterover_is_shared_with_hermes_and_says_that_it_cannot_delete(cli, home):
    plugin(home, "byterover", ("brv_curate", {"content": THEIRS}))
    assert texts(cli) == texts(cli, "search", "乌龙茶") == [THEIRS]
    change = cli.json("provider", "add", OURS)["change"]
    assert OURS in plugin(home, "byterover", ("brv_query", {"query": "staging port"}))
    for command in (["provider", "delete", id_of(cli, OURS), "--yes"], ["history", "revert", change]):
        assert cli.json(*command, status=1)["error"]["code"] == "unsupported"


@pytest.mark.usefixtures("brv")
def test_an_entry_stays_when_brv_fails_quietly(cli):
    cli("memory", "add", "Works offline")
    assert "No model" in cli("provider", "push", "offline", status=1).stderr
    assert len(cli.json("memory", "list")["memory"]["entries"]) == 1
