"""What the search benchmark runs: the corpus builder, Hermes's search, and our server."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import psutil

from scripts.prepare_tests import RELEASES, RELEASES_FOLDER

CLOCKS = ("Elapsed time", "CPU time")
Timer = Callable[[str], list[float]]
"""Answers a query with its best 20 messages, and returns the seconds that it took by each clock."""

FOLDER = (Path(__file__).resolve().parents[1] / ".bench").resolve()  # It may be a link to a larger disk.
HERMES = RELEASES_FOLDER / RELEASES[-1] / "bin" / "python"
_CORPUS_PACKAGES = ("wordfreq==3.1.1", "opencc-python-reimplemented==0.1.7")
_IDLE_PERCENT = 6
_HERMES_LOOP = """
import sys, time
from pathlib import Path
from hermes_state import SessionDB
db = SessionDB(Path(sys.argv[1]))
for line in sys.stdin:
    began, used = time.perf_counter(), time.process_time()
    db.search_messages(line.strip(), limit=20)
    print(time.perf_counter() - began, time.process_time() - used, flush=True)
"""


@dataclass(frozen=True)
class Server:
    address: str
    token: str
    pid: int

    def get(self, url: str) -> bytes:
        """Ask on a new connection, as a script or `curl` does."""
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("GET", url, headers={"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            if response.status != 200:
                raise SystemExit(f"The server answered {url} with {response.status}.")
            return response.read()

    def count(self, query: str) -> int:
        """Asks for the best 20 messages, and returns how many match."""
        return int(json.loads(self.get(f"/api/sessions/search?{urlencode({'q': query})}"))["total"])

    def wait_until_idle(self) -> None:
        """Let the workers end their first reading of the database, which happens once for a home."""
        process = psutil.Process(self.pid)
        while process.cpu_percent(interval=5) > _IDLE_PERCENT:
            pass

    def cpu(self) -> float:
        """Of the server and its client together."""
        if sys.platform == "linux":  # psutil counts in steps of 10 ms there. This is `clock_getcpuclockid`.
            return time.process_time() + time.clock_gettime(~self.pid << 3 | 2)
        return time.process_time() + float(sum(psutil.Process(self.pid).cpu_times()[:2]))


def corpus(messages: int) -> Path:
    """A home with this many messages. It is kept for the next run: 200,000 take 1.6 GB and some minutes."""
    home, packages = FOLDER / f"search-{messages}", FOLDER / "corpus-packages"
    if not (home / "queries.json").exists():
        install = [sys.executable, "-m", "uv", "--quiet", "pip", "install", "--python", str(HERMES)]
        subprocess.run([*install, "--target", packages, *_CORPUS_PACKAGES], check=True)
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        builder = Path(__file__).with_name("search_corpus.py")
        environment = os.environ | {"PYTHONPATH": str(packages)}
        subprocess.run([HERMES, "-P", builder, home, f"--messages={messages}"], env=environment, check=True)
    return home


def command(home: Path, data: Path) -> list[str]:
    return [str(Path(sys.executable).with_name("hermes-web")), f"--home={home}", f"--data-dir={data}"]


def timed(ask: Callable[[str], object], cpu: Callable[[], float] = time.process_time) -> Timer:
    def timer(query: str) -> list[float]:
        began, used = time.perf_counter(), cpu()
        ask(query)
        return [time.perf_counter() - began, cpu() - used]

    return timer


@contextmanager
def hermes(home: Path) -> Iterator[Timer]:
    """Timed inside Hermes's own process, on a connection that stays open."""
    with subprocess.Popen(
        [HERMES, "-P", "-c", _HERMES_LOOP, home / "state.db"],
        env=os.environ | {"HERMES_HOME": str(home), "PYTHONUTF8": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:

        def timer(query: str) -> list[float]:
            print(query, file=process.stdin, flush=True)
            return [float(figure) for figure in (process.stdout.readline() if process.stdout else "").split()]

        yield timer


@contextmanager
def server(home: Path, data: Path) -> Iterator[Server]:
    token = os.urandom(16).hex()
    with subprocess.Popen(
        [*command(home, data), "serve", "--port=0", "--no-open"],
        env=os.environ | {"HERMES_WEB_TOKEN": token},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            address = re.search(r"http://([\d.]+:\d+)", process.stdout.readline() if process.stdout else "")
            if not address:
                raise SystemExit("The server did not start.")
            yield Server(address[1], token, process.pid)
        finally:
            process.terminate()
