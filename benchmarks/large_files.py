"""Pages of a home whose skill keeps a data file in ten versions: of 2 MB each, beside 200 bytes each."""

import random
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import long_history
from benchmarks.serving import Served, median_ms, serving
from hermes_web.text import markdown

VERSIONS, ROWS = 10, (6, 60_000)
_SKILL = "group-0/skill-0"
_PAGES = (
    *("/history/", "/", "/inbox/", "/memory/", "/search/?q=orchard", "/skills/"),
    *(f"/skills/view/{_SKILL}/", f"/skills/history/{_SKILL}/"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        small, large = (_serve(running, Path(scratch, str(rows)), rows) for rows in ROWS)
        print("| | Small file, ms | 2 MB file, ms | Ratio |\n|---|--:|--:|--:|")
        for page in _PAGES:
            without, with_them = (median_ms(partial(served.get, page), runs=7) for served in (small, large))
            print(f"| `{page}` | {without:.0f} | {with_them:.0f} | {with_them / without:.1f} |")
    prose, brackets = (
        median_ms(partial(markdown.render, text), runs=3)
        for text in ("- Run **the tests**, then `tag` it.\n" * 830, "[" * 30_000)
    )
    print(f"\n30,000 `[`: {brackets:.0f} ms; a list as long: {prose:.0f} ms; ratio {brackets / prose:.1f}")


def _serve(running: ExitStack, scratch: Path, rows: int) -> Served:
    workspace = long_history.build(scratch, skills=20, changes=100)
    chance, file = random.Random(1), workspace.home.path / "skills" / _SKILL / "references/cities.csv"
    for _ in range(VERSIONS):
        table = (f"{row},{chance.random():.6f},city{row % 999},2024-01-01\n" for row in range(rows))
        file.write_text("".join(table), encoding="utf-8")
        workspace.ledger.catch_up()
    workspace.ledger.close()
    return running.enter_context(serving(workspace.home.path, workspace.folder.parent))
