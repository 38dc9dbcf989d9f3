"""Why a hit matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hermes_web.message import Message, msg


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


def triggers(found: Sequence[str]) -> Reason:
    return Reason(
        "trigger", msg("Trigger words: %(words)s", words=", ".join(found)), {"triggers": list(found)}
    )
