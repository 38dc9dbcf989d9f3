"""Three homes, one remote, and edits and syncs at random."""

import random

import pytest

from hermes_web.sync import status
from tests.support.hermes import ALL
from tests.support.homes import MEMORY, USER, git, write_entries
from tests.sync.machines import sync_and_agree, sync_in_turn

FILES = (MEMORY, USER)
SKILL = "skills/notes/SKILL.md"


class Play:
    def __init__(self, machines, seed):
        self.machines, self.chance = machines, random.Random(seed)
        self.written, self.given_up = set(), set()

    def fresh(self, like=None):
        topic = like.split(":")[0] if like else " ".join(f"w{self.chance.randrange(999)}" for _ in range(3))
        self.written.add(text := f"{topic}: {len(self.written)} 号")
        return text

    def edit(self, machine):
        path, other = self.chance.sample(FILES, 2)
        entries = machine.entries(path)
        action = self.chance.choice(["add", "add", "reword", "reword", "remove", "move", "shuffle", "skill"])
        if action == "skill":
            lines = (machine.text(SKILL) or "\n" * 8).split("\n")
            lines[self.chance.randrange(8)] = str(self.chance.random())
            machine.write(SKILL, "\n".join(lines))
        elif action == "add" or not entries:
            entries.insert(self.chance.randint(0, len(entries)), self.fresh())
        elif action == "shuffle":
            self.chance.shuffle(entries)
        else:
            old = entries.pop(place := self.chance.randrange(len(entries)))
            if action == "move":
                write_entries(machine.home, *dict.fromkeys([*machine.entries(other), old]), path=other)
            else:
                self.given_up.add(old)
                entries[place:place] = [self.fresh(old)] if action == "reword" else []
        machine.record(*entries, path=path)

    def decide(self, machine):
        for held, item in list(zip(status.held(machine.workspace), machine.held(), strict=True))[:1]:
            verb = self.chance.choice(sorted(item.actions))
            if held.conflict and verb != "keep":
                self.given_up.add(held.conflict.ours if verb == "approve" else held.conflict.theirs)
            machine.decide(item, verb)

    def present(self, machine):
        return {text for path in FILES for text in machine.entries(path)}

    def waiting(self):
        conflicts = [
            held.conflict for m in self.machines for held in status.held(m.workspace) if held.conflict
        ]
        return {text for conflict in conflicts for text in (conflict.ours, conflict.theirs)}


@pytest.mark.parametrize("seed", range(4))
def test_three_homes_converge_and_lose_no_entry(machine, seed):
    machines = [machine(name) for name in ("laptop", "desktop", "server")]
    play = Play(machines, seed)
    for _ in range(60):
        act = play.chance.choices([play.edit, sync_and_agree, play.decide], [6, 4, 1])[0]
        act(play.chance.choice(machines))

    sync_and_agree(*machines, *machines)
    for each in machines:
        assert play.written <= play.present(each) | play.given_up | play.waiting()

    while held := [each for each in machines if each.held()]:
        play.decide(held[0])
        sync_and_agree(held[0], *machines)
    sync_and_agree(*machines)
    assert len({tuple(each.text(path) or "" for path in (*FILES, SKILL)) for each in machines}) == 1
    assert play.written - play.given_up <= play.present(machines[0]) <= play.written
    for each in machines:
        git(each.workspace, "fsck", "--strict")


def test_real_hermes_writes_on_both_sides_and_reads_the_result(machine):
    old, new = ALL[1], ALL[2]
    laptop, desktop = machine("laptop"), machine("desktop")
    old.turn(laptop.home, "1-release")
    new.turn(desktop.home, "2-chinese")
    sync_in_turn(laptop, desktop, laptop)

    reading = (
        "from tools.memory_tool import MemoryStore\nfrom tools.skills_tool import skill_view\n"
        "store = MemoryStore()\nstore.load_from_disk()\n"
        "result = [store.format_for_system_prompt('memory'), skill_view('orchard-release'),"
        " store.replace('memory', 'PostgreSQL', 'orchard-api runs PostgreSQL 17.')['success']]"
    )
    for hermes, side in ((old, laptop), (new, desktop)):
        prompt, skill, can_write = hermes.call(side.home, reading)
        assert ("PostgreSQL 16" in prompt, "果园项目" in prompt, "Apply migrations" in skill, can_write) == (
            True,
        ) * 4
    assert [path for path in desktop.log.files(desktop.log.latest()) if path.endswith("SKILL.md")] == [
        "skills/devops/orchard-release/SKILL.md"
    ]
