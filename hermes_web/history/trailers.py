"""The trailers of a commit message, which describe its change. They name paths and ids, never user text."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import quote, unquote

from hermes_web.history.plan import Actor, Move
from hermes_web.text.secrets import plain_name

FORMAT = 1


def new_change_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Trailers:
    actor: Actor
    action: str = "edit"
    session_id: str | None = None
    target: str | None = None
    moves: Sequence[Move] = ()
    lineages: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each changed file of entries, the lineage id of every entry, in order."""
    id: str = field(default_factory=new_change_id)
    machine: str | None = None
    """Where the change was made, if it came by sync."""
    client: str | None = None
    """What an MCP client calls itself."""
    links_checked: bool = True
    """Each rewording in `lineages` rests on the author's word or on likeness. 0.1.0 also went by position."""

    def encode(self, paths: Sequence[str]) -> str:
        """Return the commit message for a change of these paths."""
        trailers: list[tuple[str, ...]] = [
            ("Change-Id", self.id),
            ("Format", str(FORMAT)),
            ("Actor", self.actor),
            ("Action", self.action),
            ("Session", self.session_id or ""),
            ("Target", self.target or ""),
            ("Machine", self.machine or ""),
            ("Client", self.client or ""),
            ("Links", "checked" if self.links_checked and self.lineages else ""),
            *(("Move", *move) for move in self.moves),
            *(("Lineage", path, *ids) for path, ids in self.lineages.items()),
        ]
        subject = f"{self.actor}: {self.action} {paths[0] if len(paths) == 1 else f'{len(paths)} files'}"
        # Percent-encoding keeps a value on its line, whatever it holds.
        lines = [f"{name}: {' '.join(map(quote, values))}\n" for name, *values in trailers if values[0]]
        return f"{' '.join(subject.split())}\n\n{''.join(lines)}"

    @classmethod
    def decode(cls, message: str, fallback_id: str) -> "Trailers":
        """Parse a commit message. One made by hand has no trailers, and counts as an outside change."""
        lines = (line.partition(": ") for line in message.partition("\n\n")[2].split("\n"))
        trailers = [(name, [unquote(value) for value in values.split(" ")]) for name, _, values in lines]
        single = {name: values[0] for name, values in trailers}
        return cls(
            actor=cast(Actor, single.get("Actor", "outside")),
            action=single.get("Action", "edit"),
            session_id=single.get("Session"),
            target=single.get("Target"),
            moves=[Move(*values) for name, values in trailers if name == "Move" and len(values) == 2],
            lineages={values[0]: values[1:] for name, values in trailers if name == "Lineage"},
            id=single.get("Change-Id", fallback_id),
            machine=single.get("Machine"),
            client=plain_name(single.get("Client", "")) or None,
            links_checked="Links" in single or "Lineage" not in single,
        )
