"""Finding the later messages in which the user contradicts an entry.

Only the newest messages are read, so the cost does not grow with state.db. Nothing is stored: evidence goes
with its conversation.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.hermes.home import Home
from hermes_web.history.log import Written
from hermes_web.recall import embeddings
from hermes_web.text import contradiction, secrets
from hermes_web.text.contradiction import Comparison, Statement
from hermes_web.text.pairs import Vector
from hermes_web.text.query import masked_part
from hermes_web.upkeep.tidy import dismissals
from hermes_web.workspace import Workspace
from memory.queries import Entry
from sessions import messages, state_db
from sessions.chains import read_chains
from sessions.messages import ChatMessage
from sessions.state_db import IN_LIST, as_list

MESSAGE_CHARS = 600
MAX_BELIEFS = 1000
_MAX_MESSAGES = 2000
_KEPT_CHARS = 10_000
"""Of a message: all that its vectors are made from."""
_MAX_BY_MEANING = 200
"""The most messages that are compared by meaning at once."""
_HERMES_PREFIXES = ("[SYSTEM", "[System", "[IMPORTANT:", "[Note:", "[Your active task list")
_PASSAGE_BYTES = 200
_NEW_SUBJECT = (
    r"(?i)\s*(?:(?:oh,? |and )?(?:also|by the way|btw|separately|unrelated|ps)\b|另外|[顺順]便|[对對]了)"
)
_MAX_EVIDENCE = 3
_COMMON_SHARE = 0.05
_RUNNER_UP = 0.9
"""A message counts against its closest entry, and against those that are nearly as close."""


class Belief(NamedTuple):
    entry: Entry
    lineage: str
    written: Written | None

    def precedes(self, message: ChatMessage) -> bool:
        """Return whether the message may be later. An entry older than the history has no known age."""
        return not self.written or self.written.actor == "baseline" or self.written.time < message.time


@dataclass(frozen=True)
class Evidence:
    """An entry beside a later message of the user's."""

    belief: Belief
    message: ChatMessage
    comparison: Comparison

    @property
    def text(self) -> str:
        """The message's opening, masked."""
        return masked_part(self.message.content, 0, MESSAGE_CHARS)

    def as_json(self) -> dict[str, object]:
        message = self.message
        return {
            "session_id": message.session_id,
            "message_id": message.id,
            "text": self.text,
            "time": message.time.isoformat(),
        }


@dataclass(frozen=True)
class Contradiction:
    id: str
    """Of its suggestion. It names the newest message, so "Still true" holds until the user says more."""
    evidence: Sequence[Evidence]
    """Newest first."""
    is_dismissed: bool

    @property
    def swap(self) -> tuple[str, str] | None:
        """Return the old value and the new one as they were written, if they are clear and no secrets."""
        newest = self.evidence[0]
        texts = secrets.mask(newest.belief.entry.text), newest.text
        found = [
            match[0]
            for value, text in zip(newest.comparison.swap or (), texts, strict=False)
            if (match := re.search(contradiction.value_pattern(value).pattern, text, re.IGNORECASE))
        ]
        return (found[0], found[1]) if len(found) == 2 else None


def recent_messages(home: Home, since: datetime) -> list[ChatMessage]:
    """Return the user's recent messages, oldest first. Hermes also writes under that role, as do jobs."""
    with state_db.connect(home) as db:
        ids = db.rows(
            "SELECT id FROM messages WHERE id > (SELECT max(id) FROM messages) - ? AND role = 'user'"
            " ORDER BY id DESC LIMIT ?",
            messages.RECENT_ROWS,
            _MAX_MESSAGES,
        )
        found = [
            replace(message, content=message.content[:_KEPT_CHARS])
            if len(message.content) > _KEPT_CHARS
            else message
            for message in messages.read(db, [number for (number,) in ids])
            if message.time >= since
            and message.state != "undone"
            and not (message.is_summary or message.is_scaffolding)
            and not message.content.startswith(_HERMES_PREFIXES)
        ]
        sessions, chains = as_list(list({message.session_id for message in found})), read_chains(db)
        sources = db.rows(f"SELECT id, source FROM sessions WHERE id {IN_LIST}", sessions)
        others = {session for session, source in sources if chains.kind(session, source) != "own"}
    return sorted(
        (message for message in found if message.session_id not in others),
        key=lambda message: (message.timestamp, message.id),
    )


def find_contradictions(
    workspace: Workspace, beliefs: Sequence[Belief], said: Sequence[ChatMessage]
) -> dict[str, Contradiction]:
    """Return what contradicts each entry, by its id, unless the user has confirmed the entry since."""
    by_entry = defaultdict(list)
    for found in _compare_all(workspace, beliefs, said, contradiction.ENOUGH_SIGNS):
        found = [evidence for evidence in found if evidence.comparison.is_contradiction]
        best = max((evidence.comparison.closeness for evidence in found), default=0)
        for evidence in found:
            if evidence.comparison.closeness >= _RUNNER_UP * best:
                by_entry[evidence.belief.entry.id].append(evidence)
    hidden, result = dismissals.dismissed_ids(workspace), {}
    for key, found in by_entry.items():
        # Compaction copies messages, and a user may repeat one.
        newest_first = list({e.message.content: e for e in found}.values())
        newest_first.sort(key=lambda evidence: -evidence.message.timestamp)
        newest = newest_first[0]
        if not _is_confirmed_since(newest, said):
            name = dismissals.digest(["outdated", newest.belief.lineage, repr(newest.message.timestamp)])
            result[key] = Contradiction(name, newest_first[:_MAX_EVIDENCE], name in hidden)
    return result


