from tests.support.cases import write
from tests.support.shelf import text_of
from tests.sync.machines import sync_in_turn


def test_deletions_that_arrive_spare_a_linked_project_and_the_machines_settle(pair, tmp_path):
    laptop, desktop = pair
    project = write(tmp_path, "project/SKILL.md", text_of("tool")).parent
    write(project, "thesis.md", "Draft")
    (laptop.home / "skills").mkdir(exist_ok=True)
    (laptop.home / "skills/tool").symlink_to(project)
    sync_in_turn(laptop, desktop)
    for name, remaining in (("thesis.md", "Draft"), ("", None)):
        for file in (desktop.home / "skills/tool").glob(name or "*"):
            file.unlink()
        sync_in_turn(desktop, laptop, desktop)
        assert laptop.text("skills/tool/thesis.md") == desktop.text("skills/tool/thesis.md") == remaining
        settled = [machine.log.latest().id for machine in pair]
        sync_in_turn(laptop, desktop)
        assert [machine.log.latest().id for machine in pair] == settled
        assert sorted(file.name for file in project.iterdir()) == ["SKILL.md", "thesis.md"]
