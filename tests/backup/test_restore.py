import shutil
import zipfile

import pytest

from hermes_web.backup import restoring
from hermes_web.backup.archive import open_backup
from hermes_web.errors import Conflict
from hermes_web.history import facts, rewrite
from hermes_web.history.tombstones import Tombstones
from tests.backup.homes import KEY


def test_a_missing_home_gets_the_same_bytes_history_and_facts(here, there, tmp_path):
    with here.workspace() as workspace:
        workspace.ledger.record_facts([facts.Fact("mark", here.changes()[0]["id"], {"as": "kept"})])
    here("backup", "create", tmp_path / "b.zip")
    assert there("backup", "restore", tmp_path / "b.zip", "--yes")["history"]
    assert there.files() == here.files()
    assert there.changes() == here.changes()
    assert there.refs() == here.refs()
    assert facts.FACTS_REF in there.refs()
    assert there("memory", "list")["memory"]["limit"] == 3000
    assert not list(there.data.glob("*/backup-*")) + list(there.data.glob("*/history-set-aside-*"))


def test_no_credential_is_in_the_archive_or_its_history(there, archive):
    with zipfile.ZipFile(archive) as opened:
        assert not [name for name in opened.namelist() if KEY.encode() in opened.read(name)]
        assert "files/config.yaml" not in opened.namelist()
    assert archive.stat().st_mode & 0o077 == 0
    there("backup", "restore", archive, "--yes")
    with there.workspace() as workspace:
        assert not list(rewrite.find_versions(workspace.ledger.path, Tombstones.of([KEY]).scrubber()))


def test_a_backup_does_not_replace_a_file_unasked(here, archive):
    assert here("backup", "create", archive, status=1)["error"]["code"] == "conflict"
    assert here("backup", "create", here.home / ".env", "--overwrite", status=1)["error"]["code"] == "invalid"
    assert here("backup", "create", archive, "--overwrite")["changes"] == 4


def test_over_its_own_home_it_is_one_change_that_can_be_undone(here, archive):
    then = here.files()
    here("memory", "remove", "kettle")
    shutil.rmtree(here.home / "skills/home/tea/scripts")
    here.write("memories/later.md", "A later shelf.")
    now, count = here.files(), len(here.changes())
    restored = here("backup", "restore", archive, "--yes")
    assert (here.files(), len(here.changes())) == (then, count + 1)
    assert KEY in (here.home / "config.yaml").read_text()
    here("history", "revert", restored["change"])
    assert here.files() == now


def test_nothing_happens_in_a_dry_run_or_without_a_yes(there, archive):
    assert "SOUL.md" in there("backup", "restore", archive, "--dry-run")["paths"]
    assert there("backup", "restore", archive, status=1)["error"]["code"] == "not_confirmed"
    assert not there.home.exists()
    assert there.changes() == []


def test_a_fresh_install_takes_the_history_and_can_still_undo(here, there, archive):
    there.write("SOUL.md", "The persona that Hermes ships.")
    fresh = there.files()
    restored = there("backup", "restore", archive, "--yes")
    assert there.files() == here.files()
    assert there.changes()[-4:] == here.changes()
    there("history", "revert", restored["change"])
    assert there.files() == fresh


def test_a_history_of_its_own_stays_unless_the_user_sets_it_aside(here, there, archive):
    there.write("SOUL.md", "Another persona.")
    own = there("memory", "add", "Only here.")["change"]
    assert not there("backup", "restore", archive, "--yes")["history"]
    assert there.files() == here.files()
    assert own in [change["id"] for change in there.changes()]
    taken = there("backup", "restore", archive, "--yes", "--take-history")
    assert there.changes() == here.changes()
    assert any(
        taken["old_history"] in finding["message"]
        for finding in there("doctor", "--check", "history")["findings"]
    )


def test_a_deleted_home_comes_back_and_keeps_its_later_history(here, archive):
    then = here.files()
    later = here("memory", "add", "After the backup.")["change"]
    shutil.rmtree(here.home)
    here("backup", "restore", archive, "--yes")
    assert here.files() == then
    assert later in [change["id"] for change in here.changes()]


