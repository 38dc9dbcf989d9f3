"""The awkward homes in tests/cases, and laying one out on disk."""

import base64
import json
import subprocess

from tests.support.hermes import CASES


def load(name):
    return json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))


def write(home, path, content):
    """Write a file as an outside program would. Text is saved as UTF-8, line endings untouched."""
    file = home / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def lay_out(home, case):
    for path, content in case["files"].items():
        write(home, path, content["text"] if "text" in content else base64.b64decode(content["base64"]))
    for path, target in case.get("symlinks", {}).items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).symlink_to(target)
    for path in case.get("git_init", []):
        subprocess.run(["git", "init", "--quiet", home / path], check=True)
