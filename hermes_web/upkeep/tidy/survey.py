"""The entries that Hermes loads, each with its origin, its pin and its importance.

Importance runs from 0 to 100 and is a sum whose every term can be shown. Hermes records no use of memory, so
the recent conversations that touch on an entry stand in for that.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.hermes.entries import DELIMITER
from hermes_web.hermes.home import Home
from hermes_web.history.log import Written
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import cues, words
from hermes_web.upkeep.tidy import outdated
from hermes_web.upkeep.tidy.outdated import Belief, Contradiction
from hermes_web.workspace import Workspace
from memory import expiry, pins, queries, stores
from memory.queries import Entry, MemoryFile
from memory.stores import Store
from sessions import state_db
from sessions.messages import ChatMessage

HALF_LIFE = timedelta(30)
MENTION_DAYS = 90
_COMMON_SHARE = 0.2
_RARE_SHARE = 0.02


class Term(NamedTuple):
    points: int
    reason: Message


@dataclass(frozen=True)
class Importance:
    terms: Sequence[Term]
    last_mentioned: datetime | None = None

    @property
    def score(self) -> int:
        return min(max(sum(term.points for term in self.terms), 0), 100)

    def as_json(self) -> dict[str, object]:
        return {
            "score": self.score,
            "terms": [{"points": term.points, "reason": str(term.reason)} for term in self.terms],
            "last_mentioned": self.last_mentioned and self.last_mentioned.isoformat(),
        }


@dataclass(frozen=True)
class Mentions:
    conversations: Mapping[str, datetime] = field(default_factory=dict)
    """Every conversation that was read, with the time of the user's last message in it."""
    of: Mapping[str, Mapping[str, datetime]] = field(default_factory=dict)
    """For each text, the conversations that touch on it, and when they last did."""
    fault: Message | None = None
    """Why conversations could not be read."""
    said: Sequence[ChatMessage] = ()
    """The user's messages that were read, oldest first."""


@dataclass(frozen=True)
class Item:
    store: Store
    entry: Entry
    lineage: str
    """The entry's id instead, while history cannot be read."""
    written: Written | None
    pinned: bool
    importance: Importance
    contradiction: Contradiction | None = None
    expires: date | None = None
    is_outdated: bool = False
    """The user has said otherwise, or its expiry date has passed."""

    @property
    def belief(self) -> Belief:
        return Belief(self.entry, self.lineage, self.written)

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def text(self) -> str:
        return self.entry.text

    @property
    def cost(self) -> int:
        """Return the characters that the entry takes, with its delimiter."""
        return len(self.text) + len(DELIMITER)


@dataclass(frozen=True)
class Survey:
    workspace: Workspace
    now: datetime
    files: Sequence[MemoryFile]
    """MEMORY.md and USER.md."""
    items: Sequence[Item]
    mentions: Mentions

    @property
    def problems(self) -> list[Message]:
        """Return what could not be read, and so was not taken into account."""
        unreadable = [file.problems[0].message for file in self.files if not file.readable]
        return [*unreadable, *filter(None, [self.mentions.fault])]

    def file(self, path: str) -> MemoryFile:
        return next(file for file in self.files if file.store.path == path)


def take_survey(workspace: Workspace, now: datetime | None = None) -> Survey:
    """Read MEMORY.md and USER.md, and rate each of their entries."""
    now = now or datetime.now().astimezone()
    files = [queries.read(workspace, s) for s in stores.all_stores(workspace.home) if not s.is_shelf]
    found = find_mentions(workspace.home, [entry.text for file in files for entry in file.entries], now)
    beliefs = [(file.store, belief) for file in files for belief in _beliefs(workspace, file)]
    contradictions = outdated.find_contradictions(workspace, [belief for _, belief in beliefs], found.said)
    pinned, dates, items = pins.by_entry_id(workspace), expiry.by_lineage(workspace), []
    for store, (entry, lineage, written) in beliefs:
        is_pinned, against, expires = entry.id in pinned, contradictions.get(entry.id), dates.get(lineage)
        mentioned_in = found.of.get(entry.text, {})
        weight = rate_importance(
            store.path,
            entry.text,
            written,
            mentioned_in,
            now,
            pinned=is_pinned,
            contradiction=against,
            expires=expires,
        )
        is_outdated = any(_outdated_terms(against, expires, now))
        items.append(Item(store, entry, lineage, written, is_pinned, weight, against, expires, is_outdated))
    return Survey(workspace, now, files, items, found)


def _beliefs(workspace: Workspace, file: MemoryFile) -> list[Belief]:
    origins = lineages_and_writers(workspace, file, file.entries)
    return [Belief(entry, *origins.get(entry.text, (entry.id, None))) for entry in file.entries]


def lineages_and_writers(
    workspace: Workspace, file: MemoryFile, entries: Sequence[Entry]
) -> dict[str, tuple[str, Written | None]]:
    """Return the lineage and last write of these entries of the file, by their text."""
    log, wanted = workspace.log, {entry.text for entry in entries}
    with suppress(Refusal):  # Memory stays readable when its history is not.
        if list(log.entries(file.store.path).values()) != [entry.text for entry in file.entries]:
            workspace.ledger.catch_up(["memory"])
        recorded = log.entries(file.store.path).items()
        return {text: (key, log.last_written(key)) for key, text in recorded if text in wanted}
    return {}


