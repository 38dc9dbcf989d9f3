"""Reading config.yaml as Hermes does."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hermes_web.errors import Unreadable
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.message import Message, msg
from hermes_web.text import yaml_text
from hermes_web.text.encoding import bad_bytes

ADMINISTRATOR_CONFIG = Path("/etc/hermes/config.yaml")
_ON = ("on", "true", "yes", "1", "approve", "enabled")


@dataclass(frozen=True)
class Config:
    """The settings, by dotted keys such as `memory.memory_char_limit`.

    The values are shared: do not change them.
    """

    layers: tuple[Mapping[object, object], ...] = ()
    problem: Message | None = None
    """Why the home's file cannot be read. Hermes then runs on its defaults, and so do we."""

    def get(self, key: str, default: object = None) -> object:
        found = (lookup(layer, key) for layer in self.layers)
        return next((value for value in found if value is not None), default)

    def number(self, key: str, default: int) -> int:
        """Return a whole number, also one in quotes, or `default` for anything else."""
        value = self.get(key)
        if isinstance(value, str) and value.strip().isdecimal() and len(value) < 18:
            return int(value)
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e18:
            return int(value)
        return default

    def switch(self, key: str, default: bool) -> bool:
        """Return an on/off setting, for the keys where Hermes also understands a word in quotes."""
        value = self.get(key, default)
        return value is True or (isinstance(value, str) and value.strip().lower() in _ON)


def read(home: Home) -> Config:
    """Read the home's settings. The administrator's file overrides them, key by key."""
    layers, problem = [], None
    for file in (ADMINISTRATOR_CONFIG, home.config):
        problem = None
        try:
            layers.append(parse(read_small_file(file)))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            problem = msg(
                "config.yaml cannot be read: %(cause)s. Check its size and permissions.", cause=error.strerror
            )
        except Unreadable as refusal:
            problem = refusal.message
    return Config(tuple(layers), problem)


def is_set_by_administrator(key: str) -> bool:
    """Return whether the administrator's file sets the key, so that the home's value has no effect."""
    try:
        return lookup(parse(ADMINISTRATOR_CONFIG.read_bytes()), key) is not None
    except (OSError, Unreadable):
        return False


@lru_cache(maxsize=8)
def parse(data: bytes) -> Mapping[object, object]:
    """Parse config.yaml. Raises `Unreadable`, whose message never quotes the file, since it may hold keys."""
    if bad := bad_bytes(data):
        raise Unreadable(
            msg(
                "config.yaml is not UTF-8 (line %(line)s), so Hermes ignores all of it. Save it as UTF-8.",
                line=bad.line,
            )
        )
    try:
        values = yaml_text.load(data.decode()) or {}
    except yaml_text.YamlError as error:
        raise _not_yaml(error.line) from error
    if not isinstance(values, dict):
        raise _not_yaml(1)
    return values


def lookup(values: object, key: str) -> object:
    """Return the value at a dotted key, or None."""
    for name in key.split("."):
        values = values.get(name) if isinstance(values, Mapping) else None
    return values


def _not_yaml(line: int | None) -> Unreadable:
    return Unreadable(
        msg(
            "config.yaml is not valid YAML (line %(line)s), so Hermes ignores all of it. Correct that line.",
            line=line or 1,
        )
    )
