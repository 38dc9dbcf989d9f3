import os
import shutil

import pytest

from hermes_web.app import wiring
from hermes_web.errors import Invalid, Unavailable, Unreadable
from hermes_web.history import disk
from hermes_web.history.log import Filter
from hermes_web.history.plan import Edit, Plan
from hermes_web.history.recorder import HomeMissing
from tests.support.cases import write
from tests.support.homes import KEY, MEMORY, USER, caught_up, every_object, git, record, recorded_paths

SKILL = "skills/ops/deploy/SKILL.md"


def test_the_first_record_holds_the_allow_list_and_nothing_else(home, workspace):
    tracked = [MEMORY, USER, "memories/MEMORY-work.md", "MEMORY.md", "SOUL.md", SKILL]
    tracked += ["skills/.archive/old/SKILL.md", "skills/ops/deploy/脚本/run me.sh", "hermes-web/notes/a.json"]
    private = [".env", "auth.json", "state.db", "state.db-wal", "logs/agent.log", "sessions/a.json"]
    private += [f"skills/ops/deploy/{name}" for name in (".env", ".ENV.local", "auth.json", ".git/config")]
    private += ["skills/.curator_backups/a.tar", "skills/a/node_modules/b.js", f"{MEMORY}.bak.1"]
    for path in tracked:
        write(home, path, "text")
    for path in private:
        write(home, path, KEY)

    first = caught_up(workspace)

    assert (first.actor, sorted(first.paths)) == ("baseline", sorted(tracked))
    assert KEY.encode() not in every_object(workspace)
    assert not workspace.ledger.path.is_relative_to(home)
    assert workspace.folder.stat().st_mode & 0o777 == 0o700
    git(workspace, "fsck", "--strict")


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "auth.json",
        "state.db",
        "../x.md",
        "skills/../.env",
        "/etc/x",
        "skills/a/.git/hooks/x",
        "logs/a",
    ],
)
def test_a_plan_cannot_name_a_file_outside_the_allow_list(workspace, path):
    with pytest.raises(Invalid):
        workspace.ledger.run(Plan([Edit(path, None, b"x")]))


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", [".env", "auth.json", "config.yaml"])
def test_a_link_does_not_bring_credentials_into_history(home, workspace, link, name):
    write(home, SKILL, "skill")
    link(write(home, name, f"api_key: {KEY}"), home / "skills/ops/deploy/notes.md")
    link(home / name, home / "memories/MEMORY-keys.md")
    (home / "skills/everything").symlink_to(home)

    workspace.ledger.catch_up()

    assert KEY.encode() not in every_object(workspace)
    assert len(workspace.ledger.skipped()) == 3


def test_only_named_settings_of_config_yaml_are_recorded(home, workspace):
    write(
        home,
        "config.yaml",
        f"model:\n  api_key: {KEY}\nmemory:\n  memory_char_limit: 3000\n  provider: {KEY}\n",
    )
    first = caught_up(workspace)
    write(home, "config.yaml", "model:\n  api_key: other\nmemory:\n  memory_char_limit: 3000\n")

    assert caught_up(workspace) == first
    assert KEY.encode() not in every_object(workspace)
    assert b"3000" in git(workspace, "show", "main:config.yaml")


def test_the_users_git_settings_and_hooks_have_no_effect(home, tmp_path, monkeypatch, workspace):
    hook = write(tmp_path, "hooks/reference-transaction", f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
    hook.chmod(0o755)
    settings = f"[core]\nhooksPath = {hook.parent}\nautocrlf = true\n[commit]\ngpgsign = true\n"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path, ".gitconfig", settings)))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    write(home, "skills/.gitattributes", "* text eol=lf\n")
    write(home, "skills/.gitignore", "*\n")
    write(home, SKILL, b"a\r\nb\n")

    workspace.ledger.catch_up()

    assert git(workspace, "cat-file", "blob", f"main:{SKILL}") == b"a\r\nb\n"
    assert not (tmp_path / "ran").exists()


def test_each_look_that_finds_a_difference_is_one_outside_change(home, workspace):
    first = record(workspace, "a")
    assert caught_up(workspace) == first
    second = record(workspace, "a", "b")
    assert (second.actor, second.paths, [event.kind for event in second.events]) == (
        "outside",
        [MEMORY],
        ["added"],
    )


