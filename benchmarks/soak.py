"""Real Hermes, browser tabs and commands write at once, while servers and commands are killed 200 times.

It fails if anything that was acknowledged is lost, if git finds a fault, or if the server that is left
alive grows.
"""

import itertools
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from playwright.sync_api import sync_playwright

from benchmarks.serving import Served, serving
from memory.queries import entry_id
from memory.stores import MEMORY
from scripts.prepare_tests import RELEASES, RELEASES_FOLDER, system_browser

KILLS = 200
_KEPT = 8
_PROGRAM = Path(sys.executable).with_name("hermes-web")
_HERMES = """
import sys
from tools.memory_tool import MemoryStore
store = MemoryStore(100_000, 100_000)
for line in sys.stdin:
    verb, text = line.strip().split(" ", 1)
    print(getattr(store, verb)("memory", text)["success"], flush=True)
"""

Write = Callable[[str, str], bool]
"""Adds or removes an entry, and says whether that was acknowledged. Raises if it was refused."""


@dataclass
class Tally:
    kept: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    kills: list[str] = field(default_factory=list)
    over: threading.Event = field(default_factory=threading.Event)

    def killed(self, what: str) -> None:
        self.kills.append(what)
        if len(self.kills) >= KILLS:
            self.over.set()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        home, data, tally = Path(scratch, "home"), Path(scratch, "data"), Tally()
        (home / "memories").mkdir(parents=True)
        (home / "config.yaml").write_text("memory: {memory_char_limit: 100000}\n", encoding="utf-8")
        steady = running.enter_context(serving(home, data))
        running.enter_context(_tabs(steady))
        writers = {
            "hermes": running.enter_context(_hermes(home)),
            "tab": _browser(lambda: steady),
            "doomed tab": running.enter_context(_doomed_server(home, data, tally)),
            "command": _doomed_command(home, data, tally),
        }
        sizes = []
        with ThreadPoolExecutor(len(writers)) as pool:
            jobs = [pool.submit(_keep_writing, name, write, tally) for name, write in writers.items()]
            while not tally.over.wait(2):
                process = steady.process
                sizes.append((process.memory_info().rss >> 20, process.num_threads(), process.num_fds()))
            for job in jobs:
                job.result()
        _judge(home, data, tally, sizes)


def _keep_writing(name: str, write: Write, tally: Tally) -> None:
    """Removing an old entry proves that it was still there, and keeps the file small."""
    mine: deque[str] = deque()
    try:
        for number in itertools.takewhile(lambda _: not tally.over.wait(0.1), itertools.count()):
            if write("add", text := f"<{name} {number}>"):
                mine.append(text)
            if len(mine) > _KEPT and write("remove", old := mine.popleft()):
                tally.removed.add(old)
        tally.kept.update(mine)
    finally:
        tally.over.set()


def _judge(home: Path, data: Path, tally: Tally, sizes: list[tuple[int, int, int]]) -> None:
    command = [str(_PROGRAM), "--home", str(home), "--data-dir", str(data)]
    subprocess.run([*command, "git", "fsck", "--strict", "--no-dangling"], check=True)
    listed = json.loads(subprocess.check_output([*command, "memory", "list", "--json"]))
    present = {entry["text"] for entry in listed["memory"]["entries"]}
    lost, back = tally.kept - present, tally.removed & present
    servers = tally.kills.count("server")
    print(f"{servers} servers and {len(tally.kills) - servers} commands killed; git fsck is clean")
    writes = len(tally.kept) + 2 * len(tally.removed)
    print(f"{writes} writes acknowledged: {len(lost)} lost, {len(back)} came back")
    quarter, has_grown = len(sizes) // 4, False
    for name, values in zip(("MB", "threads", "open files"), zip(*sizes, strict=True), strict=True):
        early, late = max(values[quarter : 2 * quarter]), max(values[-quarter:])
        has_grown |= late > early * 1.1 + 3
        print(f"The steady server's {name}: {early} in the second quarter, {late} in the last")
    if lost or back or has_grown or list(home.rglob("*.tmp")):
        sys.exit("The soak failed.")


@contextmanager
def _hermes(home: Path) -> Iterator[Write]:
    python = RELEASES_FOLDER / RELEASES[-1] / "bin" / "python"
    environment = {"HERMES_HOME": str(home), "HOME": str(home.parent)}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [python, "-P", "-c", _HERMES], env=environment, stdin=pipe, stdout=pipe, text=True
    ) as store:

        def write(verb: str, text: str) -> bool:
            print(verb, text, file=store.stdin, flush=True)
            if not store.stdout or store.stdout.readline() != "True\n":
                raise RuntimeError(f"Hermes could not {verb} {text}")
            return True

        yield write


def _browser(server: Callable[[], Served]) -> Write:
    def write(verb: str, text: str) -> bool:
        path = "new/" if verb == "add" else f"entries/{entry_id(MEMORY, text)}/remove"
        try:
            server().get(f"/memory/memory/{path}", {"text": text})
        except HTTPError:
            raise
        except (OSError, HTTPException):
            return False
        return True

    return write


@contextmanager
def _doomed_server(home: Path, data: Path, tally: Tally) -> Iterator[Write]:
    chance, current = random.Random(1), list[Served]()

    def kill(served: Served) -> None:
        served.process.kill()
        tally.killed("server")

    def alive() -> Served:
        if not (current and current[0].process.is_running() and current[0].process.status() != "zombie"):
            started.close()
            current[:] = [served := started.enter_context(serving(home, data))]
            timer = threading.Timer(chance.uniform(0.05, 1.5), kill, [served])
            started.callback(timer.cancel)
            timer.start()
        return current[0]

    with ExitStack() as started:
        yield _browser(alive)


def _doomed_command(home: Path, data: Path, tally: Tally) -> Write:
    """Most of a command's life goes on starting up, so kills are aimed at its last part."""
    chance, usual = random.Random(2), [1.0]

    def write(verb: str, text: str) -> bool:
        command = [str(_PROGRAM), "--home", str(home), "--data-dir", str(data), "memory", verb, text]
        began = time.monotonic()
        try:
            subprocess.run(
                command, check=True, capture_output=True, timeout=usual[0] * chance.uniform(0.7, 1.2)
            )
        except subprocess.TimeoutExpired:
            tally.killed("command")
            usual[0] *= 1.02
            return False
        usual[0] = time.monotonic() - began
        return True

    return write


@contextmanager
def _tabs(served: Served) -> Iterator[None]:
    """Each follows every change, as an open page does."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_browser(), args=quiet)
        for path in ("/", "/memory/", "/history/"):
            browser.new_page().goto(f"{served.url}{path}?token={served.token}")
        yield
