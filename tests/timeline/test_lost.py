"""Search finds any text that memory once held, and one step brings it back."""

import pytest

from tests.support.cases import write
from tests.support.homes import MEMORY, USER, caught_up, entries_on_disk, record
from tests.timeline.scene import Scene, add, remove

CUT = "Deploys go out on Tuesdays."
WHOLE = f"{CUT} Ask Marguerite first."


def lost_hits(cli, query):
    return [hit for hit in cli.json("search", query)["hits"] if hit["kind"] == "history"]


@pytest.mark.parametrize(
    ("before", "after", "word", "result"),
    [
        (["a", "Keeps bees."], ["a"], "bees", ["a", "Keeps bees."]),
        (["用户对青霉素过敏"], ["Likes jazz."], "青黴素", ["Likes jazz.", "用户对青霉素过敏"]),
        (["SSH port 2222"], ["SSH port 22"], "2222", ["SSH port 22", "SSH port 2222"]),
        (["Keeps bees.", "Rows.", "Knits."], ["New."], "rows", ["New.", "Rows."]),
        ([WHOLE, "a"], [CUT, "a"], "marguerite", [WHOLE, "a"]),
    ],
    ids=["removed", "overwritten", "reworded", "batch", "cut"],
)
def test_a_lost_text_is_found_and_brought_back(home, workspace, cli, before, after, word, result):
    record(workspace, *before)
    record(workspace, *after)
    [hit] = lost_hits(cli, word)
    assert f"memory bring-back {hit['entry']}" in cli("search", word).output
    cli("memory", "bring-back", hit["entry"])
    assert entries_on_disk(home) == result
    assert lost_hits(cli, word) == []
    assert cli.json("memory", "why", hit["text"])["actor"] == "baseline"


def test_an_entry_of_an_unreadable_file_that_was_overwritten_is_found(home, workspace, cli, client):
    write(home, MEMORY, "种子订单每周四发出\n§\n温室每天通风".encode("gbk"))
    caught_up(workspace)
    record(workspace, "new")
    [hit] = client.get("/api/search?q=温室").json()["hits"]
    assert client.get(hit["url"]).status_code == 200
    client.post("/history/memory/past/bring-back", {"entry": hit["entry"]})
    assert entries_on_disk(home) == ["new", "温室每天通风"]


def test_an_entry_lost_before_the_first_run_returns_with_its_author(home, tmp_path, cli):
    scene = Scene(home, tmp_path / "data")
    scene.turn(10, add("Keeps bees."), said="I have two hives.")
    scene.turn(20, remove("bees"))
    scene.record(100, "a")
    scene.workspace.ledger.close()
    [hit] = lost_hits(cli, "bees")
    cli("memory", "bring-back", hit["entry"])
    why = cli.json("memory", "why", "bees")
    assert (why["actor"], why["session_id"], why["request"]) == ("agent", "s1", "I have two hives.")
    assert lost_hits(cli, "bees") == []


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("after:7d", 2),
        ("bees after:7d", 1),
        ("bees before:7d", 0),
        ("bees -before:7d", 1),
        ("bees role:user", 0),
    ],
)
def test_dates_and_words_combine(workspace, cli, query, count):
    record(workspace, "Keeps bees.", "Rows.")
    record(workspace)
    assert len(lost_hits(cli, query)) == count


def test_a_text_returns_to_its_own_file_and_why_finds_it_there(home, workspace, cli):
    record(workspace, "Keeps bees.", path=USER)
    record(workspace, path=USER)
    cli("memory", "bring-back", lost_hits(cli, "bees")[0]["entry"])
    assert entries_on_disk(home, USER) == ["Keeps bees."]
    assert cli.json("memory", "why", "bees")["actor"] == "baseline"
