"""Installing the plugin in a home, and uninstalling it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hermes_web import plugin
from hermes_web.errors import Invalid, Unreadable, Unwritable
from hermes_web.fs import is_link, make_folder, replace_file
from hermes_web.hermes import config
from hermes_web.history import formats, spool
from hermes_web.history.log import Filter
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg
from hermes_web.plugin import spooling
from hermes_web.plugin import status as reported
from hermes_web.plugin.status import FOLDER
from hermes_web.saving import save
from hermes_web.setup import plugin_library, projects
from hermes_web.setup.config_format import PATH
from hermes_web.workspace import Finding, Workspace
from memory import recall, rules

NAME = "hermes-web"
INSTALLED = msg("The plugin is installed. Restart Hermes, and its gateway if one runs, to load it.")
UNINSTALLED = msg("The plugin is uninstalled. What it reported stays in the history.")
_ENABLED, _DISABLED = "plugins.enabled", "plugins.disabled"
_INSTALL, _UNINSTALL = "plugin-install", "plugin-uninstall"
OUTDATED = msg("The Hermes plugin is out of date, so it may miss the agent's writes and let pins be changed.")
UPDATE = msg("%(problem)s Run “hermes-web plugin install”.", problem=OUTDATED)
_FAILURE_SHOWN_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Status:
    installed: bool
    enabled: bool
    current: bool
    """Its files are those of this release."""
    waiting: int
    """Writes in the spool that are not recorded yet."""
    hermes_version: str | None = None
    """Of the Hermes that last ran it."""
    problems: tuple[Message, ...] = ()
    """Its failures of the last week, which it kept from Hermes."""

    @property
    def works(self) -> bool:
        return self.installed and self.enabled and self.current

    @property
    def message(self) -> Message:
        if not self.installed:
            return msg("The plugin is not installed.")
        if not self.enabled:
            return msg("The plugin is there, but config.yaml does not enable it. Install it again.")
        if not self.current:
            return OUTDATED
        return msg("The plugin is installed and enabled.")


def status(workspace: Workspace) -> Status:
    folder, settings = workspace.home.path / FOLDER, config.read(workspace.home)
    enabled, disabled = (isinstance(v, list) and NAME in v for v in map(settings.get, (_ENABLED, _DISABLED)))
    noted = reported.read(workspace.home.path)
    version = noted.get("hermes_version")
    return Status(
        (folder / "plugin.yaml").is_file(),
        enabled and not disabled,
        _is_current(folder),
        len(spool.list_records(workspace.home.path)),
        version if isinstance(version, str) else None,
        tuple(_describe_failures(noted.get("failures", {}))),
    )


def is_outdated(workspace: Workspace) -> bool:
    """Return whether the plugin is installed with other files than this release's. Every page asks."""
    folder = workspace.home.path / FOLDER
    with suppress(OSError):
        return (folder / "plugin.yaml").is_file() and not _is_current(folder)
    return False


def check(workspace: Workspace) -> Iterator[Finding]:
    """Report an outdated plugin, and its failures."""
    found = status(workspace)
    if found.installed and not found.current:
        yield Finding("warning", "plugin_outdated", UPDATE)
    for problem in found.problems:
        yield Finding("warning", "plugin_failed", problem)


def enable_plan(workspace: Workspace) -> Plan:
    """Plan to enable the plugin in config.yaml."""
    seen, enabled, disabled = _plugin_lists(workspace)
    changes: dict[str, object] = {_ENABLED: enabled if NAME in enabled else [*enabled, NAME]}
    if NAME in disabled:
        changes[_DISABLED] = [name for name in disabled if name != NAME]
    return Plan([formats.set_values(PATH, seen, changes)], _INSTALL)


def disable_plan(workspace: Workspace) -> Plan:
    """Plan to take the plugin out of `plugins.enabled`, and that key too if the install added it."""
    seen, enabled, _ = _plugin_lists(workspace)
    if NAME not in enabled:
        return Plan(action=_UNINSTALL)
    others = [name for name in enabled if name != NAME]
    value = others if others or _had_a_list(workspace) else None
    return Plan([formats.set_values(PATH, seen, {_ENABLED: value})], _UNINSTALL)


