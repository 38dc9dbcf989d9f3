"""Having Hermes's own command delete sessions, which is safe while Hermes runs."""

import os
import shutil
import subprocess
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text.secrets import mask

MAX_SESSIONS = 50
"""The command takes one session at a time, and a second or two for each."""
_TIMEOUT = 120


def locate(home: Home) -> Path | None:
    """The standard installer puts Hermes in the home, and a service may not have it on its PATH."""
    installed = home.root / "hermes-agent" / "venv"
    found = shutil.which("hermes", path=os.pathsep.join([str(installed / "bin"), str(installed / "Scripts")]))
    found = found or shutil.which("hermes")
    return Path(found) if found else None


def delete(command: Path, home: Home, session: str) -> str:
    """Returns the last line that it printed. It reports success whatever happens, so check afterwards."""
    # Without the profile's name, `active_profile` would send Hermes to another home.
    arguments = [str(command), "-p", home.profile, "sessions", "delete", "--yes", "--", session]
    try:
        done = subprocess.run(
            arguments,
            env=os.environ | {"HERMES_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Unwritable(
            msg(
                "Hermes's command could not be run (%(cause)s). Stop Hermes, then try again.",
                cause=str(error),
            )
        ) from error
    return mask((done.stdout + done.stderr).decode(errors="replace").strip().rpartition("\n")[2])
