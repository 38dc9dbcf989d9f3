"""The phrases that keep coming up. Chinese needs no dictionary here: a phrase is what recurs as a whole."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.hermes.home import Home
from hermes_web.message import Message
from hermes_web.text import secrets, words
from hermes_web.text.fold import fold, unfold
from sessions import messages, queries, state_db
from sessions.queries import Conversation
from sessions.state_db import IN_LIST, StateDb, as_list, message_time_sql

MOST = 10
_CHARS = 400
_LONGEST = 6
"""In characters of an unspaced script. A phrase of words has at most three."""
_NOISE = re.compile(r"(?s)```.*?(?:```|$)|https?://[!-~]+|\[(?:image|audio|video|file|document)\]")
_JOINERS = "-._"
_PART_OF = 0.75

Phrase = tuple[str, ...]


class UserMessage(NamedTuple):
    conversation: str
    text: str


@dataclass(frozen=True)
class Topic:
    text: str
    """As the user first wrote it."""
    conversations: int
    messages: int
    is_new: bool
    """It did not come up in the earlier messages."""


class _Token(NamedTuple):
    key: str
    start: int
    end: int


def find_topics(said: Sequence[UserMessage], earlier: Sequence[UserMessage] = ()) -> list[Topic]:
    """What is in several messages, busiest first. What was always talked about counts for less."""
    texts = [_plain(text) for _, text in said]
    holders: dict[Phrase, set[int]] = {}
    frequent: set[Phrase] = set()
    runs = [list(_runs(text)) for text in texts]
    for length in range(1, _LONGEST + 2):  # Only what recurs can be the start of something longer that does.
        found = defaultdict(set)
        for number, own in enumerate(runs):
            for phrase, _ in _phrases(own, [length]):
                if length == 1 or phrase[:-1] in frequent:
                    found[phrase].add(number)
        frequent = {phrase for phrase in found if len(found[phrase]) > 1}
        holders |= {phrase: found[phrase] for phrase in frequent}
    spread = {phrase: len({said[n].conversation for n in holders[phrase]}) for phrase in _whole(holders)}
    usual = _shares(earlier, spread)

    def weight(phrase: Phrase) -> float:
        return (spread[phrase] + math.log2(len(holders[phrase])) / 2) * (1 - usual.get(phrase, 0)) ** 2

    topics = []
    for phrase in _distinct(sorted(spread, key=lambda phrase: (-weight(phrase), -len(phrase), phrase))):
        first = min(holders[phrase])
        start, end = next(span for found, span in _phrases(runs[first], [len(phrase)]) if found == phrase)
        written = texts[first][unfold(texts[first], start) : unfold(texts[first], end)]
        is_new = bool(earlier) and phrase not in usual
        topics.append(Topic(written, spread[phrase], len(holders[phrase]), is_new))
    return topics


def _plain(text: str) -> str:
    for found in reversed(secrets.find_all(text)):
        text = f"{text[: found.start]}\n{text[found.end :]}"
    return _NOISE.sub("\n", text)[:_CHARS]


def _runs(text: str) -> Iterator[list[_Token]]:
    """Stretches of one script with neither punctuation nor filler in them."""
    run: list[_Token] = []
    folded = _filler().sub(lambda filler: "\n" * len(filler[0]), fold(text))
    for found in words.split(folded, _JOINERS):
        if words.is_unspaced(found[0]):
            tokens = [_Token(character, at, at + 1) for at, character in enumerate(found[0], found.start())]
        else:
            tokens = [_Token(key, *found.span())] if (key := _word(found[0])) else []
        is_same_script = run and words.is_unspaced(found[0]) == words.is_unspaced(run[-1].key)
        if run and (not tokens or not is_same_script or folded[run[-1].end : found.start()].strip(" ")):
            yield run
            run = []
        run += tokens
    yield run


@cache
def _filler() -> re.Pattern[str]:
    """Folded as the text is, which changes some Simplified characters too. The range is Japanese endings."""
    return re.compile(fold("|".join([*words.CHINESE, words.COUNTED, f"[{words.GLUE}]"])) + "|[ぁ-ゟ]")


def _word(word: str) -> str:
    """Without a plural ending; empty if it cannot be part of a subject."""
    is_name = 1 < len(word) <= 30 and word[0].isalpha() and not re.search("['’]", word)
    if not is_name or word in words.ENGLISH:
        return ""
    return re.sub(r"(?<=[a-z]{2}[^siu])s$", "", word)


def _phrases(
    runs: Iterable[list[_Token]], lengths: Sequence[int]
) -> Iterator[tuple[Phrase, tuple[int, int]]]:
    for run in runs:
        keys = tuple(token.key for token in run)
        for length in lengths:
            for at in range(len(run) - length + 1):
                yield keys[at : at + length], (run[at].start, run[at + length - 1].end)


def _whole(holders: Mapping[Phrase, set[int]]) -> list[Phrase]:
    """Leaves out what is nearly always part of something longer, as 据库 is of 数据库."""
    parts = {
        part
        for phrase in holders
        if not _has_loose_edge(phrase)
        for part in (phrase[1:], phrase[:-1], phrase[1:-1])
        if part and len(holders[phrase]) >= _PART_OF * len(holders[part])
    }
    return [
        phrase
        for phrase in holders.keys() - parts
        if (1 < len(phrase) <= _LONGEST if words.is_unspaced(phrase[0]) else len(phrase) <= 3)
        and not _has_loose_edge(phrase)
    ]


def _has_loose_edge(phrase: Phrase) -> bool:
    return phrase[0] in words.EDGES or phrase[-1] in words.EDGES


def _shares(earlier: Sequence[UserMessage], wanted: Mapping[Phrase, int]) -> dict[Phrase, float]:
    """The part of the earlier conversations that each phrase was in. A few of them prove little."""
    holders, lengths = defaultdict(set), sorted({len(phrase) for phrase in wanted})
    for conversation, text in earlier:
        for phrase, _ in _phrases(_runs(text[:_CHARS]), lengths):
            if phrase in wanted:
                holders[phrase].add(conversation)
    total = len({conversation for conversation, _ in earlier}) + 10
    return {phrase: len(found) / total for phrase, found in holders.items()}


def _distinct(ranked: Iterable[Phrase]) -> Iterator[Phrase]:
    """The best few, leaving out one that shares a word, or two characters, with a better one."""
    taken: set[Phrase] = set()
    count = 0
    for phrase in ranked:
        size = 2 if words.is_unspaced(phrase[0]) else 1
        pieces = {phrase[at : at + size] for at in range(len(phrase) - size + 1)}
        if count < MOST and not pieces & taken:
            taken, count = taken | pieces, count + 1
            yield phrase


MESSAGES = 1000
"""The most that are read, of the period and of the weeks before it. Beyond that it is an even sample."""
_MESSAGE_CHARS = 2000
_EARLIER = timedelta(weeks=8)
# How Hermes opens what it puts in the user's mouth, such as a skill that was invoked.
_NOT_TYPED = ("[SYSTEM", "[System", "[IMPORTANT:", "[Note:")


@dataclass(frozen=True)
class Activity:
    conversations: int = 0
    messages: int = 0
    topics: Sequence[Topic] = ()
    is_sample: bool = False
    fault: Message | None = None
    """Why conversations could not be read."""


def read_activity(home: Home, since: datetime, until: datetime) -> Activity:
    try:
        with state_db.connect(home) as db:
            own = {
                session: conversation
                for conversation in queries.read_all(db)
                if conversation.kind == "own" and conversation.active_at >= (since - _EARLIER).timestamp()
                for session in conversation.sessions
            }
            rows = _rows(db, own, since, until)
            said, earlier = _said(db, own, rows), _said(db, own, _rows(db, own, since - _EARLIER, since))
    except state_db.NoDatabase:
        return Activity()
    except Refusal as refusal:
        return Activity(fault=refusal.message)
    conversations = {own[session].id for _, session in rows}
    return Activity(len(conversations), len(rows), find_topics(said, earlier), len(rows) > MESSAGES)


def _rows(
    db: StateDb, own: Mapping[str, Conversation], since: datetime, until: datetime
) -> list[tuple[int, str]]:
    return db.rows(
        f"SELECT id, session_id FROM messages WHERE session_id {IN_LIST} AND role = 'user'"
        f" AND {message_time_sql()} >= ? AND {message_time_sql()} < ? ORDER BY +id",
        as_list(own),
        since.timestamp(),
        until.timestamp(),
    )


def _said(db: StateDb, own: Mapping[str, Conversation], rows: Sequence[tuple[int, str]]) -> list[UserMessage]:
    """Compaction copies messages, so one that repeats within a conversation counts once."""
    sample = [number for number, _ in rows[:: -(-len(rows) // MESSAGES) or 1]]
    said = (
        UserMessage(own[message.session_id].id, message.content[:_MESSAGE_CHARS])
        for message in messages.read(db, sample)
        if message.state != "undone" and not message.is_summary and not message.content.startswith(_NOT_TYPED)
    )
    return list(dict.fromkeys(said))
