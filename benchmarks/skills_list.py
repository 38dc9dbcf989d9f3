"""Listing 500 skills: the page and the JSON route, against Hermes's own `skills_list` on the same home."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from scripts.prepare_tests import RELEASES_FOLDER
from skills import header, library
from tests.support.fronts import client_for
from tests.support.hermes import LATEST

SKILLS, RUNS = 500, 21
PEER = """
import time
from tools.skills_tool import skills_list
result = []
for _ in range(given):
    start = time.process_time()
    assert json.loads(skills_list())["count"] > 400
    result.append((time.process_time() - start) * 1000)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home"))
        _fill(home)
        workspace = wiring.open_workspace(home, Path(scratch, "data"))
        workspace.ledger.catch_up()
        time.sleep(2)  # A file this new is read again on every listing.
        first = _milliseconds(partial(library.load, workspace))
        print(f"{len(library.load(workspace).skills)} skills. CPU time, median of {RUNS}.")
        peer = LATEST.call(home.path, PEER, RUNS)  # type: ignore[no-untyped-call]
        again = statistics.median(peer[1:])
        print(f"Hermes {LATEST.version} skills_list: first {peer[0]:.0f} ms, then {again:.1f} ms")
        print(f"First listing in a process: {first:.0f} ms ({first / peer[0]:.2f} of Hermes's first)")
        with client_for(workspace) as client:
            for path in ("/skills/", "/api/skills"):
                assert client.get(path).status_code == 200
                taken = statistics.median(_milliseconds(partial(client.get, path)) for _ in range(RUNS))
                print(f"GET {path}: {taken:.0f} ms ({taken / again:.0f} times Hermes's cached answer)")
        workspace.ledger.close()


def _fill(home: Home) -> None:
    """With the texts that Hermes 0.15.2 ships, under names of their own."""
    shipped = sorted((RELEASES_FOLDER / "0.15.2").glob("*skills/**/SKILL.md"))
    for number in range(SKILLS):
        text = shipped[number % len(shipped)].read_text("utf-8")
        folder = home.skills / f"category-{number % 25}" / f"skill-{number}"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(header.with_field(text, "name", folder.name), "utf-8")


def _milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000
