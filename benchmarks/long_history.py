"""Building a home with a long history, without waiting for a watcher."""

import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.history.trailers import Trailers
from hermes_web.workspace import Workspace
from memory.stores import MEMORY, USER

FILES_PER_SKILL = 4
_ENTRIES = 12
_TOPICS = (
    "deploys",
    "backups",
    "the orchard API",
    "数据库",
    "发布流程",
    "billing",
    "the staging host",
    "周报",
)


def build(scratch: Path, *, skills: int, changes: int) -> Workspace:
    """Nine in ten changes reword a memory entry, and the rest patch a skill."""
    workspace = wiring.open_workspace(Home(scratch / "home"), scratch / "data")
    files = dict[str, str]()
    with workspace.ledger.exclusive():  # This creates the repository.
        pass
    importing = ["git", "--git-dir", str(workspace.ledger.path), "fast-import", "--quiet"]
    with subprocess.Popen(importing, stdin=subprocess.PIPE) as git:
        assert git.stdin
        start = int(time.time()) - changes * 300
        for number, (stamp, changed) in enumerate(_history(skills, changes)):
            files |= changed
            git.stdin.write(_commit(start + number * 300, stamp, changed))
    for path, text in files.items():
        (workspace.home.path / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace.home.path / path).write_text(text, encoding="utf-8")
    workspace.ledger.pack()
    return workspace


def _history(skills: int, changes: int) -> Iterator[tuple[Trailers, dict[str, str]]]:
    chance = random.Random(1)

    def entry() -> str:
        return f"Note {chance.randrange(10**6)} on {chance.choice(_TOPICS)}: run it every month."

    def skill(number: int) -> dict[str, str]:
        header = (
            f"---\nname: skill-{number}\ndescription: Handle case {number} of {_TOPICS[number % 8]}.\n---\n"
        )
        return {f"skills/group-{number % 25}/skill-{number}/SKILL.md": header + f"\n{entry()}\n" * 40}

    stores = {path: [entry() for _ in range(_ENTRIES)] for path in (MEMORY, USER)}
    lineages = {path: [f"{chance.getrandbits(48):012x}" for _ in range(_ENTRIES)] for path in stores}
    first = {path: "\n§\n".join(entries) for path, entries in stores.items()}
    for path, text in (item for number in range(skills) for item in skill(number).items()):
        notes = (path.replace("SKILL.md", f"references/{n}.md") for n in range(FILES_PER_SKILL - 1))
        first |= {path: text, **{note: entry() for note in notes}}
    yield Trailers("baseline", "record", lineages=lineages), first
    for _ in range(changes - 1):
        if chance.random() < 0.1:
            yield Trailers("agent"), skill(chance.randrange(skills))
        else:
            path = chance.choice([MEMORY, USER])
            stores[path][chance.randrange(_ENTRIES)] = entry()
            yield Trailers("agent", lineages={path: lineages[path]}), {path: "\n§\n".join(stores[path])}


def _commit(moment: int, stamp: Trailers, files: dict[str, str]) -> bytes:
    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    head = f"commit refs/heads/main\ncommitter hermes-web <hermes-web@localhost> {moment} +0000\n"
    contents = "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())
    return (head + data(stamp.encode(list(files))) + contents).encode()
