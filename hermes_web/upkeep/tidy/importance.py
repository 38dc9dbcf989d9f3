"""How much an entry seems to matter, from 0 to 100, as a sum whose every term can be shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from hermes_web.history.log import Written
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import cues
from memory import stores

HALF_LIFE = timedelta(30)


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


def weigh(
    path: str,
    text: str,
    written: Written | None,
    mentions: Mapping[str, datetime],
    now: datetime,
    *,
    pinned: bool = False,
) -> Importance:
    """`mentions` are the conversations that touch on the entry. The one that wrote it does not count."""
    times = [time for session, time in mentions.items() if not written or session != written.session_id]
    last = max(times, default=None)
    if pinned:
        return Importance([Term(100, msg("You pinned it."))], last)
    terms = [Term(20, msg("Every entry starts here.")), _freshness(written, last, now)]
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
    return Importance([*terms, *_wording(text, now)], last)


def _freshness(written: Written | None, mentioned: datetime | None, now: datetime) -> Term:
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


def _wording(text: str, now: datetime) -> Iterator[Term]:
    if cues.is_vital(text):
        yield Term(30, msg("It reads as a rule or a matter of health."))
    if cues.expired(text, now.date()):
        yield Term(-30, msg("Its deadline has passed."))
    elif cues.temporary(text):
        yield Term(-15, msg("It reads as a temporary note."))
    if cues.uncertain(text) or cues.is_generic(text):
        yield Term(-10, msg("It is uncertain, or says little."))
