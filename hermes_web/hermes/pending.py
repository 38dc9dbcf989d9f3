"""The writes that Hermes 0.19 holds back for approval, a file for each under pending/."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hermes_web.hermes.home import Home
from hermes_web.text.secrets import plain_name

MAX_BYTES = 8 * 1024 * 1024
ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z-]{0,63}")
_SUBSYSTEMS = ("memory", "skills")
_TEXTS = (
    *("action", "target", "content", "old_text"),
    *("name", "category", "file_path", "file_content", "old_string", "new_string", "absorbed_into"),
)


@dataclass(frozen=True)
class PendingWrite:
    id: str
    subsystem: str
    created_at: float
    origin: str = ""
    payload: Mapping[str, Any] | None = None
    """The arguments of the tool call. `None` if the record cannot be read."""
    client: str = ""
    """The MCP client that proposed it through hermes-web, if one did."""


def files(home: Home) -> dict[str, Path]:
    """Return the file of each pending write by id, newest first."""
    found = []
    for subsystem in _SUBSYSTEMS:
        for file in (home.path / "pending" / subsystem).glob("*.json"):
            with suppress(OSError):  # Hermes may have settled it just now.
                found += [(file.stat().st_mtime, file)] if ID.fullmatch(file.stem) and file.is_file() else []
    return {file.stem: file for _, file in sorted(found, reverse=True)}


def read(file: Path) -> PendingWrite:
    """Read one pending write. A damaged one has no payload."""
    stat, record = file.stat(), None
    with suppress(OSError, ValueError, RecursionError):
        record = json.loads(file.read_bytes()) if stat.st_size <= MAX_BYTES else None
    return parse(file.stem, file.parent.name, record, stat.st_mtime)


def parse(write_id: str, subsystem: str, record: Any, saved_at: float) -> PendingWrite:
    """Check a record.

    `saved_at` stands in for a time that is missing or odd, which Hermes does not mind either.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        payload, time = record["payload"], record.get("created_at")
        json.dumps(payload, ensure_ascii=False).encode()  # Half a character could not be written.
        operations = payload.get("operations") or []
        texts = (call.get(key) for call in (payload, *operations) for key in _TEXTS)
        is_typed = isinstance(operations, list) and all(isinstance(text, str | None) for text in texts)
        if is_typed and subsystem in _SUBSYSTEMS:
            time = time if isinstance(time, int | float) and 86_400 < time < 1e10 else saved_at
            origin = "background_review" if record.get("origin") == "background_review" else "assistant_tool"
            client = plain_name(str(record.get("client") or ""))
            return PendingWrite(write_id, subsystem, time, origin, payload, client)
    return PendingWrite(write_id, subsystem, saved_at)
