"""The record of each approval and rejection: a file in the home, written in the same change as its effect."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from hermes_web.hermes import pending
from hermes_web.hermes.pending import PendingWrite
from hermes_web.history.allowlist import OWN_FOLDER, is_within
from hermes_web.history.log import Filter
from hermes_web.history.plan import Edit
from hermes_web.inbox.item import Verb
from hermes_web.stored import json_files
from hermes_web.text import secrets
from hermes_web.workspace import Workspace

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/decisions"


def record(workspace: Workspace, write: PendingWrite, verb: Verb, *, edited: bool = False) -> Edit:
    """A rejected proposal is kept, so that the rejection can be undone. One with a secret is not."""
    stored = {"decision": verb, "edited": edited, **vars(write)}
    if verb == "approve" or holds_secret(write):
        del stored["payload"]
    path = _path(write.id)
    return Edit(path, workspace.ledger.read(path), json_files.encode_readable(FORMAT, stored))


def holds_secret(write: PendingWrite) -> bool:
    calls = [write.payload, *(write.payload.get("operations") or [])] if write.payload else []
    return any(secrets.find(str(value)) for call in calls for value in call.values())


def made(workspace: Workspace, write_id: str, created_at: float | None = None) -> Verb | None:
    """Ids are short enough to recur, so with `created_at` only a decision on that very write counts."""
    stored = _parse(workspace.ledger.read(_path(write_id))) if pending.ID.fullmatch(write_id) else {}
    if not stored or created_at not in (None, stored.get("created_at")):
        return None
    return "approve" if stored.get("decision") == "approve" else "reject"


def taken_back(workspace: Workspace) -> dict[str, PendingWrite]:
    """The proposals whose rejection was undone. Hermes no longer has them, but they wait here again."""
    log, last = workspace.log, dict[str, PendingWrite]()
    for change in log.changes(Filter(paths=[FOLDER], actions=["revert"])):
        for file in change.files:
            if is_within(file.path, FOLDER) and not log.version(file.path):
                write_id, stored = PurePosixPath(file.path).stem, _parse(log.read(file.before))
                write = pending.parse(write_id, str(stored.get("subsystem")), stored, change.time.timestamp())
                last.setdefault(write_id, write)
    return {key: write for key, write in last.items() if write.payload and pending.ID.fullmatch(key)}


def _path(write_id: str) -> str:
    return f"{FOLDER}/{write_id}.json"


def _parse(data: bytes | None) -> dict[str, Any]:
    with suppress(ValueError):
        return json_files.decode(FORMAT, data)
    return {}
