"""Why a hit matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hermes_web.message import Message, msg
from hermes_web.recall.search import Hit
from hermes_web.text.snippet import opening
from hermes_web.upkeep.graph.model import LINK_TYPES, Neighbour

_NAME_LENGTH = 30


@dataclass(frozen=True)
class Reason:
    by: str
    message: Message
    details: Mapping[str, object] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        return {"by": self.by, "message": str(self.message), **self.details}


WORDS = Reason("words", msg("Has your words"))
SHARED_WORDS = Reason("words", msg("Shares words with the request"))
PROVIDER = Reason("provider", msg("Found by the provider"))


def meaning(cosine: float) -> Reason:
    message = msg("Similar meaning (%(similarity)s)", similarity=f"{cosine:.2f}")
    return Reason("meaning", message, {"similarity": round(cosine, 2)})


def link(found: Neighbour, other: Hit) -> Reason:
    """Worded from the side of what was found: it “depends on”, or is “needed by”, the other hit."""
    relation = LINK_TYPES[found.link.type][found.link.target == found.node.key]
    name = opening(other.snippet.text if other.kind == "memory" else other.title, _NAME_LENGTH)
    message = msg("%(relation)s: “%(other)s”", relation=relation, other=name)
    return Reason("link", message, {"link": found.link.type, "kind": other.kind, "id": other.id})


def triggers(found: Sequence[str]) -> Reason:
    return Reason(
        "trigger", msg("Trigger words: %(words)s", words=", ".join(found)), {"triggers": list(found)}
    )
