"""The write path under random edits, agent writes, undos, restores, syncs and crashes."""

import itertools
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hermes_web import wiring
from hermes_web.errors import NotFound
from hermes_web.history.journal import Journal
from hermes_web.history.plan import Clashing
from hermes_web.history.repo import Repo
from hermes_web.history.revert import restore, revert
from memory import service, stores
from memory.format import decode
from tests.features.sync import machines
from tests.support.homes import MEMORY, USER, git, write_entries

FILES = (MEMORY, USER)
PATHS, PICKS = st.sampled_from(FILES), st.integers(0, 99)
CRASH_POINTS = [(Journal, "mark_ready"), (Journal, "perform"), (Repo, "advance"), (Journal, "clear")]


class Killed(BaseException):
    """Like a kill, it runs none of the handlers for failures."""


class WritePath(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        folder = Path(self.scratch.name)
        machines.git(folder, "init", "--bare", "remote.git")
        self.ours, self.other = (machines.Machine(folder / name, folder / "remote.git") for name in "ab")
        self.numbers, self.expected, self.once_there, self.opened = itertools.count(), set(), set(), {}

    def teardown(self):
        self.ours.ledger.catch_up()
        assert all(self.ours.log.lineages_of(text) for text in self.once_there)
        for path in FILES:
            assert list(self.ours.log.entries(path).values()) == self.ours.entries(path)
        git(self.ours.workspace, "fsck", "--strict")
        assert not list(self.ours.home.rglob("*.tmp"))
        self.ours.ledger.close()
        self.other.ledger.close()
        self.scratch.cleanup()

    def fresh(self):
        number = next(self.numbers)
        return f"n{number} 第{number}条"

    def present(self):
        return {text for path in FILES for text in self.ours.entries(path)}

    def store(self, path):
        return stores.find(self.ours.workspace.home, path)

    def apply(self, verb, path, *arguments):
        self.ours.ledger.apply(verb(self.ours.workspace, self.store(path), *arguments))
        self.once_there |= self.present()

    @invariant()
    def the_files_hold_exactly_what_they_should(self):
        assert self.present() == self.expected

    @rule(path=PATHS)
    def user_adds(self, path):
        self.expected.add(text := self.fresh())
        self.apply(service.add_entry, path, text)

    @rule(path=PATHS, pick=PICKS, action=st.sampled_from(["add", "replace", "remove"]), seen=st.booleans())
    def agent_writes(self, path, pick, action, seen):
        entries = self.ours.entries(path)
        place = pick % (len(entries) + 1)
        entries[place : place + (action != "add")] = [] if action == "remove" else [self.fresh()]
        write_entries(self.ours.home, *entries, path=path)
        self.expected = self.present()
        if seen:
            self.ours.ledger.catch_up()

    @rule(path=PATHS)
    def user_opens_an_editor(self, path):
        self.opened[path] = self.ours.ledger.remember(self.ours.ledger.read(path))

    @precondition(lambda self: self.opened)
    @rule(pick=PICKS)
    def user_saves_the_stale_editor(self, pick):
        path, seen = self.opened.popitem()
        if entries := decode(self.ours.ledger.recall(seen)):
            old, new = entries[pick % len(entries)], self.fresh()
            was_there = old in self.ours.entries(path)
            try:
                self.apply(service.replace_entry, path, old, new, seen)
            except Clashing:
                assert not was_there
            else:
                self.expected = self.present() & {old} | self.expected - {old} | {new}
                assert old not in self.ours.entries(path)

    @rule(pick=PICKS)
    def user_undoes(self, pick):
        self.ours.ledger.catch_up()
        if changes := self.ours.log.changes()[:-1]:
            change = changes[pick % len(changes)]
            with suppress(Clashing):
                self.ours.ledger.apply(revert(self.ours.ledger, change))
            before, after = (
                {p.text for e in change.events if (p := getattr(e, s))} for s in ("before", "after")
            )
            assert self.expected - self.present() <= after
            assert self.present() - self.expected <= before
            self.expected = self.present()

    @rule(path=PATHS, pick=PICKS)
    def user_restores(self, path, pick):
        self.ours.ledger.catch_up()
        changes = self.ours.log.changes()
        change, untouched = changes[pick % len(changes)], self.ours.entries(FILES[path == MEMORY])
        with suppress(NotFound):
            self.ours.ledger.apply(restore(self.ours.ledger, change, path))
        self.expected = {*untouched, *self.ours.log.entries(path, change.seq).values()}

    @rule(path=PATHS)
    def another_machine_adds_and_both_sync(self, path):
        self.other.record(*self.other.entries(path), text := self.fresh(), path=path)
        machines.sync_in_turn(self.other, self.ours)
        self.expected.add(text)

    @rule(path=PATHS, point=st.sampled_from(CRASH_POINTS))
    def a_save_is_killed_and_we_start_again(self, path, point):
        ours, text = self.ours, self.fresh()
        ours.ledger.catch_up()
        owner, name = point
        works = getattr(owner, name)

        def killed_mid_save(*arguments):
            if any(ours.workspace.folder.glob("journal*.json")):
                raise Killed
            return works(*arguments)

        with mock.patch.object(owner, name, killed_mid_save), suppress(Killed):
            self.apply(service.add_entry, path, text)
            raise AssertionError("The save was not interrupted.")
        ours.ledger.close()
        ours.workspace = wiring.open_workspace(ours.workspace.home, ours.workspace.folder.parent)
        ours.ledger, ours.log = ours.workspace.ledger, ours.workspace.log
        ours.ledger.catch_up()
        self.expected |= set() if name == "mark_ready" else {text}


TestWritePath = WritePath.TestCase
TestWritePath.settings = settings(max_examples=12, stateful_step_count=30)
