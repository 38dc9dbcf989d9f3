"""Start-up, page weight and memory, beside Hermes 0.19's own dashboard on the same home."""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from playwright.sync_api import Browser, Response, sync_playwright

from benchmarks import long_history
from benchmarks.serving import megabytes
from scripts.prepare_tests import RELEASES, install_hermes, system_browser

RUNS = 5
_TOKEN = "benchmark"
_QUIET_SECONDS = 0.5
"""What Playwright takes for an idle network."""


class Visit(NamedTuple):
    seconds: float
    """From the command to the loaded page."""
    settled: float
    """To the last answer that the page asks for before it falls quiet."""
    kilobytes: float
    megabytes: float


def main() -> None:
    peer = install_hermes(RELEASES[-1], extra="web") / "bin" / "hermes"
    commands = {
        "hermes-web": [str(Path(sys.executable).with_name("hermes-web")), "serve", "--no-open"],
        "hermes dashboard": [str(peer), "dashboard", "--no-open", "--skip-build"],
    }
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        long_history.build(Path(scratch), skills=100, changes=1000).ledger.close()
        browser = playwright.chromium.launch(executable_path=system_browser(), args=quiet)
        # The first round is dropped: in it both build what they keep.
        rounds = [
            [_visit(browser, command, Path(scratch)) for command in commands.values()]
            for _ in range(RUNS + 1)
        ]
    ours, theirs = (
        Visit(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True)
    )
    for name, visit in zip(commands, (ours, theirs), strict=True):
        print(f"{name}: loaded in {visit.seconds:.2f} s, settled in {visit.settled:.2f} s, ", end="")
        print(f"{visit.kilobytes:,.0f} KB, {visit.megabytes:.0f} MB")
    print("Hermes over ours:", ", ".join(f"{b / a:.1f}x" for a, b in zip(ours, theirs, strict=True)))


def _visit(browser: Browser, command: Sequence[str], scratch: Path) -> Visit:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Whatever the peer tries to fetch goes to a port that we hold, and that refuses it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), proxy),
            "NO_PROXY": "127.0.0.1,localhost",
            "PATH": os.defpath,
            "HOME": str(scratch),
            "HERMES_HOME": str(scratch / "home"),
            "HERMES_WEB_DATA": str(scratch / "data"),
            "HERMES_WEB_TOKEN": _TOKEN,
        }
        page = browser.new_page(proxy={"server": proxy, "bypass": "127.0.0.1"})
        responses: list[Response] = []
        page.on("response", lambda response: responses.append(response))
        began = time.perf_counter()
        with subprocess.Popen(
            [*command, "--port", str(port)],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                _wait_for(port, server)
                page.goto(f"http://127.0.0.1:{port}/?token={_TOKEN}", timeout=120_000)
                seconds, loaded = time.perf_counter() - began, list(responses)
                page.wait_for_load_state("networkidle")
                settled = time.perf_counter() - began - _QUIET_SECONDS
                size = sum(len(response.body()) for response in loaded if response.ok)
                page.wait_for_timeout(3000)
                return Visit(seconds, settled, size / 1000, megabytes(psutil.Process(server.pid)))
            finally:
                page.close()
                server.terminate()


def _wait_for(port: int, server: "subprocess.Popen[bytes]") -> None:
    while server.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    sys.exit(f"{server.args!r} ended before it listened.")
