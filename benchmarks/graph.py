"""The graph beside the Memory page, at 10,000 changes and 100 skills, and then with a long shelf too."""

import random
import tempfile
from pathlib import Path

from benchmarks import long_history
from benchmarks.serving import Served, serving
from hermes_web.hermes import entries
from hermes_web.upkeep.graph import build
from hermes_web.workspace import Workspace

_SHELVED = 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=100, changes=10_000)
        for shelved in (0, _SHELVED):
            _shelve(workspace, shelved)
            key = next(node.key for node in build.load(workspace).nodes.values() if node.kind == "memory")
            with serving(workspace.home.path, workspace.folder.parent) as served:
                print(f"With {shelved:,} shelved entries, in ms of the server's processor time:")
                for page in ("/memory/", f"/graph/neighbours?node={key}", "/graph/", "/graph/bulletin/"):
                    first, *later = (_cost(served, page) for _ in range(21))
                    print(f"  {page}: {sum(later) / len(later):,.0f} (the first time {first:,.0f})")
        workspace.ledger.close()


def _shelve(workspace: Workspace, count: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfghklmnprtaiou", k=7)) for _ in range(3000)]
    if texts := [" ".join(chance.choices(words, k=12)) for _ in range(count)]:
        (workspace.home.memories / "MEMORY-work.md").write_text(entries.join(texts), encoding="utf-8")
    workspace.ledger.catch_up()


def _cost(served: Served, page: str) -> float:
    before = served.process.cpu_times()
    served.get(page)
    after = served.process.cpu_times()
    return float(after.user + after.system - before.user - before.system) * 1000
