"""Nodes and links, and the statements in which the user adds or corrects one.

A statement is a file that is never edited, so two machines cannot conflict over it.
"""

import re
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from posixpath import basename
from secrets import token_hex
from typing import Any, Literal, NamedTuple
from unicodedata import east_asian_width

from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit
from hermes_web.message import Message, msg
from hermes_web.records import RecordFolder
from hermes_web.stored import json_files
from hermes_web.text import secrets
from hermes_web.text.fold import fold, well_formed
from hermes_web.workspace import Workspace

Kind = Literal["memory", "history", "skill", "session", "name"]
"""Where a node comes from. `history` is a deleted entry or an earlier wording; `name` a project or person."""
NodeType = Literal["fact", "preference", "decision", "rule", "project", "person", "skill", "conversation"]
LinkType = Literal["depends_on", "contradicts", "replaces", "contains", "relates_to", "came_from"]
NODE_TYPES: dict[NodeType, Message] = {
    "fact": msg("Fact"),
    "preference": msg("Preference"),
    "decision": msg("Decision"),
    "rule": msg("Rule"),
    "project": msg("Project"),
    "person": msg("Person"),
    "skill": msg("Skill"),
    "conversation": msg("Conversation"),
}
NAME_TYPES: tuple[NodeType, ...] = ("project", "person")
ENTRY_TYPES: tuple[NodeType, ...] = ("fact", "preference", "decision", "rule", *NAME_TYPES)
LINK_TYPES: dict[LinkType, tuple[Message, Message]] = {
    "depends_on": (msg("Depends on"), msg("Needed by")),
    "contradicts": (msg("Contradicts"), msg("Contradicts")),
    "replaces": (msg("Replaces"), msg("Replaced by")),
    "contains": (msg("Contains"), msg("Part of")),
    "relates_to": (msg("Relates to"), msg("Relates to")),
    "came_from": (msg("Came from"), msg("Led to")),
}
"""As seen from the source and from the target. The most telling come first."""
MUTUAL: tuple[LinkType, ...] = ("contradicts", "relates_to")
Basis = Literal["you", "history", "origin", "metadata", "mention", "wording"]
BASES: dict[Basis, Message] = {
    "you": msg("You linked them"),
    "history": msg("From the history"),
    "origin": msg("Written in that conversation"),
    "metadata": msg("From the skill's header or folder"),
    "mention": msg("One names the other"),
    "wording": msg("Guessed from the wording"),
}


@dataclass(frozen=True)
class Node:
    kind: Kind
    id: str
    """An entry's id, a skill's path, a conversation's id or a folded name."""
    type: NodeType
    text: str
    """Not masked: an entry's text, or else a name or title."""
    path: str = ""
    """Of an entry's file."""
    lineage: str = ""
    gone: bool = False
    """Deleted, reworded or archived: the agent no longer has it."""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @property
    def address(self) -> str:
        """Return a key that an entry keeps when it is reworded or moved."""
        return f"memory:{self.lineage}" if self.kind == "memory" else self.key

    @cached_property
    def label(self) -> str:
        """Return the text masked, on one line."""
        return " ".join(secrets.mask(self.text).split())

    @property
    def type_label(self) -> Message:
        return NODE_TYPES[self.type]

    @property
    def possible_types(self) -> tuple[NodeType, ...]:
        """Return the types that the user may give it."""
        return {"memory": ENTRY_TYPES, "name": NAME_TYPES}.get(self.kind, ())

    def brief(self, width: int) -> str:
        """Return the label, cut to about the room of `width` Latin letters."""
        for length, taken in enumerate(accumulate(1 + (east_asian_width(c) in "WF") for c in self.label)):
            if taken > width:
                return f"{self.label[:length].rstrip()}…"
        return self.label

    def as_json(self) -> dict[str, object]:
        shown = {"type": self.type, "text": secrets.mask(self.text), "gone": self.gone}
        return {"key": self.key, "kind": self.kind, "id": self.id, **shown}


def name_node(name: str, node_type: NodeType) -> Node:
    """Return the node of a project or a person."""
    return Node("name", fold(name), node_type, name)


class Link(NamedTuple):
    source: str
    type: LinkType
    target: str
    basis: Basis

    @property
    def identity(self) -> tuple[str, ...]:
        """Return what makes two links the same, whatever their basis."""
        ends = (self.source, self.target)
        return (self.type, *(sorted(ends) if self.type in MUTUAL else ends))


