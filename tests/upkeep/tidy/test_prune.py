import re

import pytest
from playwright.sync_api import expect

from hermes_web.hermes import entries as hermes
from memory import pins, stores
from tests.support.cases import write
from tests.upkeep.tidy.scene import fill, held, limit, say

RULE, USED, QUIET, STALE = (
    "Never deploy on a Friday afternoon....",
    "The label printer takes thermal rolls.",
    "The van is shared with a small bakery.",
    "Staging is frozen for tests this week.",
)
ALL = [RULE, USED, QUIET, STALE]


@pytest.fixture(autouse=True)
def _full(home, workspace):
    fill(home, *ALL)
    limit(home, hermes.size(ALL))
    say(workspace, "The label printer is out of rolls", -1)


def test_prune_archives_the_least_important_until_the_file_is_under_its_target(home, cli):
    assert cli("memory", "prune", "--yes").stdout.endswith("Pruned 1 entries, retained 3\n")
    assert cli("memory", "prune").stdout.endswith("Pruned 0 entries, retained 3\n")
    answer = cli.json("memory", "prune", "--aggressive", "--yes")
    assert (answer["pruned"], answer["retained"]) == (1, 2)
    assert (held(home), held(home, "MEMORY-archive.md")) == ([RULE, USED], [STALE, QUIET])
    cli("history", "revert", answer["change"])
    assert held(home) == [RULE, USED, QUIET]


def test_prune_previews_and_changes_nothing_without_a_yes(home, cli):
    assert STALE in cli("memory", "prune", status=1).stdout
    assert cli.json("memory", "prune", status=1)["error"]["code"] == "not_confirmed"
    assert cli.json("memory", "prune", "--dry-run")["pruned"] == 1
    assert held(home) == ALL


def test_rules_go_last_and_pins_never_and_both_are_said(home, workspace, cli):
    workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), "frozen"))
    limit(home, 40)
    answer = cli.json("memory", "prune", "--yes")
    assert (held(home), held(home, "MEMORY-archive.md")) == ([STALE], [QUIET, USED, RULE])
    assert [warning["code"] for warning in answer["warnings"]] == ["vital", "target_missed"]


def test_nothing_is_pruned_into_an_archive_that_cannot_be_read(home, cli):
    write(home, "memories/MEMORY-archive.md", "旧的条目".encode("gbk"))
    assert cli.json("memory", "prune", "--yes", status=1)["error"]["code"] == "unreadable"
    assert held(home) == ALL


def test_an_archive_in_the_root_is_used_and_a_shelf_is_not_pruned(home, cli):
    write(home, "MEMORY-archive.md", "Old.")
    cli("memory", "prune", "--yes")
    assert held(home, "../MEMORY-archive.md") == ["Old.", STALE]
    assert cli.json("memory", "prune", "--store", "archive", status=1)["error"]["code"] == "invalid"


def token(response):
    return {"confirmation": re.search(r'name="confirmation" value="([^"]+)"', response.text)[1]}


def test_the_page_prunes_only_what_it_showed(home, client):
    shown = token(client.get("/tidy/prune/memory/"))
    assert client.post("/tidy/prune/memory/?aggressive=1", shown).status_code == 409
    assert held(home) == ALL
    client.post("/tidy/prune/memory/", token(client.get("/tidy/prune/memory/")))
    assert held(home) == [RULE, USED, QUIET]


TIED = [
    "Не отправляй ничего в общий канал",
    "Row one of the orchard was mown.",
    "The well pump is painted green..",
]


@pytest.mark.parametrize("tied", [TIED, TIED[::-1]])
def test_a_tie_is_left_to_the_user_whatever_the_order_of_the_file(home, cli, tied):
    fill(home, *tied, STALE)
    limit(home, 120)
    answer = cli.json("memory", "prune", "--yes")
    assert (held(home), len(answer["tied"])) == (tied, 3)
    assert [warning["code"] for warning in answer["warnings"]] == ["tied"]
    assert "--choose" in cli("memory", "prune", "--dry-run").stdout
    answer = cli.json("memory", "prune", "--choose", "mown", "--yes")
    assert (answer["tied"], answer["warnings"]) == ([], [])
    assert held(home, "MEMORY-archive.md") == [STALE, TIED[1]]


def test_the_page_lets_the_user_choose_among_tied_entries(home, serve, browse):
    fill(home, *TIED)
    limit(home, 120)
    page = browse(serve(), "/tidy/prune/memory/")
    expect(page.get_by_text("cannot be ranked")).to_be_visible()
    page.get_by_role("button", name="Move to the archive").click()
    expect(page.get_by_text("Tick the entries")).to_be_visible()
    page.locator(".entry", has_text="mown").get_by_role("checkbox").check()
    page.get_by_role("button", name="Move to the archive").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert held(home, "MEMORY-archive.md") == [TIED[1]]