def rate_importance(
    path: str,
    text: str,
    written: Written | None,
    mentions: Mapping[str, datetime],
    now: datetime,
    *,
    pinned: bool = False,
    contradiction: Contradiction | None = None,
    expires: date | None = None,
) -> Importance:
    """Rate one entry.

    `mentions` are the conversations that touch on it, of which the one that wrote it does not count.
    """
    times = [time for session, time in mentions.items() if not written or session != written.session_id]
    last = max(times, default=None)
    if pinned:
        return Importance([Term(100, msg("You pinned it."))], last)
    against = list(_outdated_terms(contradiction, expires, now))
    if against:  # Coming up is no merit in an entry that is wrong.
        times, last = [], None
    terms = [Term(20, msg("Every entry starts here.")), _freshness_term(written, last, now)]
    if times:
        reason = msg_n(
            "%(count)s recent conversation touches on it.",
            "%(count)s recent conversations touch on it.",
            len(times),
        )
        terms.append(Term(min(4 * len(times), 20), reason))
    if path == stores.USER or cues.is_about_user(text):
        terms.append(Term(15, msg("It is about you, which can matter without coming up.")))
    if written and written.actor == "you":
        terms.append(Term(10, msg("You wrote it yourself.")))
    return Importance([*terms, *_wording_terms(text, now), *against], last)


def _outdated_terms(
    contradiction: Contradiction | None, expires: date | None, now: datetime
) -> Iterator[Term]:
    if contradiction and not contradiction.is_dismissed:
        yield Term(-50, msg("You seem to have said otherwise since."))
    if expires and expires < now.date():
        yield Term(-50, msg("Its expiry date has passed."))


def _freshness_term(written: Written | None, mentioned: datetime | None, now: datetime) -> Term:
    """Give up to 40 points, halved for each `HALF_LIFE` since the entry was written or last came up."""
    is_found = written is not None and written.actor == "baseline"
    # What was there before the first record has no known age. As brand new, it would outrank what is in use.
    born = (written.time if written else now) - (HALF_LIFE if is_found else timedelta())
    age = max(now - max(born, mentioned or born), timedelta())
    if mentioned and mentioned > born:
        reason = msg_n("It last came up %(count)s day ago.", "It last came up %(count)s days ago.", age.days)
    elif is_found:
        reason = msg("It is older than the history, so it counts as %(days)s days old.", days=age.days)
    else:
        reason = msg_n("It was written %(count)s day ago.", "It was written %(count)s days ago.", age.days)
    return Term(round(40 * 0.5 ** (age / HALF_LIFE)), reason)


def _wording_terms(text: str, now: datetime) -> Iterator[Term]:
    if cues.is_vital(text):
        yield Term(30, msg("It reads as a rule or a matter of health."))
    if cues.expired(text, now.date()):
        yield Term(-30, msg("Its deadline has passed."))
    elif cues.temporary(text):
        yield Term(-15, msg("It reads as a temporary note."))
    if cues.uncertain(text) or cues.is_generic(text):
        yield Term(-10, msg("It is uncertain, or says little."))


def find_mentions(home: Home, texts: Sequence[str], now: datetime) -> Mentions:
    """Find the recent conversations that touch on each text.

    Only the user's words count: the agent has every entry in its prompt, and may just repeat it.
    """
    try:
        said = outdated.recent_messages(home, now - timedelta(MENTION_DAYS))
    except state_db.NoDatabase:
        return Mentions()
    except Refusal as refusal:
        return Mentions(fault=refusal.message)
    topics = {text: words.topics(text) for text in texts}
    wanted = set().union(*topics.values())
    holders = defaultdict(list)
    for number, message in enumerate(said):
        for word in words.topics(message.content[: outdated.MESSAGE_CHARS]) & wanted:
            holders[word].append(number)
    found = {
        text: {
            said[number].session_id: said[number].time
            for number in _matching_messages(own, holders, len(said))
        }
        for text, own in topics.items()
    }
    return Mentions({message.session_id: message.time for message in said}, found, said=said)


def _matching_messages(topics: set[str], holders: Mapping[str, list[int]], total: int) -> list[int]:
    """Return the messages that share three of the entry's words, or fewer if they are rare or it is short."""
    shared: dict[int, float] = defaultdict(float)
    for word in topics:
        held = holders.get(word, [])
        if len(held) <= max(_COMMON_SHARE * total, 10):
            worth = words.weight(word) * (1.5 if len(held) <= max(_RARE_SHARE * total, 3) else 1)
            for number in held:
                shared[number] += worth
    enough = min(2.5, 0.6 * sum(map(words.weight, topics)))
    return sorted(number for number, worth in shared.items() if worth >= enough)


def belief_candidates(survey: Survey, after: int = 0) -> list[outdated.Evidence]:
    """Return the pairs of an entry and a later message for a language model to judge, likeliest first.

    Only messages with an id above `after` count. Entries that the user marked as still true are left out.
    """
    items = [item for item in survey.items if not (item.contradiction and item.contradiction.is_dismissed)]
    said = [message for message in survey.mentions.said if message.id > after]
    return outdated.find_candidates(survey.workspace, [item.belief for item in items], said)
