"""Who made a change, or one part of it, and on what evidence."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from hermes_web.history.plan import Actor
from hermes_web.history.review import Fact, Value

KIND = "origin"
WHOLE = ""
"""The part that stands for all of a change. Other parts are an entry's lineage, or a file's path."""

Confidence = Literal["certain", "high", "medium", "none"]
"""`certain`: made through hermes-web, or seen by its plugin. `high`: a tool call wrote this very text then.
`medium`: the same, but for a secret that Hermes masked or a patch that it applied loosely."""
UNKNOWN_ACTORS = ("outside", "baseline")


@dataclass(frozen=True)
class Origin:
    actor: Actor
    confidence: Confidence
    session_id: str | None = None
    tool: str | None = None
    call_id: str | None = None
    message_id: int | None = None
    """As it was when found. Hermes renumbers messages, so links go by `call_id`."""
    time: float | None = None
    """When the write was made, if that is known better than from the time of the change."""
    after_web: bool = False
    """The agent had read from the web earlier in the same turn."""

    @classmethod
    def stamped(cls, actor: Actor, session_id: str | None) -> "Origin":
        """What is known without any evidence."""
        return cls(actor, "none" if actor in UNKNOWN_ACTORS else "certain", session_id)

    @classmethod
    def decode(cls, value: Value) -> "Origin":
        known: dict[str, Any] = {
            field.name: value[field.name] for field in fields(cls) if field.name in value
        }
        return cls(**{"actor": "outside", "confidence": "none", **known})

    def about(self, change_id: str, part: str = WHOLE) -> Fact:
        return Fact(KIND, change_id, {key: value for key, value in asdict(self).items() if value}, part)