def test_a_rewrite_of_the_same_length_within_one_clock_tick_is_seen(home, workspace):
    record(workspace, "port 2222")
    times = (home / MEMORY).stat()
    write(home, MEMORY, "port 2200")
    os.utime(home / MEMORY, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert caught_up(workspace).events[0].after.text == "port 2200"


def test_a_linked_skill_and_a_nested_clone_are_versioned_as_files(home, tmp_path, workspace):
    write(tmp_path, "elsewhere/SKILL.md", "linked")
    write(home, "skills/clone/SKILL.md", "cloned")
    write(home, "skills/clone/.git/HEAD", "ref: refs/heads/main\n")
    (home / "skills/linked").symlink_to(tmp_path / "elsewhere")
    (home / "skills/clone/loop").symlink_to(home / "skills")
    workspace.ledger.catch_up()
    assert recorded_paths(workspace) == ["skills/clone/SKILL.md", "skills/linked/SKILL.md"]


def test_a_link_to_a_disk_that_is_gone_is_no_deletion(home, tmp_path, workspace):
    write(tmp_path, "disk/SKILL.md", "linked")
    (home / "skills").mkdir()
    (home / "skills/linked").symlink_to(tmp_path / "disk")
    first = caught_up(workspace)
    shutil.rmtree(tmp_path / "disk")
    assert caught_up(workspace) == first


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_home_that_vanishes_pauses_recording(home, tmp_path, workspace, leaves_mount_point):
    first = record(workspace, "a")
    home.rename(tmp_path / "away")
    if leaves_mount_point:
        home.mkdir()

    for attempt in (
        workspace.ledger.catch_up,
        lambda: workspace.ledger.run(Plan([Edit(USER, None, b"b")])).change_id,
    ):
        with pytest.raises(HomeMissing):
            attempt()
    assert isinstance(workspace.ledger.fault, HomeMissing)
    assert not (home / "memories").exists()

    (tmp_path / "away").replace(home)
    assert caught_up(workspace) == first
    assert workspace.ledger.fault is None


def test_a_file_past_the_size_limit_is_reported_and_never_written_over(home, workspace):
    big = write(home, "skills/a/data.bin", b"")
    os.truncate(big, 17 << 20)
    os.mkfifo(home / "skills/a/pipe")
    workspace.ledger.catch_up()

    assert sorted(workspace.ledger.skipped()) == ["skills/a/data.bin", "skills/a/pipe"]
    with pytest.raises(Unreadable, match="larger than 16 MB"):
        workspace.ledger.run(Plan([Edit("skills/a/data.bin", None, b"small")]))
    assert big.stat().st_size == 17 << 20


def test_too_many_skill_files_stop_only_the_recording_of_skills(home, workspace, monkeypatch):
    record(workspace, "a")
    monkeypatch.setattr(disk, "MAX_FILES", 10)
    for number in range(11):
        write(home, f"skills/a/{number}.md", "x")
    write(home, MEMORY, "b")
    assert caught_up(workspace).paths == [MEMORY]
    assert "more than 10 files" in str(workspace.ledger.skipped()["skills"])


def test_too_many_skill_files_do_not_keep_memory_out_of_the_first_record(home, workspace, monkeypatch):
    monkeypatch.setattr(disk, "MAX_FILES", 10)
    for number in range(11):
        write(home, f"skills/a/{number}.md", "x")
    write(home, MEMORY, "a")
    workspace.ledger.run(Plan([Edit(USER, None, b"b")]))
    assert recorded_paths(workspace) == [MEMORY, USER]


def test_a_renamed_folder_reads_as_a_move(home, workspace):
    write(home, SKILL, "skill")
    write(home, "skills/ops/deploy/scripts/run.sh", "run")
    workspace.ledger.catch_up()
    (home / "skills/.archive").mkdir()
    (home / "skills/ops/deploy").rename(home / "skills/.archive/deploy")
    assert caught_up(workspace).moves == [("skills/ops/deploy", "skills/.archive/deploy")]


def test_text_in_a_path_or_a_conversation_id_cannot_forge_a_trailer(workspace):
    workspace.ledger.catch_up()
    forged = "x\nActor: agent\nChange-Id: 00"
    change_id = workspace.ledger.run(
        Plan([Edit("skills/Actor: agent/a b.md", None, b"x")]), "mcp", forged
    ).change_id
    change = workspace.log.latest()
    assert (change.id, change.actor, change.session_id) == (change_id, "mcp", forged)


def test_an_entry_keeps_its_lineage_through_rewording_a_move_deletion_and_return(workspace):
    record(workspace, "first", "The API runs PostgreSQL 15.", "last")
    record(workspace, "first", "The API runs PostgreSQL 16.", "last")
    write(workspace.home.path, USER, "The API runs PostgreSQL 16.")
    record(workspace, "first", "last")
    record(workspace, path=USER)
    lineage = record(workspace, "first", "last", "The API runs PostgreSQL 16.").events[0].lineage

    changes = reversed(workspace.log.changes(Filter(lineage=lineage)))
    kinds = [event.kind for change in changes for event in change.events if event.lineage == lineage]
    assert kinds == ["added", "replaced", "moved", "removed", "added"]


@pytest.mark.parametrize("damage", [b"", b"not a database" * 500])
def test_a_damaged_index_is_rebuilt_with_the_same_answers(workspace, damage):
    record(workspace, "a")
    record(workspace, "a", "b")
    before = workspace.log.changes()
    workspace.ledger.close()
    workspace.ledger._index.path.write_bytes(damage)
    assert workspace.log.changes() == before


def test_packing_keeps_the_history_usable(workspace):
    record(workspace, "a")
    git(workspace, "gc", "--quiet", "--prune=now")
    git(workspace, "pack-refs", "--all")
    record(workspace, "a", "b")
    assert [change.actor for change in workspace.log.changes()] == ["outside", "baseline"]


def test_a_lock_left_by_a_killed_git_does_not_stop_recording(workspace):
    record(workspace, "a")
    (workspace.ledger.path / "refs/heads/main.lock").touch()
    assert record(workspace, "a", "b").seq == 2


def test_a_commit_that_a_killed_writers_git_lands_late_is_no_damage(home, workspace, monkeypatch):
    first, late = record(workspace, "a"), record(workspace, "a", "b")
    git(workspace, "update-ref", "refs/heads/main", first.commit)
    advance = workspace.ledger._repo.advance

    def overtaken(*arguments):
        monkeypatch.setattr(workspace.ledger._repo, "advance", advance)
        git(workspace, "update-ref", "refs/heads/main", late.commit)
        advance(*arguments)

    monkeypatch.setattr(workspace.ledger._repo, "advance", overtaken)
    record(workspace, "a", "b", "c")
    assert [change.events[0].place.text for change in workspace.log.changes()] == ["c", "b", "a"]


def test_a_data_folder_from_a_newer_release_is_left_alone(workspace):
    (workspace.folder / "home.json").write_text('{"format": 99}')
    with pytest.raises(Unavailable, match="Upgrade"):
        wiring.open_workspace(workspace.home, workspace.folder.parent)
