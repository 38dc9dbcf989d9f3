"""Our own small JSON files. Each is one object, whose `format` key holds the version of its layout."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from hermes_web.fs import locked, replace_file

Fields = dict[str, Any]
T = TypeVar("T")
D = TypeVar("D")

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What `decode` raises, and what comes of using fields that someone has edited by hand."""


def encode(version: int, fields: Mapping[str, object], *, escaped: bool = True) -> bytes:
    """Encode on one line, for the data folder, where nobody reads it."""
    return json.dumps({"format": version, **fields}, ensure_ascii=escaped).encode(errors="replace")


def encode_readable(version: int, fields: Mapping[str, object]) -> bytes:
    """Encode indented and unescaped, for the home, where it shows in differences and is merged by line."""
    return f"{json.dumps({'format': version, **fields}, ensure_ascii=False, indent=2)}\n".encode()


def decode(version: int, data: bytes | None) -> Fields:
    """Return the fields without `format`. Raises `ValueError` for damaged data or another version."""
    try:
        fields = json.loads(data or b"")
    except RecursionError as error:
        raise ValueError("The data is nested too deeply.") from error
    if not isinstance(fields, dict) or fields.pop("format", None) != version:
        raise ValueError(f"The data is not of format {version}.")
    return fields


@dataclass(frozen=True)
class StateFile:
    """One JSON file in the data folder, which is replaced whole."""

    path: Path
    version: int
    escaped: bool = True
    """False where `forget` may quote from the file: Chinese is then stored as it reads."""

    def read(self) -> Fields:
        """Return the fields. Raises `OSError`, or `ValueError` for damaged data or another version."""
        return decode(self.version, self.path.read_bytes())

    def read_or(self, parse: Callable[[Fields], T], default: D) -> T | D:
        """Return the parsed fields, or `default` if the file is missing, unreadable or malformed.

        Only for state that is safe to start afresh. Settings use `read`, and refuse a damaged file.
        """
        with suppress(OSError, *MALFORMED):
            return parse(self.read())
        return default

    def write(self, fields: Mapping[str, object]) -> None:
        """Replace the file atomically, unless it holds these fields already. Raises `OSError`."""
        data = encode(self.version, fields, escaped=self.escaped)
        with suppress(OSError):
            if self.path.read_bytes() == data:
                return
        replace_file(self.path, data)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def lock(self) -> AbstractContextManager[None]:
        """Keep other threads and processes out between a read and the write that depends on it."""
        return locked(self.path.with_suffix(".lock"))
