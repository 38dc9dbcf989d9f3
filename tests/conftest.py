import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from tests.support import database, installed
from tests.support import hermes as releases
from tests.support.browser import Browsing
from tests.support.fronts import Cli, Server, client_for
from tests.support.shelf import Shelf

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="Leave out what needs Hermes, a browser or a model."
    )
    parser.addoption("--hermes", help="Run tests/contract on this `hermes` command, not on the pinned ones.")


def pytest_configure(config):
    installed.quick = config.getoption("quick")
    os.environ["LANGUAGE"] = "en"  # Whatever the developer's locale is: it outranks LC_ALL and LANG.


@pytest.fixture(autouse=True)
def _scratch_environment(tmp_path, monkeypatch):
    """No default can lead a test to the real home or data folder."""
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HERMES_WEB_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("HERMES_WEB_TOKEN", raising=False)


@pytest.fixture
def home(tmp_path):
    path = tmp_path / "home"
    (path / "memories").mkdir(parents=True)
    return path


@pytest.fixture
def workspace(home, tmp_path):
    """Nothing is recorded until the test calls `workspace.ledger.catch_up()` or applies a plan."""
    opened = wiring.open_workspace(Home(home), tmp_path / "data")
    yield opened
    opened.ledger.close()


@pytest.fixture(params=releases.ALL, ids=lambda release: release.version, scope="session")
def hermes(request):
    """Runs the test once for each pinned release."""
    return request.param


@pytest.fixture
def shelf(workspace):
    return Shelf(workspace)


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty") / "home"
    folder.mkdir()
    database.write(releases.LATEST, folder)
    return folder / "state.db"


@pytest.fixture
def empty(home, _empty_database):
    """The home, with a state.db as the latest Hermes creates it."""
    shutil.copy(_empty_database, home)
    return home


@pytest.fixture
def managers(tmp_path, monkeypatch):
    """Stand-ins for systemctl and launchctl, in a scratch HOME.

    Returns the file of the commands that were run. They fail once `failing` exists beside it.
    """
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "launchctl"):
        script = (
            f'echo "$*" >> {folder}/log\n[ -e {folder}/failing ] && echo "No bus." >&2 && exit 1\nexit 0\n'
        )
        (folder / name).write_text(f"#!/bin/sh\n{script}", encoding="utf-8")
        (folder / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user/.config"))
    return folder / "log"


@pytest.fixture
def cli(home):
    """`cli("memory", "list")` runs the command on `home`; `cli.json(...)` returns its parsed answer."""
    return Cli()


@pytest.fixture
def client(workspace):
    """Django's test client, let in with the token, on `workspace`. No background worker runs."""
    workspace.ledger.catch_up()
    with client_for(workspace) as opened:
        yield opened


@pytest.fixture
def serve():
    """`serve()` starts the real `hermes-web serve` on this test's home; `serve("demo")` the demo."""
    with ExitStack() as running:
        yield lambda *command: running.enter_context(Server(*command))


@pytest.fixture(scope="session")
def _playwright():
    installed.browser()
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def chromium(_playwright):
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    return _playwright.chromium.launch(executable_path=installed.browser(), args=quiet)


@pytest.fixture(scope="module")
def firefox(_playwright):
    """An installed Firefox is driven through WebDriver BiDi, which Playwright calls a channel."""
    executable = installed.firefox()
    browser = _playwright.firefox.launch(executable_path=executable, channel=executable and "moz-firefox")
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """A module overrides this to run its tests in Firefox too."""
    return chromium


@pytest.fixture
def browse(browser):
    """`browse(server, "/memory/")` returns a page. An error in its console fails the test."""
    browsing = Browsing(browser)
    yield browsing.open
    browsing.close()
    assert browsing.errors == []
