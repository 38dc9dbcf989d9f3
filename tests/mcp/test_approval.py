import pytest

from hermes_web.mcp import writing
from tests.support.cases import write
from tests.support.hermes import LATEST
from tests.support.homes import entries_on_disk, write_entries
from tests.support.shelf import text_of

APPROVE_ALL = """
from hermes_cli.write_approval_commands import handle_pending_subcommand
from tools.memory_tool import MemoryStore
store = MemoryStore()
store.load_from_disk()
result = [handle_pending_subcommand(name, ["approve", "all"], memory_store=store) for name in given]
"""


@pytest.fixture(autouse=True)
def _approval_on(home):
    write(home, "config.yaml", "memory:\n  write_approval: true\nskills:\n  write_approval: true\n")


@pytest.mark.parametrize("approver", ["inbox", "hermes"])
def test_every_write_waits_until_it_is_approved_here_or_in_hermes(home, agent, shelf, cli, approver):
    write_entries(home, "Forty trees.", "Staging is frozen.")
    shelf.put("garden/water", files={"references/beds.md": "North bed."})
    answers = [
        agent("memory_add", text="用户住在杭州。"),
        agent("memory_replace", entry="Forty", text="Fifty trees."),
        agent("memory_remove", entry="frozen"),
        agent("skill_create", name="jam", text=text_of("jam"), category="kitchen"),
        agent("skill_patch", skill="water", old_text="soil", new_text="sky"),
        agent("skill_patch", skill="water", old_text="North", new_text="South", file="references/beds.md"),
    ]
    assert {answer["status"] for answer in answers} == {"awaiting_approval"}
    assert entries_on_disk(home) == ["Forty trees.", "Staging is frozen."]
    assert [skill.name for skill in shelf.library().skills] == ["water"]
    items = cli.json("inbox", "list")["items"]
    assert {item["id"] for item in items} == {answer["pending"] for answer in answers}
    assert all(item["summary"].startswith("MCP client “Orchard Editor” wants") for item in items)

    if approver == "inbox":
        cli("inbox", "approve", "--all")
    else:
        LATEST.call(home, APPROVE_ALL, ["memory", "skills"])
    assert entries_on_disk(home) == ["Fifty trees.", "用户住在杭州。"]
    assert shelf.read("kitchen/jam/SKILL.md") == text_of("jam")
    assert "Check the sky" in shelf.read("garden/water/SKILL.md")
    assert shelf.read("garden/water/references/beds.md") == "South bed."


def test_what_could_not_be_approved_is_refused_at_once(home, agent):
    assert agent.refused("memory_add", text="x" * 2201)["code"] == "over_limit"
    assert "shelf" in agent.refused("memory_add", text="A fact.", store="archive")["message"]
    assert agent.refused("skill_create", name="jam", text=text_of("jam"), category="a/b")["code"] == "invalid"
    assert not (home / "pending").exists()


def test_a_client_that_insists_cannot_flood_the_inbox(agent, monkeypatch):
    monkeypatch.setattr(writing, "MAX_PENDING", 1)
    assert agent("memory_add", text="A fact.") == agent("memory_add", text="A fact.")
    assert agent.refused("memory_add", text="Another.")["code"] == "over_limit"
