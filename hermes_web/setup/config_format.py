"""The keys of config.yaml that history holds. The rest of the file, API keys included, never enters it."""

import re
from collections.abc import Callable

from hermes_web.errors import Invalid
from hermes_web.hermes import config
from hermes_web.history.formats import Projection, Values
from hermes_web.message import msg
from hermes_web.text import secrets, yaml_text

PATH = "config.yaml"


def _is_plain(value: object) -> bool:
    """Return whether it is a number, a switch or a short word. Anything else could be a secret."""
    if isinstance(value, str):
        return re.fullmatch(r"[\w.-]{0,32}", value) is not None and not secrets.find(value)
    return isinstance(value, bool | int | float) and abs(value) < 1e18


def _is_names(value: object) -> bool:
    names = value if isinstance(value, list) else [value]
    return all(isinstance(n, int) or (isinstance(n, str) and not secrets.find(n)) for n in names)


def _is_names_by_platform(value: object) -> bool:
    return isinstance(value, dict) and all(_is_names(key) and _is_names(value[key] or []) for key in value)


KEYS: dict[str, Callable[[object], bool]] = {
    "memory.memory_enabled": _is_plain,
    "memory.user_profile_enabled": _is_plain,
    "memory.memory_char_limit": _is_plain,
    "memory.user_char_limit": _is_plain,
    "memory.nudge_interval": _is_plain,
    "memory.write_approval": _is_plain,
    "memory.provider": _is_plain,
    "skills.creation_nudge_interval": _is_plain,
    "skills.write_approval": _is_plain,
    "skills.disabled": _is_names,
    "skills.platform_disabled": _is_names_by_platform,
    "skills.external_dirs": _is_names,
    "sessions.auto_prune": _is_plain,
    "sessions.retention_days": _is_plain,
    "plugins.enabled": _is_names,
    "plugins.disabled": _is_names,
}


class ConfigFormat(Projection):
    """Tells the ledger to read and write only `KEYS`, each where its value passes the key's test."""

    def matches(self, path: str) -> bool:
        return path == PATH

    def pick(self, disk: bytes) -> Values:
        found = {key: config.lookup(config.parse(disk), key) for key in KEYS}
        return {key: value for key, value in found.items() if value is not None and KEYS[key](value)}

    def put(self, disk: bytes, key: str, value: object) -> bytes:
        if key not in KEYS or not (value is None or KEYS[key](value)):
            raise Invalid(
                msg("hermes-web does not write that to %(key)s. Edit config.yaml yourself.", key=key)
            )
        if value is None:
            return yaml_text.delete_key(disk.decode(), key.split(".")).encode()
        return yaml_text.set_key(disk.decode(), key.split("."), value).encode()
