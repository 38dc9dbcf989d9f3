"""Having the system start the recorder at login: a systemd user unit, or a launchd agent."""

import os
import plistlib
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from hermes_web import data_folder
from hermes_web.errors import Invalid, Unavailable, Unwritable
from hermes_web.fs import replace_file
from hermes_web.hermes.home import Home
from hermes_web.message import Message, msg
from hermes_web.workspace import Workspace

_COMMAND_TIMEOUT = 30
_UNIT = """\
# Written by "hermes-web autostart install" (format 1); "hermes-web autostart uninstall" removes it.
[Unit]
Description=hermes-web recorder

[Service]
ExecStart={command}
Environment={path}
Restart=on-failure
RestartSec=10
Nice=5

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Status:
    installed: bool
    running: bool
    file: Path | None
    """`None` on a system that has neither systemd nor launchd."""
    failure: str = ""
    """What the service manager said when it would not start the recorder."""

    @property
    def message(self) -> Message:
        if not self.installed:
            return msg("The recorder does not start by itself.")
        if self.failure:
            return msg(
                "%(path)s was written, but the system would not start it: %(cause)s. "
                "Install it again from a login session, or keep “hermes-web watch” running another way.",
                path=str(self.file),
                cause=self.failure,
            )
        if not self.running:
            return msg("The recorder is set to start at login, but is not running. Install it again.")
        return msg("The recorder is running, and starts at login.")


class Manager(ABC):
    """The system's service manager.

    One service records a home with all its profiles. It is named like that home's data folder.
    """

    program: str
    """The command that controls it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root, self.data_root = workspace.home.root, workspace.folder.parent
        self.name = f"hermes-web-{data_folder.path_for(Home(self.root), self.data_root).name}"

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def content(self) -> bytes: ...

    @abstractmethod
    def start(self) -> str:
        """Start the service, and return the cause of a failure or ""."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    def command(self) -> list[str]:
        """Return the command line. It names this interpreter, which stays put when the tool is upgraded."""
        start = "from hermes_web.cli import main; main()"
        place = ["--home", str(self.root), "--data-dir", str(self.data_root)]
        return [sys.executable, "-P", "-c", start, *place, "watch"]


class Systemd(Manager):
    program = "systemctl"

    @property
    def file(self) -> Path:
        return platformdirs.user_config_path() / "systemd" / "user" / f"{self.name}.service"

    def content(self) -> bytes:
        command = " ".join(_systemd_quote(word).replace("$", "$$") for word in self.command())
        return os.fsencode(_UNIT.format(command=command, path=_systemd_quote(f"PATH={_search_path()}")))

    def start(self) -> str:
        steps = (["daemon-reload"], ["enable", self.file.name], ["restart", self.file.name])
        return next(filter(None, (_run("systemctl", "--user", *step)[0] for step in steps)), "")

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.file.name)
        (self.file.parent / "default.target.wants" / self.file.name).unlink(missing_ok=True)

    def is_running(self) -> bool:
        return not _run("systemctl", "--user", "is-active", self.file.name)[0]


class Launchd(Manager):
    program = "launchctl"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"

    def content(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": self.command(),
                "EnvironmentVariables": {"PATH": _search_path()},
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "StandardErrorPath": str(self.workspace.folder / "autostart.log"),
            }
        )

    def start(self) -> str:
        self.stop()
        return _run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.file))[0]

    def stop(self) -> None:
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")

    def is_running(self) -> bool:
        return "state = running" in _run("launchctl", "print", f"gui/{os.getuid()}/{self.name}")[1]


def manager(workspace: Workspace, platform: str = sys.platform) -> Manager:
    """Return this system's service manager, or refuse if it has neither."""
    if platform not in ("linux", "darwin"):
        raise Unavailable(
            msg(
                "Starting at login needs systemd or launchd. On this system, have a scheduled task "
                "run “hermes-web watch” at login."
            )
        )
    return Launchd(workspace) if platform == "darwin" else Systemd(workspace)


def status(workspace: Workspace, platform: str = sys.platform) -> Status:
    try:
        service = manager(workspace, platform)
    except Unavailable:
        return Status(False, False, None)
    installed = service.file.is_file()
    return Status(installed, installed and service.is_running(), service.file)


def install(service: Manager) -> Status:
    """Write the service's file and start it. If that fails the file stays, so it can be started by hand."""
    if not all(word.isprintable() for word in service.command()):
        raise Invalid(msg("A folder's name holds a control character. Rename it, then try again."))
    try:
        service.file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(service.file, service.content())
    except OSError as error:
        raise Unwritable.because(error) from error
    failure = service.start()
    return Status(True, not failure, service.file, failure)


def uninstall(service: Manager) -> Status:
    try:
        if service.file.exists():
            service.stop()
            service.file.unlink()
    except OSError as error:
        raise Unwritable.because(error) from error
    return Status(False, False, service.file)


def _run(*command: str) -> tuple[str, str]:
    """Run a command, and return the cause of its failure ("" on success) and its output."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_COMMAND_TIMEOUT, check=False
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}", ""
    except subprocess.TimeoutExpired as error:
        return str(error), ""
    cause = done.stderr.strip().partition("\n")[0].rstrip(".") or f"{command[0]}: {done.returncode}"
    return cause if done.returncode else "", done.stdout


def _search_path() -> str:
    """Return a PATH that holds git, which a service's bare PATH may lack."""
    folders: Sequence[str] = [str(Path(git).parent)] if (git := shutil.which("git")) else []
    return os.pathsep.join(dict.fromkeys([*folders, *os.defpath.split(os.pathsep)]))


def _systemd_quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
