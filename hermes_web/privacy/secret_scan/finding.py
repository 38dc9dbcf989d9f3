"""One secret with every place in which it was seen, and a whole scan's result."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hermes_web.errors import NotFound
from hermes_web.message import Message, msg
from hermes_web.privacy.secret_scan.sources import Where
from hermes_web.text import secrets

AREAS = {
    "memory": msg("Memory"),
    "skills": msg("Skills"),
    "notes": msg("Pins and notes"),
    "history": msg("History"),
    "conversations": msg("Conversations"),
    "transcripts": msg("Transcript files"),
}


@dataclass
class Sighting:
    where: Where
    excerpt: str
    """Masked."""
    title: str = ""
    """Of a conversation. Masked."""

    @property
    def area(self) -> Message:
        return AREAS[self.where.area]


@dataclass
class SecretFinding:
    id: str
    kind: str
    value: str = field(repr=False)
    variable: str | None
    """Its name in `.env`, or the file and key of another of Hermes's credential stores."""
    sightings: list[Sighting] = field(default_factory=list)
    """The first in each file or conversation, and only so many of each area."""
    counts: Counter[str] = field(default_factory=Counter)
    """In how many files or conversations of each area."""

    @property
    def label(self) -> Message:
        return secrets.KINDS[self.kind].label

    @property
    def personal(self) -> bool:
        return secrets.KINDS[self.kind].personal

    @property
    def masked(self) -> str:
        return secrets.mask_value(self.value, self.kind)

    @property
    def stored_as(self) -> Message:
        """Where Hermes keeps it, for a finding with a `variable`."""
        file, _, name = (self.variable or "").rpartition(": ")
        return msg("%(name)s in %(file)s", name=name, file=file or ".env")

    @property
    def more(self) -> int:
        return self.counts.total() - len(self.sightings)

    def as_json(self, *, reveal: bool = False) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "value": self.value if reveal else self.masked,
            "variable": self.variable,
            "counts": dict(self.counts),
            "places": [{**vars(seen.where), "excerpt": seen.excerpt} for seen in self.sightings],
        }


@dataclass(frozen=True)
class Scan:
    findings: Sequence[SecretFinding]
    """Those that the agent still has before it come first."""
    problems: Sequence[Message]
    """What could not be scanned, and why."""
    time: datetime

    def get(self, finding_id: str) -> SecretFinding:
        if found := next((finding for finding in self.findings if finding.id == finding_id), None):
            return found
        raise NotFound(msg("No finding has this id. It may be gone already; scan again."))

    def sorted_out(self, dismissed: Collection[str]) -> dict[str, list[SecretFinding]]:
        groups: dict[str, list[SecretFinding]] = {"findings": [], "personal": [], "dismissed": []}
        for found in self.findings:
            name = "dismissed" if found.id in dismissed else "personal" if found.personal else "findings"
            groups[name].append(found)
        return groups
