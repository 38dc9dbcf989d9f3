"""Runs the contract on the pinned releases or on `--hermes`, and prints what holds by capability."""

import os
from collections import defaultdict

import pytest

from hermes_web.doctor.hermes import CAPABILITIES
from tests.support import hermes as releases


def pytest_generate_tests(metafunc):
    given = metafunc.config.getoption("hermes")
    chosen = [releases.Hermes.at(given)] if given else releases.ALL
    metafunc.parametrize("hermes", chosen, ids=lambda release: release.version, scope="module", indirect=True)


@pytest.fixture(scope="module")
def hermes(request):
    return request.param


@pytest.fixture(autouse=True)
def _this_hermes_on_the_path(hermes, monkeypatch):
    monkeypatch.setenv("PATH", f"{hermes.executable.parent}{os.pathsep}{os.environ['PATH']}")


def pytest_terminal_summary(terminalreporter, config):
    """A test belongs to the capability with which its name begins."""
    if not config.getoption("hermes"):
        return
    outcomes = defaultdict(set)
    for outcome in ("passed", "skipped", "failed", "error"):
        for report in terminalreporter.stats.get(outcome, []):
            outcomes[report.nodeid.partition("::test_")[2].partition("_")[0]].add(outcome)
    terminalreporter.section(f"Hermes {releases.Hermes.at(config.getoption('hermes')).version}")
    verdicts = {
        "error": "COULD NOT RUN",
        "failed": "FAILS",
        "passed": "holds",
        "skipped": "not in this Hermes",
    }
    for name, label in CAPABILITIES.items():
        verdict = next((text for outcome, text in verdicts.items() if outcome in outcomes[name]), "not run")
        terminalreporter.line(f"{name:<13}{verdict:<20}{label}")
