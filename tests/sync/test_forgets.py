import pytest

from hermes_web import confirmation
from hermes_web.errors import Invalid
from hermes_web.privacy import forget
from hermes_web.sync import forgets, settings
from hermes_web.sync.service import MustReplace, accept_forget, allow, decline_forget, find_leaks
from tests.support.cases import write
from tests.support.homes import every_object
from tests.sync.machines import git, sync_in_turn

AGREED = ["first", "port 22", "last"]
NAME = "Northwind"


def on_remote(remote):
    """Every object, whether or not a branch reaches it."""
    return git(remote, "cat-file", "--batch-all-objects", "--batch").decode(errors="replace")


def push_and_forget(machine, text):
    machine.record(*AGREED, f"Met {text}")
    machine.sync()
    forget.forget(machine.workspace, [text])
    machine.sync(replace_history=True)


@pytest.fixture(params=[f"Client is {NAME}, keep it quiet", NAME])
def arrived(pair, request):
    laptop, desktop = pair
    laptop.record(*AGREED, request.param)
    sync_in_turn(laptop, desktop)
    forget.forget(laptop.workspace, [NAME])
    laptop.sync(replace_history=True)
    desktop.record(*desktop.entries(), f"A passing thought on {NAME}")
    desktop.record(*AGREED, request.param, f"Made offline, about {NAME}", "harmless")
    desktop.write("skills/sql/SKILL.md", f"Run psql -d {NAME}")
    return pair


def test_nothing_is_erased_or_sent_while_it_waits_or_once_it_is_declined(arrived, remote):
    laptop, desktop = arrived
    before = desktop.entries()
    assert desktop.sync().withheld == ["memories/MEMORY.md", "skills/sql"]
    assert desktop.entries() == before
    assert NAME not in on_remote(remote)

    desktop.decide(*desktop.waiting("sync_forget"), "reject")
    laptop.record("new on the laptop", *laptop.entries())
    sync_in_turn(laptop, desktop, laptop, desktop)
    assert not desktop.waiting("sync_forget")
    assert desktop.entries() == ["new on the laptop", *before]
    assert "harmless" in laptop.entries()
    assert NAME not in on_remote(remote)
    assert desktop.ledger.remote.tombstones() == laptop.ledger.log.tombstones()


def test_accepting_erases_it_and_the_machines_agree(arrived, remote):
    laptop, desktop = arrived
    desktop.sync()
    desktop.accept_forget()
    sync_in_turn(desktop, laptop, desktop)
    assert laptop.entries() == desktop.entries()
    assert "(forgotten)" not in laptop.entries()
    assert laptop.text("skills/sql/SKILL.md") == "Run psql -d (forgotten)"
    assert NAME.encode() not in every_object(desktop.workspace)
    assert NAME not in on_remote(remote)


def test_a_copy_written_after_the_preview_needs_a_new_yes(arrived):
    _, desktop = arrived
    desktop.sync()
    shown = forgets.preview(desktop.workspace, settings.require(desktop.workspace)).shown
    token = confirmation.token_for(desktop.workspace, shown)
    write(desktop.home, "SOUL.md", f"Serve {NAME}")
    with pytest.raises(confirmation.StalePreview):
        accept_forget(desktop.workspace, token)
    assert NAME in desktop.text("SOUL.md")


def test_a_text_that_is_common_here_cannot_be_erased_but_can_sync_again(pair):
    laptop, desktop = pair
    for number in range(12):
        write(desktop.home, f"skills/sql{number}/SKILL.md", f"Run psql -d {NAME}")
    push_and_forget(laptop, NAME)
    desktop.sync()
    with pytest.raises(Invalid, match="too common"):
        desktop.accept_forget()
    decline_forget(desktop.workspace, forgets.salts(desktop.ledger.remote.tombstones()), "shared")
    sync_in_turn(desktop, laptop)
    assert NAME in laptop.text("skills/sql1/SKILL.md")


def test_a_machine_without_a_copy_is_not_asked_and_its_own_forgets_join_the_others(pair):
    laptop, desktop = pair
    push_and_forget(laptop, NAME)
    push_and_forget(desktop, "Orsolya Verhaeghe")
    assert not desktop.waiting("sync_forget")
    assert len(desktop.ledger.remote.tombstones().stones) == 2
    desktop.record(*AGREED, f"About {NAME}")
    assert desktop.sync().withheld == ["memories/MEMORY.md"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_replaced_history_leaves_nothing_in_a_local_remote(pair, remote, is_packed):
    laptop, _ = pair
    git(remote, "config", "core.logAllRefUpdates", "true")
    laptop.record(*AGREED, f"Client is {NAME}")
    laptop.sync()
    if is_packed:
        git(remote, "gc", "--quiet")
    forget.forget(laptop.workspace, [NAME])
    laptop.sync(replace_history=True)
    assert NAME not in on_remote(remote)
    git(remote, "fsck", "--strict")


def test_yes_agrees_neither_to_a_forget_nor_to_replacing_the_history(home, cli, pair, remote):
    laptop, _ = pair
    laptop.record(*AGREED, f"Client is {NAME}", "met Orsolya Verhaeghe")
    laptop.sync()
    cli("sync", "setup", remote)
    cli("sync")
    forget.forget(laptop.workspace, [NAME])
    laptop.sync(replace_history=True)

    assert cli.json("sync", "--yes")["forgets_waiting"] == 1
    assert cli.json("sync", "forget", "--yes")["copies"]
    assert cli.json("sync", "forget", "--accept", status=1)["error"]["code"] == "not_confirmed"
    assert NAME in (home / "memories/MEMORY.md").read_text()
    cli("sync", "forget", "--accept", "--yes")
    assert NAME not in (home / "memories/MEMORY.md").read_text()

    cli("forget", "--yes", stdin="Orsolya Verhaeghe")
    assert cli.json("sync", "--yes", status=1)["error"]["code"] == "replace_history"
    assert "Orsolya" in on_remote(remote)
    cli("sync", "--replace-history")
    assert "Orsolya" not in on_remote(remote)


def test_a_tombstone_is_pushed_only_if_the_remote_held_its_text(pair, remote):
    laptop, _ = pair
    laptop.record(*AGREED, "Call 13800138000")
    forget.forget(laptop.workspace, ["13800138000"])
    (private,) = forgets.salts(laptop.log.tombstones())
    laptop.sync()
    push_and_forget(laptop, NAME)
    (public,) = set(forgets.salts(laptop.log.tombstones())) - {private}
    assert public in on_remote(remote)
    assert private not in on_remote(remote)


def test_a_tombstone_that_stayed_home_follows_once_another_machine_sends_the_text(pair, remote):
    laptop, desktop = pair
    forget.forget(laptop.workspace, [NAME])
    laptop.sync()
    desktop.record(*AGREED, f"About {NAME}")
    desktop.record(*AGREED, "harmless")
    desktop.sync()
    with pytest.raises(MustReplace):
        laptop.sync()
    assert NAME.encode() not in every_object(laptop.workspace)
    laptop.sync(replace_history=True)
    desktop.sync()
    assert desktop.waiting("sync_forget")
    assert NAME not in on_remote(remote)


def test_a_forgotten_text_that_is_written_again_and_let_through_stays(pair):
    laptop, _ = pair
    forget.forget(laptop.workspace, [NAME])
    laptop.record(*AGREED, f"About {NAME}")
    allow(laptop.workspace, [leak.id for leak in find_leaks(laptop.workspace)])
    sync_in_turn(laptop, laptop)
    assert f"About {NAME}" in laptop.entries()
