"""Where Hermes keeps a provider's configuration: .env, a JSON file and config.yaml."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

from hermes_web.errors import Unreadable
from hermes_web.hermes import config, home, install
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text.encoding import BOM, bad_bytes

Json = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """What the user asks for at set-up. An empty value keeps what is configured."""

    mode: str = ""
    address: str = ""
    key: str = field(default="", repr=False)
    scope: str = ""
    recall: str = ""

    def __bool__(self) -> bool:
        return any((self.mode, self.address, self.key, self.scope, self.recall))


@dataclass(frozen=True)
class Changes:
    """What a set-up writes: variables in .env, and JSON files."""

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    files: Mapping[Path, Json] = field(default_factory=dict, repr=False)
    """Whole JSON files."""


@dataclass(frozen=True)
class Settings:
    """Reads a home's provider configuration as Hermes does."""

    home: Home
    hermes: Path | None = None
    """Hermes's command, if it is installed where we can find it."""
    pending: Changes = field(default_factory=Changes)
    """Read as if they were saved, so that a set-up can be tried first."""

    def env(self, name: str, default: str = "") -> str:
        return self.environment.get(name, "").strip() or default

    @cached_property
    def environment(self) -> dict[str, str]:
        """Return Hermes's environment, in which .env beats the shell."""
        from dotenv import dotenv_values

        stored = dotenv_values(stream=StringIO(self._env_text().removeprefix(BOM)))
        return {**os.environ, **{k: v for k, v in stored.items() if v is not None}, **self.pending.env}

    def yaml(self, key: str, default: object = None) -> Any:
        """Return a value from config.yaml, with Hermes's variables filled in."""
        value = config.read(self.home).get(key, default)
        return config.expand(value, self.environment) if isinstance(value, str) and "$" in value else value

    def has_plugin(self, provider: str) -> bool | None:
        """Return whether Hermes has a plugin for the provider, or None if its code cannot be found.

        One is bundled, or a folder in the home, or a package with an entry point.
        """
        from importlib.metadata import distributions

        if (self.home.path / "plugins" / provider / "__init__.py").is_file():
            return True
        if not (python := install.find_python(self.home, self.hermes)):
            return None
        venv = python.executable.parent.parent
        packages = [*venv.glob("lib/python*/site-packages"), venv / "Lib/site-packages"]
        sources = filter(None, (python.source, *packages, venv.parent))
        bundled = next(filter(Path.is_dir, (source / "plugins/memory" for source in sources)), None)
        if bundled is None:
            return None
        return (bundled / provider / "__init__.py").is_file() or any(
            package.entry_points.select(group="hermes_agent.memory_providers", name=provider)
            for package in distributions(path=list(map(str, packages)))
        )

    def everything_about(self, provider: str, *sections: Json) -> Iterator[tuple[str, object]]:
        """Yield the name and value of each of a provider's settings, whether or not Hermes reads it.

        `sections` are from its JSON file. Lines of .env count as written too, as one may fail to parse.
        """
        for section in (*sections, self.yaml(f"memory.{provider}"), self.yaml(provider)):
            yield from section.items() if isinstance(section, dict) else ()
        prefix = f"{provider.upper()}_"
        yield from ((name, value) for name, value in self.environment.items() if name.startswith(prefix))
        written = rf"(?mi)^[ \t]*(?:export +|set +)?({prefix}\w+)[ \t=:＝：\"']+([^\s\"'#=]*)"
        lines = dict(re.findall(written, self.env_file().decode(errors="replace")))
        yield from ((name, value) for name, value in lines.items() if not self.env(name))

    def first_file(self, *files: Path) -> Json:
        """Return the content of the first of these JSON files that exists."""
        for file in files:
            if file in self.pending.files:
                return self.pending.files[file]
            if (data := read(file)) is not None:
                return _parse(file, data)
        return {}

    def env_file(self) -> bytes:
        """Return .env with the pending values. Every other line stays as it is."""
        from dotenv.parser import parse_stream

        text = self._env_text()
        newline = "\r\n" if "\r\n" in text else "\n"
        lines = parse_stream(StringIO(text.removeprefix(BOM), newline=""))
        kept = "".join(line.original.string for line in lines if line.key not in self.pending.env)
        kept += newline if kept and not kept.endswith("\n") else ""
        added = "".join(f"{name}={value}{newline}" for name, value in self.pending.env.items())
        return (kept + added).encode(errors="surrogateescape")

    def _env_text(self) -> str:
        data = read(self.home.path / ".env") or b""
        if b"\0" in data:
            raise Unreadable(msg("%(path)s is not UTF-8. Save it as UTF-8, without a BOM.", path=".env"))
        return data.decode(errors="surrogateescape")


def non_empty(**values: object) -> dict[str, Any]:
    """Return the keyword arguments that have a value."""
    return {name: value for name, value in values.items() if value}


def read(file: Path) -> bytes | None:
    """Return the file's bytes, or None if it does not exist."""
    try:
        return home.read_small_file(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(
            msg(
                "%(path)s cannot be read: %(cause)s. Check its permissions.",
                path=str(file),
                cause=error.strerror,
            )
        ) from error


def _parse(file: Path, data: bytes) -> Json:
    """Parse a JSON object, or refuse without quoting the file.

    Hermes ignores a broken file and may turn to the cloud, so the user must be told.
    """
    if bad_bytes(data) or data.startswith(BOM.encode()) or b"\0" in data:
        raise Unreadable(msg("%(path)s is not UTF-8. Save it as UTF-8, without a BOM.", path=str(file)))
    try:
        values, line = json.loads(data), 1
    except (ValueError, RecursionError) as error:
        values, line = None, getattr(error, "lineno", 1)
    if not isinstance(values, dict):
        raise Unreadable(
            msg(
                "%(path)s is not valid JSON (line %(line)s), so Hermes ignores it. Correct that line.",
                path=str(file),
                line=line,
            )
        )
    return values
