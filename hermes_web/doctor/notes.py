"""The user's own notes on memory problems. Each is a file, so two machines never write to the same one."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex

from hermes_web.errors import Invalid, NotFound, OverLimit, Refusal
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.stored import json_files
from hermes_web.text.fold import well_formed
from hermes_web.workspace import Workspace
from memory.service import clean_text

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/notes"
MAX_CHARS = 10_000


@dataclass(frozen=True)
class Note:
    id: str
    time: datetime
    text: str


def read_all(workspace: Workspace) -> list[Note]:
    """Oldest first. A note that was edited by hand into something else is shown as it stands."""
    notes = []
    for file in (workspace.home.path / FOLDER).glob("[!.]*.json"):
        with suppress(Refusal, OSError):  # The doctor names a file that cannot be read.
            notes.append(_read(workspace, file))
    return sorted(notes, key=lambda note: note.time)


def add(text: str, time: datetime | None = None) -> Plan:
    text, time = clean_text(text), time or datetime.now().astimezone()
    if not text:
        raise Invalid(msg("A note cannot be empty. Say what went wrong and how you solved it."))
    if len(text) > MAX_CHARS:
        raise OverLimit(msg("A note can have %(limit)s characters. Shorten it.", limit=f"{MAX_CHARS:,}"))
    data = json_files.encode_readable(FORMAT, {"time": time.isoformat(), "text": text})
    return Plan([Edit(f"{FOLDER}/{token_hex(6)}.json", None, data)], "note")


def remove(workspace: Workspace, note_id: str) -> Plan:
    path = f"{FOLDER}/{note_id}.json"
    if (data := workspace.ledger.read(path)) is None:
        raise NotFound(msg("That note is already gone."))
    return Plan([Edit(path, data, None)], "note")


def _read(workspace: Workspace, file: Path) -> Note:
    data = workspace.ledger.read(f"{FOLDER}/{file.name}") or b""
    try:
        stored = json_files.decode(FORMAT, data)
        time, text = datetime.fromisoformat(stored["time"]).astimezone(), well_formed(str(stored["text"]))
    except json_files.MALFORMED:
        time, text = datetime.fromtimestamp(file.stat().st_mtime).astimezone(), data.decode(errors="replace")
    return Note(file.stem, time, text)
