"""Recording and the main pages at 10,000 changes and 2,000 files, beside plain git doing the same job."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import long_history
from benchmarks.serving import Served, median_ms, megabytes, p95, serving
from hermes_web.workspace import Workspace
from memory.stores import MEMORY

EDITS, INTERVAL = 200, 0.1


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=500, changes=10_000)
        workspace.log.last_recorded()  # A history that grew by itself has its index already.
        with serving(workspace.home.path, workspace.folder.parent) as served:
            served.get("/")
            _report_idle(served, "after the first page")
            git = partial(_git, workspace)
            for page, peer in (
                ("/history/", ("log", "--patch", "-20")),
                ("/memory/", ("blame", "main", "--", MEMORY)),
            ):
                ours, theirs = median_ms(partial(served.get, page)), median_ms(partial(git, *peer))
                print(
                    f"{page}: {ours:.0f} ms; git {' '.join(peer)}: {theirs:.0f} ms; ratio {ours / theirs:.2f}"
                )
            before = workspace.log.last_recorded() or (0,)
            delays = _edit_and_wait(workspace)
            after = workspace.log.last_recorded() or (0,)
            print(f"{EDITS} edits {INTERVAL * 1000:.0f} ms apart: {after[0] - before[0]} changes")
            _report_idle(served, "after all that")
        ours, theirs = p95(delays), p95(_plain_git(workspace))
        print(f"Edit to commit, p95: {ours:.0f} ms; plain git: {theirs:.0f} ms; ratio {ours / theirs:.2f}")
        workspace.ledger.close()


def _report_idle(served: Served, when: str) -> None:
    time.sleep(3)
    served.process.cpu_percent()
    time.sleep(10)
    own, share = served.process.memory_info().rss / 2**20, served.process.cpu_percent()
    print(f"Idle {when}: {own:.0f} MB, {megabytes(served.process):.0f} MB with git, {share:.1f}% of a core")


def _edit_and_wait(workspace: Workspace) -> list[float]:
    """The edits keep their pace, whether or not the last was recorded."""
    delays, start = [], time.perf_counter()
    for number in range(1, EDITS + 1):
        head = workspace.log.head()
        _write_as_hermes(workspace, f"Edit {number}.")
        written, next_edit = time.perf_counter(), start + number * INTERVAL
        while workspace.log.head() == head and time.perf_counter() < next_edit:
            time.sleep(0.001)
        is_late = workspace.log.head() == head
        delays.append(float("inf") if is_late else (time.perf_counter() - written) * 1000)
        time.sleep(max(0, next_edit - time.perf_counter()))
    time.sleep(1)
    return delays


def _plain_git(workspace: Workspace) -> list[float]:
    """What a script that commits the home takes, not counting the wait until it notices."""
    tree = (
        "--work-tree",
        str(workspace.home.path),
        "-c",
        "user.name=peer",
        "-c",
        "user.email=peer@localhost",
    )
    times = []
    for number in range(41):
        _write_as_hermes(workspace, f"Plain edit {number}.")
        start = time.perf_counter()
        _git(workspace, *tree, "add", "--all")
        _git(workspace, *tree, "-c", "gc.auto=0", "commit", "--message", "Edit")
        times.append((time.perf_counter() - start) * 1000)
    return times[1:]


def _write_as_hermes(workspace: Workspace, last_entry: str) -> None:
    file = workspace.home.path / MEMORY
    kept = file.read_text(encoding="utf-8").rpartition("\n§\n")[0]
    temporary = file.with_name(".mem_edit.tmp")
    temporary.write_text(f"{kept}\n§\n{last_entry}", encoding="utf-8")
    temporary.replace(file)


def _git(workspace: Workspace, *arguments: str) -> None:
    subprocess.run(
        ["git", "--git-dir", str(workspace.ledger.path), *arguments],
        env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull},
        check=True,
        stdout=subprocess.DEVNULL,
    )