def find_candidates(
    workspace: Workspace, beliefs: Sequence[Belief], said: Sequence[ChatMessage]
) -> list[Evidence]:
    """Return the pairs of an entry and a later message that a language model should judge, likeliest first.

    The net is wider than `find_contradictions` casts. A message is paired with at most two entries.
    """
    found = [
        evidence
        for pairs in _compare_all(workspace, beliefs, said, 0)
        for evidence in sorted(pairs, key=lambda pair: -pair.comparison.closeness)[:2]
        if evidence.comparison.is_candidate
    ]
    found.sort(key=lambda e: -e.comparison.closeness * (1 + e.comparison.signs))
    return list({(e.belief.entry.id, e.message.id): e for e in found}.values())


def _compare_all(
    workspace: Workspace, beliefs: Sequence[Belief], said: Sequence[ChatMessage], least_signs: int
) -> Iterator[list[Evidence]]:
    """Yield each passage's pairs with the entries, where the wording leaves `least_signs` within reach."""
    if not said or not 0 < len(beliefs) <= MAX_BELIEFS:
        return
    has_model = not embeddings.model_problem(workspace)
    entries = [_read(belief.entry.text) for belief in beliefs]
    passages = [(message, passage) for message in said for passage in _passages(message)]
    holders = Counter(word for _, passage in passages for word in _topics(passage))
    common = {word for word, count in holders.items() if count > max(_COMMON_SHARE * len(passages), 10)}
    wanted = frozenset().union(*(entry.topics for entry in entries))
    pending = []
    for message, passage in passages:
        if not (has_model or _topics(passage) & wanted):
            continue
        statement, pairs = _read(passage), []
        if least_signs and not statement.may_tell_of_change:
            continue
        for at, entry in enumerate(entries):
            shared = contradiction.shared_worth(entry, statement, common)
            is_in_reach = shared or (has_model and (statement.tells_of_change or not least_signs))
            if is_in_reach and contradiction.compare(entry, statement, shared, 1).signs >= least_signs:
                pairs += [(at, shared)] if beliefs[at].precedes(message) else []
        if pairs:
            # The digits of a password are no new value. Masking is slow, so it waits for a pair.
            pending.append((message, _read(secrets.mask(passage)), pairs))
    pending.sort(key=lambda found: (-min(max(shared for _, shared in found[2]), 1), -found[0].timestamp))
    chosen = list({message.id: message for message, _, _ in pending[:_MAX_BY_MEANING]}.values())
    of_entries, of_messages = _vectors(workspace, beliefs, chosen) if has_model and chosen else ([], {})
    for message, statement, pairs in pending:
        found, meanings = [], of_messages.get(message.id, [])
        for at, shared in pairs:
            cosine = max((sum(map(mul, of_entries[at], meaning)) for meaning in meanings), default=None)
            comparison = contradiction.compare(entries[at], statement, shared, cosine)
            found.append(Evidence(beliefs[at], message, comparison))
        yield found


def _vectors(
    workspace: Workspace, beliefs: Sequence[Belief], said: Sequence[ChatMessage]
) -> tuple[Sequence[Vector], dict[int, list[Vector]]]:
    with suppress(Refusal):  # A broken model must not keep anyone from tidying. A search reports it.
        of_entries = embeddings.entry_vectors(workspace, [belief.entry for belief in beliefs])
        return of_entries, embeddings.message_vectors(workspace, said)
    return [], {}


def _is_confirmed_since(evidence: Evidence, said: Sequence[ChatMessage]) -> bool:
    entry = _read(evidence.belief.entry.text)
    for message in said:
        opening = message.content[:MESSAGE_CHARS]
        if message.timestamp > evidence.message.timestamp and entry.topics & _topics(opening):
            later = _read(opening)
            found = contradiction.compare(entry, later, contradiction.shared_worth(entry, later))
            if found.confirms and found.closeness >= 1 and found.signs <= 0:
                return True
    return False


def _passages(message: ChatMessage) -> list[str]:
    """Cut a message's opening into a few sentences each: a change told of far from a subject is another's."""
    prose = message.content[:MESSAGE_CHARS].partition("```")[0]
    passages = [""]
    for sentence in re.split(r"(?<=[。！？\n])|(?<=[.!?] )", prose):
        is_long = len((passages[-1] + sentence).encode(errors="replace")) > _PASSAGE_BYTES
        if passages[-1] and (is_long or re.match(_NEW_SUBJECT, sentence)):
            passages.append("")
        passages[-1] += sentence
    return passages


@lru_cache(maxsize=5 * _MAX_MESSAGES)
def _read(text: str) -> Statement:
    return contradiction.read(text)


@lru_cache(maxsize=5 * _MAX_MESSAGES)
def _topics(text: str) -> frozenset[str]:
    return contradiction.topics(text)
