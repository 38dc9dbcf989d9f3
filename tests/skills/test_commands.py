import pytest

from hermes_web.text.secrets import MASK
from skills.layout import LISTED_CHARS
from tests.skills.test_pages import KEY
from tests.support.shelf import days_ago, text_of


@pytest.fixture
def water(shelf):
    return shelf.put("garden/water", files={"references/soil.md": "Loam.\n"})


def states(cli, *flags):
    return {skill["path"]: skill["state"] for skill in cli.json("skills", "list", *flags)["skills"]}


def test_a_skill_is_created_shown_and_checked(cli):
    assert "No skills yet" in cli("skills", "list").stdout
    created = cli.json("skills", "new", "water", "--description", "Use when: dry", "--category", "garden")
    assert [warning["code"] for warning in created["warnings"]] == ["restart"]
    assert cli.json("skills", "show", "water")["index_line"] == "- water: Use when: dry"
    assert "## Pitfalls" in cli("skills", "show", "garden/water").stdout
    assert "Errors: 0. Warnings: 0." in cli("skills", "check").stdout
    assert cli.json("skills", "new", "water", status=1)["error"]["code"] == "conflict"


def test_a_missed_skill_fails_the_check_until_it_is_repaired(cli, shelf):
    shelf.write("water.md", text_of("water"))
    assert "Hermes lists only folders" in cli("skills", "list").stdout
    assert cli.json("skills", "check", status=1)["skills"][0]["problems"][0]["code"] == "flat"
    cli("skills", "repair", "water")
    assert states(cli) == {"water": "active"}


def test_a_shared_name_asks_for_a_path(cli, shelf, water):
    shelf.put("kitchen/water")
    assert cli.json("skills", "archive", "water", status=1)["error"]["code"] == "ambiguous"
    assert cli.json("skills", "show", "nothing", status=1)["error"]["code"] == "not_found"
    assert states(cli, "--query", "loam") == {"garden/water": "active"}


def test_disabling_keeps_comments_and_can_be_undone(cli, home, water):
    config = home / "config.yaml"
    config.write_text("# Mine\nskills:\n  disabled: []  # none yet\n")
    change = cli.json("skills", "disable", "water")["change"]
    assert states(cli) == {"garden/water": "disabled"}
    assert "# none yet" in config.read_text()
    cli("history", "revert", change)
    assert states(cli) == {"garden/water": "active"}


@pytest.mark.parametrize("verb", ["archive", "remove"])
def test_restore_brings_a_skill_back_to_its_category(cli, shelf, water, verb):
    before = shelf.tree()
    cli("skills", verb, "water", "--dry-run")
    assert shelf.tree() == before
    cli("skills", verb, "water")
    assert states(cli) == {}
    assert len(states(cli, "--all")) + len(cli.json("skills", "deleted")["skills"]) == 1
    cli("skills", "restore", "water")
    assert shelf.tree() == before


def test_files_are_put_renamed_and_deleted_and_the_skill_moved(cli, shelf, water):
    cli("skills", "put", "water", "a.md", "-", stdin="New.\n")
    cli("skills", "put", "water", "SKILL.md", "-", "--overwrite", stdin="No header.\n", status=1)
    cli("skills", "rename-file", "water", "a.md", "references/a.md")
    cli("skills", "delete-file", "water", "references/soil.md")
    cli("skills", "move", "water", "--category", "")
    assert shelf.tree() == {"water/SKILL.md": text_of("water").encode(), "water/references/a.md": b"New.\n"}


def test_an_undo_that_conflicts_needs_a_choice_and_a_rollback_does_not(cli, shelf, water):
    for word in ("sand", "clay"):
        shelf.write("garden/water/SKILL.md", text_of("water").replace("soil", word))
    clay, sand, _ = (change["id"] for change in cli.json("skills", "history", "water")["changes"])
    assert "+ 1. Check the clay." in cli("skills", "history", "water", "--diff").stdout
    assert cli.json("skills", "undo", "water", sand, status=1)["error"]["code"] == "conflict"
    cli("skills", "undo", "water", sand, "--keep", "wanted")
    assert shelf.read("garden/water/SKILL.md") == text_of("water")
    cli("skills", "rollback", "water", clay[:8])
    assert "clay" in shelf.read("garden/water/SKILL.md")


def test_curate_asks_first_and_spares_a_pinned_skill(cli, shelf, water):
    shelf.put("kept")
    shelf.note_usage(
        {name: {"created_by": "agent", "last_used_at": days_ago(99)} for name in ("water", "kept")}
    )
    cli("skills", "pin", "kept")
    assert [(t["name"], t["to"]) for t in cli.json("skills", "forecast")["transitions"]] == [
        ("water", "archived")
    ]
    assert cli.json("skills", "overlaps")["overlaps"][0]["paths"] == ["garden/water", "kept"]
    assert cli.json("skills", "curate", status=1)["error"]["code"] == "not_confirmed"
    cli("skills", "curate", "--yes")
    assert states(cli, "--all") == {".archive/water": "archived", "kept": "active"}


def test_an_export_imports_again_but_never_over_a_skill(cli, shelf, water, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("skills", "export", "water")
    assert cli.json("skills", "export", "water", status=1)["error"]["code"] == "conflict"
    assert cli.json("skills", "import", "water.zip", status=1)["error"]["code"] == "conflict"
    assert "references/soil.md" in cli("skills", "import", "water.zip", "--name", "copy").stdout
    assert shelf.tree("copy") == {"SKILL.md": text_of("copy").encode(), "references/soil.md": b"Loam.\n"}


def test_a_secret_is_masked_and_stops_an_export(cli, shelf, tmp_path):
    shelf.put("water", text_of("water", f"{KEY}\n"))
    assert KEY not in cli("skills", "show", "water").stdout + cli("skills", "show", "water", "--json").stdout
    assert KEY in cli("skills", "show", "water", "--reveal").stdout
    cli("skills", "export", "water", "-o", tmp_path / "a.zip", status=1)
    assert not (tmp_path / "a.zip").exists()


def test_a_secret_is_masked_where_the_listed_text_is_cut(cli, shelf):
    shelf.put("water", f"{'.' * (LISTED_CHARS - 17)} {KEY}\n")
    (skill,) = cli.json("skills", "list")["skills"]
    assert skill["description"].endswith(f". {MASK}")


def test_an_empty_file_is_not_imported(cli, shelf, tmp_path):
    (tmp_path / "notes.md").touch()
    assert cli.json("skills", "import", tmp_path / "notes.md", status=1)["error"]["code"] == "invalid"
    assert shelf.tree() == {}
