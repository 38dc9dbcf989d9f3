"""Starting on 100,000 changes without their index: how long a page takes, beside the whole rebuild."""

import tempfile
import time
from pathlib import Path

from benchmarks import long_history
from benchmarks.serving import serving


def main(changes: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=100, changes=changes)
        workspace.ledger.close()
        began, waits = time.perf_counter(), list[float]()
        with serving(workspace.home.path, workspace.folder.parent) as served:
            started = time.perf_counter() - began
            while True:
                asked = time.perf_counter()
                page = served.get("/history/", accept="text/html")
                waits.append(time.perf_counter() - asked)
                if b'id="job-progress"' not in page:
                    break
                time.sleep(1)
            whole = time.perf_counter() - began
    print(f"Until the history shows: {whole:.1f} s, with {len(waits) - 1} pages of progress")
    for name, seconds in (
        ("Start to first answer", started + waits[0]),
        ("Slowest page of progress", max(waits[:-1], default=0)),
        ("The first whole page", waits[-1]),
    ):
        print(f"{name}: {seconds:.2f} s; ratio {seconds / whole:.3f}")
