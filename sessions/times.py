"""Timestamps in state.db. One that cannot be true is ignored in favour of those beside it."""

import time
from datetime import UTC, datetime

UNKNOWN = 0.0
_EARLIEST = 946_684_800
"""The year 2000. An earlier time comes from a clock that was never set."""
_CLOCK_ERROR = 366 * 86_400
_NEIGHBOURS = 50


def seconds(value: object) -> float:
    """Return a stored time in seconds, or `UNKNOWN`. Some platforms report milliseconds."""
    if not isinstance(value, int | float):
        return UNKNOWN
    latest = _latest()
    value = value / 1000 if value > latest else value
    return value if _EARLIEST <= value <= latest else UNKNOWN


def seconds_sql(column: str) -> str:
    """Return `seconds` as SQL, with NULL for unknown. Text and blobs sort after every number."""
    latest = _latest()
    return (
        f"CASE WHEN {column} BETWEEN {_EARLIEST} AND {latest} THEN {column}"
        f" WHEN {column} BETWEEN {_EARLIEST * 1000} AND {latest * 1000} THEN {column} / 1000.0 END"
    )


def message_time_sql() -> str:
    """Return SQL for the time of a row of `messages`: its own, else a neighbour's, else its session's."""
    valid = seconds_sql("other.timestamp")
    neighbour = (
        f"SELECT {valid} FROM messages other WHERE +other.session_id = messages.session_id"
        f" AND {valid} IS NOT NULL AND other.id BETWEEN"
    )
    return (
        f"coalesce({seconds_sql('messages.timestamp')},"
        f" ({neighbour} messages.id - {_NEIGHBOURS} AND messages.id ORDER BY other.id DESC LIMIT 1),"
        f" ({neighbour} messages.id AND messages.id + {_NEIGHBOURS} ORDER BY other.id LIMIT 1),"
        f" (SELECT coalesce({seconds_sql('started_at')}, {seconds_sql('ended_at')}) FROM sessions"
        f" WHERE sessions.id = messages.session_id), {UNKNOWN})"
    )


def session_start_sql() -> str:
    """Return SQL for the start of a row of `sessions`: as stored, else its first message, else its end."""
    return (
        f"coalesce({seconds_sql('sessions.started_at')},"
        f" (SELECT min({seconds_sql('timestamp')}) FROM messages WHERE session_id = sessions.id),"
        f" {seconds_sql('sessions.ended_at')}, {UNKNOWN})"
    )


def moment(timestamp: float) -> datetime:
    """Return it in the local time zone. Windows cannot convert the first day of 1970."""
    return datetime.fromtimestamp(max(timestamp, 86_400), UTC).astimezone()


def _latest() -> int:
    """It changes once a day, so that SQLite can reuse the statements that hold it."""
    return int(time.time()) // 86_400 * 86_400 + _CLOCK_ERROR
