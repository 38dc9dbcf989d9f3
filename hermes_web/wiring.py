"""Reads the environment and puts the parts together: formats, checks and background workers."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Protocol

import platformdirs

import sessions.checks
import skills.checks
from hermes_web.features import data_folder, history_checks, pruning_checks
from hermes_web.features.config_format import ConfigFormat
from hermes_web.features.doctor import Check
from hermes_web.features.erase.attendant import Attendant
from hermes_web.features.meaning.builder import Builder
from hermes_web.features.origins.attribution import Attributor
from hermes_web.features.providers import checks as provider_checks
from hermes_web.features.sync import status as sync_status
from hermes_web.features.sync.worker import Syncer
from hermes_web.features.tidy.checks import of_memory
from hermes_web.features.watcher import Watcher
from hermes_web.hermes.home import Home, find_home
from hermes_web.history.formats import Formats
from hermes_web.history.ledger import Ledger
from hermes_web.workspace import Workspace
from memory import pin_following
from memory.format import MemoryFormat
from memory.pin_guard import PinGuard
from sessions.indexer import Indexer
from skills.format import SkillFormat
from skills.usage import UsageFormat

CHECKS: dict[str, Check] = {
    "memory": of_memory,
    "sessions": lambda workspace: chain(pruning_checks.run(workspace), sessions.checks.run(workspace)),
    "skills": skills.checks.run,
    "history": lambda workspace: chain(history_checks.run(workspace), sync_status.check(workspace)),
    "provider": provider_checks.run,
}
CHECKS_BY_NAME = CHECKS | {"provider": provider_checks.run_and_connect}
"""A check that the user names may also use the network."""


class Worker(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...


@dataclass(frozen=True)
class Options:
    home: Home
    data_root: Path
    token: str | None = None


def read_options(
    home: Path | None = None, profile: str | None = None, data_dir: Path | None = None
) -> Options:
    """What the command line does not say comes from the environment."""
    return Options(find_home(os.environ, home, profile), find_data_root(data_dir), fixed_token())


def find_data_root(given: Path | None) -> Path:
    named = given or os.environ.get("HERMES_WEB_DATA") or platformdirs.user_data_dir("hermes-web", False)
    return Path(named).expanduser().resolve()


def fixed_token() -> str | None:
    return os.environ.get("HERMES_WEB_TOKEN") or None


def open_workspace(home: Home, data_root: Path, clock: Callable[[], float] = time.time) -> Workspace:
    folder = data_folder.prepare(home, data_root)
    formats = Formats(
        MemoryFormat(home),
        ConfigFormat(),
        SkillFormat(),
        UsageFormat(),
    )
    workspace = Workspace(home, folder, Ledger(home.path, folder, formats, clock))
    workspace.ledger.amend = partial(pin_following.amend, workspace)
    return workspace


def workers(workspace: Workspace) -> list[Worker]:
    """What runs in the background while a home is served or watched, and has not been erased."""
    return [Attendant(workspace, _workers)]


def _workers(workspace: Workspace) -> list[Worker]:
    return [
        Watcher(workspace),
        Indexer(workspace),
        Builder(workspace),
        Attributor(workspace),
        PinGuard(workspace),
        Syncer(workspace),
    ]
