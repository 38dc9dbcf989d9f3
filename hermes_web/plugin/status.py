"""What the plugin knows of the Hermes it runs in, and the file in which it reports that and its failures."""

import errno
import importlib
import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .memory_files import replace_file

FOLDER = "plugins/hermes-web"
FILE = f"{FOLDER}/status.json"
FORMAT = 1
_SECTIONS = ("memory", "skills", "sessions", "curator", "compression", "approvals", "plugins")
"""Their switches and numbers are reported. Text may be a secret, so only that of `_TEXT_SETTINGS` is."""
_TEXT_SETTINGS = ("memory.provider", "plugins.isolation", "approvals.mode")
_SECRET_NAME = re.compile(r"(key|token|secret|password|pin|id)$", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[a-z_-]{0,20}[0-9]?")

_lock = threading.Lock()
_unwritten: dict[Path, dict[str, dict[str, Any]]] = {}
"""Failures that are not in the file yet, as on a full disk."""
_settings: dict[Path, tuple[int | None, dict[str, object]]] = {}


def working_folder() -> Path | None:
    """Return the folder that the agent works in."""
    with suppress(OSError, RuntimeError):
        asked = getattr(sys.modules.get("agent.runtime_cwd"), "resolve_agent_cwd", None)
        return Path(asked() if asked else os.environ.get("TERMINAL_CWD") or ".").expanduser().absolute()
    return None


def find_home() -> Path | None:
    """Return the home, or None once the plugin is uninstalled or in a profile that is served without it."""
    asked = getattr(sys.modules.get("hermes_constants"), "get_hermes_home", None)
    home = Path(asked()).absolute() if asked else Path(__file__).parents[2]
    return home if (home / FOLDER / "plugin.yaml").exists() else None


def settings(home: Path) -> Mapping[str, object]:
    """Return Hermes's effective settings, defaults included, by dotted key. Empty if it cannot be asked."""
    changed = _config_time(home)
    if home not in _settings or _settings[home][0] != changed:
        found: dict[str, object] = {}
        with catching("settings"), suppress(ImportError):
            config = importlib.import_module("hermes_cli.config").load_config()
            found = _flatten(config)
        _settings[home] = changed, found
    return _settings[home][1]


def read(home: Path) -> dict[str, Any]:
    """Return the status file's content, or nothing if it is absent, damaged or of another format."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        stored: dict[str, Any] = json.loads((home / FILE).read_bytes())
        if stored["format"] == FORMAT and all(isinstance(stored[k], dict) for k in ("settings", "failures")):
            return stored
    return {}


def report(home: Path, mode: str) -> None:
    """Write Hermes's version and settings to the status file, if they differ from what it says."""
    version = getattr(sys.modules.get("hermes_cli"), "__version__", None)
    state = sys.modules.get("hermes_state_common") or sys.modules.get("hermes_state")
    schema = getattr(state, "SCHEMA_VERSION", None)
    known = dict(settings(home))
    facts = {
        "hermes_version": version if isinstance(version, str) else None,
        "schema": schema if isinstance(schema, int) else None,
        "mode": mode,
        "defaults": _flatten(getattr(sys.modules.get("hermes_cli.config"), "DEFAULT_CONFIG", {})),
        "settings": known,
        "config_mtime_ns": _settings[home][0],
    }
    _update(home, facts)


@contextmanager
def catching(part: str) -> Iterator[None]:
    """Note a failure of this part of the plugin in the status, in place of raising it."""
    try:
        yield
    except Exception as error:
        code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
        note_failure(part, code or type(error).__name__)  # Its message may quote the user's text.


def note_failure(part: str, cause: str) -> None:
    with suppress(Exception):
        if home := find_home():
            with _lock:
                _unwritten.setdefault(home, {})[part] = {"cause": cause, "time": time.time()}
            _update(home, {})


def _update(home: Path, facts: Mapping[str, object]) -> None:
    with _lock:
        old = read(home)
        new = {"format": FORMAT, "settings": {}, **old, **facts}
        new["failures"] = {**old.get("failures", {}), **_unwritten.get(home, {})}
        if new != old:
            replace_file(home / FILE, json.dumps({**new, "time": time.time()}).encode(), flush=False)
        _unwritten.pop(home, None)


def _config_time(home: Path) -> int | None:
    with suppress(OSError):
        return (home / "config.yaml").stat().st_mtime_ns
    return None


def _flatten(config: Mapping[str, object]) -> dict[str, object]:
    return {key: value for name in _SECTIONS for key, value in _reportable(name, config.get(name))}


def _reportable(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _reportable(f"{key}.{name}", inner)
    elif (
        isinstance(value, bool)
        or (isinstance(value, int | float) and not _SECRET_NAME.search(key))
        or (key in _TEXT_SETTINGS and isinstance(value, str) and _PLAIN_WORD.fullmatch(value))
    ):
        yield key, value
