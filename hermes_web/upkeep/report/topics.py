"""What the user talked about in a period: the phrases that keep coming up in their own messages.

The agent's words, tool output and scheduled runs do not count. Chinese needs no dictionary here: a phrase is
what recurs as a whole.
"""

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

MAX_TOPICS = 10
_SCANNED_CHARS = 400
_MAX_PHRASE_LENGTH = 6
"""In characters of an unspaced script. A phrase of words has at most three."""
_NOISE = re.compile(r"(?s)```.*?(?:```|$)|https?://[!-~]+|\[(?:image|audio|video|file|document)\]")
_JOINERS = "-._"
_PART_SHARE = 0.75
Phrase = tuple[str, ...]
MAX_MESSAGES = 1000
"""The most that are read, of the period and of the weeks before it. Beyond that it is an even sample."""
_MESSAGE_CHARS = 2000
_BASELINE_PERIOD = timedelta(weeks=8)
# How Hermes opens what it puts in the user's mouth, such as a skill that was invoked.
_HERMES_PREFIXES = ("[SYSTEM", "[System", "[IMPORTANT:", "[Note:")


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


@dataclass(frozen=True)
class Activity:
    conversations: int = 0
    messages: int = 0
    topics: Sequence[Topic] = ()
    is_sample: bool = False
    fault: Message | None = None
    """Why conversations could not be read."""


def read_activity(home: Home, since: datetime, until: datetime) -> Activity:
    """Count the user's conversations and messages in the period, and find their topics."""
    try:
        with state_db.connect(home) as db:
            own = {
                session: conversation
                for conversation in queries.read_all(db)
                if conversation.kind == "own"
                and conversation.active_at >= (since - _BASELINE_PERIOD).timestamp()
                for session in conversation.sessions
            }
            rows = _message_ids(db, own, since, until)
            said, earlier = (
                _sample_messages(db, own, rows),
                _sample_messages(db, own, _message_ids(db, own, since - _BASELINE_PERIOD, since)),
            )
    except state_db.NoDatabase:
        return Activity()
    except Refusal as refusal:
        return Activity(fault=refusal.message)
    conversations = {own[session].id for _, session in rows}
    return Activity(len(conversations), len(rows), find_topics(said, earlier), len(rows) > MAX_MESSAGES)


def _message_ids(
    db: StateDb, own: Mapping[str, Conversation], since: datetime, until: datetime
) -> list[tuple[int, str]]:
    return db.rows(
        f"SELECT id, session_id FROM messages WHERE session_id {IN_LIST} AND role = 'user'"
        f" AND {message_time_sql()} >= ? AND {message_time_sql()} < ? ORDER BY +id",
        as_list(own),
        since.timestamp(),
        until.timestamp(),
    )


