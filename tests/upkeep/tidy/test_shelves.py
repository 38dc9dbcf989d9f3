import pytest

from memory import queries, stores
from tests.support.hermes import LATEST
from tests.upkeep.tidy.scene import KEY, STEPS, fill, held, limit


def test_entries_move_to_a_new_shelf_and_back_while_there_is_room(home, cli):
    fill(home, "One.", "Two.")
    cli("memory", "shelf", "new", "工作")
    cli("memory", "move", "One", "--to", "工作")
    cli("memory", "move", "Two", "--to", "archive")
    assert {s["name"]: s["entries"] for s in cli.json("memory", "shelf", "list")["shelves"]} == {
        "archive": 1,
        "工作": 1,
    }
    assert cli.json("memory", "shelf", "remove", "工作", status=1)["error"]["code"] == "invalid"
    limit(home, 5)
    cli("memory", "move", "One", "--store", "工作", "--to", "memory")
    cli("memory", "move", "Two", "--store", "archive", "--to", "memory", status=1)
    cli("memory", "shelf", "remove", "工作")
    assert (held(home), held(home, "MEMORY-archive.md")) == (["One."], ["Two."])
    assert not (home / "memories/MEMORY-工作.md").exists()


@pytest.mark.parametrize("name", ["", "../x", "a/b", "a b", "x" * 41, "Work", "user", "memory"])
def test_a_bad_or_taken_name_makes_no_shelf(home, cli, name):
    fill(home, "Kept.", file="MEMORY-work.md")
    assert cli.json("memory", "shelf", "new", name, status=1)["error"]["code"] in ("invalid", "conflict")
    assert [file.name for file in home.rglob("*.md")] == ["MEMORY-work.md"]


def test_the_pages_make_a_shelf_and_move_entries_both_ways(home, client):
    def move(store, path, to):
        client.post(f"/memory/{store}/entries/{queries.entry_id(path, 'One.')}/move", {"to": to})

    fill(home, "One.")
    assert 'value="a/b"' in client.post("/tidy/shelves/", {"name": "a/b"}).text
    assert "MEMORY-life.md" in client.post("/tidy/shelves/", {"name": "life"}, follow=True).text
    move("memory", stores.MEMORY, "archive")
    assert (held(home), held(home, "MEMORY-archive.md")) == ([], ["One."])
    move("archive", "memories/MEMORY-archive.md", "memory")
    assert held(home) == ["One."]
    assert "MEMORY-life.md</a>" not in client.post("/tidy/shelves/life/remove", follow=True).text


def test_an_entry_becomes_a_skill_that_hermes_reads_in_one_undoable_change(home, cli):
    fill(home, STEPS, "Kept.")
    change = cli.json("memory", "to-skill", "Release")["change"]
    code = "from tools.skills_tool import skill_view\nresult = json.loads(skill_view('release-steps'))"
    assert STEPS in LATEST.call(home, code)["content"]
    assert held(home) == ["Kept."]
    cli("history", "revert", change)
    assert held(home) == [STEPS, "Kept."]
    assert not (home / "skills/release-steps/SKILL.md").exists()


def test_the_skill_form_keeps_the_entry_when_the_name_is_refused_and_hides_its_secret(home, client):
    text = f"用 {KEY} 发布博客"
    fill(home, text)
    url = f"/tidy/to-skill/memory/{queries.entry_id(stores.MEMORY, text)}/"
    assert KEY not in client.get(url).text
    assert client.post(url, {"name": "发布", "description": "发布博客"}).status_code == 400
    assert held(home) == [text]
    client.post(url, {"name": "blog", "description": "发布博客"})
    assert text in (home / "skills/blog/SKILL.md").read_text(encoding="utf-8")
    assert held(home) == []
