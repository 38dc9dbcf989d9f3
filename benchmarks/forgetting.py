"""What forgetting and scanning cost, each beside the least that any tool would have to do."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks import long_history, search_rivals
from hermes_web.history.tombstones import Tombstones
from hermes_web.privacy.secret_scan import scan
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace
from sessions import scrubbing

CHANGES, SKILLS, MESSAGES = 10_000, 500, 20_000
_KEY = "sk-or-v1-" + "7f3a9c1e5b8d2f604a1c9e7b3d5f8a20"


def main() -> None:
    print("| Work | CPU seconds | Peer | Its CPU seconds | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=SKILLS, changes=CHANGES)
        with closing(workspace.ledger):
            _history(workspace, Path(scratch))
            shutil.copy(search_rivals.corpus(MESSAGES) / "state.db", workspace.home.state_db)
            _conversations(workspace)


def _history(workspace: Workspace, scratch: Path) -> None:
    """The text is in the first record, so every commit changes."""
    text = next(iter(workspace.log.entries("memories/MEMORY.md", 1).values()))
    subprocess.run(["git", "init", "--quiet", "--bare", scratch / "peer.git"], check=True)

    def export_and_import() -> None:
        exporting = ["git", "--git-dir", str(workspace.ledger.path), "fast-export", "--all"]
        stream = subprocess.check_output(exporting).replace(text.encode(), b"x" * len(text.encode()))
        subprocess.run(
            ["git", "-C", scratch / "peer.git", "fast-import", "--quiet"], input=stream, check=True
        )

    def blind() -> None:
        workspace.ledger.rewrite(Tombstones.of([text]))
        workspace.ledger.close()  # A child's time counts once it has ended.

    peer = _cpu(export_and_import)
    _row(f"Rewrite {CHANGES:,} changes by tombstone", _cpu(blind), "`git fast-export`, `fast-import`", peer)


def _conversations(workspace: Workspace) -> None:
    with closing(sqlite3.connect(workspace.home.state_db)) as db:
        db.execute("UPDATE messages SET content = content || ? WHERE id % 1000 = 0", [f" {_KEY}"])
        db.commit()
        texts = [raw for (raw,) in db.execute("SELECT CAST(content AS BLOB) FROM messages") if raw]
        vacuum = _cpu(lambda: db.execute("VACUUM"))
    size = f"{sum(map(len, texts)) / 1e6:.0f} MB"
    blind, known = Tombstones.of([_KEY]).scrubber(), Scrubber.of(_KEY)
    by_tombstone = _cpu(lambda: sum(map(blind.count, texts)))
    by_text = _cpu(lambda: sum(map(known.count, texts)))
    _row(f"Find a key in {size} by tombstone", by_tombstone, "by its text", by_text)
    _row(f"Clean {MESSAGES:,} messages", _cpu(lambda: scrubbing.scrub(workspace, known)), "`VACUUM`", vacuum)
    print(f"\nScanning that home for secrets: {_cpu(lambda: scan(workspace)):.1f} CPU seconds.")


def _cpu(work: Callable[[], object]) -> float:
    began = sum(os.times()[:4])
    work()
    return max(sum(os.times()[:4]) - began, 0.01)


def _row(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {work} | {ours:.2f} | {peer} | {theirs:.2f} | {ours / theirs:.1f} |", flush=True)
