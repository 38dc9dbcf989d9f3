"""A conversation written out for the model, masked, within a number of characters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hermes_web.message import Message, msg
from hermes_web.redaction import Mask
from hermes_web.upkeep.assist.dialogue import Call, Dialogue, shortened

# The longest that a message may be, tried in turn. Tool output gets a quarter of it.
_LENGTHS = (4000, 2000, 1000, 500, 240)
MOST_LINES = 2000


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


def write(dialogue: Dialogue, mask: Mask, room: int) -> Script:
    """Long messages are shortened first. Then calls go, and then messages, from the middle outwards."""
    events = [
        (speaker, event)
        for turn in dialogue.turns
        for speaker, event in [("user", turn.request), *(("agent", event) for event in turn.events)]
        if event
    ]
    ends = events if len(events) <= MOST_LINES else events[: MOST_LINES // 2] + events[-MOST_LINES // 2 :]
    lines = [_of_call(e, mask) if isinstance(e, Call) else _Line(e.id, who, mask(e.text)) for who, e in ends]
    length = next((n for n in _LENGTHS if sum(len(line.written(n)) for line in lines) <= room), _LENGTHS[-1])
    kept = [lines[at] for at in sorted(_fitting(lines, length, room))]
    note = msg(
        "“%(title)s” is too long for the size budget: %(kept)s of its %(total)s messages and calls are sent.",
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
    """On one line. `text` must be masked already."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def _of_call(call: Call, mask: Mask) -> _Line:
    outcome = {True: "ok", False: "FAILED", None: "no result"}[call.worked]
    text = call.argument("command") or call.call.text
    return _Line(call.id, f"tool {clip(call.tool, 60)} ({outcome})", mask(shortened(text)), mask(call.output))


def _fitting(lines: Sequence[_Line], length: int, room: int) -> Iterator[int]:
    def rank(at: int) -> tuple[bool, int]:
        return lines[at].speaker.startswith("tool"), min(at, len(lines) - 1 - at)

    for at in sorted(range(len(lines)), key=rank):
        room -= len(lines[at].written(length))
        if room < 0:
            return
        yield at
