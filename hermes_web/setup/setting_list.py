"""Each setting with its default and what it does, as checked against Hermes 0.13.0, 0.15.2 and 0.19.0."""

from dataclasses import dataclass

from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg


@dataclass(frozen=True)
class Setting:
    group: Message
    key: str
    default: bool | int
    label: Message
    help: Message
    least: int = 1
    since: Release = Release.V0_13

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)


_MEMORY, _LEARNING, _CONVERSATIONS = msg("Memory"), msg("How the agent learns"), msg("Conversations")
_LIMIT = msg(
    "In characters. At the limit, the agent must drop something to add something. "
    "A fuller file costs more tokens in every request."
)

SETTINGS = (
    Setting(
        _MEMORY,
        "memory.memory_enabled",
        True,
        msg("Use MEMORY.md"),
        msg("The agent's notes go into every new conversation. Switching this off keeps the file."),
    ),
    Setting(_MEMORY, "memory.memory_char_limit", 2200, msg("Limit of MEMORY.md"), _LIMIT),
    Setting(
        _MEMORY,
        "memory.user_profile_enabled",
        True,
        msg("Use USER.md"),
        msg("What it knows about you goes into every new conversation. Switching this off keeps the file."),
    ),
    Setting(_MEMORY, "memory.user_char_limit", 1375, msg("Limit of USER.md"), _LIMIT),
    Setting(
        _LEARNING,
        "memory.nudge_interval",
        10,
        msg("Messages between memory reviews"),
        msg(
            "After this many of your messages with no memory write, Hermes rereads the conversation in the "
            "background for things to remember. 0 switches that off."
        ),
        least=0,
    ),
    Setting(
        _LEARNING,
        "skills.creation_nudge_interval",
        10,
        msg("Tool rounds between skill reviews"),
        msg(
            "After this many rounds of tool calls, Hermes considers in the background whether to write or "
            "improve a skill. 0 switches that off."
        ),
        least=0,
    ),
    Setting(
        _LEARNING,
        "memory.write_approval",
        False,
        msg("Ask before changing memory"),
        msg("In a terminal, Hermes asks you there. Background and chat app writes wait in the inbox."),
        since=Release.V0_19,
    ),
    Setting(
        _LEARNING,
        "skills.write_approval",
        False,
        msg("Ask before changing skills"),
        msg("What the agent writes with its skill tool waits in the inbox until you approve it."),
        since=Release.V0_19,
    ),
    Setting(
        _CONVERSATIONS,
        "sessions.auto_prune",
        False,
        msg("Delete old conversations"),
        msg(
            "When it starts, Hermes deletes ended conversations for good once they are too old. "
            "Entries then lose their link to what you said."
        ),
    ),
    Setting(
        _CONVERSATIONS,
        "sessions.retention_days",
        90,
        msg("Days to keep conversations"),
        msg("Counted from a conversation's start. It applies only while old conversations are deleted."),
    ),
)
