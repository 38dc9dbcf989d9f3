"""Searching conversations, beside Hermes's `search_messages` on the same database in the same run.

`python -m benchmarks.search 1000000` measures other sizes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, product
from pathlib import Path
from statistics import geometric_mean, median, quantiles

from benchmarks import search_live
from benchmarks import search_rivals as rivals
from benchmarks.search_scan import scan
from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.text.query import parse
from hermes_web.workspace import Workspace
from sessions import search, search_index

SIZES = (20_000, 200_000)
ROUNDS = 3

Times = Mapping[str, Mapping[str, list[float]]]
"""Seconds, by contestant and query."""


def main(sizes: Sequence[int] = SIZES) -> None:
    for size in sizes:
        corpus = rivals.corpus(size)
        classes: dict[str, list[str]] = json.loads((corpus / "queries.json").read_text(encoding="utf-8"))
        queries = [query for members in classes.values() for query in members]
        with tempfile.TemporaryDirectory(dir=rivals.FOLDER) as name:
            # On a copy: what a run writes would leave Hermes's indexes slower for the next.
            home, data = Path(name, "home"), Path(name, "data")
            shutil.copytree(corpus, home)
            print(f"\n## {size:,} messages\n")
            seconds, peak = _build(home, data)
            workspace = wiring.open_workspace(Home(home), data)
            index, database = search_index.size(workspace), (home / "state.db").stat().st_size
            print(
                f"Index: {index / 1e6:.0f} MB, {index / database:.1%} of state.db's {database / 1e6:,.0f} MB."
            )
            print(f"Built in {seconds:.1f} s of CPU and {peak / 1e6:.0f} MB.\n")
            for clock, times in _race(workspace, data, queries).items():
                print(f"{clock}, at a load average of {os.getloadavg()[0]:.1f}:\n")
                _report(classes, times)
            if size <= max(SIZES):  # Beyond that, the scan alone takes many minutes.
                _check(workspace, queries)
            with rivals.server(home, data) as server:
                search_live.report(home, server)
            workspace.ledger.close()


def _build(home: Path, data: Path) -> tuple[float, int]:
    """The CPU time and peak memory of the whole command."""
    arguments = [*rivals.command(home, data), "sessions", "index"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(arguments)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _race(workspace: Workspace, data: Path, queries: Sequence[str]) -> Mapping[str, Times]:
    """By clock. Each query goes to all three in turn, so that a busy moment slows them alike."""
    ours = rivals.timed(lambda query: search.best_messages(workspace, parse(query), limit=20))
    times: dict[str, dict[str, dict[str, list[float]]]] = {clock: {} for clock in rivals.CLOCKS}
    with rivals.hermes(workspace.home.path) as hermes, rivals.server(workspace.home.path, data) as http:
        began = time.perf_counter()
        http.wait_until_idle()
        print(f"The server was idle after {time.perf_counter() - began:.0f} s.\n")
        timers = {"hermes": hermes, "ours": ours, "http": rivals.timed(http.count, http.cpu)}
        for number, query, name in product(range(ROUNDS + 1), queries, timers):
            for clock, seconds in zip(rivals.CLOCKS, timers[name](query), strict=True):
                if number:  # The first round warms up.
                    times[clock].setdefault(name, defaultdict(list))[query].append(seconds)
    return times


def _report(classes: Mapping[str, Sequence[str]], times: Times) -> None:
    def mean(contestant: str, queries: Sequence[str]) -> float:
        return 1000 * geometric_mean(median(times[contestant][query]) for query in queries)

    def row(label: str, queries: Sequence[str]) -> str:
        hermes, ours, http = (mean(contestant, queries) for contestant in times)
        figures = f"{hermes:.1f} | {ours:.1f} | {hermes / ours:.1f}x | {http:.1f} | {hermes / http:.1f}x"
        return f"| {label} | {figures} |"

    print("| Class | Hermes, ms | Ours, ms | Faster | Over HTTP, ms | Faster |\n|---|--:|--:|--:|--:|--:|")
    for name, queries in classes.items():
        print(row(name, queries))
    print(row("Geometric mean", list(times["ours"])))
    gains = {name: mean("hermes", queries) / mean("http", queries) for name, queries in classes.items()}
    worst = min(gains, key=gains.__getitem__)
    print(f"\nOver HTTP, with a new connection for each query, the worst is {worst}: {gains[worst]:.2f}x.")
    slow = {name: quantiles(chain(*by_query.values()), n=20)[-1] for name, by_query in times.items()}
    print("\n95th percentile:", ", ".join(f"{name} {1000 * value:.0f} ms" for name, value in slow.items()))
    print()


def _check(workspace: Workspace, queries: Sequence[str]) -> None:
    right = expected = found = 0
    for query, wanted in scan(workspace.home.state_db, queries).items():
        results = search.best_messages(workspace, parse(query), limit=len(wanted) + 1000, order="newest")
        ids = {hit.message_id for group in results.groups for hit in group.hits}
        # The usual page of 20 counts its total separately.
        total = search.best_messages(workspace, parse(query)).total
        right, expected, found = (
            right + len(ids & wanted),
            expected + len(wanted),
            found + max(len(ids), total),
        )
        if ids != wanted or total != len(wanted):
            print(f"{query}: {len(wanted - ids)} missed, {len(ids - wanted)} wrong, total {total}")
    print(
        f"Against a plain scan's {expected:,}: recall {right / expected:.4f}, precision {right / found:.4f}."
    )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
