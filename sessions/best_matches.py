"""Ranking messages for a question, of which they need not hold every word.

The index gives the messages that have each word. The most promising are loaded with those around them, and
each is scored by its own words, its neighbours', its conversation's and its day. A score is roughly the share
of the question that is matched. docs/benchmarks.md has what the weights below achieve.
"""

import heapq
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import NamedTuple

from hermes_web.plugin import ranking
from hermes_web.text.question import Question
from hermes_web.workspace import Workspace
from sessions import messages, queries, search, search_index
from sessions.index_update import Coverage
from sessions.messages import ChatMessage
from sessions.search_index import ASKS, NAMES_SPEAKER, TELLS_TIME, fts_query
from sessions.state_db import IN_LIST, StateDb

_NEIGHBOURS = {1: 0.5, -1: 0.3, 2: 0.3, -2: 0.2}
"""How much of a word's score passes to the message so many places later."""
_ANSWER = 0.8
"""The same from a message that asks something to the next. An answer seldom repeats the question."""
_REPEATS = 0.4
"""A word counts in full where it is strongest, and this much for its other mentions nearby."""
_CONVERSATION = 0.5
_SIMILAR_NEIGHBOUR = 0.3
_LENGTH_PRIOR = 0.25
"""An exponent. It offsets BM25's liking for "Sounds good!", which has a word and says nothing."""
_SPEAKER, _TELLS_WHEN = 1.6, 1.5
"""Factors for a message by the person asked about, and for one with a time when the question asks for one."""
_ON_THE_DAY = 0.2
"""Added for a message from the days named, whose score is then doubled."""
_DAYS_AFTER = 7
"""People tell of a day afterwards, so these count half."""
_OTHER_TIERS = {"work": 0.5, "cron": 0.4}

_SEEDS = 250
_MAX_POSTINGS = 20_000
"""Past this, a further, commoner word only adds to the messages that rarer ones found."""
_TOOL_SEEDS = 60
_MAX_TOOL_POSTINGS = 600
"""A word that more tool messages have tells them apart too little to be worth reading."""
_WINDOW, _MAX_IN_WINDOWS = 25, 700
"""Messages on each side that stand for the conversation, until so many are loaded. Then only neighbours."""
_MAX_LOADED = 1100

_COLUMNS = "document, message, session, length, cues, checksum"
_SPOKEN = "tier = 'talk' AND document NOT IN hidden"

Similar = Mapping[tuple[int, int], float]
"""What a likeness in meaning adds to a message's score, by its id and checksum."""


class _Document(NamedTuple):
    number: int
    message: int
    session: int
    length: int
    cues: int
    checksum: int


@dataclass(frozen=True)
class BestMessage:
    message: ChatMessage
    conversation: str
    title: str
    score: float
    has_words: bool
    is_beside_words: bool
    is_on_the_day: bool


@dataclass(frozen=True)
class BestMessages:
    found: Sequence[BestMessage]
    """Best first."""
    coverage: Coverage


def rank(workspace: Workspace, question: Question, limit: int, similar: Similar) -> BestMessages:
    """Return the best `limit` messages for the question."""

    def answer(index: sqlite3.Connection, db: StateDb, coverage: Coverage) -> BestMessages:
        required = question.required
        allowed = search.Matches(index, db, required).documents() if required else None
        return BestMessages(_Ranking(index, question, allowed, similar).best(db, limit), coverage)

    return search.with_index(workspace, answer) or BestMessages([], Coverage())


def titles(workspace: Workspace) -> dict[str, str]:
    """Return the title of each indexed conversation that has one, unmasked."""

    def answer(index: sqlite3.Connection, db: StateDb, _: Coverage) -> dict[str, str]:
        conversations = dict(index.execute("SELECT id, conversation FROM sessions"))
        rows = db.rows("SELECT id, title FROM sessions WHERE title > ''")
        return {conversations[session]: title for session, title in rows if session in conversations}

    return search.with_index(workspace, answer) or {}


