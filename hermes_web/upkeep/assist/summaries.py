"""Summaries of conversations, each point tied to the messages that it rests on. None is stored."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hermes_web.errors import Invalid, NotFound
from hermes_web.llm.question import NUMBER, TEXT, Answer, BadAnswer, Question, list_of, object_of
from hermes_web.message import msg
from hermes_web.text.query import Query
from hermes_web.upkeep.assist import dialogue, extract, script
from hermes_web.upkeep.assist.asking import Asker, Task
from hermes_web.upkeep.assist.dialogue import Dialogue
from hermes_web.upkeep.assist.extract import Point
from hermes_web.upkeep.assist.script import Script
from hermes_web.workspace import Workspace
from sessions import queries, search
from sessions.queries import Conversation

TOP = 3
MOST_POINTS = 8
_TASK = (
    "Summarise this conversation between a user and an agent in a few short points: what was wanted, what "
    "was found or decided, and what is still open. Write in the user's language and add nothing that it "
    "does not say. Each line starts with its message number in brackets: give the numbers that each point "
    "rests on."
)


@dataclass(frozen=True)
class Summary:
    conversation: Conversation
    points: Sequence[Point]
    tools: Mapping[str, int]
    model: str = ""
    """Empty for an extract."""
    dropped: int = 0
    """The model's points that named no message of this conversation."""

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.conversation.id,
            "title": self.conversation.title,
            "kind": "summary" if self.model else "extract",
            "model": self.model or None,
            "points": [
                {"text": point.text, "role": point.role or None, "message_ids": point.messages}
                for point in self.points
            ],
            "tools": self.tools,
            "dropped": self.dropped,
        }


def named(workspace: Workspace, name: str) -> Dialogue:
    return dialogue.read(workspace, queries.get_conversation(workspace, name))


def top(workspace: Workspace, query: Query) -> list[Dialogue]:
    if not (groups := search.by_conversation(workspace, query, limit=TOP).groups):
        raise NotFound(msg("No conversation matches, so there is nothing to summarise. Try fewer words."))
    return [named(workspace, group.id) for group in groups]


def extracts(
    workspace: Workspace, dialogues: Sequence[Dialogue], query: Query | None = None
) -> list[Summary]:
    mask = workspace.redactor.for_sending()
    return [Summary(d.conversation, extract.points(d, mask, query), _tools(d)) for d in dialogues]


def prepare(asker: Asker, dialogues: Sequence[Dialogue], query: Query | None = None) -> Task[list[Summary]]:
    """A question for each conversation, so that each has the whole budget."""
    focus = f"The reader searched for: {script.clip(asker.mask(query.text), 200)}\n\n" if query else ""
    room = asker.room(_question(focus, [10**15]))
    scripts = [script.write(talk, asker.mask, room) for talk in dialogues]
    if not all(written.text for written in scripts):
        raise Invalid(msg("This conversation has no messages."))

    def conclude(answers: Sequence[Answer]) -> list[Summary]:
        return [_summary(asker, *parts) for parts in zip(dialogues, scripts, answers, strict=True)]

    questions = [_question(focus + written.text, written.ids) for written in scripts]
    return Task(asker, questions, conclude, [note for written in scripts for note in written.notes])


def _question(material: str, ids: Collection[int]) -> Question:
    """Without these bounds a small model cites no message, or numbers its points instead."""
    cited = {**list_of({**NUMBER, "minimum": min(ids), "maximum": max(ids)}, 4), "minItems": 1}
    return Question(
        _TASK, material, object_of(points=list_of(object_of(text=TEXT, messages=cited), MOST_POINTS))
    )


def _summary(asker: Asker, talk: Dialogue, written: Script, answer: Answer) -> Summary:
    said = {
        script.clip(asker.mask(point.text("text")), 600): [
            n for n in point.numbers("messages") if n in written.ids
        ]
        for point in answer.records("points")[:MOST_POINTS]
    }
    points = [Point(text, tuple(sorted(set(ids))[:4])) for text, ids in said.items() if text and ids]
    if not points:
        raise BadAnswer(msg("No point of the model's summary named a message, so none is shown. Try again."))
    return Summary(talk.conversation, points, _tools(talk), asker.endpoint.model, len(said) - len(points))


def _tools(talk: Dialogue) -> dict[str, int]:
    return dict(Counter(call.tool for call in talk.calls).most_common())
