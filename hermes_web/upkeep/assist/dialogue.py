"""A conversation as turns (requests, answers and tool calls), and as a masked script for the model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from hermes_web.hermes.calls import skill_steps
from hermes_web.message import Message, msg
from hermes_web.redaction import Mask
from hermes_web.text.fold import UNSPACED, well_formed
from hermes_web.text.query import masked_part
from hermes_web.upkeep.lessons import signals
from hermes_web.upkeep.lessons.candidates import BOOKKEEPING_TOOLS, HERMES_PREFIXES, SKILL_REACH, succeeded
from hermes_web.workspace import Workspace
from sessions import transcript
from sessions.messages import ChatMessage, ToolCall
from sessions.queries import Conversation

KEPT_CHARS = 20_000
"""Of each message. Whatever is shown or sent is cut far shorter, after masking."""
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f]")
# The longest that a message may be, tried in turn. Tool output gets a quarter of it.
_MESSAGE_LENGTHS = (4000, 2000, 1000, 500, 240)
MAX_LINES = 2000


@dataclass(frozen=True)
class Utterance:
    id: int
    text: str


@dataclass
class Call:
    id: int
    """The message that made it."""
    call: ToolCall
    lead: str
    """What the agent said just before."""
    result: str = ""
    worked: bool | None = None
    """`None` if it has no result."""

    @property
    def tool(self) -> str:
        return self.call.name

    @cached_property
    def output(self) -> str:
        return _TERMINAL_CODES.sub("", shorten(self.result, KEPT_CHARS // 4))

    def argument(self, *names: str) -> str:
        """Return the first of these arguments that is text, stripped."""
        return self.verbatim(*names).strip()

    def verbatim(self, *names: str) -> str:
        """Return the first of these arguments that is text, with its white space."""
        arguments = self.call.arguments if isinstance(self.call.arguments, dict) else {}
        return well_formed(
            next((value for name in names if isinstance(value := arguments.get(name), str)), "")
        )


@dataclass
class Turn:
    request: Utterance | None
    events: list[Utterance | Call] = field(default_factory=list)

    @property
    def answer(self) -> Utterance | None:
        return next((event for event in reversed(self.events) if isinstance(event, Utterance)), None)


@dataclass(frozen=True)
class Dialogue:
    conversation: Conversation
    turns: list[Turn]

    @property
    def calls(self) -> list[Call]:
        return [event for turn in self.turns for event in turn.events if isinstance(event, Call)]

    @property
    def work(self) -> list[Call]:
        """Return the calls, without those in which the agent keeps its own notes."""
        return [call for call in self.calls if call.tool not in BOOKKEEPING_TOOLS]

    @property
    def requests(self) -> list[Utterance]:
        return [turn.request for turn in self.turns if turn.request]

    @property
    def corrections(self) -> list[Utterance]:
        """Return the requests that clearly correct the turn before, so the subtler ones are missed."""
        return [
            turn.request
            for before, turn in pairwise(self.turns)
            if turn.request and before.request and _weight(before, turn) >= signals.CLEAR
        ]

    @property
    def skill_to_patch(self) -> str | None:
        """Return a skill that was loaded shortly before a correction or an error that the agent got round."""
        troubles = {said.id for said in self.corrections} | {failed.id for failed, _ in self.recoveries}
        for at, turn in enumerate(self.turns):
            soon = self.turns[at : at + SKILL_REACH + 1]
            ids = {event.id for later in soon for event in (later.request, *later.events) if event}
            for call in (event for event in turn.events if isinstance(event, Call)):
                if call.tool == "skill_view" and call.worked and max(troubles & ids, default=0) > call.id:
                    return call.argument("name")
        return None

    @property
    def recoveries(self) -> list[tuple[Call, Call]]:
        """Pair each failed call with the most similar call of the same tool that worked soon after."""
        work = self.work
        later = (
            (call, [c for c in work[at + 1 : at + 11] if c.worked and c.tool == call.tool])
            for at, call in enumerate(work)
            if call.worked is False
        )
        return [
            (failed, max(calls, key=lambda c: len(_call_words(c) & _call_words(failed))))
            for failed, calls in later
            if calls
        ]

    @property
    def is_chinese(self) -> bool:
        said = " ".join(request.text[:300] for request in self.requests)
        return 6 * len(re.findall(f"[{UNSPACED}]", said)) > len(said)

    def skills(self, tool: str) -> list[str]:
        """Return the names of the skills that it read with `skill_view`, or wrote with `skill_manage`."""
        given = (call.call.arguments for call in self.calls if call.tool == tool and call.worked)
        steps = (step for one in given if isinstance(one, dict) for step in skill_steps(one))
        names = (well_formed(step["name"]).strip() for step in steps)
        return list(dict.fromkeys(filter(None, names)))


def read_dialogue(workspace: Workspace, conversation: Conversation) -> Dialogue:
    """Read a conversation, without what the user took back and what Hermes put in."""
    turns, waiting, lead = [Turn(None)], dict[str, Call](), ""
    for message in _kept_messages(workspace, conversation):
        text = shorten(message.content.strip())
        if message.role == "user":
            turns.append(
                Turn(Utterance(message.id, text) if text and not text.startswith(HERMES_PREFIXES) else None)
            )
            lead = ""
        elif message.role == "tool" and (made := waiting.pop(message.call_id, None)):
            made.result, made.worked = message.body, succeeded(message.content)
        elif message.role == "assistant":
            turns[-1].events += [Utterance(message.id, text)] if text else []
            lead = text or lead
            for call in message.calls:
                waiting[call.id], lead = Call(message.id, call, lead), ""
                turns[-1].events.append(waiting[call.id])
    return Dialogue(conversation, [turn for turn in turns if turn.request or turn.events])


def shorten(text: str, most: int = KEPT_CHARS) -> str:
    """Keep the start of a long text and its end, where the outcome is.

    A secret is masked before a cut can halve it.
    """
    if len(text) <= most:
        return text
    return f"{masked_part(text, 0, most // 2)}…\n…{masked_part(text, len(text) - most // 2, len(text))}"


def _kept_messages(workspace: Workspace, conversation: Conversation) -> Iterator[ChatMessage]:
    messages = transcript.read_whole(workspace, conversation)
    return (message for message in messages if message.state != "undone" and not message.is_summary)


def _weight(before: Turn, turn: Turn) -> float:
    said = (before.request, before.answer, turn.request, turn.answer)
    return signals.Texts(*(one.text if one else "" for one in said)).weight


def _call_words(call: Call) -> set[str]:
    return set(call.call.text[:2000].split())


class _Line(NamedTuple):
    id: int
    speaker: str
    text: str
    result: str = ""

    def written(self, length: int) -> str:
        result = f" => {clip(self.result, length // 4)}" if self.result else ""
        # On one line, so that a web page in a result cannot pass for a message of the user's.
        return f"[{self.id}] {self.speaker}: {clip(self.text, length)}{result}\n"


@dataclass(frozen=True)
class Script:
    text: str
    own: str
    """What the user and the agent said and ran, without the results of tools."""
    ids: frozenset[int]
    """The messages that are in it, and so can be cited."""
    by_user: Mapping[int, str]
    notes: Sequence[Message]


def write_script(dialogue: Dialogue, mask: Mask, room: int) -> Script:
    """Write the dialogue out in `room` characters.

    Long messages are shortened first. Then calls go, and then messages, from the middle outwards.
    """
    events = [
        (speaker, event)
        for turn in dialogue.turns
        for speaker, event in [("user", turn.request), *(("agent", event) for event in turn.events)]
        if event
    ]
    ends = events if len(events) <= MAX_LINES else events[: MAX_LINES // 2] + events[-MAX_LINES // 2 :]
    lines = [
        _call_line(e, mask) if isinstance(e, Call) else _Line(e.id, who, mask(e.text)) for who, e in ends
    ]
    length = next(
        (n for n in _MESSAGE_LENGTHS if sum(len(line.written(n)) for line in lines) <= room),
        _MESSAGE_LENGTHS[-1],
    )
    kept = [lines[at] for at in sorted(_lines_that_fit(lines, length, room))]
    note = msg(
        "“%(title)s” is too long to send whole: %(kept)s of its %(total)s messages and calls are sent.",
        title=dialogue.conversation.title,
        kept=f"{len(kept):,}",
        total=f"{len(events):,}",
    )
    return Script(
        "".join(line.written(length) for line in kept),
        "".join(line._replace(result="").written(length) for line in kept),
        frozenset(line.id for line in kept),
        {line.id: line.text for line in kept if line.speaker == "user"},
        [note] if len(kept) < len(events) else [],
    )


def clip(text: str, length: int) -> str:
    """Put the text on one line and cut it to `length`. It must be masked already."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def _call_line(call: Call, mask: Mask) -> _Line:
    outcome = {True: "ok", False: "FAILED", None: "no result"}[call.worked]
    text = call.argument("command") or call.call.text
    return _Line(call.id, f"tool {clip(call.tool, 60)} ({outcome})", mask(shorten(text)), mask(call.output))


def _lines_that_fit(lines: Sequence[_Line], length: int, room: int) -> Iterator[int]:
    def rank(at: int) -> tuple[bool, int]:
        return lines[at].speaker.startswith("tool"), min(at, len(lines) - 1 - at)

    for at in sorted(range(len(lines)), key=rank):
        room -= len(lines[at].written(length))
        if room < 0:
            return
        yield at
