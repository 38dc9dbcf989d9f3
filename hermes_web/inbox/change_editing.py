"""Correcting what a change wrote, as it stands today."""

from collections.abc import Mapping
from functools import partial

from hermes_web.errors import Conflict
from hermes_web.history.allowlist import PROJECTED, area_of
from hermes_web.history.formats import as_text
from hermes_web.history.log import Change
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox.item import Decision, Draft, Editor
from hermes_web.message import msg
from hermes_web.text.encoding import for_editor, from_editor
from hermes_web.workspace import Workspace
from memory import service, stores
from memory.format import decode, encode
from memory.queries import entry_id

_MOST_FILES = 5


def editor(workspace: Workspace, change: Change) -> Editor | None:
    if any(event.after for event in change.events) or _files(change):
        return Editor(partial(_drafts, workspace, change), partial(_decide, workspace, change))
    return None


def _files(change: Change) -> list[str]:
    written = [file.path for file in change.files if file.after and file.path not in PROJECTED]
    paths = [path for path in written if path == stores.SOUL or area_of(path) == "skills"]
    return paths if len(paths) <= _MOST_FILES and not change.moves else []


def _drafts(workspace: Workspace, change: Change) -> list[Draft]:
    """A key holds the version that was opened, so that what the agent writes meanwhile is merged in."""
    ledger, drafts = workspace.ledger, []
    for event in change.events:
        if event.after and (last := workspace.log.last_event(event.lineage)) and last.after:
            path, text = last.after
            key = f"{ledger.remember(ledger.read(path))}:{entry_id(path, text)}:{path}"
            drafts.append(Draft(key, stores.file_name(path), text))
    for path in _files(change):
        if (data := ledger.read(path)) is not None and as_text(data) is not None:
            drafts.append(Draft(f"{ledger.remember(data)}::{path}", path, for_editor(data)))
    return drafts


def _decide(workspace: Workspace, change: Change, texts: Mapping[str, str]) -> Decision:
    edits: dict[str, Edit] = {}
    rewordings = {}
    for key, text in texts.items():
        seen, _, place = key.partition(":")
        wanted, _, path = place.partition(":")
        base = workspace.ledger.recall(seen)
        if path in _files(change) and as_text(base or b"") is not None:
            edits[path] = Edit(path, base, from_editor(text, base))
            continue
        entries = decode(edits[path].data if path in edits else base) or []
        old = next((entry for entry in entries if entry_id(path, entry) == wanted), None)
        if old is None or not stores.holds_entries(path):
            raise Conflict(msg("That text has changed meanwhile. Copy your version, and open it again."))
        if (new := service.clean_entry(text)) != old:
            rewordings[new] = old
            edits[path] = Edit(path, base, encode([new if entry == old else entry for entry in entries]))
    return Decision(Plan(list(edits.values()), rewordings=rewordings), [change.id])
