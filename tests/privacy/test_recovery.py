import shutil

import pytest

from hermes_web.inbox import queue
from hermes_web.privacy import recovery
from skills import records
from tests.support.cases import write
from tests.support.homes import USER, entries_on_disk, record, write_entries


def skill(name, body="Do it."):
    return f"---\nname: {name}\ndescription: Does {name}.\n---\n\n{body}\n"


def ship(home, body):
    write(home, "skills/shipped/SKILL.md", text := skill("shipped", body))
    write(home, "skills/.bundled_manifest", f"shipped:{records.checksum({'SKILL.md': text.encode()})}\n")


@pytest.fixture
def wiped(home, workspace):
    write_entries(home, "Allergic to peanuts.", path=USER)
    write(home, "config.yaml", "memory:\n  memory_char_limit: 3000\n")
    write(home, "SOUL.md", "My own soul.")
    write(home, "skills/shipped/old.md", "Dropped by the next release.")
    for name in ("mine", "rewritten", "shipped"):
        write(home, f"skills/{name}/SKILL.md", skill(name))
    record(workspace, "Deploys go out on Tuesdays.", "Never force-push.")
    shutil.rmtree(home)
    write(home, "config.yaml", "model: new\nmemory:\n  memory_char_limit: 2200\n")
    write(home, "SOUL.md", "# Hermes Agent Persona\n\n<!--\nEdit me.\n-->\n")
    ship(home, "A newer release.")


@pytest.mark.parametrize("is_seen_at_once", [True, False])
def test_recover_brings_back_what_was_lost_and_keeps_what_came_since(
    wiped, home, workspace, cli, is_seen_at_once
):
    if is_seen_at_once:
        workspace.ledger.catch_up()
    write_entries(home, "Allergic to cats.", path=USER)
    write(home, "skills/rewritten/SKILL.md", skill("rewritten", "Written since."))
    assert "home_wiped" in [item["kind"] for item in cli.json("inbox", "list")["items"]]
    assert "home_wiped" in cli("doctor", "--check", "history", "--json").stdout

    assert "skills/rewritten/SKILL.md" in cli.json("recover")["kept"]
    assert entries_on_disk(home) == ["Deploys go out on Tuesdays.", "Never force-push."]
    assert set(entries_on_disk(home, USER)) == {"Allergic to peanuts.", "Allergic to cats."}
    assert (home / "SOUL.md").read_text() == "My own soul."
    assert (home / "config.yaml").read_text() == "model: new\nmemory:\n  memory_char_limit: 3000\n"
    assert (home / "skills/mine/SKILL.md").exists()
    assert "Written since." in (home / "skills/rewritten/SKILL.md").read_text()
    assert "A newer release." in (home / "skills/shipped/SKILL.md").read_text()
    assert not (home / "skills/shipped/old.md").exists()

    cli("memory", "remove", "Never force-push.")
    assert cli.json("recover", status=1)["error"]["code"] == "conflict"


@pytest.mark.parametrize("verb", ["undo", "keep"])
def test_the_offer_in_the_inbox_is_taken_or_left_once(wiped, home, workspace, cli, verb):
    [item] = [item for item in cli.json("inbox", "list")["items"] if item["kind"] == "home_wiped"]
    cli("inbox", verb, item["id"])
    assert (home / "skills/mine").exists() == (verb == "undo")
    assert not queue.waiting(workspace)


def test_a_rollback_that_only_lacks_the_newest_skills_is_noticed(home, workspace):
    for name in "abcdef":
        write(home, f"skills/{name}/SKILL.md", skill(name))
        workspace.ledger.catch_up()
    for name in "ef":
        shutil.rmtree(home / "skills" / name)
    assert recovery.offer(workspace).paths == ["skills/e/SKILL.md", "skills/f/SKILL.md"]


def test_ordinary_rewriting_of_memory_is_not_taken_for_a_wipe(workspace):
    record(workspace, "one", "two", "three", "four")
    for entries in (("one", "two", "three"), ("one", "two"), ("All of it, in short.",)):
        record(workspace, *entries)
        assert recovery.pending(workspace) is None