def install(workspace: Workspace) -> str | None:
    """Install or update the plugin, and return the id of the change to config.yaml, if one was needed."""
    plan, folder = enable_plan(workspace), _plugin_folder(workspace)
    workspace.ledger.catch_up()  # The first record must come before the first spooled write.
    save(workspace, plan, dry_run=True)
    try:
        if not _is_current(folder):
            (workspace.home.path / reported.FILE).unlink(missing_ok=True)  # Its failures were the old code's.
        for name, data in {**plugin_library.han_table(), **_source_files()}.items():
            if not _holds(folder / name, data):
                make_folder((folder / name).parent)
                replace_file(folder / name, data)
        for name in {file.name for file in folder.glob("*.py")} - _source_files().keys():
            (folder / name).unlink()
        recall.publish(workspace)
        rules.publish(workspace)
        projects.publish(workspace)
    except OSError as error:
        raise Unwritable.because(error) from error
    return save(workspace, plan, warn=False).change_id


def uninstall(workspace: Workspace) -> str | None:
    """Remove the plugin and its spool. A running Hermes notices at once, and stops spooling."""
    folder = _plugin_folder(workspace)
    change_id = save(workspace, disable_plan(workspace), warn=False).change_id
    try:
        if folder.exists():
            shutil.rmtree(folder)
        workspace.ledger.catch_up()
        spool.clear(workspace.home.path)
    except OSError as error:
        raise Unwritable.because(error) from error
    with suppress(OSError):  # It stays if it holds other plugins.
        folder.parent.rmdir()
    return change_id


def spool_folder(workspace: Workspace) -> Path:
    return workspace.home.path / spooling.FOLDER


def _source_files() -> dict[str, bytes]:
    """Return the files to copy. The manifest comes last, since it makes the folder a plugin."""
    source = Path(plugin.__file__).parent
    own = [*sorted(source.glob("*.py")), source / "plugin.yaml"]
    return plugin_library.files() | {file.name: file.read_bytes() for file in own}


def _is_current(folder: Path) -> bool:
    return all(_holds(folder / name, data) for name, data in _source_files().items())


def _describe_failures(failures: dict[str, Any]) -> Iterator[Message]:
    for part, failure in failures.items():
        with suppress(LookupError, TypeError, ValueError, OverflowError, OSError):
            if failure["time"] > time.time() - _FAILURE_SHOWN_SECONDS:
                when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failure["time"]))
                yield msg(
                    "The plugin failed on %(when)s, and Hermes went on without it. %(advice)s",
                    when=when,
                    advice=_advice(part, str(failure["cause"])),
                )


def _advice(part: str, cause: str) -> Message:
    if cause == spooling.SpoolFull.__name__:
        return msg(
            "Too many writes were waiting to be recorded. Run hermes-web more often, or start it at login."
        )
    if cause in ("ENOSPC", "EDQUOT"):
        return msg("The disk was full. Free some space.")
    if cause in ("EACCES", "EPERM", "EROFS"):
        return msg("It was not allowed to write in the home. Check who owns the files there.")
    return msg("If it happens again, report this: %(part)s, %(cause)s.", part=part[:40], cause=cause[:40])


def _holds(copy: Path, data: bytes) -> bool:
    with suppress(OSError):
        return copy.read_bytes() == data
    return False


def _plugin_folder(workspace: Workspace) -> Path:
    folder = workspace.home.path / FOLDER
    if is_link(folder) or folder.is_file():
        raise Invalid(msg("%(path)s is not a plain folder. Move it away, then try again.", path=str(folder)))
    return folder


def _plugin_lists(workspace: Workspace) -> tuple[bytes | None, list[object], list[object]]:
    """Return the recorded keys of config.yaml, the enabled plugins and the disabled ones."""
    settings = config.read(workspace.home)
    if settings.problem:
        raise Unreadable(settings.problem)
    seen, lists = workspace.ledger.read(PATH), []
    for key in (_ENABLED, _DISABLED):
        names = formats.decode_values(seen).get(key) or []
        if not isinstance(names, list) or names != (settings.get(key) or []):
            raise Invalid(
                msg(
                    "%(key)s is not a plain list of names in this home's config.yaml, so it was left alone. "
                    "Correct it, or ask the administrator who set it.",
                    key=key,
                )
            )
        lists.append(names)
    return seen, lists[0], lists[1]


def _had_a_list(workspace: Workspace) -> bool:
    """Return whether `plugins.enabled` was there before the last install."""
    change = workspace.log.latest(Filter(actions=[_INSTALL]))
    return bool(change and _ENABLED in formats.decode_values(workspace.log.read(change.files[0].before)))
