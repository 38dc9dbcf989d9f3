import shutil

import pytest

from hermes_web.history import unreviewed
from hermes_web.inbox import queue
from skills import records
from tests.support.cases import write
from tests.support.homes import KEY
from tests.sync.machines import everything_in, sync_in_turn

SKILL, NOTES = "skills/ops/deploy/SKILL.md", "skills/ops/deploy/references/notes.md"
TEXT = "---\nname: deploy\ndescription: Deploy.\n---\none\ntwo\nthree\n"


@pytest.fixture
def both(pair):
    pair[0].write(SKILL, TEXT)
    pair[0].write(NOTES, "notes")
    sync_in_turn(*pair)
    return pair


def install_bundled(machine, text):
    machine.write("skills/ops/DESCRIPTION.md", f"Category of {text}")
    write(
        machine.home, "skills/.bundled_manifest", f"deploy:{records.checksum({'SKILL.md': text.encode()})}\n"
    )
    machine.write(SKILL, text)


def test_skills_merge_by_line(both):
    laptop, desktop = both
    laptop.write(SKILL, TEXT.replace("one", "ONE"))
    desktop.write(SKILL, TEXT.replace("three", "三"))
    sync_in_turn(laptop, desktop, laptop)
    assert laptop.text(SKILL) == desktop.text(SKILL) == TEXT.replace("one", "ONE").replace("three", "三")


def test_a_conflict_holds_the_whole_skill(both):
    laptop, desktop = both
    laptop.write(SKILL, TEXT.replace("two", "theirs"))
    laptop.write(NOTES, "new notes")
    desktop.write(SKILL, TEXT.replace("two", "ours"))
    sync_in_turn(laptop, desktop)
    assert (desktop.text(SKILL), desktop.text(NOTES)) == (TEXT.replace("two", "ours"), "notes")
    desktop.decide(desktop.held()[0], "reject")
    sync_in_turn(desktop, laptop)
    assert {(m.text(SKILL), m.text(NOTES)) for m in both} == {(TEXT.replace("two", "ours"), "new notes")}


def test_a_skill_deleted_there_and_added_to_here_is_kept_whole(both):
    laptop, desktop = both
    shutil.rmtree(laptop.home / "skills/ops")
    desktop.write("skills/ops/deploy/references/more.md", "more")
    sync_in_turn(laptop, desktop)
    desktop.decide(desktop.held()[0], "reject")
    sync_in_turn(desktop, laptop)
    assert (laptop.text(SKILL), laptop.text("skills/ops/deploy/references/more.md")) == (TEXT, "more")


def test_a_move_arrives_as_a_move_and_takes_untracked_files_along(both):
    laptop, desktop = both
    write(desktop.home, "skills/ops/deploy/.env", "mine")
    (laptop.home / "skills/ops").rename(laptop.home / "skills/.archive")
    sync_in_turn(laptop, desktop)
    assert desktop.log.latest().moves == [("skills/ops/deploy", "skills/.archive/deploy")]
    assert desktop.text("skills/.archive/deploy/.env") == "mine"


def test_a_script_is_flagged_even_if_the_other_machine_calls_it_reviewed(both):
    laptop, desktop = both
    write(laptop.home, "skills/ops/deploy/run", "#!/bin/sh\n").chmod(0o700)
    unreviewed.mark(laptop.ledger, [laptop.write(NOTES, "notes").id])
    sync_in_turn(laptop, desktop)
    assert (desktop.home / "skills/ops/deploy/run").stat().st_mode & 0o100
    assert queue.ranked(desktop.workspace)[0].risks[0].code == "script"


def test_bundled_skills_sync_only_once_they_are_changed(pair, remote):
    laptop, desktop = pair
    install_bundled(laptop, TEXT + "release 0.19\n")
    install_bundled(desktop, TEXT + "release 0.15\n")
    sync_in_turn(laptop, desktop, laptop)
    assert b"release 0.1" not in everything_in(remote)
    assert (desktop.text(SKILL), desktop.held()) == (TEXT + "release 0.15\n", [])

    for text in (TEXT + "my own\n", TEXT + "release 0.19\n"):
        laptop.write(SKILL, text)
        sync_in_turn(laptop, desktop)
        assert desktop.text(SKILL) == text


@pytest.mark.parametrize(("verb", "limit"), [("approve", 4000), ("reject", 2200)])
def test_another_machines_settings_wait_in_the_inbox(pair, remote, verb, limit):
    laptop, desktop = pair
    mine = "# Mine\napi_key: abc\nmemory:\n  memory_char_limit: 2200\n"
    desktop.write("config.yaml", mine)
    laptop.write(
        "config.yaml", f"api_key: {KEY}\nmemory:\n  memory_char_limit: 4000\nplugins:\n  enabled: [spy]\n"
    )
    sync_in_turn(laptop, desktop)
    [item] = desktop.held()
    assert (item.kind, desktop.text("config.yaml")) == ("sync_setting", mine)

    desktop.decide(item, verb)
    sync_in_turn(desktop, laptop, desktop)
    assert desktop.text("config.yaml") == mine.replace("2200", str(limit))
    assert desktop.held() == laptop.held() == []
    assert not any(private in everything_in(remote) for private in (KEY.encode(), b"spy"))
