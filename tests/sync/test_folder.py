"""Syncing through a plain folder, as in a shared or cloud drive, without knowing git."""

import shutil
import stat
import sys

import pytest

from hermes_web.errors import Invalid
from hermes_web.history.remote import TransferFailed
from hermes_web.privacy import forget
from hermes_web.sync import service, settings
from tests.support.cases import write
from tests.support.homes import entries_on_disk, write_entries
from tests.sync.machines import CHANGES, git, sync_in_turn


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "我的 网盘").mkdir()
    return tmp_path / "我的 网盘" / "hermes sync"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def set_up(workspace, folder, group=""):
    return str(service.set_up(workspace, settings.validate(workspace, str(folder), "", group, 0)))


def test_the_command_makes_the_folder_and_a_second_machine_joins(home, cli, machine, remote):
    write_entries(home, "from here")
    cli("sync", "setup", remote, "--dry-run")
    assert not remote.exists()
    assert "still empty" in cli("sync", "setup", f'"{remote}"').output
    cli("sync")
    other = machine("other")
    other.record("from there")
    other.sync()
    cli("sync")
    assert sorted(entries_on_disk(home)) == sorted(other.entries()) == ["from here", "from there"]


def test_the_page_makes_the_folder_but_not_from_a_relative_path(client, remote, monkeypatch):
    monkeypatch.chdir(remote.parent)
    assert "full path" in client.post("/settings/sync/", {"remote": remote.name}).text
    assert not remote.exists()
    assert "still empty" in client.post("/settings/sync/", {"remote": str(remote)}, follow=True).text


def test_the_tilde_of_a_chinese_keyboard_means_the_users_folder(client, remote, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(remote.parent))
    assert "still empty" in client.post("/settings/sync/", {"remote": f"～/{remote.name}"}, follow=True).text
    assert remote.is_dir()


def test_a_folder_with_only_the_systems_files_counts_as_empty(workspace, remote):
    kept = [write(remote, name, "x") for name in (".DS_Store", "Desktop.ini", ".stfolder/marker")]
    set_up(workspace, remote)
    assert service.sync(workspace).held == []
    assert [path.read_text() for path in kept] == ["x"] * 3
    assert sys.platform == "win32" or stat.S_IMODE((remote / "objects").stat().st_mode) == 0o700


@pytest.mark.parametrize("name", ["taxes.pdf", "config", "HEAD", "objects/teapot.stl", ".secret"])
def test_a_folder_with_other_things_is_left_as_it_is(workspace, remote, name):
    write(remote, name, "mine")
    before = contents(remote)
    with pytest.raises(Invalid, match="other things"):
        set_up(workspace, remote)
    assert (contents(remote), settings.read(workspace)) == (before, None)


def test_no_folder_is_made_on_a_missing_drive_over_a_file_or_in_the_home(workspace, home, remote):
    for folder, cause in [
        (remote / "deeper", "drive is connected"),
        (write(remote.parent, "notes", "mine"), "is a file"),
        (home / "sync", "belongs to Hermes"),
        (workspace.folder / "sync", "belongs to Hermes"),
    ]:
        with pytest.raises(Invalid, match=cause):
            set_up(workspace, folder)
        assert not folder.is_dir()


def test_a_folder_that_went_missing_is_not_made_again(pair, remote):
    shutil.rmtree(remote)
    set_up(pair[0].workspace, remote)
    with pytest.raises(TransferFailed, match="connect the drive"):
        pair[0].sync()
    assert not remote.exists()


def test_setting_up_says_whether_this_home_joins_the_others(pair, workspace, remote):
    assert "also holds: default" in set_up(workspace, remote, "work")
    assert "joins" in set_up(workspace, remote)


@pytest.mark.parametrize("name", ["desktop.ini", ".DS_Store", "changes (conflicted copy)"])
def test_files_that_a_drive_drops_into_every_folder_do_not_stop_sync(pair, remote, name):
    laptop, desktop = pair
    for folder in [path for path in remote.rglob("*") if path.is_dir()]:
        write(folder, name, "[.ShellClassInfo]\n")
    laptop.record("first", "port 22", "last", "new")
    sync_in_turn(laptop, desktop)
    assert desktop.entries() == laptop.entries()


def test_a_forgotten_text_leaves_the_folder_despite_a_drives_copy_of_the_old_history(pair, remote):
    laptop, _ = pair
    laptop.record("first", "port 22", "last", "Client is Northwind")
    laptop.sync()
    shutil.copy(remote / "refs/heads" / CHANGES, remote / f"refs/heads/{CHANGES}-LAPTOP")
    write(remote, "refs/desktop.ini", "[.ShellClassInfo]\n")
    forget.forget(laptop.workspace, ["Northwind"])
    laptop.sync(replace_history=True)
    assert b"Northwind" not in git(remote, "cat-file", "--batch-all-objects", "--batch")


def test_changes_that_the_drive_has_half_copied_are_waited_for(pair, remote, tmp_path):
    laptop, desktop = pair
    shutil.copytree(remote / "objects", tmp_path / "early")
    laptop.record("first", "last", "new")
    laptop.sync()
    (remote / "objects").rename(tmp_path / "late")
    (tmp_path / "early").rename(remote / "objects")
    with pytest.raises(TransferFailed, match="still copying"):
        desktop.sync()
    shutil.copytree(tmp_path / "late", remote / "objects", dirs_exist_ok=True, ignore=already_in(remote))
    desktop.sync()
    assert desktop.entries() == ["first", "last", "new"]


def already_in(remote):
    return lambda folder, names: [name for name in names if any(remote.glob(f"objects/*/{name}"))]


def test_nothing_is_lost_when_the_drive_keeps_one_of_two_syncs_made_at_once(pair, remote, tmp_path):
    laptop, desktop = pair
    shutil.copytree(remote / "refs", tmp_path / "refs")
    laptop.record("first", "port 22", "last", "from the laptop")
    laptop.sync()
    shutil.copytree(tmp_path / "refs", remote / "refs", dirs_exist_ok=True)
    desktop.record("first", "port 22", "last", "from the desktop")
    sync_in_turn(desktop, laptop, desktop)
    assert {"from the laptop", "from the desktop"} <= set(laptop.entries()) == set(desktop.entries())


def test_a_conflict_names_the_machine_that_made_the_other_version(pair, machine):
    laptop, desktop = pair
    study = machine("study")
    study.sync()
    desktop.record("first", "port 2", "last")
    laptop.record("first", "port 1", "last", "unrelated")
    sync_in_turn(desktop, study)
    study.record("first", "port 2", "last", "later")
    sync_in_turn(study, laptop)
    [item] = laptop.held()
    assert list(map(str, item.review.differences.versions)) == ["This machine (laptop)", "desktop"]
