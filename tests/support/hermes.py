"""The pinned Hermes releases, each in an environment of its own (`make setup` installs them)."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from scripts.prepare_tests import RELEASES
from tests.support import installed
from tests.support.drive_hermes import drive, installed_version, python_of

CASES = Path(__file__).parents[1] / "cases"


@dataclass(frozen=True)
class Hermes:
    version: str
    command: Path | None = None
    """Of an install that is not one of the pinned ones."""

    @classmethod
    def at(cls, command):
        command = Path(command).expanduser().absolute()
        return cls(installed_version(python_of(command)), command)

    @property
    def executable(self):
        return self.command or self.bin / "hermes"

    @property
    def bin(self):
        folder = installed.hermes_folder(self.version) / "bin"
        assert (folder / "hermes").exists(), f"Hermes {self.version} is not installed. Run `make setup`."
        return folder

    def turn(self, home, script, resume=None):
        """Play one scripted turn through the real executable. `script` may name a file in cases/turns."""
        if isinstance(script, str):
            script = json.loads((CASES / "turns" / f"{script}.json").read_text(encoding="utf-8"))
        report = drive(self.executable, home, script, resume)
        assert report["ok"], {key: report[key] for key in ("refused_hosts", "returncode", "stderr", "calls")}
        return report

    def start(self, home, code):
        """Start `code` in Hermes's interpreter, with pipes. `json`, `os` and `sys` are imported."""
        python = python_of(self.executable)
        return subprocess.Popen(
            [python.executable, "-P", "-c", f"import json, os, sys\n{code}"],
            env={"HERMES_HOME": str(home), "HOME": str(home.parent), "PATH": os.defpath, "LANG": "C.UTF-8"}
            | python.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def call(self, home, code, given=None):
        """Run `code` in Hermes's interpreter with `given` defined, and return its `result`."""
        process = self.start(home, f"given = json.load(sys.stdin)\n{code}\nprint('\\n' + json.dumps(result))")
        output, errors = process.communicate(json.dumps(given), timeout=300)
        assert process.returncode == 0, errors
        return json.loads(output.splitlines()[-1])


ALL = [Hermes(version) for version in RELEASES]
LATEST = ALL[-1]
