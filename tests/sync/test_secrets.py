import pytest

from hermes_web.history.remote import Remote
from hermes_web.privacy import forget
from hermes_web.sync import status
from hermes_web.sync.exchange import WouldLeak
from hermes_web.sync.service import MustReplace, allow
from hermes_web.text.scrub import PLACEHOLDER
from tests.support.cases import write
from tests.support.homes import KEY, every_object
from tests.sync.machines import everything_in, sync_in_turn

AGREED = ["first", "port 22", "last"]


def leaks_of(machine):
    with pytest.raises(WouldLeak) as raised:
        machine.sync()
    assert KEY not in str(raised.value.as_json())
    return raised.value.leaks


@pytest.fixture
def leaked(pair):
    pair[0].record(*AGREED, f"key {KEY}")
    allow(pair[0].workspace, [leaks_of(pair[0])[0].id])
    sync_in_turn(*pair)
    return pair


def test_a_secret_that_is_only_in_history_stops_the_push_until_it_is_forgotten(pair, remote):
    laptop, desktop = pair
    desktop.record(*AGREED, "still arrives")
    desktop.sync()
    laptop.record(*AGREED, f"key {KEY}")
    laptop.record(*AGREED, "mine")
    assert [leak.kind for leak in leaks_of(laptop)] == ["api_key"]
    assert "still arrives" in laptop.entries()

    assert status.as_json(laptop.workspace)["failure"]["code"] == "secret"
    forget.forget(laptop.workspace, [KEY])
    assert status.as_json(laptop.workspace)["failure"] is None
    assert not list(status.check(laptop.workspace))
    sync_in_turn(laptop, desktop)
    assert "mine" in desktop.entries()
    assert KEY.encode() not in everything_in(remote)


def test_each_finding_is_let_through_on_its_own(pair):
    laptop, desktop = pair
    write(laptop.home, ".env", "SHOP_TOKEN=plainlooking-words\n")
    laptop.record(*AGREED, f"key {KEY}", "The shop takes plainlooking-words")
    for remaining in (2, 1):
        found = leaks_of(laptop)
        assert len(found) == remaining
        allow(laptop.workspace, [found[0].id])
    sync_in_turn(laptop, desktop)
    desktop.record(*desktop.entries(), "what the remote has is no news")
    assert desktop.sync().sent


def test_forgotten_text_leaves_the_remote_and_every_machine_and_does_not_return(leaked, remote):
    laptop, desktop = leaked
    desktop.record(*AGREED[1:], f"key {KEY}", f"Made offline, with {KEY}")
    forget.forget(laptop.workspace, [KEY])

    with pytest.raises(MustReplace):
        laptop.sync()
    assert KEY.encode() in everything_in(remote)
    assert KEY.encode() not in every_object(laptop.workspace)

    laptop.sync(replace_history=True)
    desktop.sync()
    desktop.accept_forget()
    sync_in_turn(desktop, laptop)
    assert laptop.entries() == desktop.entries()
    assert laptop.entries() == [*AGREED[1:], f"key {PLACEHOLDER}", f"Made offline, with {PLACEHOLDER}"]
    for kept in (everything_in(remote), *(every_object(machine.workspace) for machine in leaked)):
        assert KEY.encode() not in kept


def test_replacing_the_history_never_drops_what_another_machine_pushed_meanwhile(leaked, monkeypatch):
    laptop, desktop = leaked
    forget.forget(laptop.workspace, [KEY])
    desktop.record(*desktop.entries(), "pushed meanwhile")
    push = Remote.push

    def overtaken(*arguments):
        monkeypatch.setattr(Remote, "push", push)
        desktop.sync()
        push(*arguments)

    monkeypatch.setattr(Remote, "push", overtaken)
    laptop.sync(replace_history=True)
    assert laptop.entries() == [*AGREED, f"key {PLACEHOLDER}", "pushed meanwhile"]


def test_forgotten_text_that_is_written_again_does_not_leave(pair):
    laptop, _ = pair
    laptop.record(*AGREED, "met Orsolya Verhaeghe")
    forget.forget(laptop.workspace, ["Orsolya Verhaeghe"])
    laptop.record(*AGREED, "call Orsolya Verhaeghe")
    assert [leak.kind for leak in leaks_of(laptop)] == ["forgotten"]
