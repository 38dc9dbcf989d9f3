"""A write is killed before each of its calls to the file system in turn."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from tests.support.cases import write
from tests.support.homes import MEMORY, USER, entries_on_disk, git

BEFORE = {MEMORY: b"stays\n\xc2\xa7\nmoves", "skills/a/SKILL.md": b"old", "skills/a/gone.md": b"gone"}
AFTER = {MEMORY: b"stays", USER: b"moves", "skills/b/SKILL.md": b"new"}

# One interpreter forks a writer for each request, which spares a start-up for each step.
KILLER = f"""
import os, signal, sys
from pathlib import Path
import git
from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.history.plan import Edit, Move, Plan

plan = Plan(
    [
        Edit({USER!r}, None, b"moves"),
        Edit({MEMORY!r}, {BEFORE[MEMORY]!r}, b"stays"),
        Edit("skills/b/SKILL.md", b"old", b"new"),
        Edit("skills/b/gone.md", b"gone", None),
    ],
    "move",
    moves=[Move("skills/a", "skills/b")],
)
STEPS = ("os.rename", "os.remove", "os.rmdir", "os.chown", "os.chmod", "subprocess.Popen")

for request in sys.stdin:
    folder, _, step = request.strip().rpartition(" ")
    if not (child := os.fork()):
        workspace = wiring.open_workspace(Home(Path(folder, "home")), Path(folder, "data"))
        workspace.ledger.catch_up()
        left = [int(step)]

        def count(event, arguments):
            if event in STEPS and "objects" not in str(arguments[0]):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(count)
        workspace.ledger.run(plan)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def tracked(home):
    found = (file for file in home.rglob("*") if file.is_file() and file.suffix != ".lock")
    return {file.relative_to(home).as_posix(): file.read_bytes() for file in found}


@pytest.fixture
def killed_homes(tmp_path):
    """Each home in turn, as a kill one step later than the last left it."""

    def each(killer):
        for step in itertools.count():
            shutil.rmtree(tmp_path / "run", ignore_errors=True)
            for path, data in BEFORE.items():
                write(tmp_path / "run/home", path, data)
            print(tmp_path / "run", step, file=killer.stdin, flush=True)
            if (status := int(killer.stdout.readline())) == 0:
                assert step > 15
                return
            assert status == -signal.SIGKILL
            yield tmp_path / "run/home"

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLER], env=os.environ, **pipes) as killer:
        yield each(killer)


def restart(home):
    workspace = wiring.open_workspace(Home(home), home.parent / "data")
    workspace.ledger.catch_up()
    actors = [change.actor for change in workspace.log.changes()]
    git(workspace, "fsck", "--strict")
    workspace.ledger.close()
    return actors


def test_every_file_is_whole_and_the_next_start_finishes_or_drops_the_write(killed_homes):
    outcomes = set()
    for home in killed_homes:
        whole = {*BEFORE.values(), *AFTER.values()}
        assert all(data in whole for path, data in tracked(home).items() if not path.endswith(".tmp"))
        actors = restart(home)
        assert (tracked(home), actors) in [(BEFORE, ["baseline"]), (AFTER, ["you", "baseline"])]
        outcomes.add(len(actors))
    assert outcomes == {1, 2}


def test_what_the_agent_writes_between_the_kill_and_the_next_start_is_kept(killed_homes):
    for home in killed_homes:
        write(home, MEMORY, "\n§\n".join([*entries_on_disk(home), "the agent's"]))
        finished = "you" in restart(home)
        assert entries_on_disk(home) == (
            ["stays", "the agent's"] if finished else ["stays", "moves", "the agent's"]
        )
        assert (home / USER).exists() == finished