def _sample_messages(
    db: StateDb, own: Mapping[str, Conversation], rows: Sequence[tuple[int, str]]
) -> list[UserMessage]:
    """Read an even sample of the rows.

    Compaction copies messages, so a repeat within a conversation counts once.
    """
    sample = [number for number, _ in rows[:: -(-len(rows) // MAX_MESSAGES) or 1]]
    said = (
        UserMessage(own[message.session_id].id, message.content[:_MESSAGE_CHARS])
        for message in messages.read(db, sample)
        if message.state != "undone"
        and not (message.is_summary or message.is_scaffolding)
        and not message.content.startswith(_HERMES_PREFIXES)
    )
    return list(dict.fromkeys(said))


def find_topics(said: Sequence[UserMessage], earlier: Sequence[UserMessage] = ()) -> list[Topic]:
    """Return the phrases that are in several messages, busiest first.

    What was always talked about counts for less.
    """
    texts = [_strip_noise(text) for _, text in said]
    holders: dict[Phrase, set[int]] = {}
    frequent: set[Phrase] = set()
    runs = [list(_runs(text)) for text in texts]
    for length in range(
        1, _MAX_PHRASE_LENGTH + 2
    ):  # Only what recurs can be the start of something longer that does.
        found = defaultdict(set)
        for number, own in enumerate(runs):
            for phrase, _ in _phrases(own, [length]):
                if length == 1 or phrase[:-1] in frequent:
                    found[phrase].add(number)
        frequent = {phrase for phrase in found if len(found[phrase]) > 1}
        holders |= {phrase: found[phrase] for phrase in frequent}
    spread = {
        phrase: len({said[n].conversation for n in holders[phrase]}) for phrase in _whole_phrases(holders)
    }
    usual = _earlier_shares(earlier, spread)

    def weight(phrase: Phrase) -> float:
        return (spread[phrase] + math.log2(len(holders[phrase])) / 2) * (1 - usual.get(phrase, 0)) ** 2

    topics = []
    for phrase in _best_distinct(sorted(spread, key=lambda phrase: (-weight(phrase), -len(phrase), phrase))):
        first = min(holders[phrase])
        start, end = next(span for found, span in _phrases(runs[first], [len(phrase)]) if found == phrase)
        written = texts[first][unfold(texts[first], start) : unfold(texts[first], end)]
        is_new = bool(earlier) and phrase not in usual
        topics.append(Topic(written, spread[phrase], len(holders[phrase]), is_new))
    return topics


def _strip_noise(text: str) -> str:
    """Remove secrets, code, addresses and attachment marks, and cut the text short."""
    for found in reversed(secrets.find_all(text)):
        text = f"{text[: found.start]}\n{text[found.end :]}"
    return _NOISE.sub("\n", text)[:_SCANNED_CHARS]


def _runs(text: str) -> Iterator[list[_Token]]:
    """Yield the stretches of one script that have neither punctuation nor filler in them."""
    run: list[_Token] = []
    folded = _filler_pattern().sub(lambda filler: "\n" * len(filler[0]), fold(text))
    for found in words.split(folded, _JOINERS):
        if words.is_unspaced(found[0]):
            tokens = [_Token(character, at, at + 1) for at, character in enumerate(found[0], found.start())]
        else:
            tokens = [_Token(key, *found.span())] if (key := _word_key(found[0])) else []
        is_same_script = run and words.is_unspaced(found[0]) == words.is_unspaced(run[-1].key)
        if run and (not tokens or not is_same_script or folded[run[-1].end : found.start()].strip(" ")):
            yield run
            run = []
        run += tokens
    yield run


@cache
def _filler_pattern() -> re.Pattern[str]:
    """Match filler words and Japanese endings.

    It is folded as the text is, which changes some Simplified characters too.
    """
    return re.compile(fold("|".join([*words.CHINESE, words.COUNTED, f"[{words.GLUE}]"])) + "|[ぁ-ゟ]")


def _word_key(word: str) -> str:
    """Return the word without a plural ending, or nothing if it cannot be part of a subject."""
    is_name = 1 < len(word) <= 30 and word[0].isalpha() and not re.search("['’]", word)
    if not is_name or word in words.ENGLISH:
        return ""
    return re.sub(r"(?<=[a-z]{2}[^siu])s$", "", word)


def _phrases(
    runs: Iterable[list[_Token]], lengths: Sequence[int]
) -> Iterator[tuple[Phrase, tuple[int, int]]]:
    """Yield each phrase of these lengths, with its span in the folded text."""
    for run in runs:
        keys = tuple(token.key for token in run)
        for length in lengths:
            for at in range(len(run) - length + 1):
                yield keys[at : at + length], (run[at].start, run[at + length - 1].end)


def _whole_phrases(holders: Mapping[Phrase, set[int]]) -> list[Phrase]:
    """Leave out what is nearly always part of something longer, as 据库 is of 数据库."""
    parts = {
        part
        for phrase in holders
        if not _has_stop_word_edge(phrase)
        for part in (phrase[1:], phrase[:-1], phrase[1:-1])
        if part and len(holders[phrase]) >= _PART_SHARE * len(holders[part])
    }
    return [
        phrase
        for phrase in holders.keys() - parts
        if (1 < len(phrase) <= _MAX_PHRASE_LENGTH if words.is_unspaced(phrase[0]) else len(phrase) <= 3)
        and not _has_stop_word_edge(phrase)
    ]


def _has_stop_word_edge(phrase: Phrase) -> bool:
    return phrase[0] in words.EDGES or phrase[-1] in words.EDGES


def _earlier_shares(earlier: Sequence[UserMessage], wanted: Mapping[Phrase, int]) -> dict[Phrase, float]:
    """Return the share of the earlier conversations that each phrase was in, damped if they are few."""
    holders, lengths = defaultdict(set), sorted({len(phrase) for phrase in wanted})
    for conversation, text in earlier:
        for phrase, _ in _phrases(_runs(text[:_SCANNED_CHARS]), lengths):
            if phrase in wanted:
                holders[phrase].add(conversation)
    total = len({conversation for conversation, _ in earlier}) + 10
    return {phrase: len(found) / total for phrase, found in holders.items()}


def _best_distinct(ranked: Iterable[Phrase]) -> Iterator[Phrase]:
    """Yield the best few, leaving out one that shares a word, or two characters, with a better one."""
    taken: set[Phrase] = set()
    count = 0
    for phrase in ranked:
        size = 2 if words.is_unspaced(phrase[0]) else 1
        pieces = {phrase[at : at + size] for at in range(len(phrase) - size + 1)}
        if count < MAX_TOPICS and not pieces & taken:
            taken, count = taken | pieces, count + 1
            yield phrase
