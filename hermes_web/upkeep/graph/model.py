"""Nodes and links, and what they are called."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

from hermes_web.message import Message, msg
from hermes_web.text import secrets
from hermes_web.text.fold import fold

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
        """Like the key, but an entry keeps it when it is reworded or moved."""
        return f"memory:{self.lineage}" if self.kind == "memory" else self.key

    @cached_property
    def label(self) -> str:
        """Masked, on one line."""
        return " ".join(secrets.mask(self.text).split())

    @property
    def type_label(self) -> Message:
        return NODE_TYPES[self.type]

    @property
    def possible_types(self) -> tuple[NodeType, ...]:
        """Those that the user may give it."""
        return {"memory": ENTRY_TYPES, "name": NAME_TYPES}.get(self.kind, ())

    def brief(self, width: int) -> str:
        """The label, cut to about the room of that many Latin letters."""
        for length, taken in enumerate(accumulate(1 + (east_asian_width(c) in "WF") for c in self.label)):
            if taken > width:
                return f"{self.label[:length].rstrip()}…"
        return self.label

    def as_json(self) -> dict[str, object]:
        shown = {"type": self.type, "text": secrets.mask(self.text), "gone": self.gone}
        return {"key": self.key, "kind": self.kind, "id": self.id, **shown}


def named(name: str, node_type: NodeType) -> Node:
    return Node("name", fold(name), node_type, name)


class Link(NamedTuple):
    source: str
    type: LinkType
    target: str
    basis: Basis

    @property
    def identity(self) -> tuple[str, ...]:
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
