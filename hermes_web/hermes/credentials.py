"""The secret values in `.env`, `config.yaml` and Hermes's other credential stores (checked against 0.19)."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from hermes_web.errors import Invalid, Unreadable
from hermes_web.hermes import home
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text import secrets, yaml_text
from hermes_web.text.encoding import decode_text

_STORES = (
    ".env",
    "config.yaml",
    "auth.json",
    ".anthropic_oauth.json",
    "slack_tokens.json",
    "webhook_subscriptions.json",
    "cache/bws_cache.json",
    "honcho.json",
    "mem0.json",
    "supermemory.json",
    "hindsight/config.json",
)
_FOLDERS_OF_STORES = ("auth", "mcp-tokens", "weixin/accounts")
_SECRET_NAME = re.compile(
    r"(?i)(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|PWD?|CREDENTIALS?|COOKIES?|AUTH|_PAT|_[AS]K)(?:_?\d*)\Z"
    r"|(?:API|ACCESS)_?KEYS\Z"
)
_NOT_A_VALUE = re.compile(
    r"(?i)[~.]*/[a-z.]+/|\$\{|your[-_ ]|.*[-_]here\Z|.*(?:xxxx|\.\.\.)|change_?me"
    r"|(?:disabled|password|postgres|not?[-_](?:key[-_])?(?:needed|required)|lm-studio|api_key)\Z"
)
# In settings, `session_key: per-user` and `record_key: ctrl+space` are no secrets, nor is a variable's name.
_SETTING = re.compile(r"[a-z]{1,15}(?:[-_+. ][a-z]{1,15})*|[A-Z]+(?:_[A-Z0-9]+)+")
_SHORTEST = 8
_MAX_DEPTH = 12


def files(home: Home) -> list[Path]:
    """Return the files that may hold this home's credentials. Not all of them exist."""
    own, folders, inherited = _places(home)
    found = list(own)
    for folder in folders:
        with suppress(OSError):
            found += sorted(file for file in folder.iterdir() if file.suffix == ".json")
    return [*found, *inherited]


@lru_cache(maxsize=64)
def _places(home: Home) -> tuple[list[Path], list[Path], list[Path]]:
    """Return the home's stores, its folders of stores, and a profile's inherited ones. Every request asks."""
    return (
        [home.path / name for name in _STORES],
        [home.path / name for name in _FOLDERS_OF_STORES],
        [] if home.root == home.path else [home.root / ".env", home.root / "auth.json"],
    )


def values(home: Home) -> dict[str, str]:
    """Return each secret with the name of its variable or key. Raises `Unreadable`."""
    return {value: name for file in reversed(files(home)) for value, name in values_in(file).items()}


def values_in(file: Path) -> dict[str, str]:
    """Return the secrets of one store, without settings such as a model's name. Raises `Unreadable`."""
    try:
        text = decode_text(home.read_small_file(file)) if file.is_file() else ""
    except OSError as error:
        if file.name == ".env":
            raise Unreadable(msg(".env cannot be read: %(cause)s.", cause=error.strerror)) from error
        return {}
    if not text:
        return {}
    is_env = file.name == ".env"
    found: dict[str, str] = {}
    for name, value in _assignments(text) if is_env else _settings(file, text):
        is_named = _SECRET_NAME.search(name) and not _NOT_A_VALUE.match(value)
        if is_named and (is_env or "pass" in name.lower() or not _SETTING.fullmatch(value)):
            parts = [value]
        else:
            named = f"token: {value}" if is_env else f"{name}: {value}"
            parts = [named[secret.start : secret.end] for secret in secrets.find(named)]
        label = name if is_env else f"{file.name}: {name}"
        found |= {part: label for part in parts if len(part) >= _SHORTEST or secrets.is_distinctive(part)}
    return found


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Parse as Hermes does. A value that is commented out or overridden is a secret all the same."""
    from dotenv.parser import parse_stream

    uncommented = re.sub(r"(?m)^[ \t]*#+ ?(?=[A-Z][A-Z0-9_]*=[^\s'\"])", "", text)
    lines = parse_stream(io.StringIO(uncommented))
    return ((line.key, line.value) for line in lines if line.key and line.value)


def _settings(file: Path, text: str) -> list[tuple[str, str]]:
    """Return each text value with its key. A damaged file is read line by line, since errors quote it."""
    try:
        return list(
            _leaves(json.loads(text) if file.suffix == ".json" else yaml_text.load(text), "", 0, set())
        )
    except (Invalid, ValueError, RecursionError):
        return re.findall(r"""(?<![\w-])([\w-]++)["']?:[ \t]*+["']?([^\s"',]+)""", text)


def _leaves(value: object, key: str, depth: int, seen: set[int]) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list) and depth < _MAX_DEPTH and id(value) not in seen:
        seen.add(id(value))  # YAML's aliases can repeat one list without end.
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _leaves(item, str(name), depth + 1, seen)
