"""Start to first page, and `memory list`, against another checkout: `python -m benchmarks.startup FOLDER`.

The two take turns on the demo's home, in this Python environment, each with a data folder of its own.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.serving import hermes_web, serving
from hermes_web.app import wiring
from hermes_web.demo import build

OURS = Path(__file__).resolve().parents[1]


class Seconds(NamedTuple):
    processor: float
    elapsed: float


Measure = Callable[[Path, Path, Path], Seconds]


def main() -> None:
    if len(sys.argv) != 2:
        print("Name the checkout to compare with: python -m benchmarks.startup FOLDER")
        return
    peer = Path(sys.argv[1]).resolve()
    if not (peer / "hermes_web" / "cli").is_dir():
        sys.exit(f"{peer} is not a checkout of hermes-web.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # An installed program has its bytecode. This gives it to both, and writes into neither checkout.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "bytecode"))
        home, _ = build.build(scratch, wiring.open_workspace)
        print("| Medians | This checkout, ms | Peer, ms | Ratio |\n|---|--:|--:|--:|")
        _compare("`memory list`", _list_memory, 7, peer, home.path)
        _compare("Start to first page", _open_first_page, 3, peer, home.path)


def _compare(title: str, measure: Measure, runs: int, peer: Path, home: Path) -> None:
    """Print a row for each kind of time. The first turn, which records and compiles, does not count."""
    turns = [
        (measure(OURS, home, home.with_name("our-data")), measure(peer, home, home.with_name("peer-data")))
        for _ in range(runs + 1)
    ][1:]
    for kind in Seconds._fields:
        ours, theirs = (
            statistics.median(getattr(run, kind) for run in side) for side in zip(*turns, strict=True)
        )
        print(f"| {title}, {kind} time | {ours * 1000:,.0f} | {theirs * 1000:,.0f} | {ours / theirs:.2f} |")


def _list_memory(checkout: Path, home: Path, data: Path) -> Seconds:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    listing = subprocess.check_output(hermes_web(home, data, "memory", "list"), cwd=checkout)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert b"orchard-api" in listing
    return Seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, elapsed)


def _open_first_page(checkout: Path, home: Path, data: Path) -> Seconds:
    start = time.perf_counter()
    with serving(home, data, checkout) as served:
        served.get("/")
        elapsed, used = time.perf_counter() - start, served.process.cpu_times()
    return Seconds(used.user + used.system + used.children_user + used.children_system, elapsed)


if __name__ == "__main__":
    main()
