import shutil

import pytest

from hermes_web.history import unreviewed
from hermes_web.history.facts import Origin
from hermes_web.history.revert import revert
from hermes_web.history.writer import Writer
from hermes_web.inbox import queue
from hermes_web.sync import exchange
from memory import pins, service, stores
from tests.support.homes import MEMORY, USER, write_entries
from tests.support.homes import git as git_of
from tests.sync.machines import CHANGES, git, sync_in_turn


def test_homes_that_began_apart_join_and_keep_everything(machine):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.record("shared", "住在杭州")
    desktop.record("shared", "likes tea")
    sync_in_turn(laptop, desktop, laptop)
    assert laptop.text(MEMORY) == desktop.text(MEMORY)
    assert sorted(laptop.entries()) == ["likes tea", "shared", "住在杭州"]
    assert [event.kind for change in desktop.log.changes() for event in change.events] == ["added"] * 3


def test_adds_rewordings_and_removals_on_both_sides_all_hold(pair):
    laptop, desktop = pair
    laptop.record("first", "port 2200", "last", "from the laptop")
    desktop.record("port 22", "last", "from the desktop")
    sync_in_turn(laptop, desktop, laptop)
    assert (
        laptop.entries() == desktop.entries() == ["port 2200", "last", "from the desktop", "from the laptop"]
    )
    git_of(desktop.workspace, "fsck", "--strict")


def test_a_sync_with_nothing_new_changes_nothing(pair, remote):
    sync_in_turn(*pair, *pair)
    before = git(remote, "for-each-ref"), [machine.ledger.log.head() for machine in pair]
    assert [(result.received, result.sent) for result in (machine.sync() for machine in pair)] == [
        ([], [])
    ] * 2
    assert before == (git(remote, "for-each-ref"), [machine.ledger.log.head() for machine in pair])


def test_each_change_arrives_as_itself_names_its_machine_and_can_be_undone(pair, remote):
    laptop, desktop = pair
    made = [laptop.record("first", "port 22", "last", *more).id for more in (["one"], ["one", "two"])]
    assert laptop.sync().sent == desktop.sync().received == made
    change = desktop.log.get(made[0])
    assert (change.actor, change.machine, change.events) == ("sync", "laptop", laptop.log.get(made[0]).events)
    assert b"Machine: laptop" in git(remote, "log", "-1", CHANGES)

    desktop.ledger.run(revert(desktop.ledger, change))
    sync_in_turn(desktop, laptop)
    assert laptop.entries() == ["first", "port 22", "last", "two"]


def test_past_the_limit_on_steps_the_oldest_changes_travel_as_one(pair, monkeypatch):
    laptop, desktop = pair
    for count in range(1, 7):
        laptop.record("first", "port 22", "last", *(f"entry {n}" for n in range(count)))
    monkeypatch.setattr(exchange, "MAX_STEPS", 4)
    assert len(laptop.sync().sent) == 5
    monkeypatch.setattr(exchange, "MAX_STEPS", 2)
    assert [len(desktop.log.get(key).events) for key in desktop.sync().received] == [4, 1, 1]


def test_attribution_reviews_and_pins_travel(pair):
    laptop, desktop = pair
    earlier = list(queue.waiting(desktop.workspace))
    change = laptop.record("first", "port 22", "last", "never deploy on Friday")
    laptop.ledger.record_facts([Origin("agent", "high", "session-1").about(change.id)])
    laptop.ledger.run(
        pins.pin_entry(laptop.workspace, stores.find(laptop.workspace.home, "memory"), "Friday")
    )
    laptop.ledger.run(service.add_entry(laptop.workspace, stores.find(laptop.workspace.home, "user"), "mine"))
    sync_in_turn(laptop, desktop)

    written = desktop.log.last_written(change.events[0].lineage)
    assert (written.actor, written.session_id) == ("agent", "session-1")
    assert pins.read_all(desktop.workspace) == pins.read_all(laptop.workspace) != []
    assert list(queue.waiting(desktop.workspace)) == [change.id, *earlier]

    unreviewed.mark(desktop.ledger, [change.id])
    sync_in_turn(desktop, laptop)
    assert change.id not in queue.waiting(laptop.workspace)


