"""Reads the environment and opens a workspace with every format.

Each command imports this, so checks and workers are listed elsewhere.
"""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from hermes_web import data_folder
from hermes_web.cron.format import JobsFormat
from hermes_web.hermes.home import Home, find_home
from hermes_web.history.formats import Formats
from hermes_web.history.ledger import Ledger
from hermes_web.redaction import Redactor
from hermes_web.setup.config_format import ConfigFormat
from hermes_web.workspace import SaveRules, Workspace
from memory.format import MemoryFormat
from skills.format import SkillFormat
from skills.usage import UsageFormat

if TYPE_CHECKING:
    from skills.library import Library


@dataclass(frozen=True)
class Options:
    home: Home
    data_root: Path
    token: str | None = None


def read_options(
    home: Path | None = None, profile: str | None = None, data_dir: Path | None = None
) -> Options:
    """Return the options, taking from the environment what the command line does not say."""
    return Options(find_home(os.environ, home, profile), find_data_root(data_dir), fixed_token())


def find_data_root(given: Path | None) -> Path:
    """Return the folder that holds every home's data folder."""
    named = given or os.environ.get("HERMES_WEB_DATA") or platformdirs.user_data_dir("hermes-web", False)
    return Path(named).expanduser().resolve()


def fixed_token() -> str | None:
    """Return the launch token that the environment sets, if any."""
    return os.environ.get("HERMES_WEB_TOKEN") or None


def open_workspace(home: Home, data_root: Path, clock: Callable[[], float] = time.time) -> Workspace:
    folder = data_folder.prepare(home, data_root)
    formats = Formats(
        MemoryFormat(home), ConfigFormat(), SkillFormat(home, folder), UsageFormat(), JobsFormat(home)
    )
    found_values = cache(lambda: _found_values(workspace))
    redactor = Redactor(home, lambda complete: found_values()(complete))
    workspace = Workspace(home, folder, Ledger(home.path, folder, formats, clock), redactor, _save_rules)
    return workspace


def _found_values(workspace: Workspace) -> Callable[[bool], Mapping[str, str]]:
    from hermes_web.privacy.known_values import FoundValues  # Loaded when something is first masked.

    return FoundValues(workspace)


@cache
def _save_rules() -> SaveRules:
    # Slow to load, and no reading command needs them.
    from hermes_web.cron import service as cron
    from hermes_web.setup import hermes_settings, overflow
    from hermes_web.upkeep.graph import dependents
    from memory import checks, pins
    from skills.checks import save_warnings

    return SaveRules(
        lambda workspace, plan: pins.follow_plan(workspace, overflow.retire_outdated(workspace, plan)),
        [
            dependents.dependency_warnings,
            checks.ended_pin_warnings,
            checks.save_warnings,
            hermes_settings.warnings,
            overflow.warnings,
            cron.save_warnings,
            partial(save_warnings, load_library=_load_library),
        ],
    )


def _load_library(workspace: Workspace) -> "Library":
    from hermes_web.timeline import skill_use  # It loads the search, which only a skill's save needs.

    return skill_use.load_library(workspace)
