"""Which changes the user has not reviewed yet. A review is kept as a fact of the kind `mark`."""

import json
import time
from collections.abc import Iterable
from functools import lru_cache

from hermes_web.history import facts, revert
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.facts import Fact
from hermes_web.history.formats import FINISHED
from hermes_web.history.ledger import Ledger
from hermes_web.history.log import RETURNING_ACTIONS

# The queries below read the ledger's index, which is private to this package.

KIND = "mark"

# Skills going stale, and our own files arriving by sync, are no news. The second column: the user undid it.
# The + drops a column's affinity, without which SQLite would scan all of `files` for each change.
_UNMARKED = f"""
    SELECT id, EXISTS (
        SELECT 1 FROM changes AS undo WHERE target = changes.id AND action = 'revert' AND actor = 'you')
    FROM changes WHERE seq > 1 AND stamped_actor NOT IN ('you', 'guard', 'baseline')
    AND action != '{FINISHED}'
    AND NOT EXISTS (SELECT 1 FROM facts WHERE kind = '{KIND}' AND change_id = changes.id AND part = '')
    AND EXISTS (
        SELECT 1 FROM files WHERE seq = +changes.seq AND path != '{revert.USAGE_FILE}'
        AND NOT (stamped_actor = 'sync' AND path GLOB '{OWN_FOLDER}/*'))
    ORDER BY seq DESC
"""
# A change is taken back once the user has returned each of its entries and other files to what it was
# before, or to a still earlier state. DISTINCT makes SQLite build and index those rows once.
_TAKEN_BACK = f"""
    WITH returns AS (
        SELECT seq, (SELECT seq FROM changes WHERE id = m.target AND m.action = 'restore') AS back_to
        FROM changes AS m WHERE actor = 'you' AND action IN {RETURNING_ACTIONS!r}
        AND NOT EXISTS (SELECT 1 FROM changes WHERE target = m.id AND action = 'revert')),
    returned_entries AS (SELECT DISTINCT * FROM returns CROSS JOIN events USING (seq)),
    returned_files AS (SELECT DISTINCT * FROM returns CROSS JOIN files USING (seq))
    SELECT id FROM changes AS c
    WHERE id IN (SELECT value FROM json_each(?)) AND seq < (SELECT max(seq) FROM returns)
    AND NOT EXISTS (
        SELECT 1 FROM events AS e WHERE seq = +c.seq
        AND NOT EXISTS (
            SELECT 1 FROM returned_entries AS later
            WHERE lineage = e.lineage AND later.seq > c.seq
            AND (new_text IS e.old_text AND new_path IS e.old_path OR back_to < c.seq))
        AND NOT EXISTS (
            SELECT 1 FROM returned_entries AS later
            WHERE e.new_text IS NULL AND new_text = e.old_text AND later.seq > c.seq))
    AND NOT EXISTS (
        SELECT 1 FROM files AS f WHERE seq = +c.seq AND path != '{revert.USAGE_FILE}'
        AND NOT EXISTS (SELECT 1 FROM events WHERE seq = +c.seq AND f.path IN (old_path, new_path))
        AND NOT EXISTS (
            SELECT 1 FROM returned_files AS later
            WHERE path = f.path AND later.seq > c.seq AND (new IS f.old OR back_to < c.seq)))
"""
_LAST_KEPT = f"""
    SELECT change_id FROM facts WHERE kind = '{KIND}' AND json_extract(value, '$.batch') =
    (SELECT max(json_extract(value, '$.batch')) FROM facts WHERE kind = '{KIND}')
"""


def ids(ledger: Ledger) -> tuple[str, ...]:
    """Return the unreviewed changes, newest first, without those that the user undid or restored past."""
    return _ids(ledger, *ledger.log.state())


def mark(ledger: Ledger, change_ids: Iterable[str]) -> None:
    """Mark the changes as reviewed, as one batch."""
    value: facts.Value = {"as": "kept", "batch": time.time()}
    ledger.record_facts([Fact(KIND, change_id, value) for change_id in change_ids])


def last_marked(ledger: Ledger) -> list[str]:
    """Return the changes of the last batch that was marked."""
    return [change_id for (change_id,) in ledger._index.query(_LAST_KEPT)]


def unmark(ledger: Ledger, change_ids: Iterable[str]) -> None:
    ledger.record_facts([Fact(KIND, change_id, {}) for change_id in change_ids])


@lru_cache(maxsize=8)
def _ids(ledger: Ledger, *_heads: str | None) -> tuple[str, ...]:
    rows = ledger._index.query(_UNMARKED)
    waiting = [key for key, has_undo in rows if not (has_undo and revert.is_undone(ledger, key))]
    taken_back = {key for (key,) in ledger._index.query(_TAKEN_BACK, (json.dumps(waiting),))}
    return tuple(key for key in waiting if key not in taken_back)
