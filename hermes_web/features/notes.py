"""The user's own notes on memory problems. Each is a file, so two machines never write to the same one."""

import json
import secrets
from dataclasses import dataclass
from datetime import datetime

from hermes_web.errors import Invalid, NotFound, OverLimit
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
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
        data = workspace.ledger.read(f"{FOLDER}/{file.name}") or b""
        try:
            stored = json.loads(data)
            notes.append(
                Note(file.stem, datetime.fromisoformat(stored["time"]).astimezone(), str(stored["text"]))
            )
        except (ValueError, KeyError, TypeError):
            changed = datetime.fromtimestamp(file.stat().st_mtime).astimezone()
            notes.append(Note(file.stem, changed, data.decode(errors="replace")))
    return sorted(notes, key=lambda note: note.time)


def add(text: str, time: datetime | None = None) -> Plan:
    text, time = clean_text(text), time or datetime.now().astimezone()
    if not text:
        raise Invalid(msg("A note cannot be empty. Say what went wrong and how you solved it."))
    if len(text) > MAX_CHARS:
        raise OverLimit(msg("A note can have %(limit)s characters. Shorten it.", limit=f"{MAX_CHARS:,}"))
    stored = json.dumps(
        {"format": FORMAT, "time": time.isoformat(), "text": text}, ensure_ascii=False, indent=2
    )
    return Plan([Edit(f"{FOLDER}/{secrets.token_hex(6)}.json", None, f"{stored}\n".encode())], "note")


def remove(workspace: Workspace, note_id: str) -> Plan:
    path = f"{FOLDER}/{note_id}.json"
    if (data := workspace.ledger.read(path)) is None:
        raise NotFound(msg("That note is already gone."))
    return Plan([Edit(path, data, None)], "note")
