"""The ids of findings, and which of them the user called false. Both belong to this machine."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_hex

from hermes_web.fs import locked, replace_file
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace

FORMAT = 1


@dataclass(frozen=True)
class Dismissals:
    salt: str
    """Private, so that an id in an address or a script's output cannot be used to test guesses."""
    ids: frozenset[str] = frozenset()

    def id_of(self, value: str) -> str:
        return hmac.new(self.salt.encode(), value.encode(errors="replace"), "sha256").hexdigest()[:12]


def read(workspace: Workspace) -> Dismissals:
    with locked(workspace.folder / "secrets.lock"):
        return _load(workspace)


def not_dismissed(workspace: Workspace, values: Iterable[str]) -> list[str]:
    """Return the values that the user has not called false. It neither waits nor writes."""
    known = _stored(workspace)
    return [value for value in values if not (known and known.ids and known.id_of(value) in known.ids)]


def mark(workspace: Workspace, finding_id: str, *, dismissed: bool) -> None:
    with locked(workspace.folder / "secrets.lock"):
        known = _load(workspace)
        ids = known.ids | {finding_id} if dismissed else known.ids - {finding_id}
        _save(workspace, replace(known, ids=ids))


def _file(workspace: Workspace) -> Path:
    return workspace.folder / "secrets.json"


def _load(workspace: Workspace) -> Dismissals:
    """A damaged file is started afresh: dismissed findings then show again, which is the safe side."""
    if not (known := _stored(workspace)):
        _save(workspace, known := Dismissals(token_hex(16)))
    return known


def _stored(workspace: Workspace) -> Dismissals | None:
    try:
        stored = json_files.decode(FORMAT, _file(workspace).read_bytes())
        return Dismissals(str(stored["salt"]), frozenset(stored["dismissed"]))
    except (OSError, *json_files.MALFORMED):
        return None


def _save(workspace: Workspace, known: Dismissals) -> None:
    stored = {"salt": known.salt, "dismissed": sorted(known.ids)}
    replace_file(_file(workspace), json_files.encode(FORMAT, stored))
