"""Finding Hermes's command, and the Python that has its libraries.

Up to 0.20 both are in one virtual environment. Later the command is a shell wrapper round a bare Python in
`tools/`, and the libraries are in an environment in `installs/`. That layout is read from the source of the
0.22 fork; no such install was run.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.hermes.home import Home, read_small_file

_CHECKOUT = "hermes-agent"
_COMMAND_FOLDERS = (".hermes/bin", "venv/bin", "venv/Scripts")
_PYTHON_NAME = re.compile(r"python[0-9.]*(\.exe)?")
_SHELL_SCRIPT = re.compile(rb"#![^\n]*\b(ba|da|z)?sh\b")
_WRAPPER_BYTES = 100_000
_MAX_WRAPPERS = 4


@dataclass(frozen=True)
class Python:
    """An interpreter that can import Hermes."""

    executable: Path
    source: Path | None = None
    """The checkout to put on its path, where Hermes is not installed into it."""

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONPATH": str(self.source)} if self.source else {}


def find_command(home: Home) -> Path | None:
    """Return the `hermes` command. The home's own comes first: a service may not have it on its PATH."""
    own = os.pathsep.join(str(home.root / _CHECKOUT / folder) for folder in _COMMAND_FOLDERS)
    found = shutil.which("hermes", path=own) or shutil.which("hermes")
    return Path(found) if found else None


def run(
    home: Home, arguments: Sequence[str], given: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    """Run `hermes` on this home, with `given` as its input. Raises `OSError` and `TimeoutExpired`."""
    # Without the profile's name, `active_profile` would send Hermes to another home.
    return subprocess.run(
        [str(find_command(home) or "hermes"), "-p", home.profile, *arguments],
        env=os.environ | {"HERMES_HOME": str(home.path)},
        input=given,
        capture_output=True,
        timeout=timeout,
        check=False,
    )


def find_python(home: Home, command: Path | None) -> Python | None:
    """Return the interpreter behind the command. Nothing is run: starting Hermes can repair or update it."""
    if command is None:
        return None
    checkout = home.root / _CHECKOUT
    for _ in range(_MAX_WRAPPERS):
        command = command.resolve()
        if command.parent.parent.name == ".hermes" and (command.parents[2] / "hermes_cli").is_dir():
            checkout = command.parents[2]
        target = _wrapped_program(command)
        if target is None or _PYTHON_NAME.fullmatch(target.name):
            break
        command = target
    executable = target if target and _PYTHON_NAME.fullmatch(target.name) else _python_in(command.parent)
    if executable and (executable.parent.parent / "pyvenv.cfg").is_file():
        return Python(executable)
    if (checkout / "hermes_cli").is_dir():
        executable = _selected_environment(home, checkout) or executable
        return Python(executable, checkout) if executable else None
    return Python(executable) if executable else None


def _wrapped_program(command: Path) -> Path | None:
    """Return the program that a shell wrapper hands over to, or None if the command is no such wrapper."""
    with suppress(OSError, ValueError), command.open("rb") as file:
        script = file.read(_WRAPPER_BYTES)
        if _SHELL_SCRIPT.match(script):
            words = shlex.shlex(os.fsdecode(script), posix=True)
            words.whitespace_split = True
            if "exec" in words:  # Reads up to that word.
                target = Path(next(words, ""))
                return target if target.is_absolute() and target.is_file() else None
    return None


def _selected_environment(home: Home, checkout: Path) -> Path | None:
    """Return the Python of the environment in `installs/` that Hermes has chosen for this checkout."""
    key = hashlib.sha256(os.fsencode(checkout.resolve())).hexdigest()[:16]
    for root in (home.root, checkout.parent):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            facts = json.loads(read_small_file(root / "installs" / key / "facts.json"))
            folder = Path(facts["packages"]["venv"]["environment"])
            return _python_in(folder / "bin") or _python_in(folder / "Scripts")
    return None


def _python_in(folder: Path) -> Path | None:
    files = (folder / name for name in ("python", "python3", "python.exe"))
    return next((file for file in files if file.is_file()), None)
