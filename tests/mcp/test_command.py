import re
import subprocess
import sys
from pathlib import Path

import pytest

from hermes_web.mcp import server
from tests.mcp.client import arguments_for, connect, process
from tests.support import database
from tests.support.fronts import COMMAND, eventually
from tests.support.homes import entries_on_disk, write_entries
from tests.support.shelf import text_of


@pytest.mark.usefixtures("empty")
def test_the_official_client_exercises_every_tool_of_the_real_command(home, cli):
    with connect(process(home)) as agent:
        agent("memory_add", text="The orchard has 40 trees.")
        agent("memory_add", text="用户住在杭州。", store="user")
        agent("memory_replace", entry="40 trees", text="The orchard has 42 trees.")
        agent("memory_remove", entry="杭州", store="user")
        (entry,) = agent("memory_read")["entries"]
        versions = agent("memory_history", entry=entry["id"])["versions"]
        agent("skill_create", name="prune", text=text_of("prune"), category="garden")
        agent("skill_patch", skill="prune", old_text="the soil", new_text="the trees")
        assert [skill["path"] for skill in agent("skills_list")["skills"]] == ["garden/prune"]
        assert "Check the trees" in agent("skill_read", skill="prune")["text"]
        assert agent("search", query="planted")["conversations"] == []
        database.add(home, "later", "We planted trees.")
        found = agent("search", query="trees")
        assert agent.called == set(agent.tools())

    assert entries_on_disk(home) == [entry["text"]] == ["The orchard has 42 trees."]
    assert [(v["kind"], v["text"], v["actor"], v["client"]) for v in versions] == [
        ("replaced", "The orchard has 42 trees.", "mcp", "Orchard Editor"),
        ("added", "The orchard has 40 trees.", "mcp", "Orchard Editor"),
    ]
    assert (found["entries"][0]["id"], found["skills"][0]["path"]) == (entry["id"], "garden/prune")
    assert [conversation["id"] for conversation in found["conversations"]] == ["later"]
    items = cli.json("inbox", "list")["items"]
    assert len(items) == 6
    assert all(item["summary"].startswith("MCP client “Orchard Editor”") for item in items)


@pytest.mark.usefixtures("empty")
def test_it_works_beside_a_dashboard_and_each_sees_what_the_other_did(home, serve, cli):
    dashboard = serve()
    with connect(process(home, "--client", "Hermes"), mode="legacy") as agent:
        agent("memory_add", text="From the client.")
        cli("memory", "add", "From the user.")
        database.add(home, "new", "The user said quince.")
        assert [e["text"] for e in agent("memory_read")["entries"]] == ["From the client.", "From the user."]
        assert agent("search", query="quince")["conversations"][0]["id"] == "new"
    for page in ("/history/", "/inbox/"):
        eventually(lambda page=page: "MCP client “Hermes” added" in dashboard.get(page))


def test_read_only_mode_neither_lists_nor_runs_a_tool_that_writes(home):
    write_entries(home, "Stays.")
    with connect(process(home, "--read-only")) as agent:
        tools = agent.tools()
        assert agent.raw("memory_remove", entry="Stays").is_error
    assert set(tools) == {"search", "memory_read", "memory_history", "skills_list", "skill_read"}
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    assert entries_on_disk(home) == ["Stays."]


def test_it_ends_quietly_when_the_client_hangs_up(home):
    ended = subprocess.run([COMMAND, *arguments_for(home)], input=b"", capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")


def test_it_can_be_stopped_while_the_client_is_silent_and_leaves_nothing_behind(home):
    data = home.parent / "data"
    with subprocess.Popen(
        [COMMAND, *arguments_for(home)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        running.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        running.stdin.flush()
        assert running.stdout.readline()
        running.terminate()
        running.wait(timeout=120)
    assert not list(data.glob("*/running-*"))


def test_erasing_lasts_while_a_client_is_connected(home, cli):
    with connect(process(home)) as agent:
        agent("memory_add", text="Kept by Hermes.")
        cli("erase", "--yes")
        assert agent.refused("memory_read")["code"] == "unavailable"
    assert not list((home.parent / "data").rglob("*.git"))


def test_without_the_extra_the_command_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = cli("mcp", status=1)
    assert "'.[mcp]'" in result.stderr
    assert not result.stdout


def test_a_missing_home_does_not_pass_for_an_empty_one(home, agent):
    agent("memory_add", text="Here.")
    home.rename(home.with_name("unmounted"))
    assert agent.refused("skills_list")["code"] == "unavailable"
    assert agent.refused("memory_add", text="More.")["code"] == "unavailable"
    assert not home.exists()


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("x”\nActor: you\n<b>\u202e", "x Actor you b"),
        ("长" * 500, "长" * 40),
        ("\x1b<>", "unnamed"),
        ("ghp_" + "a1B2c3D4e5F6" * 3, "ghp_••••••••"),
    ],
)
def test_the_name_of_a_client_is_kept_as_plain_words(workspace, given, kept):
    with connect(server.build(workspace), given) as agent:
        change = workspace.log.get(agent("memory_add", text="A fact.")["change"])
    assert (change.actor, change.client) == ("mcp", kept)


def test_every_tool_is_documented_with_its_arguments(agent):
    manual = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)\((.*?)\)` \|", manual, re.MULTILINE)
    documented = {name: re.findall(r"\w+", arguments) for name, arguments in rows}
    assert documented == {name: list(tool.input_schema["properties"]) for name, tool in agent.tools().items()}
