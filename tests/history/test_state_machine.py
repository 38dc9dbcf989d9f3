"""Random edits, undos, restores, syncs, crashes and wipes. Nothing disappears that the step did not name."""

import itertools
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hermes_web.errors import NotFound
from hermes_web.history.journal import Journal
from hermes_web.history.plan import UnresolvedConflicts
from hermes_web.history.repo import Repo
from hermes_web.history.revert import restore, revert
from hermes_web.privacy import recovery
from memory import service, stores
from memory.format import decode
from tests.support.cases import write
from tests.support.homes import MEMORY, USER, git, write_entries
from tests.sync import machines

FILES = (MEMORY, USER)
PATHS, PICKS = st.sampled_from(FILES), st.integers(0, 99)
CRASH_POINTS = [(Journal, "mark_ready"), (Journal, "perform"), (Repo, "advance"), (Journal, "clear")]


class Killed(BaseException):
    """Like a kill, it runs none of the handlers for failures."""


def files_in(folder):
    """By path, following links."""
    walked = (Path(top, name) for top, _, names in os.walk(folder, followlinks=True) for name in names)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in walked}


def entries_of(machine):
    return {text for path in FILES for text in machine.entries(path)}


class WritePath(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        folder = Path(self.scratch.name)
        machines.git(folder, "init", "--bare", "remote.git")
        self.ours, self.other = (machines.Machine(folder / name, folder / "remote.git") for name in "ab")
        self.numbers, self.expected, self.once_there, self.opened = itertools.count(), set(), set(), {}
        self.elsewhere, self.copy = folder / "elsewhere", folder / "copy"
        self.expected_skills, self.expected_elsewhere = {}, {}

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
        return entries_of(self.ours)

    def skills(self):
        return files_in(self.ours.home / "skills")

    def accept_skills(self, named):
        """Only the files that the step named may have changed."""
        now = self.skills()
        assert {f"skills/{path}" for path, _ in self.expected_skills.items() ^ now.items()} <= set(named)
        self.expected_skills = now

    def lose_and_recover(self, damage, *, sync_first):
        """Return whether the home was offered its files, which then must all be back."""
        ours = self.ours
        machines.sync_and_agree(ours, self.other)
        if earlier := recovery.pending(ours.workspace):
            recovery.dismiss(ours.workspace, earlier)
        shutil.rmtree(ours.home)
        damage()
        ours.ledger.catch_up()
        if is_offered := recovery.pending(ours.workspace) is not None:
            write_entries(ours.home, *ours.entries(), since := self.fresh())
            if sync_first:
                machines.sync_in_turn(ours, self.other)
                assert entries_of(self.other) >= self.expected
                assert files_in(self.other.home / "skills").items() >= self.expected_skills.items()
            recovery.recover(ours.workspace, recovery.offer(ours.workspace))
            assert self.present() >= {*self.expected, since}
            assert self.skills().items() >= self.expected_skills.items()
        else:
            assert len(self.expected - self.present()) < 2
        self.expected, self.expected_skills = self.present(), self.skills()
        return is_offered

    def store(self, path):
        return stores.find(self.ours.workspace.home, path)

    def apply(self, verb, path, *arguments):
        self.ours.ledger.run(verb(self.ours.workspace, self.store(path), *arguments))
        self.once_there |= self.present()

    @invariant()
    def the_files_hold_exactly_what_they_should(self):
        assert self.present() == self.expected
        assert self.skills() == self.expected_skills
        assert files_in(self.elsewhere) == self.expected_elsewhere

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

    @rule(path=PATHS, pick=PICKS)
    def agent_swaps_an_entry_for_an_unrelated_one_and_the_removal_is_undone(self, path, pick):
        self.ours.ledger.catch_up()
        if entries := self.ours.entries(path):
            place, number = pick % len(entries), next(self.numbers)
            old, entries[place] = entries[place], f"other{number} matter{number}"
            change = self.ours.record(*entries, path=path)
            [removal] = [event for event in change.events if event.before and event.before.text == old]
            self.ours.ledger.run(revert(self.ours.ledger, change, removal))
            self.expected.add(entries[place])

    @rule(is_linked=st.booleans())
    def a_skill_with_a_binary_file_appears(self, is_linked):
        name = f"s{next(self.numbers)}"
        files = {
            f"{name}/SKILL.md": f"---\nname: {name}\ndescription: Does it.\n---\n\nSteps.\n".encode(),
            f"{name}/assets/data.bin": bytes(range(256)) + b"\r\n" + name.encode(),
        }
        (skills := self.ours.home / "skills").mkdir(exist_ok=True)
        for path, data in files.items():
            write(self.elsewhere if is_linked else skills, path, data)
        if is_linked:
            (skills / name).symlink_to(self.elsewhere / name)
            self.expected_elsewhere |= files
        self.expected_skills |= files

    @rule(pick=PICKS)
    def user_restores_the_skills(self, pick):
        self.ours.ledger.catch_up()
        changes = self.ours.log.changes()
        with suppress(NotFound):
            plan = restore(self.ours.ledger, changes[pick % len(changes)], "skills")
            self.ours.ledger.run(plan)
            self.accept_skills(edit.path for edit in plan.edits)

    @precondition(lambda self: self.expected_skills)
    @rule(pick=PICKS)
    def another_machine_deletes_a_skill(self, pick):
        machines.sync_and_agree(self.ours, self.other)
        paths = sorted(self.expected_skills)
        name = paths[pick % len(paths)].split("/")[0]
        shutil.rmtree(self.other.home / "skills" / name)
        machines.sync_and_agree(self.other, self.ours)
        self.accept_skills(f"skills/{path}" for path in paths if path.startswith(f"{name}/"))

    @precondition(lambda self: self.expected)
    @rule(sync_first=st.booleans())
    def the_home_is_wiped(self, sync_first):
        made_anew = self.ours.home / "memories"
        assert self.lose_and_recover(lambda: made_anew.mkdir(parents=True), sync_first=sync_first)

    @rule()
    def the_home_is_copied(self):
        self.ours.ledger.catch_up()
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(self.ours.home, self.copy, symlinks=True)

    @precondition(lambda self: self.copy.exists())
    @rule(sync_first=st.booleans())
    def the_home_is_rolled_back(self, sync_first):
        self.lose_and_recover(
            lambda: shutil.copytree(self.copy, self.ours.home, symlinks=True), sync_first=sync_first
        )

    @rule(path=PATHS)
    def user_opens_an_editor(self, path):
        self.opened[path] = self.ours.ledger.save_edit_base(self.ours.ledger.read(path))

    @precondition(lambda self: self.opened)
    @rule(pick=PICKS)
    def user_saves_the_stale_editor(self, pick):
        path, seen = self.opened.popitem()
        if entries := decode(self.ours.ledger.load_edit_base(seen)):
            old, new = entries[pick % len(entries)], self.fresh()
            was_there = old in self.ours.entries(path)
            try:
                self.apply(service.replace_entry, path, old, new, seen)
            except UnresolvedConflicts:
                assert not was_there
            else:
                self.expected = self.present() & {old} | self.expected - {old} | {new}
                assert old not in self.ours.entries(path)

    @rule(pick=PICKS)
    def user_undoes(self, pick):
        self.ours.ledger.catch_up()
        if changes := self.ours.log.changes()[:-1]:
            change = changes[pick % len(changes)]
            with suppress(UnresolvedConflicts):
                self.ours.ledger.run(revert(self.ours.ledger, change))
            self.accept_skills(change.paths)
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
            self.ours.ledger.run(restore(self.ours.ledger, change, path))
        self.expected = {*untouched, *self.ours.log.entries(path, change.seq).values()}

    @rule(path=PATHS)
    def another_machine_adds_and_both_sync(self, path):
        self.other.record(*self.other.entries(path), text := self.fresh(), path=path)
        machines.sync_and_agree(self.other, self.ours)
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
        ours.restart()
        ours.ledger.catch_up()
        self.expected |= set() if name == "mark_ready" else {text}


TestWritePath = WritePath.TestCase
TestWritePath.settings = settings(max_examples=12, stateful_step_count=30)
