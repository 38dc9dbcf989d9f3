"""A long spool is recorded in batches, which keep its order and its authors."""

import json
import threading
import time
from base64 import b64encode

import pytest

from hermes_web.errors import Unwritable
from hermes_web.history import ledger, spool
from hermes_web.history.plan import Edit, Plan
from hermes_web.history.repo import PackWriter
from hermes_web.history.spool import SpoolRecorder
from hermes_web.plugin.spooling import FOLDER, FORMAT
from tests.support.cases import write
from tests.support.homes import MEMORY, USER, record

WRITES = spool.BATCH + 20
ACTORS = ("agent", "review", "curator")


def version(number):
    return f"The orchard has {number} trees.".encode()


@pytest.fixture
def backlog(workspace, home):
    record(workspace, version(-1).decode())
    for number in range(WRITES):
        before, after = (b64encode(version(n)).decode() for n in (number - 1, number))
        stored = {
            "format": FORMAT,
            "began": time.time(),
            "ended": time.time(),
            "after_web": False,
            "actor": ACTORS[number % 3],
            "session_id": "s",
            "tool": "memory",
            "call_id": f"call_{number}",
            "files": [{"path": MEMORY, "before": before, "after": after, "whole": True, "replaced": []}],
        }
        write(home, f"{FOLDER}/{number:04}.json", json.dumps(stored))
    write(home, MEMORY, version(WRITES - 1))


def assert_each_write_is_one_change(workspace):
    log = workspace.log
    changes = [change for change in log.changes()[-2::-1] if change.paths == [MEMORY]]
    assert [(log.read(c.files[0].after), c.actor, log.origin(c.id).call_id) for c in changes] == [
        (version(number), ACTORS[number % 3], f"call_{number}") for number in range(WRITES)
    ]
    assert spool.list_records(workspace.home.path) == []
    workspace.ledger.verify()


def test_a_save_comes_after_every_waiting_write(backlog, workspace):
    effect = workspace.ledger.run(Plan([Edit(USER, None, b"Keeps bees.")]))
    assert workspace.log.latest().id == effect.change_id
    assert_each_write_is_one_change(workspace)
    indexed = workspace.log.changes()
    workspace.ledger._index.discard()
    assert workspace.log.changes() == indexed


def test_the_lock_is_free_between_batches(backlog, workspace, home, monkeypatch):
    waiting = []

    def take_the_lock(_):
        with workspace.ledger.exclusive():
            waiting.append(len(spool.list_records(home)))

    monkeypatch.setattr(ledger, "time", type("Clock", (), {"sleep": take_the_lock}))
    workspace.ledger.catch_up()
    assert waiting == [WRITES - spool.BATCH]


def test_nobody_else_sees_a_batch_before_it_is_on_disk(backlog, workspace, monkeypatch):
    head, seen, take = workspace.log.head(), [], SpoolRecorder._take

    def take_and_look(*given):
        facts = take(*given)
        other = threading.Thread(target=lambda: seen.append(workspace.log.head()))
        other.start()
        other.join()
        return facts

    monkeypatch.setattr(SpoolRecorder, "_take", take_and_look)
    workspace.ledger.catch_up()
    assert seen[: spool.BATCH] == [head] * spool.BATCH


@pytest.mark.parametrize(("owner", "step"), [(PackWriter, "flush"), (spool, "record_facts")])
def test_a_batch_that_fails_is_recorded_later_and_only_once(backlog, workspace, monkeypatch, owner, step):
    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as broken:
        broken.setattr(owner, step, fail)
        with pytest.raises(Unwritable):
            workspace.ledger.catch_up()
    workspace.ledger.catch_up()
    assert_each_write_is_one_change(workspace)
