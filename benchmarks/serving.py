"""A real `hermes-web serve` on a scratch home, for the benchmarks to measure from outside."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil


@dataclass(frozen=True)
class Served:
    url: str
    token: str
    process: psutil.Process

    def get(self, path: str, form: Mapping[str, str] | None = None, accept: str = "*/*") -> bytes:
        """With a `form`, it is a POST."""
        request = Request(
            self.url + path,
            urlencode(form).encode() if form else None,
            headers={"Authorization": f"Bearer {self.token}", "Accept": accept},
        )
        with build_opener(ProxyHandler({})).open(request, timeout=600) as response:
            return bytes(response.read())


def hermes_web(home: Path, data: Path, *arguments: str) -> list[str]:
    """Return a command line that runs the checkout in whose folder it is started."""
    start = "from hermes_web.cli import main; main()"
    return [sys.executable, "-c", start, "--home", str(home), "--data-dir", str(data), *arguments]


@contextmanager
def serving(home: Path, data: Path, checkout: Path | None = None) -> Iterator[Served]:
    command = hermes_web(home, data, "serve", "--no-open", "--port", "0", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", cwd=checkout) as process:
        try:
            assert process.stdout
            answer = "".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}"
            address = urlsplit(json.loads(answer)["url"])
            token = address.query.removeprefix("token=")
            yield Served(f"http://{address.netloc}", token, psutil.Process(process.pid))
        finally:
            process.terminate()


def megabytes(process: psutil.Process) -> float:
    """Resident memory, with that of the processes it started."""
    return sum(int(each.memory_info().rss) for each in (process, *process.children(recursive=True))) / 2**20


def median_ms(action: Callable[[], object], runs: int = 21) -> float:
    action()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]
