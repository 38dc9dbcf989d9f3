"""Counting conversations by source and by age, so that a deletion can be judged at a glance."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from hermes_web.message import Message, msg
from sessions.queries import Conversation

_AGE_LIMITS = (7, 30, 90, 365)
_AGES = (
    msg("Under 7 days"),
    msg("7 to 29 days"),
    msg("30 to 89 days"),
    msg("90 days to a year"),
    msg("Over a year"),
)


def by_source(conversations: Sequence[Conversation]) -> list[tuple[str, int]]:
    return Counter(conversation.source for conversation in conversations).most_common()


def by_age(conversations: Sequence[Conversation]) -> list[tuple[Message, int]]:
    """Count by the time since the last message, the youngest first."""
    now = time.time()
    counts = Counter(bisect_right(_AGE_LIMITS, (now - each.active_at) / 86_400) for each in conversations)
    return [(_AGES[band], counts[band]) for band in sorted(counts)]
