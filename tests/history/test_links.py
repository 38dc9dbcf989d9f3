"""No plan deletes through a link that leaves the home."""

import pytest

from hermes_web.errors import Invalid
from hermes_web.history import revert
from hermes_web.history.journal import Journal
from hermes_web.history.plan import Edit, Move, Plan
from hermes_web.saving import save
from tests.support.cases import write
from tests.support.shelf import text_of


@pytest.fixture
def project(tmp_path, shelf):
    shelf.put("own")
    write(tmp_path, "project/tool/SKILL.md", text_of("tool"))
    write(tmp_path, "project/tool/src/main.py", "print(1)")
    return tmp_path / "project"


def names(folder):
    return sorted(file.name for file in folder.rglob("*") if file.is_file())


def undo(workspace, change_id):
    return save(workspace, revert.revert(workspace.ledger, workspace.log.get(change_id)))


def left_alone(saved):
    return " ".join(str(warning.message) for warning in saved.warnings if warning.code == "left_alone")


@pytest.mark.parametrize("linked", ["tool", "."], ids=["skill", "category"])
@pytest.mark.parametrize("going_back", ["undo", "restore"])
def test_going_back_to_before_a_link_removes_only_the_link(workspace, shelf, project, linked, going_back):
    before = workspace.log.latest()
    (shelf.root / "link").symlink_to(project / linked)
    added = shelf.record()
    write(project, "tool/thesis.md", "Draft")
    if going_back == "undo":
        saved = undo(workspace, added)
    else:
        saved = save(workspace, revert.restore(workspace.ledger, before))
    assert names(project) == ["SKILL.md", "main.py", "thesis.md"]
    assert not (shelf.root / "link").is_symlink()
    assert str((project / linked).resolve()) in left_alone(saved)
    assert shelf.record() == saved.change_id


def test_one_file_behind_a_link_stays_and_is_named(workspace, shelf, project):
    (shelf.root / "tool").symlink_to(project / "tool")
    shelf.record()
    saved = undo(workspace, shelf.write("tool/thesis.md", "Draft"))
    assert (saved.change_id, "thesis.md" in names(project)) == (None, True)
    assert "Left in place: skills/tool/thesis.md" in left_alone(saved)
    with pytest.raises(Invalid, match="outside the home"):
        save(workspace, Plan([Edit("skills/tool/thesis.md", b"Draft", None)]), dry_run=True)


def test_a_folder_is_not_moved_out_from_behind_a_link(workspace, shelf, project):
    (shelf.root / "team").symlink_to(project)
    with pytest.raises(Invalid, match="outside the home"):
        save(workspace, Plan(moves=[Move("skills/team/tool", "skills/.archive/tool")]))
    assert names(project) == ["SKILL.md", "main.py"]


def test_a_linked_skills_folder_keeps_its_link_and_its_skills(tmp_path, workspace, shelf):
    shelf.put("own")
    shelf.root.rename(tmp_path / "shared")
    shelf.root.symlink_to(tmp_path / "shared")
    saved = undo(workspace, shelf.write("other/SKILL.md", text_of("other")))
    assert "skills/other/SKILL.md" in left_alone(saved)
    assert shelf.states() == {"own": "active", "other": "active"}


def test_a_memory_file_behind_a_link_is_emptied_instead(tmp_path, home, workspace, shelf):
    write(home, "memories/MEMORY.md", "A fact.")
    (home / "memories").rename(tmp_path / "cloud")
    (home / "memories").symlink_to(tmp_path / "cloud")
    shelf.record()
    write(home, "memories/USER.md", "Likes tea.")
    undo(workspace, shelf.record())
    assert (tmp_path / "cloud/USER.md").read_bytes() == b""


def test_undoing_an_alias_leaves_the_skill_that_it_names(workspace, shelf):
    shelf.put("own")
    (shelf.root / "alias").symlink_to("own")
    undo(workspace, shelf.record())
    assert shelf.states() == {"own": "active"}


def test_an_interrupted_removal_of_a_link_is_finished(workspace, shelf, project, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    (shelf.root / "tool").symlink_to(project / "tool")
    added = shelf.record()
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "perform", killed)
        with pytest.raises(KeyboardInterrupt):
            undo(workspace, added)
    assert workspace.log.get(shelf.record()).action == "revert"
    assert ((shelf.root / "tool").is_symlink(), names(project)) == (False, ["SKILL.md", "main.py"])
