import shutil

import pytest

from hermes_web.errors import Conflict, Invalid, Unreadable
from hermes_web.history import revert
from skills import service, timeline
from tests.support.cases import write
from tests.support.shelf import text_of


def sentences(workspace, path):
    return [str(step.sentence) for step in timeline.steps(workspace, path)]


def test_disabling_keeps_comments_and_can_be_undone(home, workspace, shelf):
    before = "# mine\nmodel: x  # fast\nskills:\n  disabled:\n    - old  # broken\n"
    config = write(home, "config.yaml", before)
    shelf.put("a")
    shelf.put("b")
    change = shelf.do("disable", "a", "b")
    assert config.read_text() == f"{before}    - a\n    - b\n"
    assert shelf.states() == {"a": "disabled", "b": "disabled"}
    assert shelf.do("disable", "a") is None
    shelf.apply(revert.revert(workspace.ledger, workspace.log.get(change)))
    assert config.read_text() == before


def test_enabling_clears_every_platform(home, shelf):
    write(home, "config.yaml", "skills:\n  disabled: a\n  platform_disabled:\n    telegram: [a, b]\n")
    assert shelf.put("a").disabled_on == ("telegram",)
    shelf.do("enable", "a")
    assert (shelf["a"].state, shelf["a"].disabled_on, shelf.put("b").disabled_on) == (
        "active",
        (),
        ("telegram",),
    )


def test_counting_is_no_change_and_undoing_a_pin_keeps_later_counts(workspace, shelf):
    shelf.put("node.js")
    change = shelf.do("pin", "node.js")
    shelf.note_usage({"node.js": {**shelf.usage()["node.js"], "use_count": 4}, "new": {"state": "active"}})
    assert workspace.log.latest().id == change
    shelf.apply(revert.revert(workspace.ledger, workspace.log.get(change)))
    assert (shelf["node.js"].usage.pinned, shelf["node.js"].usage.uses) == (False, 4)


def test_a_damaged_usage_file_is_never_written_over(shelf):
    shelf.put("a")
    shelf.write(".usage.json", '{"a": {"use_count": 9')
    with pytest.raises(Unreadable):
        shelf.do("pin", "a")
    shelf.do("archive", "a")
    assert (shelf.states(), shelf.read(".usage.json")) == (
        {".archive/a": "archived"},
        '{"a": {"use_count": 9',
    )


def test_namesakes_are_archived_apart_and_return_to_their_category(shelf):
    shelf.put("fruit/feed", files={"references/a.md": "A"})
    shelf.put("veg/feed", text_of("feed", "Other.\n"))
    before = shelf.tree("fruit")
    shelf.do("archive", "fruit/feed", "veg/feed")
    assert list(shelf.states().values()) == ["archived", "archived"]
    assert shelf.usage()["feed"]["state"] == "archived"
    shelf.do("restore", ".archive/feed")
    assert (shelf.tree("fruit"), shelf.usage()["feed"]["archived_at"]) == (before, None)
    with pytest.raises(Conflict, match="Another skill"):
        shelf.do("restore", "feed")


def test_a_burst_of_archiving_by_hermes_is_taken_back_with_every_category(shelf):
    names = [shelf.put(f"group-{n % 3}/skill-{n}").name for n in range(12)]
    before = shelf.tree()
    (shelf.root / ".archive").mkdir()
    for folder in list(shelf.root.glob("group-*/*")):
        folder.rename(shelf.root / ".archive" / folder.name)
    shelf.do("restore", *names)
    assert shelf.tree() == before


def test_a_linked_skill_is_archived_as_a_link_and_never_deleted(tmp_path, shelf):
    real = write(tmp_path, "repo/graft/SKILL.md", text_of("graft"))
    shelf.put("other")
    (shelf.root / "graft").symlink_to(real.parent)
    with pytest.raises(Invalid, match="link"):
        shelf.do("remove", "graft")
    shelf.do("archive", "graft")
    assert (shelf.root / ".archive/graft").is_symlink()
    assert real.is_file()


def test_a_removed_skill_is_listed_and_comes_back_whole(workspace, shelf):
    shelf.put("garden/water", files={"assets/map.png": b"\x89\0", "inner/SKILL.md": text_of("inner")})
    shelf.put("moved")
    shelf.do("archive", "moved")
    before = shelf.tree()
    shelf.do("remove", "water")
    assert set(shelf.tree("garden")) == {"water/inner/SKILL.md"}
    assert [gone.path for gone in timeline.deleted(workspace)] == ["garden/water"]
    shelf.apply(timeline.bring_back(workspace, [timeline.find_deleted(workspace, "water")]))
    assert (shelf.tree(), timeline.deleted(workspace)) == (before, [])


def test_one_of_the_skills_that_hermes_deleted_comes_back_alone(workspace, shelf):
    shelf.put("old/a")
    shelf.put("old/b")
    shutil.rmtree(shelf.root / "old")
    shelf.apply(timeline.bring_back(workspace, [timeline.find_deleted(workspace, "b")]))
    assert shelf.states() == {"old/b": "active"}


def test_history_follows_moves_and_is_not_handed_to_a_successor(workspace, shelf):
    shelf.put("first")
    shelf.put("water")
    shelf.write("water/SKILL.md", text_of("water", "Two.\n"))
    shelf.apply(service.move(workspace, shelf["water"], "irrigate", "garden"))
    shelf.do("archive", "irrigate")
    shelf.put("water")
    assert sentences(workspace, ".archive/irrigate") == [
        "Archived from garden/irrigate",
        "Moved from water to garden/irrigate",
        "Changed SKILL.md",
        "Created",
    ]
    assert sentences(workspace, "water") == ["Created"]


def test_undo_keeps_later_changes_and_other_skills_of_the_same_change(workspace, shelf):
    shelf.put("a")
    shelf.put("b")
    write(shelf.root, "b/SKILL.md", text_of("b", "Changed.\n"))
    change = shelf.write("a/SKILL.md", text_of("a").replace("soil", "sand"))
    shelf.write("a/SKILL.md", text_of("a").replace("soil", "sand").replace("tap", "valve"))
    shelf.apply(service.move(workspace, shelf["a"], category="garden"))
    shelf.apply(timeline.undo(workspace, shelf["a"], change))
    assert shelf.read("garden/a/SKILL.md") == text_of("a").replace("tap", "valve")
    assert shelf.read("b/SKILL.md") == text_of("b", "Changed.\n")


def test_undoing_an_archiving_moves_the_folder_back_and_revives_it(workspace, shelf):
    shelf.put("garden/a")
    change = shelf.do("archive", "a")
    shelf.apply(timeline.undo(workspace, shelf["a"], change))
    assert (shelf.states(), shelf.usage()["a"]["state"]) == ({"garden/a": "active"}, "active")


def test_one_skill_is_restored_whole_to_any_point(workspace, shelf):
    shelf.put("a", files={"references/old.md": "Old\n"})
    point, before = shelf.record(), shelf.tree("a")
    shelf.apply(service.delete_file(workspace, shelf["a"], "references/old.md"))
    shelf.write("a/scripts/new.sh", "echo\n")
    shelf.apply(service.move(workspace, shelf["a"], "renamed", "garden"))
    shelf.put("b")
    shelf.apply(timeline.roll_back(workspace, shelf["renamed"], point))
    assert (shelf.tree("a"), shelf.states()) == (before, {"a": "active", "b": "active"})
