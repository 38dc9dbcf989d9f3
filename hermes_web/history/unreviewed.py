"""Which changes nobody has looked at yet. A look is kept as a fact of the kind `mark`."""

import time
from collections.abc import Iterable
from functools import lru_cache

from hermes_web.history import review
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.ledger import Ledger
from hermes_web.history.review import Fact

KIND = "mark"

# An undone change has been looked at. Skills going stale, and our own files arriving by sync, are no news.
# The + drops a column's affinity, without which SQLite would scan all of `files` for each change.
_WAITING = f"""
    SELECT id FROM changes WHERE seq > 1 AND stamped_actor NOT IN ('you', 'guard', 'baseline')
    AND NOT EXISTS (SELECT 1 FROM facts WHERE kind = '{KIND}' AND change_id = changes.id AND part = '')
    AND NOT EXISTS (
        SELECT 1 FROM changes AS undo WHERE target = changes.id AND action = 'revert' AND actor = 'you'
        AND NOT EXISTS (SELECT 1 FROM changes AS redo WHERE target = undo.id AND action = 'revert'))
    AND EXISTS (
        SELECT 1 FROM files WHERE seq = +changes.seq AND path != 'skills/.usage.json'
        AND NOT (stamped_actor = 'sync' AND path GLOB '{OWN_FOLDER}/*'))
    ORDER BY seq DESC
"""
_LAST_KEPT = f"""
    SELECT change_id FROM facts WHERE kind = '{KIND}' AND json_extract(value, '$.batch') =
    (SELECT max(json_extract(value, '$.batch')) FROM facts WHERE kind = '{KIND}')
"""


def ids(ledger: Ledger) -> tuple[str, ...]:
    """Newest first."""
    return _ids(ledger, ledger.repo.head(), ledger.repo.head(review.REF))


def mark(ledger: Ledger, change_ids: Iterable[str]) -> None:
    value: review.Value = {"as": "kept", "batch": time.time()}
    review.record(ledger.repo, [Fact(KIND, change_id, value) for change_id in change_ids])


def last_marked(ledger: Ledger) -> list[str]:
    """The changes that were marked last, together."""
    return [change_id for (change_id,) in ledger.sidecar.query(_LAST_KEPT)]


def unmark(ledger: Ledger, change_ids: Iterable[str]) -> None:
    review.record(ledger.repo, [Fact(KIND, change_id, {}) for change_id in change_ids])


@lru_cache(maxsize=8)
def _ids(ledger: Ledger, *_heads: str | None) -> tuple[str, ...]:
    return tuple(change_id for (change_id,) in ledger.sidecar.query(_WAITING))
