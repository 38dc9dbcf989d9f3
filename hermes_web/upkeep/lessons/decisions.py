"""What the user decided about lessons. A record names messages by their ids, and quotes none."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit
from hermes_web.records import RecordFolder
from hermes_web.workspace import Workspace

RECORDS = RecordFolder(f"{OWN_FOLDER}/lessons", 1)


class Member(NamedTuple):
    session: str
    message: int

    @property
    def lesson_id(self) -> str:
        """The id of a lesson that starts with this message."""
        return hashlib.sha256(f"{self.session} {self.message}".encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Fix:
    time: float
    path: str = ""
    """The file that was changed, if the fix was made from the card."""
    skill: str = ""
    """The skill whose uses are counted. Without one, conversations are."""


@dataclass(frozen=True)
class Decision:
    """One lesson as the user left it. Later corrections join it by their likeness to its members."""

    id: str
    members: tuple[Member, ...]
    marked: tuple[Member, ...] = ()
    """Those that the user called wrong. One is enough for a lesson."""
    dismissed: bool = False
    fix: Fix | None = None


def read_all(workspace: Workspace) -> list[Decision]:
    return RECORDS.read_all(workspace, _parse)


def put(workspace: Workspace, decision: Decision) -> Edit:
    fields = asdict(decision)
    return RECORDS.put(workspace, fields.pop("id"), fields)


def _parse(path: str, data: bytes | None) -> Decision:
    fields = RECORDS.decode(data)
    members, marked = (
        tuple(Member(_text(session), int(message)) for session, message in fields[key])
        for key in ("members", "marked")
    )
    fix = fields["fix"] and Fix(
        float(fields["fix"]["time"]), *(_text(fields["fix"][k]) for k in ("path", "skill"))
    )
    if fix and not 0 < fix.time < 2**33:
        raise ValueError("The time of the fix cannot be true.")
    return Decision(PurePosixPath(path).stem, members, marked, fields["dismissed"] is True, fix or None)


def _text(value: str) -> str:
    """Return the text. Anything else, or half a character, raises one of `json_files.MALFORMED`."""
    return value.encode().decode()
