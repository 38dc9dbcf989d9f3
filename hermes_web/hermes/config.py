"""Reading config.yaml as Hermes does."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from hermes_web.errors import Unreadable
from hermes_web.hermes import defaults, version
from hermes_web.hermes.defaults import Defaults
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from hermes_web.text import yaml_text
from hermes_web.text.encoding import bad_bytes

ADMINISTRATOR_CONFIG = Path("/etc/hermes/config.yaml")
_ON = ("on", "true", "yes", "1", "approve", "enabled")
_GOOD_COPIES = "backups/config/config.yaml.good.*"
_VARIABLE = re.compile(r"\$\{\s*(?:env:)?([^}]+)\}")


@dataclass(frozen=True)
class Config:
    """The settings, by dotted keys such as `memory.memory_char_limit`.

    The values are shared: do not change them.
    """

    layers: tuple[Mapping[object, object], ...] = ()
    problem: Message | None = None
    """Why the home's file cannot be read. Hermes then uses its last good copy or its defaults, as we do."""
    defaults: Defaults = field(default_factory=lambda: Defaults({}))

    def get(self, key: str, default: object = None) -> object:
        """Return the value that is set, else this Hermes's default if we have it, else `default`."""
        value = self.written(key)
        return self.defaults.values.get(key, default) if value is None else value

    def written(self, key: str) -> object:
        """Return the value that a file sets, or None."""
        found = (lookup(layer, key) for layer in self.layers)
        return next((value for value in found if value is not None), None)

    def is_guess(self, key: str) -> bool:
        """Return whether no file sets the key and this Hermes's default for it is unknown."""
        return key in self.defaults.guessed and self.written(key) is None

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
    hermes = version.identify(home)
    is_strict = hermes.release >= Release.V0_22
    layers, problem = [], None
    for file in (ADMINISTRATOR_CONFIG, home.config):
        problem = None
        try:
            data = read_small_file(file)
            layers.append(_parse_strictly(data) if is_strict else parse(data))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            problem = msg(
                "config.yaml cannot be read: %(cause)s. Check its size and permissions.", cause=error.strerror
            )
        except Unreadable as refusal:
            problem = refusal.message
    if problem and is_strict and (copies := list(home.path.glob(_GOOD_COPIES))):
        with suppress(OSError, Unreadable):  # Hermes tries no older copy either.
            layers.append(_parse_strictly(read_small_file(max(copies))))
            problem = msg("%(problem)s Until then Hermes runs on its last good copy.", problem=problem)
    return Config(tuple(layers), problem, defaults.of(hermes))


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in `${NAME}`, and `${env:NAME}` as Hermes does from 0.20. One that is not set gives nothing."""
    return _VARIABLE.sub(lambda name: variables.get(name[1].strip(), ""), text)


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


@lru_cache(maxsize=8)
def _parse_strictly(data: bytes) -> Mapping[object, object]:
    """Parse as the 0.22 fork does, which refuses a repeated key. Earlier releases take its last value."""
    values = parse(data)
    if line := yaml_text.repeated_key_line(data.decode()):
        raise Unreadable(
            msg(
                "config.yaml repeats a key (line %(line)s), so Hermes ignores all of it. "
                "Merge that key with the earlier one.",
                line=line,
            )
        )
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
