"""The sentences that best stand for a conversation, word for word. No model is involved."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from hermes_web.redaction import Mask
from hermes_web.text.query import Query, mark
from hermes_web.text.words import topics
from hermes_web.upkeep.assist.dialogue import Dialogue, Said, Turn
from hermes_web.upkeep.assist.script import clip

MOST_TURNS = 6
_POINT_CHARS = 260
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_MARKUP = re.compile(r"^[ \t]*(?:#+ .*|> )", re.MULTILINE)
# Stars that belong to a path, a power or code stay.
_BOLD = re.compile(r"(`[^`\n]*`)|(?<![A-Za-z0-9/*])\*\*(?![\s/*])([^*\n]+)(?<![\s/])\*\*(?![A-Za-z0-9])")
_TABLE = re.compile(r"(?:^[ \t]*\|.*\n?)+", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*(?:[*+-]|\d+[.)]) ", re.MULTILINE)
_BOUNDARY = re.compile(r"\n+|(?<=[.!?])\s+(?![a-z])|(?<=[。！？])(?![”」）])")


@dataclass(frozen=True)
class Point:
    text: str
    messages: tuple[int, ...]
    role: str = ""
    """Who said it, if it is a quotation."""


def points(dialogue: Dialogue, mask: Mask, query: Query | None = None) -> list[Point]:
    """Each of the weightiest turns, as its request and its last answer."""
    subjects = [topics(" ".join(said.text[:1000] for said in _said(turn))) for turn in dialogue.turns]
    spread = Counter(word for words in subjects for word in words)
    corrections, last = {said.id for said in dialogue.corrections}, len(subjects) - 1

    def rank(at: int) -> tuple[bool, bool, float]:
        turn = dialogue.turns[at]
        is_match = query is not None and any(_mentions(query, said.text) for said in _said(turn))
        weight = math.sqrt(sum(1 + math.log(spread[word]) for word in subjects[at])) + math.log1p(
            len(turn.events)
        )
        is_end = at == 0 or (at == last and len(subjects[at]) > 6)
        return is_end, is_match, weight * (2 if turn.request and turn.request.id in corrections else 1)

    found = []
    for at in sorted(sorted(range(len(subjects)), key=rank, reverse=True)[:MOST_TURNS]):
        turn = dialogue.turns[at]
        asked = topics(turn.request.text[:1000]) if turn.request else set()
        for role, said in (("user", turn.request), ("assistant", turn.answer)):
            if said:
                found.append(Point(gist(mask(said.text), asked, query), (said.id,), role))
    return found


def gist(
    text: str, subject: Collection[str] = (), query: Query | None = None, room: int = _POINT_CHARS
) -> str:
    """The best sentences that fit, in their order. `text` must be masked already."""
    found = list(dict.fromkeys(sentences(text))) or [text]

    def rank(at: int) -> tuple[bool, bool, float]:
        shared = len(topics(found[at]).intersection(subject)) + bool(re.search(r"[\d`]", found[at]))
        return query is not None and _mentions(query, found[at]), at == 0, shared + (at == len(found) - 1)

    chosen: list[int] = []
    for at in sorted(range(len(found)), key=rank, reverse=True):
        if not chosen or sum(len(found[i]) + 3 for i in chosen) + len(found[at]) <= room:
            chosen.append(at)
    pieces = [(" " if at - 1 in chosen or not at else " … ") + found[at] for at in sorted(chosen)]
    return clip(re.sub("(?<=[。！？：]) (?![…•])", "", "".join(pieces)), room + 2)


def sentences(text: str) -> list[str]:
    """Code and tables do not read well out of place, so a mark stands for each."""
    prose = _ITEM.sub("• ", _MARKUP.sub("", _TABLE.sub("[…]\n", _CODE.sub("[…]", text))))
    return list(filter(None, map(str.strip, _BOUNDARY.split(_BOLD.sub(r"\1\2", prose)))))


def _said(turn: Turn) -> list[Said]:
    return [said for said in (turn.request, turn.answer) if said]


def _mentions(query: Query, text: str) -> bool:
    return any(is_match for _, is_match in mark(text, query).parts)
