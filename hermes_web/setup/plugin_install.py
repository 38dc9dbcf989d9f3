"""Installing the plugin in a home, and uninstalling it."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web import plugin
from hermes_web.errors import Invalid, Unreadable, Unwritable
from hermes_web.fs import make_folder, replace_file
from hermes_web.hermes import config
from hermes_web.history import formats, spool
from hermes_web.history.log import Filter
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg
from hermes_web.plugin import spooling
from hermes_web.plugin.status import FOLDER
from hermes_web.saving import save
from hermes_web.setup.config_format import PATH
from hermes_web.workspace import Workspace

NAME = "hermes-web"
INSTALLED = msg("The plugin is installed. Restart Hermes, and its gateway if one runs, to load it.")
UNINSTALLED = msg("The plugin is uninstalled. What it reported stays in the history.")
_ENABLED, _DISABLED = "plugins.enabled", "plugins.disabled"
_INSTALL, _UNINSTALL = "plugin-install", "plugin-uninstall"


@dataclass(frozen=True)
class Status:
    installed: bool
    enabled: bool
    current: bool
    """Its files are those of this release."""
    waiting: int
    """Writes in the spool that are not recorded yet."""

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
            return msg("The plugin's files differ from this release's. Install it again to update them.")
        return msg("The plugin is installed and enabled.")


def status(workspace: Workspace) -> Status:
    folder, settings = workspace.home.path / FOLDER, config.read(workspace.home)
    enabled, disabled = (isinstance(v, list) and NAME in v for v in map(settings.get, (_ENABLED, _DISABLED)))
    return Status(
        (folder / "plugin.yaml").is_file(),
        enabled and not disabled,
        all(_is_same_file(folder / file.name, file) for file in _source_files()),
        len(spool.list_records(workspace.home.path)),
    )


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
        make_folder(folder)
        for file in _source_files():
            if not _is_same_file(folder / file.name, file):
                replace_file(folder / file.name, file.read_bytes())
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


def _source_files() -> list[Path]:
    """Return the files to copy. The manifest comes last, since it makes the folder a plugin."""
    source = Path(plugin.__file__).parent
    return [*sorted(source.glob("*.py")), source / "plugin.yaml"]


def _is_same_file(copy: Path, original: Path) -> bool:
    with suppress(OSError):
        return copy.read_bytes() == original.read_bytes()
    return False


def _plugin_folder(workspace: Workspace) -> Path:
    folder = workspace.home.path / FOLDER
    if folder.is_symlink() or folder.is_file():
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
