"""What Hermes notes about skills outside their folders: origins, switches and the curator."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_web.hermes import home
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home

DISABLED = "skills.disabled"
PLATFORM_DISABLED = "skills.platform_disabled"


def names(value: object) -> list[str]:
    """Hermes takes one name in place of a list."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [name for item in items if (name := str(item).strip())]


def disabled_by_platform(value: object) -> dict[str, list[str]]:
    return {str(key): names(value[key]) for key in value} if isinstance(value, dict) else {}


def external_roots(home: Home, settings: Config) -> list[Path]:
    roots = []
    for entry in names(settings.get("skills.external_dirs")):
        with suppress(OSError, RuntimeError, ValueError):
            roots.append((home.path / Path(os.path.expandvars(entry)).expanduser()).resolve())
    return [root for root in dict.fromkeys(roots) if root != home.skills.resolve()]


def bundled(home: Home) -> dict[str, str]:
    """The name of each skill that came with Hermes, and the MD5 of its folder as it came."""
    lines = read(home.skills / ".bundled_manifest").decode("utf-8-sig", "replace").splitlines()
    pairs = (line.partition(":") for line in lines if line.strip())
    return {name.strip(): digest.strip() for name, _, digest in pairs}


def checksum(held: Mapping[str, bytes]) -> str:
    """The checksum in .bundled_manifest (Hermes 0.13 to 0.19)."""
    digest = hashlib.md5(usedforsecurity=False)
    for path in sorted(map(Path, held)):
        digest.update(str(path).encode() + held[path.as_posix()])
    return digest.hexdigest()


def from_hub(home: Home) -> set[str]:
    """The names and the paths of what was installed from a hub."""
    installed = _object(home.skills / ".hub" / "lock.json").get("installed")
    if not isinstance(installed, dict):
        return set()
    paths = (entry.get("install_path") for entry in installed.values() if isinstance(entry, dict))
    return {*installed, *(path.removeprefix(f"{home.skills}/") for path in paths if isinstance(path, str))}


def curator_state(home: Home) -> Mapping[str, object]:
    return _object(home.skills / ".curator_state")


def read(file: Path) -> bytes:
    """Like Hermes, take a record that cannot be read for an empty one."""
    with suppress(OSError):
        if file.is_file():
            return home.read_small_file(file)
    return b""


def _json(file: Path) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(read(file))
    return None


def _object(file: Path) -> dict[str, Any]:
    stored = _json(file)
    return stored if isinstance(stored, dict) else {}
