"""Summaries of conversations, each point tied to the messages that it rests on. None is stored.

Without a model the summary is an extract: the sentences that best stand for the conversation, word for word.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hermes_web.errors import Invalid, NotFound
from hermes_web.llm.question import NUMBER, TEXT, Answer, BadAnswer, Question, list_of, object_of
from hermes_web.message import msg
from hermes_web.redaction import Mask
from hermes_web.text.query import Query, mark
from hermes_web.text.words import topics
from hermes_web.upkeep.assist.dialogue import (
    Dialogue,
    Script,
    Turn,
    Utterance,
    clip,
    read_dialogue,
    write_script,
)
from hermes_web.upkeep.assist.tasks import Asker, Task
from hermes_web.workspace import Workspace
from sessions import queries, search
from sessions.queries import Conversation

MAX_TURNS = 6
_POINT_CHARS = 260
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_MARKUP = re.compile(r"^[ \t]*(?:#+ .*|> )", re.MULTILINE)
# Stars that belong to a path, a power or code stay.
_BOLD = re.compile(r"(`[^`\n]*`)|(?<![A-Za-z0-9/*])\*\*(?![\s/*])([^*\n]+)(?<![\s/])\*\*(?![A-Za-z0-9])")
_TABLE = re.compile(r"(?:^[ \t]*\|.*\n?)+", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*(?:[*+-]|\d+[.)]) ", re.MULTILINE)
_BOUNDARY = re.compile(r"\n+|(?<=[.!?])\s+(?![a-z])|(?<=[。！？])(?![”」）])")
TOP = 3
MAX_POINTS = 8
_INSTRUCTION = (
    "Summarise this conversation between a user and an agent in a few short points: what was wanted, what "
    "was found or decided, and what is still open. Write in the user's language and add nothing that it "
    "does not say. Each line starts with its message number in brackets: give the numbers that each point "
    "rests on."
)


@dataclass(frozen=True)
class Point:
    text: str
    messages: tuple[int, ...]
    role: str = ""
    """Who said it, if it is a quotation."""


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


def read_by_name(workspace: Workspace, name: str) -> Dialogue:
    return read_dialogue(workspace, queries.get_conversation(workspace, name))


def read_best_matches(workspace: Workspace, query: Query) -> list[Dialogue]:
    """Read the `TOP` conversations that match the query best."""
    if not (groups := search.by_conversation(workspace, query, limit=TOP).groups):
        raise NotFound(msg("No conversation matches, so there is nothing to summarise. Try fewer words."))
    return [read_by_name(workspace, group.id) for group in groups]


def extracts(
    workspace: Workspace, dialogues: Sequence[Dialogue], query: Query | None = None
) -> list[Summary]:
    """Summarise each conversation without a model."""
    mask = workspace.redactor.for_sending()
    return [Summary(d.conversation, _extract_points(d, mask, query), _count_tools(d)) for d in dialogues]


def prepare(asker: Asker, dialogues: Sequence[Dialogue], query: Query | None = None) -> Task[list[Summary]]:
    """Prepare one question for each conversation, so that each has the whole budget."""
    focus = f"The reader searched for: {clip(asker.mask(query.text), 200)}\n\n" if query else ""
    room = asker.room(_question(focus, [10**15]))
    scripts = [write_script(dialogue, asker.mask, room) for dialogue in dialogues]
    if not all(script.text for script in scripts):
        raise Invalid(msg("This conversation has no messages."))

    def conclude(answers: Sequence[Answer]) -> list[Summary]:
        return [_read_summary(asker, *parts) for parts in zip(dialogues, scripts, answers, strict=True)]

    questions = [_question(focus + script.text, script.ids) for script in scripts]
    return Task(asker, questions, conclude, [note for script in scripts for note in script.notes])


def _question(material: str, ids: Collection[int]) -> Question:
    """Build the question with bounds on what may be cited.

    Without them a small model cites no message, or numbers its points instead.
    """
    cited = {**list_of({**NUMBER, "minimum": min(ids), "maximum": max(ids)}, 4), "minItems": 1}
    return Question(
        _INSTRUCTION, material, object_of(points=list_of(object_of(text=TEXT, messages=cited), MAX_POINTS))
    )


def _read_summary(asker: Asker, dialogue: Dialogue, script: Script, answer: Answer) -> Summary:
    """Keep the points that cite a message that was sent."""
    said = {
        clip(asker.mask(point.text("text")), 600): [n for n in point.numbers("messages") if n in script.ids]
        for point in answer.records("points")[:MAX_POINTS]
    }
    points = [Point(text, tuple(sorted(set(ids))[:4])) for text, ids in said.items() if text and ids]
    if not points:
        raise BadAnswer(msg("No point of the model's summary named a message, so none is shown. Try again."))
    return Summary(
        dialogue.conversation, points, _count_tools(dialogue), asker.endpoint.model, len(said) - len(points)
    )


def _count_tools(dialogue: Dialogue) -> dict[str, int]:
    return dict(Counter(call.tool for call in dialogue.calls).most_common())


def _extract_points(dialogue: Dialogue, mask: Mask, query: Query | None = None) -> list[Point]:
    """Quote the request and the last answer of each of the weightiest turns."""
    subjects = [topics(" ".join(said.text[:1000] for said in _utterances(turn))) for turn in dialogue.turns]
    spread = Counter(word for words in subjects for word in words)
    corrections, last = {said.id for said in dialogue.corrections}, len(subjects) - 1

    def rank(at: int) -> tuple[bool, bool, float]:
        turn = dialogue.turns[at]
        is_match = query is not None and any(_matches(query, said.text) for said in _utterances(turn))
        weight = math.sqrt(sum(1 + math.log(spread[word]) for word in subjects[at])) + math.log1p(
            len(turn.events)
        )
        is_end = at == 0 or (at == last and len(subjects[at]) > 6)
        return is_end, is_match, weight * (2 if turn.request and turn.request.id in corrections else 1)

    found = []
    for at in sorted(sorted(range(len(subjects)), key=rank, reverse=True)[:MAX_TURNS]):
        turn = dialogue.turns[at]
        asked = topics(turn.request.text[:1000]) if turn.request else set()
        for role, said in (("user", turn.request), ("assistant", turn.answer)):
            if said:
                found.append(Point(best_sentences(mask(said.text), asked, query), (said.id,), role))
    return found


def best_sentences(
    text: str, subject: Collection[str] = (), query: Query | None = None, room: int = _POINT_CHARS
) -> str:
    """Return the best sentences that fit in `room`, in their order. `text` must be masked already."""
    found = list(dict.fromkeys(sentences(text))) or [text]

    def rank(at: int) -> tuple[bool, bool, float]:
        shared = len(topics(found[at]).intersection(subject)) + bool(re.search(r"[\d`]", found[at]))
        return query is not None and _matches(query, found[at]), at == 0, shared + (at == len(found) - 1)

    chosen: list[int] = []
    for at in sorted(range(len(found)), key=rank, reverse=True):
        if not chosen or sum(len(found[i]) + 3 for i in chosen) + len(found[at]) <= room:
            chosen.append(at)
    pieces = [(" " if at - 1 in chosen or not at else " … ") + found[at] for at in sorted(chosen)]
    return clip(re.sub("(?<=[。！？：]) (?![…•])", "", "".join(pieces)), room + 2)


def sentences(text: str) -> list[str]:
    """Split prose into sentences.

    Code and tables do not read well out of place, so a mark stands for each.
    """
    prose = _ITEM.sub("• ", _MARKUP.sub("", _TABLE.sub("[…]\n", _CODE.sub("[…]", text))))
    return list(filter(None, map(str.strip, _BOUNDARY.split(_BOLD.sub(r"\1\2", prose)))))


def _utterances(turn: Turn) -> list[Utterance]:
    return [said for said in (turn.request, turn.answer) if said]


def _matches(query: Query, text: str) -> bool:
    return any(is_match for _, is_match in mark(text, query).parts)
