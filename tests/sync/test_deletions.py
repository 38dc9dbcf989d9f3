import shutil

import pytest

from hermes_web.inbox import queue
from hermes_web.privacy import recovery
from hermes_web.saving import save
from memory import pins, stores
from tests.privacy.test_recovery import ship
from tests.support.cases import write
from tests.sync.machines import git, sync_in_turn

AGREED = ["first", "port 22", "last"]
DEFAULT_SOUL = "# Hermes Agent Persona\n\n<!--\nEdit me.\n-->\n"


def skill(name, body="Do it."):
    return f"---\nname: {name}\ndescription: Does {name}.\n---\n\n{body}\n"


def files_of(machine):
    machine.ledger.catch_up()
    return machine.log.files(machine.log.latest())


def pin(machine, *texts):
    for text in texts:
        store = stores.find(machine.workspace.home, "memory")
        save(machine.workspace, pins.pin_entry(machine.workspace, store, text))


def reinstall(machine):
    shutil.rmtree(machine.home)
    write(machine.home, "SOUL.md", DEFAULT_SOUL)


@pytest.fixture
def full(pair):
    laptop, _ = pair
    for name in "abc":
        write(laptop.home, f"skills/{name}/SKILL.md", skill(name))
    laptop.write("SOUL.md", "My own soul.")
    pin(laptop, "first")
    sync_in_turn(*pair)
    return pair


def test_a_bundled_skill_edited_by_hand_outlives_a_reinstall(full):
    laptop, desktop = full
    ship(laptop.home, "Stock steps.")
    write(laptop.home, "skills/shipped/SKILL.md", edited := skill("shipped", "My own steps."))
    sync_in_turn(*full)
    reinstall(laptop)
    ship(laptop.home, "Stock steps.")
    sync_in_turn(*full)
    assert (desktop.home / "skills/shipped/SKILL.md").read_text() == edited

    recovery.recover(laptop.workspace, recovery.offer(laptop.workspace))
    sync_in_turn(*full)
    assert [(machine.home / "skills/shipped/SKILL.md").read_text() for machine in full] == [edited, edited]


def test_a_reinstall_empties_no_other_machine_and_gets_its_files_back(full):
    laptop, desktop = full
    before = files_of(desktop)
    reinstall(laptop)
    laptop.record("learnt since")
    sync_in_turn(laptop, desktop)
    assert files_of(desktop) == before

    [item] = laptop.waiting("sync_deletion")
    laptop.record("learnt since", "and while deciding")
    laptop.decide(item, "reject")
    sync_in_turn(laptop, desktop)
    assert set(desktop.entries()) == {*AGREED, "learnt since", "and while deciding"}
    assert files_of(laptop) == files_of(desktop)
    assert files_of(laptop).keys() == before.keys()
    assert laptop.text("SOUL.md") == "My own soul."
    assert not laptop.waiting("home_wiped")


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_deletion_that_was_let_through_is_held_again_on_arrival(full, verb):
    laptop, desktop = full
    before = files_of(desktop)
    reinstall(laptop)
    laptop.sync()
    laptop.decide(*laptop.waiting("sync_deletion"), "approve")
    sync_in_turn(laptop, desktop, desktop)
    assert files_of(desktop) == before

    desktop.decide(*desktop.waiting("sync_deletion"), verb)
    sync_in_turn(desktop, laptop)
    assert files_of(laptop) == files_of(desktop)
    assert (files_of(desktop) == before) if verb == "reject" else list(files_of(desktop)) == ["SOUL.md"]


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_wipe_is_one_item_before_and_after_sync(full, verb):
    laptop, _ = full
    queue.decide_all(laptop.workspace, list(queue.waiting(laptop.workspace)), "keep")
    reinstall(laptop)
    laptop.ledger.catch_up()
    assert [item.kind for item in queue.items(laptop.workspace)] == ["home_wiped"]
    laptop.sync()
    [item] = queue.items(laptop.workspace)
    laptop.decide(item, verb)
    assert (item.kind, queue.waiting(laptop.workspace)) == ("sync_deletion", {})


def test_a_yes_does_not_answer_for_the_same_deletion_later(full):
    laptop, desktop = full
    shutil.rmtree(laptop.home / "skills")
    laptop.sync()
    laptop.decide(*laptop.waiting("sync_deletion"), "approve")
    sync_in_turn(laptop, desktop)
    desktop.decide(*desktop.waiting("sync_deletion"), "reject")
    sync_in_turn(desktop, laptop)

    shutil.rmtree(laptop.home / "skills")
    assert [held.kind for held in laptop.sync().held] == ["deletion"]


def test_pins_alone_are_held_while_the_rest_flows(pair):
    laptop, desktop = pair
    pin(laptop, "first", "last")
    sync_in_turn(*pair)
    shutil.rmtree(laptop.home / pins.FOLDER)
    laptop.record(*AGREED, "flows")
    sync_in_turn(*pair)
    assert len(pins.read_all(desktop.workspace)) == 2
    assert "flows" in desktop.entries()


def test_a_small_rollback_is_held_and_recover_settles_it(full, tmp_path):
    laptop, desktop = full
    shutil.copytree(laptop.home, tmp_path / "old")
    desktop.record("first", "port 22 or 2222", "last")
    desktop.write("skills/a/SKILL.md", skill("a", "Do it better."))
    sync_in_turn(desktop, laptop)
    before = files_of(desktop)
    shutil.copytree(tmp_path / "old", laptop.home, dirs_exist_ok=True)
    sync_in_turn(laptop, desktop)
    assert files_of(desktop) == before

    recovery.recover(laptop.workspace, recovery.offer(laptop.workspace))
    assert not laptop.waiting("sync_deletion")
    assert not laptop.sync().held
    assert files_of(laptop) == before


def test_moving_every_skill_and_removing_one_entry_is_no_mass_deletion(full):
    laptop, desktop = full
    (laptop.home / "skills/work").mkdir()
    for name in "abc":
        (laptop.home / f"skills/{name}").rename(laptop.home / f"skills/work/{name}")
    laptop.record("first", "last")
    sync_in_turn(laptop, desktop)
    assert files_of(laptop) == files_of(desktop)


def test_credential_files_that_an_older_release_synced_are_neither_sent_nor_deleted(
    pair, remote, monkeypatch
):
    laptop, desktop = pair
    with monkeypatch.context() as old_release:
        old_release.setattr("hermes_web.history.allowlist.is_credential_file", lambda path: False)
        write(laptop.home, "skills/a/SKILL.md", skill("a"))
        laptop.write("skills/a/.netrc", "machine one")
        sync_in_turn(laptop, desktop)
        laptop.write("skills/a/cookies.txt", "never sent")
    laptop.restart()
    desktop.restart()
    laptop.write("skills/a/SKILL.md", skill("a", "Do more."))
    sync_in_turn(laptop, desktop)

    names = git(remote, "log", "--all", "--name-status", "--format=").decode()
    assert "cookies.txt" not in names
    assert "D\t" not in names
    assert laptop.text("skills/a/.netrc") == desktop.text("skills/a/.netrc") == "machine one"
    assert "Do more." in desktop.text("skills/a/SKILL.md")
    assert desktop.sync().ignored == ["skills/a/.netrc"]
