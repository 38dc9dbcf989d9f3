"""A usual home beside one ten times its size: time and memory should grow no faster than the job."""

import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import long_history
from benchmarks.serving import median_ms, serving

SIZES = ((100, 10_000), (1000, 100_000))
"""Skills and changes."""
_PAGES = (
    *("/", "/inbox/", "/memory/", "/history/", "/history/?path=skills", "/history/at/", "/skills/", "/tidy/"),
    *("/graph/", "/report/", "/search/?q=orchard", "/snapshot/", "/doctor/", "/pulse"),
)


def main() -> None:
    usual, large = (_measure(skills, changes) for skills, changes in SIZES)
    print("| | Usual | Ten times | Ratio |\n|---|--:|--:|--:|")
    for name in usual:
        print(f"| {name} | {usual[name]:,.0f} | {large[name]:,.0f} | {large[name] / usual[name]:.1f} |")


def _measure(skills: int, changes: int) -> dict[str, float]:
    found: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=skills, changes=changes)
        began = time.perf_counter()
        workspace.log.last_recorded()
        found["Rebuilding the history's index, ms"] = (time.perf_counter() - began) * 1000
        workspace.ledger.close()
        began = time.perf_counter()
        with serving(workspace.home.path, workspace.folder.parent) as served:
            served.get("/")
            found["Start to first page, ms"] = (time.perf_counter() - began) * 1000
            found["Memory after that, MB"] = served.process.memory_info().rss / 2**20
            for page in _PAGES:
                found[f"`{page}`, ms"] = median_ms(
                    partial(served.get, page), runs=3 if "doctor" in page else 7
                )
            texts = iter(range(100))
            found["Saving an entry, ms"] = median_ms(
                lambda: served.get("/memory/memory/new/", {"text": f"New {next(texts)}."}), runs=7
            )
            found["Memory after every page, MB"] = served.process.memory_info().rss / 2**20
    return found
