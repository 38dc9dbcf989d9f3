"""Start-up, page weight and memory after use, beside Hermes 0.19's own dashboard on the same home."""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from playwright.sync_api import Browser, Page, Response, sync_playwright

from benchmarks import long_history, search_rivals
from benchmarks.serving import megabytes
from scripts.prepare_tests import RELEASES, install_hermes, system_browser

RUNS = 5
ROUNDS = 4
_MESSAGES = 5000
_TOKEN = "benchmark"
_QUIET_SECONDS = 0.5
"""What Playwright takes for an idle network."""
_REST_SECONDS = 3
_MENU_LINKS = "nav a[href^='/']"
_OUR_OTHER_PAGES = (
    "/doctor/",
    "/secrets/",
    "/snapshot/",
    "/providers/",
    "/search/?q=deploy",
    "/search/?q=数据库",
    "/sessions/?q=error",
)
_LEFT_OUT = ("/chat", "/docs")
"""Of Hermes's pages, the first starts an agent, and the second is a web site."""
_ROWS = {
    "From the command to the page's load event, s": 2,
    "The server's processor time until then, s": 2,
    "Until the page has made its last request, s": 2,
    "Weight of the page when it has loaded, KB": 0,
    "Memory after the first page, MB": 0,
}
"""A label and the decimal places for each figure of a `Visit`."""


class Visit(NamedTuple):
    seconds: float
    processor_seconds: float
    settled: float
    kilobytes: float
    megabytes: float


def main() -> None:
    peer = install_hermes(RELEASES[-1], extra="web") / "bin" / "hermes"
    commands = {
        "hermes-web": [str(Path(sys.executable).with_name("hermes-web")), "serve", "--no-open"],
        "hermes dashboard": [str(peer), "dashboard", "--no-open", "--skip-build"],
    }
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        scratch = Path(folder)
        long_history.build(scratch, skills=100, changes=1000).ledger.close()
        browser = playwright.chromium.launch(executable_path=system_browser(), args=quiet)
        _compare_starts(browser, commands, scratch)
        shutil.copy(search_rivals.corpus(_MESSAGES) / "state.db", scratch / "home")
        _compare_memory(browser, commands, scratch)


def _compare_starts(browser: Browser, commands: Mapping[str, Sequence[str]], scratch: Path) -> None:
    # The first round is dropped: in it both build what they keep.
    rounds = [[_visit(browser, command, scratch) for command in commands.values()] for _ in range(RUNS + 1)]
    ours, theirs = (
        Visit(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True)
    )
    print("| | hermes-web | Hermes | Hermes over ours |\n|---|--:|--:|--:|")
    for (label, places), a, b in zip(_ROWS.items(), ours, theirs, strict=True):
        print(f"| {label} | {a:,.{places}f} | {b:,.{places}f} | {b / a:.2f}x |")


def _compare_memory(browser: Browser, commands: Mapping[str, Sequence[str]], scratch: Path) -> None:
    (our_pages, ours), (their_pages, theirs) = (_use(browser, each, scratch) for each in commands.values())
    print(f"\nIdle memory with {_MESSAGES:,} messages. A round opens each page: ", end="")
    print(f"{our_pages} of ours, {their_pages} of Hermes's.\n")
    print("| After round | hermes-web, MB | Hermes, MB | Ours over Hermes |\n|---|--:|--:|--:|")
    for number, (a, b) in enumerate(zip(ours, theirs, strict=True), start=1):
        print(f"| {number} | {a:.1f} | {b:.1f} | {a / b:.2f} |")
    print(f"| Last over first | {ours[-1] / ours[0]:.2f} | {theirs[-1] / theirs[0]:.2f} | |")


def _visit(browser: Browser, command: Sequence[str], scratch: Path) -> Visit:
    with _started(browser, command, scratch) as (page, address, server, began):
        responses: list[Response] = []
        page.on("response", lambda response: responses.append(response))
        page.goto(f"{address}/?token={_TOKEN}")
        seconds, used, loaded = time.perf_counter() - began, server.cpu_times(), list(responses)
        page.wait_for_load_state("networkidle")
        settled = time.perf_counter() - began - _QUIET_SECONDS
        size = sum(len(response.body()) for response in loaded if response.ok)
        time.sleep(_REST_SECONDS)
        return Visit(seconds, sum(used[:4]), settled, size / 1000, megabytes(server))


def _use(browser: Browser, command: Sequence[str], scratch: Path) -> tuple[int, list[float]]:
    """Return how many pages the menus lead to, and the idle memory after each round of them."""
    with _started(browser, command, scratch) as (page, address, server, _):
        page.goto(f"{address}/?token={_TOKEN}")
        paths, idle = ["/", *(_OUR_OTHER_PAGES if "serve" in command else ())], []
        for _ in range(ROUNDS):
            for path in paths:  # It grows as menus are found.
                response = page.goto(address + path, wait_until="networkidle")
                if not (response and response.ok):
                    sys.exit(f"{command[0]} did not show {path}.")
                links = page.eval_on_selector_all(_MENU_LINKS, "links => links.map(link => link.pathname)")
                paths += [link for link in dict.fromkeys(links) if link not in (*paths, *_LEFT_OUT)]
            page.goto("about:blank")
            time.sleep(_REST_SECONDS)
            idle.append(megabytes(server))
        return len(paths), idle


@contextmanager
def _started(
    browser: Browser, command: Sequence[str], scratch: Path
) -> Iterator[tuple[Page, str, psutil.Process, float]]:
    """Yield a fresh tab, and of a server that listens its address, its process and when it was started."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Whatever the peer tries to fetch goes to a port that we hold, and that refuses it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), proxy),
            "AWS_EC2_METADATA_DISABLED": "true",
            "PATH": os.defpath,
            "HOME": str(scratch),
            "HERMES_HOME": str(scratch / "home"),
            "HERMES_WEB_DATA": str(scratch / "data"),
            "HERMES_WEB_TOKEN": _TOKEN,
        }
        page = browser.new_page(proxy={"server": proxy, "bypass": "127.0.0.1"})
        page.set_default_timeout(120_000)
        began = time.perf_counter()
        with subprocess.Popen(
            [*command, "--port", str(port)],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                _wait_for(port, server)
                yield page, f"http://127.0.0.1:{port}", psutil.Process(server.pid), began
            finally:
                page.close()
                server.kill()  # After use, Hermes's dashboard does not end when it is asked to.


def _wait_for(port: int, server: "subprocess.Popen[bytes]") -> None:
    while server.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    sys.exit(f"{server.args!r} ended before it listened.")