class Neighbour(NamedTuple):
    node: Node
    link: Link

    @property
    def relation(self) -> Message:
        return LINK_TYPES[self.link.type][self.link.source == self.node.key]

    @property
    def reason(self) -> Message:
        return BASES[self.link.basis]


@dataclass(frozen=True)
class Graph:
    nodes: Mapping[str, Node]
    """By key."""
    links: Sequence[Link]

    def neighbours(self, key: str) -> Sequence[Neighbour]:
        return self._adjacent.get(key, ())

    def dependents(self, key: str) -> list[Node]:
        """Return the nodes that depend on this one and still exist."""
        return [
            node
            for node, link in self.neighbours(key)
            if link.type == "depends_on" and link.target == key and not node.gone
        ]

    @cached_property
    def _adjacent(self) -> dict[str, list[Neighbour]]:
        found, order = defaultdict(list), list(LINK_TYPES)
        for link in sorted(self.links, key=lambda link: order.index(link.type)):
            found[link.source].append(Neighbour(self.nodes[link.target], link))
            found[link.target].append(Neighbour(self.nodes[link.source], link))
        return found


STATEMENTS = RecordFolder(f"{OWN_FOLDER}/graph", 1)
_STATEMENT_FILE = re.compile(r"[0-9a-f]{1,64}\.json")
_ANCHOR_FIELDS = {
    "memory": ("lineage", "text"),
    "skill": ("path", "name"),
    "session": ("id",),
    "name": ("name", "type"),
}
Anchor = Mapping[str, str]
"""Enough to find a node again after it has changed, or on another machine."""


@dataclass(frozen=True)
class Statement:
    """What the user said: with a target it is about a link, and without one about the type of `source`."""

    file: str
    data: bytes
    time: float
    source: Anchor
    type: Any
    target: Anchor | None
    holds: bool
    """If not, the user rejected a link that was derived."""


def anchor_of(node: Node) -> Anchor:
    if node.kind in ("memory", "history"):
        # The text is for a machine whose history gave the same entry another lineage.
        return {"kind": "memory", "lineage": node.lineage, "text": node.text}
    values = {"path": node.id, "id": node.id, "name": node.text, "type": node.type}
    return {"kind": node.kind, **{field: values[field] for field in _ANCHOR_FIELDS[node.kind]}}


def add_statement(source: Node, stated_type: str, target: Node | None = None, *, holds: bool = True) -> Edit:
    """Return the edit that stores a link or, without a target, a type."""
    fields: dict[str, object] = {
        "time": round(time.time(), 3),
        "source": anchor_of(source),
        "type": stated_type,
    }
    if target:
        fields |= {"target": anchor_of(target), "holds": holds}
    return STATEMENTS.add(token_hex(8), fields)


def remove_statement(statement: Statement) -> Edit:
    return Edit(statement.file, statement.data, None)


def read_statements(workspace: Workspace) -> list[Statement]:
    """Return the statements, oldest first. A file that this release cannot read is left as it is."""
    found = STATEMENTS.read_all(workspace, parse_statement)
    named_by_us = [statement for statement in found if _STATEMENT_FILE.fullmatch(basename(statement.file))]
    return sorted(named_by_us, key=lambda statement: (statement.time, statement.file))


def parse_statement(path: str, data: bytes | None) -> Statement | None:
    """Return the statement in a file, or None if it is malformed."""
    with suppress(*json_files.MALFORMED):
        fields = STATEMENTS.decode(data)
        source, target = (
            _parse_anchor(fields["source"]),
            _parse_anchor(fields["target"]) if "target" in fields else None,
        )
        types = LINK_TYPES if target else {"memory": ENTRY_TYPES, "name": NAME_TYPES}[source["kind"]]
        if data and fields["type"] in types:
            holds = fields.get("holds") is not False
            return Statement(path, data, float(fields["time"]), source, fields["type"], target, holds)
    return None


def _parse_anchor(stored: Any) -> Anchor:
    found = {field: stored[field] for field in ("kind", *_ANCHOR_FIELDS[stored["kind"]])}
    if not all(isinstance(value, str) and value.strip() for value in found.values()):
        raise ValueError(found)
    if found.get("type", "project") not in NAME_TYPES:
        raise ValueError(found)
    return {field: well_formed(value) for field, value in found.items()}
