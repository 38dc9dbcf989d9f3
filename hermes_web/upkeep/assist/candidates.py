"""Conversations that may be worth a skill."""

from dataclasses import dataclass

from hermes_web.message import Message, msg, msg_n
from hermes_web.upkeep.assist import dialogue
from hermes_web.upkeep.assist.dialogue import Dialogue
from hermes_web.workspace import Workspace
from sessions import queries
from sessions.queries import Conversation

MANY_CALLS = 5
LOOKED_AT = 100


@dataclass(frozen=True)
class Candidate:
    conversation: Conversation
    calls: int
    recoveries: int
    corrections: int

    @property
    def signs(self) -> dict[str, Message]:
        signs = {}
        if self.calls >= MANY_CALLS:
            signs["many_calls"] = msg_n("%(count)s tool call", "%(count)s tool calls", self.calls)
        if self.recoveries:
            signs["recovery"] = msg("Recovered from an error")
        if self.corrections:
            signs["correction"] = msg("You corrected the agent")
        return signs

    def as_json(self) -> dict[str, object]:
        conversation = self.conversation
        return {
            "id": conversation.id,
            "title": conversation.title,
            "calls": self.calls,
            "signs": list(self.signs),
        }


def find(workspace: Workspace, looked_at: int = LOOKED_AT) -> list[Candidate]:
    """Of the user's latest, those with the most signs first. One that wrote a skill is left out."""
    latest = queries.list_conversations(
        workspace, queries.Selection(kind="own"), limit=looked_at
    ).conversations
    talks = (dialogue.read(workspace, conversation) for conversation in latest)
    found = [
        weigh(talk) for talk in talks if any(c.worked for c in talk.work) and not talk.skills("skill_manage")
    ]
    return sorted((c for c in found if c.signs), key=lambda candidate: -len(candidate.signs))


def weigh(talk: Dialogue) -> Candidate:
    return Candidate(talk.conversation, len(talk.work), len(talk.recoveries), len(talk.corrections))
