"""Short ways to change a home as an outside program would, and to look at the result."""

import subprocess

from tests.support.cases import write

MEMORY, USER = "memories/MEMORY.md", "memories/USER.md"
KEY = "sk-ant-api03-" + "Zq7Lm2Xv9Rt4Bn6Kd1Hs8Wc3Yf5Pj0Ga" * 2
"""Invented."""


def write_entries(home, *entries, path=MEMORY):
    return write(home, path, "\n§\n".join(entries))


def entries_on_disk(home, path=MEMORY):
    text = (home / path).read_text(encoding="utf-8")
    return text.split("\n§\n") if text else []


def record(workspace, *entries, path=MEMORY):
    """Write the entries from outside, and return the change that records them."""
    write_entries(workspace.home.path, *entries, path=path)
    return caught_up(workspace)


def caught_up(workspace):
    workspace.ledger.catch_up()
    return workspace.log.latest()


def git(workspace, *arguments):
    """What plain git says of the history."""
    command = ["git", "--git-dir", workspace.ledger.path, *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout


def every_object(workspace):
    return git(workspace, "cat-file", "--batch-all-objects", "--batch")


def recorded_paths(workspace):
    return sorted(workspace.log.files(workspace.log.latest()))
