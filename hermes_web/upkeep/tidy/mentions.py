"""Which recent conversations touch on an entry. Hermes records no use of memory, so this stands in for it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from hermes_web.errors import Refusal
from hermes_web.hermes.home import Home
from hermes_web.message import Message
from hermes_web.text import words
from sessions import messages, state_db

DAYS = 90
RECENT_ROWS = 20_000
"""How far back state.db is read, in messages of any role."""
_MESSAGES = 2000
_CHARS = 600
_COMMON = 0.2
_RARE = 0.02


@dataclass(frozen=True)
class Mentions:
    conversations: Mapping[str, datetime] = field(default_factory=dict)
    """Every conversation that was read, with the time of the user's last message in it."""
    of: Mapping[str, Mapping[str, datetime]] = field(default_factory=dict)
    """For each text, the conversations that touch on it, and when they last did."""
    fault: Message | None = None
    """Why conversations could not be read."""


def find(home: Home, texts: Sequence[str], now: datetime) -> Mentions:
    """Only the user's words count: the agent has every entry in its prompt, and may just repeat it."""
    try:
        said = _said(home, now - timedelta(DAYS))
    except state_db.NoDatabase:
        return Mentions()
    except Refusal as refusal:
        return Mentions(fault=refusal.message)
    topics = {text: words.topics(text) for text in texts}
    wanted = set().union(*topics.values())
    holders = defaultdict(list)
    for number, (_, _, content) in enumerate(said):
        for word in words.topics(content) & wanted:
            holders[word].append(number)
    found = {
        text: {said[number][0]: said[number][1] for number in _touching(own, holders, len(said))}
        for text, own in topics.items()
    }
    return Mentions({session: time for session, time, _ in said}, found)


def _touching(topics: set[str], holders: Mapping[str, list[int]], total: int) -> list[int]:
    """The messages that share three of the entry's words; fewer will do if they are rare or it is short."""
    shared: dict[int, float] = defaultdict(float)
    for word in topics:
        held = holders.get(word, [])
        if len(held) <= max(_COMMON * total, 10):
            worth = words.weight(word) * (1.5 if len(held) <= max(_RARE * total, 3) else 1)
            for number in held:
                shared[number] += worth
    enough = min(2.5, 0.6 * sum(map(words.weight, topics)))
    return sorted(number for number, worth in shared.items() if worth >= enough)


def _said(home: Home, since: datetime) -> list[tuple[str, datetime, str]]:
    """Oldest first."""
    with state_db.connect(home) as db:
        ids = db.rows(
            "SELECT id FROM messages WHERE id > (SELECT max(id) FROM messages) - ? AND role = 'user'"
            " ORDER BY id DESC LIMIT ?",
            RECENT_ROWS,
            _MESSAGES,
        )
        said = [
            (message.session_id, message.time, message.content[:_CHARS])
            for message in messages.read(db, [number for (number,) in ids])
            if message.time >= since and message.state != "undone" and not message.is_summary
        ]
    return sorted(said, key=lambda message: message[1])
