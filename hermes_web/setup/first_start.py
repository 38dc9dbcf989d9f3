"""The one offer at first start: the plugin, overflow and the background recorder.

It only writes files and starts our own service. A running Hermes loads the plugin when it next starts.
"""

import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from hermes_web.errors import Invalid, Refusal, Unavailable, Unwritable
from hermes_web.message import Message, msg
from hermes_web.plugin import overflow as in_hermes
from hermes_web.plugin import shelf_settings, spooling, status
from hermes_web.setup import autostart, overflow, plugin_install
from hermes_web.stored.json_files import StateFile
from hermes_web.workspace import Workspace

FORMAT = 1
_NEEDS_PLUGIN = msg("Overflow works through the plugin, so choose that too.")


@dataclass(frozen=True)
class Part:
    """One thing that can be switched on."""

    name: str
    title: Message
    effect: Message
    paths: Sequence[str]
    """The files and folders that it makes or changes."""
    switch_on: Callable[[], object]


@dataclass
class Outcome:
    done: list[Part] = field(default_factory=list)
    failed: list[tuple[Part, Message]] = field(default_factory=list)


def offered(workspace: Workspace) -> list[Part]:
    """Return the parts that are off, or none once the offer has been answered."""
    if _file(workspace).path.exists():
        return []
    return [part for find in (_plugin, _overflow, _recorder) if (part := find(workspace))]


def accept(workspace: Workspace, chosen: Collection[str]) -> Outcome:
    """Switch the chosen parts on, once. One that fails does not stop those that do not need it."""
    outcome = Outcome()
    with _file(workspace).lock():
        if not (parts := {part.name: part for part in offered(workspace)}):
            return outcome
        if not parts.keys() & chosen:
            raise Invalid(msg("Tick what you want, or choose “Not now”."))
        if "overflow" in chosen and "plugin" not in chosen and parts.keys() >= {"plugin", "overflow"}:
            raise Invalid(_NEEDS_PLUGIN)
        _remember(workspace)
        for part in (part for name, part in parts.items() if name in chosen):
            try:
                if part.name == "overflow" and outcome.failed:
                    raise Unavailable(msg("It works only through the plugin."))
                part.switch_on()
                outcome.done.append(part)
            except Refusal as refusal:
                outcome.failed.append((part, refusal.message))
    return outcome


def decline(workspace: Workspace) -> None:
    _remember(workspace)


def _plugin(workspace: Workspace) -> Part | None:
    with suppress(Refusal, OSError):  # If that cannot be told, installing says what is wrong.
        if (found := plugin_install.status(workspace)).installed and found.enabled:
            return None
    return Part(
        "plugin",
        msg("Hermes plugin"),
        msg(
            "Tells who wrote each change and why, even while hermes-web is closed, and lets the agent recall "
            "shelves. It adds two folders, and its name to Hermes's settings."
        ),
        _in_home(workspace, status.FOLDER, spooling.FOLDER, "config.yaml"),
        partial(plugin_install.install, workspace),
    )


def _overflow(workspace: Workspace) -> Part | None:
    if (workspace.home.path / in_hermes.SWITCH).exists():  # It is on, or the user switched it off.
        return None
    setting = shelf_settings.record_path(in_hermes.SHELF)
    return Part(
        "overflow",
        msg("Overflow"),
        msg(
            "When memory is full, what does not fit is kept on a shelf, and added to your message when it is "
            "relevant. It needs the plugin, and adds two shelves and two settings."
        ),
        _in_home(workspace, in_hermes.SHELF, in_hermes.UNDECIDED, in_hermes.SWITCH, setting),
        partial(overflow.switch, workspace, on=True),
    )


def _recorder(workspace: Workspace) -> Part | None:
    try:
        service = autostart.manager(workspace)
    except Unavailable:
        return None
    if service.file.exists() or not shutil.which(service.program):
        return None

    def start() -> None:
        if (started := autostart.install(service)).failure:
            raise Unavailable(started.message)

    return Part(
        "recorder",
        msg("Background recorder"),
        msg(
            "Keeps recording while this dashboard is closed, so that each change can be undone by itself. It "
            "starts now and at every login, opens no port, and adds one file outside Hermes's folder."
        ),
        [str(service.file)],
        start,
    )


def _in_home(workspace: Workspace, *paths: str) -> list[str]:
    return [str(workspace.home.path / path) for path in paths]


def _remember(workspace: Workspace) -> None:
    try:
        _file(workspace).write({"answered": True})
    except OSError as error:
        raise Unwritable.because(error) from error


def _file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "first-start.json", FORMAT)