@pytest.mark.parametrize("lost", ["objects", "refs/heads/main"])
def test_it_is_the_way_back_from_a_damaged_history(here, archive, lost):
    before = here.changes()
    here("memory", "add", "After the backup.")
    today = here.files()
    (damaged,) = here.data.glob(f"*/history.git/{lost}")
    for file in [damaged] if damaged.is_file() else list(damaged.glob("??/*")):
        file.unlink()
        file.write_bytes(b"junk")
    findings = here("doctor", "--check", "history", status=1)["findings"]
    assert "backup restore FILE --history-only" in findings[-1]["message"]
    assert here("backup", "create", archive, "--overwrite", status=1)["error"]["code"] == "unavailable"
    assert here("backup", "restore", archive, "--history-only", "--yes")["old_history"]
    assert here.files() == today
    assert here.changes()[1:] == before
    here("doctor", "--check", "history")


@pytest.mark.parametrize("flags", [(), ("--take-history",)])
def test_text_forgotten_since_does_not_come_back(there, archive, flags):
    there.write("SOUL.md", "Another persona.")
    there("memory", "add", "Only here.")
    stones = Tombstones.of(["in the kitchen"])
    with there.workspace() as workspace:
        workspace.ledger.rewrite(stones)
    assert "forgotten" in there("backup", "restore", archive, "--yes", *flags)["warnings"][0]
    memory = (there.home / "memories/MEMORY.md").read_text(encoding="utf-8")
    assert "The kettle is" in memory
    assert "kitchen" not in memory
    with there.workspace() as workspace:
        assert not list(rewrite.find_versions(workspace.ledger.path, stones.scrubber()))
    assert "tombstones" in there.refs()


def test_a_preview_from_before_a_forget_is_refused(here, archive):
    here("memory", "remove", "kettle")
    with here.workspace() as workspace, open_backup(workspace, archive) as backup:
        seen = restoring.preview(workspace, backup)
        workspace.ledger.rewrite(Tombstones.of(["in the kitchen"]))
        with pytest.raises(Conflict):
            restoring.restore(workspace, seen, restoring.Choices())


def test_what_the_agent_writes_after_the_preview_is_kept(here, archive):
    here("memory", "remove", "kettle")
    with here.workspace() as workspace, open_backup(workspace, archive) as backup:
        seen = restoring.preview(workspace, backup)
        here("memory", "add", "Written meanwhile.")
        restoring.restore(workspace, seen, restoring.Choices())
    assert len(here("memory", "list")["memory"]["entries"]) == 3


def test_history_follows_a_moved_home_and_its_profiles(here, tmp_path):
    here.write("profiles/work/memories/MEMORY.md", "At work.")
    here("--profile", "work", "memory", "add", "More.")
    old, before = here.home, (here.changes(), here("--profile", "work", "history", "list"))
    here.home = shutil.copytree(old, tmp_path / "moved")
    assert here("backup", "follow", old, status=1)["error"]["code"] == "conflict"
    shutil.rmtree(old)
    assert "history_without_home" in [f["code"] for f in here("doctor", "--check", "history")["findings"]]
    assert len(here("backup", "follow", old)["followed"]) == 2
    assert (here.changes(), here("--profile", "work", "history", "list")) == before
    assert here("backup", "follow", old, status=1)["error"]["code"] == "not_found"


def test_text_forgotten_after_a_move_does_not_follow(here, cli, tmp_path):
    old, here.home = here.home, here.home.rename(tmp_path / "moved")
    cli("--home", here.home, "forget", "--yes", stdin="kettle is in the attic\n")
    here("backup", "follow", old)
    assert len(here.changes()) == 4
    with here.workspace() as workspace:
        assert not list(
            rewrite.find_versions(workspace.ledger.path, Tombstones.of(["in the attic"]).scrubber())
        )
