import re

import pytest

from hermes_web.hermes import entries as hermes
from memory import pins, stores
from tests.features.tidy.scene import fill, held, limit, say
from tests.support.cases import write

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
    workspace.ledger.apply(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), "frozen"))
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


def test_the_page_prunes_only_what_it_showed(home, client):
    shown = re.search(r'name="shown" value="(\w+)"', client.get("/tidy/prune/memory/").text)[1]
    assert client.post("/tidy/prune/memory/?aggressive=1", {"shown": shown}).status_code == 409
    assert held(home) == ALL
    client.post("/tidy/prune/memory/", {"shown": shown})
    assert held(home) == [RULE, USED, QUIET]
