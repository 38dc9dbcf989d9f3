"""The user's own links and types. A file holds one and is never edited, so two machines cannot clash."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from hermes_web.errors import Unreadable
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit
from hermes_web.stored import json_files
from hermes_web.text.fold import well_formed
from hermes_web.upkeep.graph.model import ENTRY_TYPES, LINK_TYPES, NAME_TYPES, Node
from hermes_web.workspace import Workspace

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/graph"
_NAME = re.compile(r"[0-9a-f]{1,64}\.json")
_FIELDS = {
    "memory": ("lineage", "text"),
    "skill": ("path", "name"),
    "session": ("id",),
    "name": ("name", "type"),
}

Anchor = Mapping[str, str]
"""Enough to find a node again after it has changed, or on another machine."""


@dataclass(frozen=True)
class Statement:
    """With a target it is about a link, and without one about the type of `source`."""

    file: str
    data: bytes
    time: float
    source: Anchor
    type: Any
    target: Anchor | None
    holds: bool
    """If not, the user rejected a link that was derived."""


def anchor(node: Node) -> Anchor:
    if node.kind in ("memory", "history"):
        # The text is for a machine whose history gave the same entry another lineage.
        return {"kind": "memory", "lineage": node.lineage, "text": node.text}
    values = {"path": node.id, "id": node.id, "name": node.text, "type": node.type}
    return {"kind": node.kind, **{field: values[field] for field in _FIELDS[node.kind]}}


def state(source: Node, stated_type: str, target: Node | None = None, *, holds: bool = True) -> Edit:
    fields: dict[str, object] = {"time": round(time.time(), 3), "source": anchor(source), "type": stated_type}
    if target:
        fields |= {"target": anchor(target), "holds": holds}
    return Edit(f"{FOLDER}/{token_hex(8)}.json", None, json_files.encode_readable(FORMAT, fields))


def withdraw(statement: Statement) -> Edit:
    return Edit(statement.file, statement.data, None)


def read_all(workspace: Workspace) -> list[Statement]:
    """Oldest first. A file that this release cannot read is passed over, and left as it is."""
    found = []
    for file in (workspace.home.path / FOLDER).glob("*.json"):
        with suppress(Unreadable):
            path = f"{FOLDER}/{file.name}"
            found.append(parse(path, workspace.ledger.read(path)) if _NAME.fullmatch(file.name) else None)
    return sorted(filter(None, found), key=lambda statement: (statement.time, statement.file))


def parse(path: str, data: bytes | None) -> Statement | None:
    with suppress(*json_files.MALFORMED):
        fields = json_files.decode(FORMAT, data)
        source, target = _anchor(fields["source"]), _anchor(fields["target"]) if "target" in fields else None
        types = LINK_TYPES if target else {"memory": ENTRY_TYPES, "name": NAME_TYPES}[source["kind"]]
        if data and fields["type"] in types:
            holds = fields.get("holds") is not False
            return Statement(path, data, float(fields["time"]), source, fields["type"], target, holds)
    return None


def _anchor(stored: Any) -> Anchor:
    found = {field: stored[field] for field in ("kind", *_FIELDS[stored["kind"]])}
    if not all(isinstance(value, str) and value.strip() for value in found.values()):
        raise ValueError(found)
    if found.get("type", "project") not in NAME_TYPES:
        raise ValueError(found)
    return {field: well_formed(value) for field, value in found.items()}
