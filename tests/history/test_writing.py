import errno
import os
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_web import fs
from hermes_web.errors import Busy, Conflict, Unwritable
from hermes_web.history.formats import set_values
from hermes_web.history.plan import Edit, Move, Plan, UnresolvedConflicts
from hermes_web.history.revert import revert
from tests.support.cases import write
from tests.support.homes import KEY, MEMORY, USER, caught_up, entries_on_disk, git, record

SCRIPT = "skills/a/run.sh"


def undo(workspace, change_id):
    return workspace.ledger.run(revert(workspace.ledger, workspace.log.get(change_id))).change_id


@settings(max_examples=25)
@given(data=st.binary(), executable=st.booleans())
def test_bytes_and_the_executable_bit_come_back_exactly(home, workspace, data, executable):
    workspace.ledger.catch_up()
    write(home, SCRIPT, data).chmod(0o700 if executable else 0o600)
    undo(workspace, workspace.ledger.run(Plan([Edit(SCRIPT, data, None)])).change_id)
    assert (home / SCRIPT).read_bytes() == data
    assert bool((home / SCRIPT).stat().st_mode & 0o100) == executable


def test_a_write_keeps_the_mode_and_a_symlink(home, tmp_path, workspace):
    target = write(tmp_path, "vault/memory.md", "a")
    target.chmod(0o664)
    (home / MEMORY).symlink_to(target)
    workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"b")]))
    assert (home / MEMORY).is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"b", 0o664)


def test_what_a_write_replaces_is_recorded_first(home, workspace):
    record(workspace, "a")
    write(home, MEMORY, "not yet seen")
    workspace.ledger.run(Plan([Edit(MEMORY, b"not yet seen", b"mine")]))
    assert [(c.actor, c.events[-1].place.text) for c in workspace.log.changes()] == [
        ("you", "mine"),
        ("outside", "not yet seen"),
        ("baseline", "a"),
    ]


def test_a_preview_and_a_plan_that_changes_nothing_write_nothing(home, workspace):
    first = record(workspace, "a")
    assert [
        revision.after
        for revision in workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"b")]), dry_run=True).revisions
    ] == [b"b"]
    assert workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"a")])).change_id is None
    assert caught_up(workspace) == first


def test_a_conflict_in_one_file_leaves_every_file_of_the_plan_alone(home, workspace):
    write(home, SCRIPT, "theirs")
    with pytest.raises(UnresolvedConflicts):
        workspace.ledger.run(Plan([Edit(USER, None, b"new"), Edit(SCRIPT, b"base", b"ours")]))
    assert not (home / USER).exists()


def test_a_skill_that_the_agent_writes_during_our_save_is_merged(home, workspace, monkeypatch):
    write(home, SCRIPT, "a\nb\nc\n")
    stage, interruptions = fs.write_temporary, ["a\nb\nAGENT\n"]

    def stage_and_interrupt(temporary, *arguments, **options):
        stage(temporary, *arguments, **options)
        if temporary.is_relative_to(home) and interruptions:
            write(home, SCRIPT, interruptions.pop())

    monkeypatch.setattr(fs, "write_temporary", stage_and_interrupt)
    workspace.ledger.run(Plan([Edit(SCRIPT, b"a\nb\nc\n", b"USER\nb\nc\n")]))
    assert (home / SCRIPT).read_text() == "USER\nb\nAGENT\n"
    assert [change.actor for change in workspace.log.changes()] == ["you", "outside", "baseline"]


def test_a_full_disk_refuses_the_write_and_leaves_no_trace(home, workspace, monkeypatch):
    first = record(workspace, "a")
    fsync = os.fsync

    def fail_in_the_home(descriptor):
        if any(os.path.samestat(os.fstat(descriptor), file.stat()) for file in home.rglob("*.tmp")):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_in_the_home)
    with pytest.raises(Unwritable, match="No space left"):
        workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"b")]))
    assert (entries_on_disk(home), list(home.rglob("*.tmp")), caught_up(workspace)) == (["a"], [], first)


def test_a_lock_held_for_ever_ends_in_a_refusal(home, workspace, monkeypatch):
    record(workspace, "a")
    monkeypatch.setattr(fs, "LOCK_TIMEOUT", 0.05)
    with fs.locked(home / f"{MEMORY}.lock"), pytest.raises(Busy, match=r"MEMORY\.md\.lock"):
        workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"b")]))
    assert entries_on_disk(home) == ["a"]
    assert workspace.ledger.run(Plan([Edit(MEMORY, b"a", b"b")])).change_id


def test_threads_that_write_at_once_lose_nothing(home, workspace):
    texts = [f"entry {number}" for number in range(12)]
    plans = [Plan([Edit(MEMORY, None, text.encode())]) for text in texts]
    threads = [threading.Thread(target=workspace.ledger.run, args=[plan]) for plan in plans]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(entries_on_disk(home)) == sorted(texts)
    git(workspace, "fsck", "--strict")


def test_a_move_takes_along_what_history_does_not_hold_and_never_overwrites(home, workspace):
    for path in (SCRIPT, "skills/a/.env", "skills/taken/SKILL.md"):
        write(home, path, "x")
    with pytest.raises(Conflict, match="already exists"):
        workspace.ledger.run(Plan(moves=[Move("skills/a", "skills/taken")]))
    change_id = workspace.ledger.run(Plan(moves=[Move("skills/a", "skills/ops/a")])).change_id
    assert (home / "skills/ops/a/.env").exists()
    undo(workspace, change_id)
    assert sorted(file.name for file in (home / "skills/a").iterdir()) == [".env", "run.sh"]
    assert not (home / "skills/ops").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_undoing_a_setting_changes_that_key_and_no_other_byte(home, workspace, ending):
    text = f"# Mine\nmodel:\n  api_key: {KEY}\nmemory:\n  memory_char_limit: 2200  # default\n".replace(
        "\n", ending
    )
    write(home, "config.yaml", text)
    edit = set_values("config.yaml", workspace.ledger.read("config.yaml"), {"memory.memory_char_limit": 4000})
    change_id = workspace.ledger.run(Plan([edit])).change_id
    assert (home / "config.yaml").read_bytes() == text.replace("2200", "4000").encode()

    write(home, "config.yaml", text.replace("2200", "4000").replace(KEY, "rotated"))
    undo(workspace, change_id)
    assert (home / "config.yaml").read_bytes() == text.replace(KEY, "rotated").encode()
