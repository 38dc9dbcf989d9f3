"""The layout of a backup, and the manifest that lists what is in it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from hermes_web.errors import Invalid, Unavailable
from hermes_web.history.allowlist import PROJECTED
from hermes_web.message import Message, msg
from skills.provenance import Origins

FORMAT = 1
NAME, HISTORY, DATABASE = "manifest.json", "history.bundle", "state.db"
_KIND = "hermes-web backup"


class Broken(Invalid):
    def __init__(self, cause: Message | str) -> None:
        super().__init__(
            msg(
                "This is not an intact hermes-web backup (%(cause)s). Nothing was changed. "
                "Copy the file again, or use another backup.",
                cause=cause,
            )
        )


@dataclass(frozen=True)
class Member:
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    created: datetime
    home: str
    members: Mapping[str, Member]
    left_out: Sequence[str]
    """Paths that could not be recorded. The backup has their last recorded version, if there was one."""
    origins: Origins | None = None
    """The first release kept none."""

    def encode(self) -> bytes:
        stored = {"kind": _KIND, "format": FORMAT, **asdict(self), "created": self.created.isoformat()}
        return json.dumps(stored, indent=1).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        try:
            stored = json.loads(data)
            if stored["kind"] == _KIND and stored["format"] > FORMAT:
                raise Unavailable(msg("A newer hermes-web made this backup. Upgrade to restore it."))
            if (stored["kind"], stored["format"]) != (_KIND, FORMAT):
                raise ValueError
            return cls(
                datetime.fromisoformat(stored["created"]).astimezone(),
                _text(stored["home"]),
                {name: _member(member) for name, member in stored["members"].items()},
                [_text(path) for path in stored["left_out"]],
                Origins.from_json(stored["origins"]) if stored.get("origins") else None,
            )
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise Broken(msg("its manifest cannot be read")) from error


def member_name(path: str) -> str:
    """Some keys of a file must not pass for the file, should someone unzip the backup over a home."""
    return f"keys/{path}.json" if path in PROJECTED else f"files/{path}"


def _member(stored: Any) -> Member:
    if type(stored["size"]) is not int or not re.fullmatch("[0-9a-f]{64}", stored["sha256"]):
        raise ValueError
    return Member(stored["size"], stored["sha256"])


def _text(value: Any) -> str:
    return str.encode(value, errors="replace").decode()