class _Ranking:
    """One question against one view of the index."""

    def __init__(
        self, index: sqlite3.Connection, question: Question, allowed: set[int] | None, similar: Similar
    ) -> None:
        self._index, self._question, self._allowed = index, question, allowed
        self._typed = [word.text for word in question.words_in(question.query.text).terms]
        self._searches = {term: self._search_for(term) for term in question.terms}
        self._searches |= {term.text: fts_query(term) or '""' for term in question.dates}
        self._holders = {term: self._matching("talk", match) for term, match in self._searches.items()}
        for char in question.characters({term: len(found) for term, found in self._holders.items()}):
            self._holders[char] = self._matching("talk", f'"{char}"*')
        self._by_speaker = self._take_speakers()
        (self._total,) = index.execute("SELECT count(*) FROM talk_docsize").fetchone()
        self._on_the_day, self._soon_after = self._from_periods(0), self._from_periods(_DAYS_AFTER)
        near = self._load(f"message {IN_LIST}", json.dumps([message for message, _ in similar]))
        self._similar = {d.number: added for d in near if (added := similar.get((d.message, d.checksum)))}
        self._loaded: dict[int, _Document] = {}
        self._with_words: set[int] = set()
        self._beside_words: set[int] = set()

    def best(self, db: StateDb, limit: int) -> list[BestMessage]:
        in_tools = {tier: self._holders_in(tier) for tier in _OTHER_TIERS}
        counts = {
            term: len(found) or sum(len(holders.get(term, ())) for holders in in_tools.values())
            for term, found in self._holders.items()
        }
        weights = self._question.weights(counts, max(self._total, *counts.values(), 1))
        scores = self._score_spoken(weights)
        for tier, holders in in_tools.items():
            scores |= self._score_alone(holders, weights, _OTHER_TIERS[tier])
        ranked = heapq.nlargest(limit, scores, key=lambda n: (scores[n], self._loaded[n].message))
        numbers = {self._loaded[number].message: number for number in ranked}
        found = list(messages.read(db, list(numbers)))
        conversations = search_index.conversations_of(self._index, [m.session_id for m in found])
        names = queries.read_titles(db, list(conversations.values()))
        return [
            BestMessage(
                message,
                name,
                names.get(name, (name,))[0],
                scores[number := numbers[message.id]],
                number in self._with_words,
                number in self._beside_words,
                number in self._on_the_day,
            )
            for message in found
            if (name := conversations.get(message.session_id))
        ]

    def _search_for(self, term: str) -> str:
        """Return an FTS5 query for a term. The index lists the words that have the stem."""
        if ranking.is_unspaced(term):
            return f'"{term}"*' if len(term) == 1 else f'"{term}"'
        words = {*self._typed, *ranking.spellings(term)}
        for start in ranking.spellings(term) if term.isalpha() and len(term) > 1 else ():
            sql = "SELECT term FROM talk_words WHERE term > ? AND term < ?"
            words.update(word for (word,) in self._index.execute(sql, (start, f"{start}{{")))
        return " OR ".join(f'"{w}"' for w in words if w.isalnum() and ranking.stem(w) == term) or '""'

    def _matching(self, tier: str, match: str, limit: int = -1) -> set[int]:
        sql = f"SELECT rowid AS n FROM {tier} WHERE {tier} MATCH ? AND rowid NOT IN hidden LIMIT {limit:d}"
        return self._numbers(sql, match)

    def _numbers(self, sql: str, *values: object) -> set[int]:
        """Return a query's column `n`. As one array it reaches Python several times faster than as rows."""
        return set(
            json.loads(self._index.execute(f"SELECT json_group_array(n) FROM ({sql})", values).fetchone()[0])
        )

    def _load(self, condition: str, *values: object) -> list[_Document]:
        rows = self._index.execute(f"SELECT {_COLUMNS} FROM documents WHERE {condition}", values)
        return list(map(_Document._make, rows))

    def _holders_in(self, tier: str) -> dict[str, set[int]]:
        limit = _MAX_TOOL_POSTINGS if self._allowed is None else _MAX_POSTINGS
        found = {term: self._matching(tier, match, limit) for term, match in self._searches.items()}
        return {term: holders for term, holders in found.items() if len(holders) < limit}

    def _take_speakers(self) -> set[int]:
        """Return the messages of the first speaker whom the question names, and drop speakers from its words.

        In a group chat a name opens all of a person's messages, and so says who spoke, not about what.
        """
        spoken = {}
        for term in self._question.terms:
            if term.isalpha() and not ranking.is_unspaced(term) and len(self._holders[term]) > 4:
                opening = self._matching("talk", "^" + self._searches[term].replace(" OR ", " OR ^"))
                if 3 * len(opening) > len(self._holders[term]) and self._name_speakers(opening):
                    spoken[term] = opening
        if any(found for term, found in self._holders.items() if term not in spoken):
            self._holders = {term: found for term, found in self._holders.items() if term not in spoken}
        return next(iter(spoken.values()), set())

    def _name_speakers(self, numbers: Iterable[int]) -> bool:
        sample = self._load(f"document {IN_LIST}", json.dumps(list(islice(numbers, 20))))
        return all(document.cues & NAMES_SPEAKER for document in sample)

    def _from_periods(self, days_after: int) -> set[int]:
        sql = f"SELECT document AS n FROM documents WHERE {_SPOKEN} AND time >= ? AND time < ?"
        found: set[int] = set()
        for period in self._question.periods:
            found |= self._numbers(
                sql, _midnight(period.first), _midnight(period.last + timedelta(1 + days_after))
            )
        return found

    def _seeds(self, holders: Mapping[str, set[int]], weights: Mapping[str, float]) -> dict[int, float]:
        """Return the allowed messages that have the rarer words, each with the weight of all that it has."""
        rough: dict[int, float] = defaultdict(float)
        for term in sorted(weights.keys() & holders.keys(), key=lambda term: (len(holders[term]), term)):
            found, weight = self._admitted(holders[term]), weights[term]
            if rough and len(rough) + len(found) > _MAX_POSTINGS:
                found = (found & rough.keys()) | (found & self._on_the_day)
            for number in found:
                rough[number] += weight
        return rough

    def _admitted(self, numbers: set[int]) -> set[int]:
        return numbers if self._allowed is None else numbers & self._allowed

    def _load_around_seeds(self, weights: Mapping[str, float]) -> list[list[_Document]]:
        """Return the most promising messages with those around them, in order, a list for each session."""
        rough = self._seeds(self._holders, weights)
        for number in self._admitted(set(self._similar)):
            rough[number] += self._similar[number]
        dated = self._admitted(self._on_the_day)
        for number in {*(dated & rough.keys()), *islice(dated, _SEEDS)}:
            rough[number] = 2 * (rough[number] + _ON_THE_DAY)
        seeds = heapq.nlargest(_SEEDS, rough, key=rough.__getitem__)
        sessions = defaultdict(list)
        for seed in sorted(self._load(f"document {IN_LIST}", str(seeds)), key=lambda d: -rough[d.number]):
            if seed.number not in self._loaded and len(self._loaded) < _MAX_LOADED:
                reach = _WINDOW if len(self._loaded) < _MAX_IN_WINDOWS else max(_NEIGHBOURS)
                for side in ("< ? ORDER BY message DESC", ">= ? ORDER BY message"):
                    condition = f"session = ? AND {_SPOKEN} AND message {side} LIMIT ?"
                    around = self._load(condition, seed.session, seed.message, reach + 1)
                    self._loaded |= {document.number: document for document in around}
        for document in sorted(self._loaded.values(), key=lambda document: document.message):
            sessions[document.session].append(document)
        return list(sessions.values())

    def _score_spoken(self, weights: Mapping[str, float]) -> dict[int, float]:
        sessions = self._load_around_seeds(weights)
        average = sum(document.length for document in self._loaded.values()) / (len(self._loaded) or 1) or 1
        scores = {}
        for documents in sessions:
            by_words, shared = self._score_words(documents, weights, average)
            similar = [0, *(self._similar.get(document.number, 0) for document in documents), 0]
            for place, document in enumerate(documents):
                number = document.number
                day = 1 if number in self._on_the_day else 0.5 * (number in self._soon_after)
                own = by_words.get(place, 0) + similar[place + 1]
                if (own or day == 1) and (self._allowed is None or number in self._allowed):
                    own += _SIMILAR_NEIGHBOUR * max(similar[place], similar[place + 2])
                    scores[number] = (
                        (own + shared + _ON_THE_DAY * day) * (1 + day) * self._prior(document, average)
                    )
        return scores

    def _score_words(
        self, documents: Sequence[_Document], weights: Mapping[str, float], average: float
    ) -> tuple[dict[int, float], float]:
        """Return the score of each place in a session, and the score that all of the session shares."""
        places = {document.number: place for place, document in enumerate(documents)}
        scores: dict[int, float] = defaultdict(float)
        shared = 0.0
        for term, weight in weights.items():
            holders = self._holders[term].intersection(places)
            if not holders:
                continue
            self._with_words |= holders
            shared += _CONVERSATION * weight * len(holders) / (len(holders) + 1)
            mentions = defaultdict(list)
            for place in map(places.__getitem__, holders):
                strength = weight * ranking.saturation(1, documents[place].length, average)
                mentions[place].append(strength)
                for step, share in _NEIGHBOURS.items():
                    if 0 <= place + step < len(documents):
                        is_answer = step == 1 and documents[place].cues & ASKS
                        mentions[place + step].append(strength * (_ANSWER if is_answer else share))
            for place, strengths in mentions.items():
                scores[place] += (1 - _REPEATS) * max(strengths) + _REPEATS * sum(strengths)
        self._beside_words.update(documents[place].number for place in scores)
        return scores, shared

    def _prior(self, document: _Document, average: float) -> float:
        """Return how likely a message is to be an answer, whatever words it has."""
        tells_when = self._question.asks_when and document.cues & TELLS_TIME
        return float(
            min(document.length / average, 2) ** _LENGTH_PRIOR
            * (_SPEAKER if document.number in self._by_speaker else 1)
            * (_TELLS_WHEN if tells_when else 1)
        )

    def _score_alone(
        self, holders: Mapping[str, set[int]], weights: Mapping[str, float], factor: float
    ) -> dict[int, float]:
        """Score what tools, subagents or jobs wrote, by its own words."""
        rough = self._seeds(holders, weights)
        best = [number for number, _ in Counter(rough).most_common(_TOOL_SEEDS)]
        documents = self._load(f"document {IN_LIST}", str(best))
        average = sum(document.length for document in documents) / (len(documents) or 1)
        self._loaded |= {document.number: document for document in documents}
        self._with_words.update(best)
        return {
            d.number: factor * rough[d.number] * ranking.saturation(1, d.length, average) for d in documents
        }


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp() if day.year > 1970 else 0