@pytest.mark.parametrize(
    ("verb", "expected"), [("approve", ["port 1"]), ("reject", ["port 2"]), ("keep", ["port 1", "port 2"])]
)
def test_a_conflict_waits_in_the_inbox_while_the_rest_flows(pair, verb, expected):
    laptop, desktop = pair
    laptop.record("first", "port 1", "last", "new there")
    desktop.record("new here", "first", "port 2", "last")
    sync_in_turn(laptop, desktop, laptop, desktop)
    assert laptop.entries() == ["new here", "first", "port 1", "last", "new there"]
    assert desktop.entries() == ["new here", "first", "port 2", "last", "new there"]

    [item] = desktop.held()
    [shown] = item.review.differences.entries
    assert (item.kind, shown.before.text, shown.after.text) == ("sync_conflict", "port 2", "port 1")
    desktop.decide(item, verb)
    assert (desktop.entries()[2:-2], desktop.held()) == (expected, [])
    sync_in_turn(desktop, laptop)
    assert laptop.text(MEMORY) == desktop.text(MEMORY)


@pytest.mark.parametrize("remover", [0, 1])
def test_removing_what_the_other_side_reworded_is_a_conflict(pair, remover):
    pair[remover].record("first", "last")
    pair[1 - remover].record("first", "port 2200", "last")
    sync_in_turn(*pair, *pair)
    assert len(pair[1].held()) == 1
    assert pair[1 - remover].entries() == ["first", "port 2200", "last"]


def test_a_merge_past_the_limit_waits_until_there_is_room(pair):
    laptop, desktop = pair
    laptop.record("first", "port 22", "last", "x" * 1500)
    desktop.record("y" * 1500, "first", "port 22", "last")
    sync_in_turn(laptop, desktop, laptop)
    [item] = desktop.held()
    assert "over its limit" in str(item.note)
    assert "x" * 1500 not in desktop.entries()

    desktop.record("y" * 100, "first", "port 22", "last")
    assert desktop.held() == []
    sync_in_turn(desktop, laptop)
    assert laptop.entries() == desktop.entries() == ["y" * 100, "first", "port 22", "last", "x" * 1500]


@pytest.mark.parametrize("how", ["shelf", "raise"])
def test_a_merge_past_the_limit_can_go_to_a_shelf_or_raise_the_limit(pair, how):
    laptop, desktop = pair
    laptop.record("first", "port 22", "last", "x" * 1500)
    desktop.record("y" * 1500, "first", "port 22", "last")
    sync_in_turn(laptop, desktop, laptop)
    [item] = desktop.held()
    queue.decide(desktop.workspace, item.id, "approve", when_full=how)
    assert desktop.held() == []
    assert ("x" * 1500 in desktop.entries()) == (how == "raise")
    assert desktop.entries("memories/MEMORY-overflow.md") == (["x" * 1500] if how == "shelf" else [])
    assert ("3100" in (desktop.text("config.yaml") or "")) == (how == "raise")


def test_an_entry_that_cannot_arrive_in_one_file_does_not_leave_the_other(pair):
    laptop, desktop = pair
    desktop.record("u" * 1375, path=USER)
    write_entries(laptop.home, "port 22", path=USER)
    laptop.record("first", "last")
    sync_in_turn(laptop, desktop)
    assert "port 22" in desktop.entries()
    desktop.decide(desktop.held()[0], "approve")
    assert (desktop.entries(), sorted(desktop.entries(USER))) == (["first", "last"], ["port 22", "u" * 1375])


def test_a_file_that_is_not_utf8_does_not_spread(pair):
    laptop, desktop = pair
    laptop.write(MEMORY, "记事本保存的".encode("gbk"))
    sync_in_turn(laptop, desktop)
    assert "Repair it" in str(laptop.held()[0].note)
    assert desktop.entries() == ["first", "port 22", "last"]


def test_a_remote_that_was_wiped_deletes_nothing(pair, remote):
    laptop, desktop = pair
    shutil.rmtree(remote)
    git(remote.parent, "init", "--bare", remote.name)
    desktop.record("only this")
    sync_in_turn(desktop, laptop)
    assert sorted(laptop.entries()) == ["first", "last", "only this", "port 22"]


def test_what_the_agent_writes_during_a_sync_is_kept(pair, monkeypatch):
    laptop, desktop = pair
    laptop.record("first", "port 22", "last", "arriving")
    laptop.sync()
    write, pending = Writer.write, [["meanwhile", "first", "port 22", "last"]]

    def interrupted(*arguments):
        if pending:
            write_entries(desktop.home, *pending.pop())
        write(*arguments)

    monkeypatch.setattr(Writer, "write", interrupted)
    sync_in_turn(desktop, laptop)
    assert laptop.entries() == desktop.entries() == ["meanwhile", "first", "port 22", "last", "arriving"]
