"""Machines whose file systems differ. Linux plays each part."""

import stat
from pathlib import Path

import pytest

from hermes_web.history import portability
from hermes_web.history.remote import TransferFailed
from tests.sync.machines import CHANGES, Machine, everything_in, git, sync_in_turn

SCRIPT = "skills/tool/run.sh"


def reasons(machine):
    return " ".join(str(held.refusal) for held in machine.sync().held)


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("skills/Notes/SKILL.md", "skills/Notes and skills/notes"),
        ("skills/notes/a:b?.txt", "skills/notes/a:b?.txt"),
    ],
)
def test_a_name_that_not_every_machine_can_hold_is_held_both_ways(pair, remote, tmp_path, path, named):
    laptop, desktop = pair
    laptop.write("skills/notes/SKILL.md", "Take notes.")
    sync_in_turn(laptop, desktop)
    laptop.write(path, "Made on Linux")
    laptop.write("SOUL.md", "Be brief.")
    assert named in reasons(laptop)
    assert b"Made on Linux" not in everything_in(remote)

    git(tmp_path, "clone", "--branch", CHANGES, remote, "clone")
    (tmp_path / "clone" / path).parent.mkdir(exist_ok=True)
    (tmp_path / "clone" / path).write_text("Pushed by an earlier release")
    for command in (["add", "."], ["commit", "-m", "Add"], ["push"]):
        git(tmp_path / "clone", *command)
    assert named in reasons(desktop)
    assert (desktop.text(path), desktop.text("SOUL.md")) == (None, "Be brief.")


def test_a_change_of_case_alone_is_held_only_where_it_would_delete_the_file(pair, monkeypatch):
    laptop, desktop = pair
    laptop.write("skills/notes/SKILL.md", "Take notes.")
    sync_in_turn(laptop, desktop)
    (laptop.home / "skills/notes").rename(laptop.home / "skills/Notes")
    assert reasons(laptop) == ""
    with monkeypatch.context() as macos:
        macos.setattr(portability, "ignores_case", lambda root: True)
        assert "skills/Notes and skills/notes" in reasons(desktop)
        assert desktop.text("skills/notes/SKILL.md") == "Take notes."
    assert reasons(desktop) == ""
    assert desktop.text("skills/Notes/SKILL.md") == "Take notes."


def test_a_disk_without_the_executable_bit_neither_records_nor_sends_its_loss(pair, monkeypatch):
    laptop, desktop = pair
    laptop.write("skills/tool/SKILL.md", "Run it.")
    laptop.write(SCRIPT, "echo one")
    (laptop.home / SCRIPT).chmod(0o700)
    laptop.sync()
    chmod = Path.chmod
    monkeypatch.setattr(
        Path, "chmod", lambda path, mode: None if "desktop" in path.parts else chmod(path, mode)
    )
    desktop.sync()
    assert not (desktop.home / SCRIPT).stat().st_mode & stat.S_IXUSR
    assert desktop.sync().sent == []

    desktop.write(SCRIPT, "echo two")
    (desktop.home / SCRIPT).rename(desktop.home / "skills/tool/go.sh")
    sync_in_turn(desktop, laptop)
    assert laptop.text("skills/tool/go.sh") == "echo two"
    assert (laptop.home / "skills/tool/go.sh").stat().st_mode & stat.S_IXUSR


def test_a_sha256_remote_is_named_as_such(tmp_path):
    git(tmp_path, "init", "--bare", "--object-format=sha256", "new.git")
    laptop = Machine(tmp_path / "laptop", tmp_path / "new.git")
    laptop.record("first")
    with pytest.raises(TransferFailed, match="SHA-256"):
        laptop.sync()
    laptop.ledger.close()
