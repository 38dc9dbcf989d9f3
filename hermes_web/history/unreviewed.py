"""Which changes the user has not reviewed yet. A review is kept as a fact of the kind `mark`."""

import json
import time
from collections.abc import Iterable, Mapping

from hermes_web.caching import cache_latest
from hermes_web.history import credit, facts, revert
from hermes_web.history.allowlist import OWN_FOLDER, USAGE_FILE
from hermes_web.history.combining import Piece
from hermes_web.history.facts import WHOLE, Fact
from hermes_web.history.formats import FINISHED
from hermes_web.history.ledger import Ledger
from hermes_web.history.log import RETURNING_ACTIONS

# The queries below read the ledger's index, which is private to this package.

KIND = "mark"

# Skills going stale, and our own files arriving by sync, are no news.
# The second column: the user has undone or kept some of it.
# The + drops a column's affinity, without which SQLite would scan all of `files` for each change.
_UNMARKED = f"""
    SELECT id, EXISTS (
        SELECT 1 FROM changes AS undo WHERE target = changes.id AND action = 'revert' AND actor = 'you')
    OR EXISTS (SELECT 1 FROM facts WHERE kind IN ('{KIND}', '{facts.UNDO}') AND change_id = changes.id)
    FROM changes WHERE seq > 1 AND stamped_actor NOT IN ('you', 'guard', 'bulletin', 'baseline')
    AND action != '{FINISHED}'
    AND NOT EXISTS (SELECT 1 FROM facts WHERE kind = '{KIND}' AND change_id = changes.id AND part = '')
    AND EXISTS (
        SELECT 1 FROM files WHERE seq = +changes.seq AND path != '{USAGE_FILE}'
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
        SELECT 1 FROM files AS f WHERE seq = +c.seq AND path != '{USAGE_FILE}'
        AND NOT EXISTS (SELECT 1 FROM events WHERE seq = +c.seq AND f.path IN (old_path, new_path))
        AND NOT EXISTS (
            SELECT 1 FROM returned_files AS later
            WHERE path = f.path AND later.seq > c.seq AND (new IS f.old OR back_to < c.seq)))
"""
_LAST_KEPT = f"""
    SELECT DISTINCT change_id FROM facts WHERE kind = '{KIND}' AND json_extract(value, '$.batch') =
    (SELECT max(json_extract(value, '$.batch')) FROM facts WHERE kind = '{KIND}')
"""


def ids(ledger: Ledger) -> tuple[str, ...]:
    """Return the unreviewed changes, newest first, without those that the user undid or restored past."""
    return tuple(_waiting(ledger, *ledger.log.state()))


def settled_parts(ledger: Ledger) -> Mapping[str, set[str]]:
    """Return the parts that the user has kept or undone, for the unreviewed changes that have any."""
    return _waiting(ledger, *ledger.log.state())


def mark(ledger: Ledger, reviewed: Iterable[str | Piece]) -> None:
    """Mark changes, or parts of them, as reviewed, as one batch. With its last part a change is marked."""
    value: facts.Value = {"as": "kept", "batch": time.time()}
    by_change: dict[str, set[str]] = {}
    for change_id, parts in (Piece(one) if isinstance(one, str) else one for one in reviewed):
        by_change.setdefault(change_id, set()).update(parts or [WHOLE])
    for change_id, marked in by_change.items():
        if WHOLE not in marked and _is_all(ledger, change_id, marked | _settled(ledger, change_id)):
            marked.add(WHOLE)
    ledger.record_facts([Fact(KIND, key, value, part) for key in by_change for part in by_change[key]])


def mark_undone(ledger: Ledger, pieces: Iterable[Piece], by: str) -> None:
    """Note that one change undid all of these. They wait again if that change is undone."""
    ledger.record_facts(
        [Fact(facts.UNDO, key, {"by": by}, part) for key, parts in pieces for part in parts or [WHOLE]]
    )


def undone_parts(ledger: Ledger, change_id: str) -> set[str]:
    """Return the parts of a change that stand undone, with `WHOLE` if all of it does."""
    noted = ledger.log.facts(facts.UNDO, [change_id]).get(change_id, {})
    parts = {part for part, value in noted.items() if not revert.is_undone(ledger, str(value.get("by")))}
    if undone := revert.find_undone(ledger, change_id):
        own = {event.lineage for event in ledger.log.get(change_id).events}
        parts |= {WHOLE} if undone.is_whole else undone.lineages & own
    return parts


def last_marked(ledger: Ledger) -> list[str]:
    """Return the changes of the last batch that was marked."""
    return [change_id for (change_id,) in ledger._index.query(_LAST_KEPT)]


def unmark(ledger: Ledger, change_ids: Iterable[str]) -> None:
    """Withdraw what the last batch of each change marked."""
    withdrawn = []
    for change_id, marks in ledger.log.facts(KIND, list(change_ids)).items():
        last = max(float(value.get("batch") or 0) for value in marks.values())
        withdrawn += [
            Fact(KIND, change_id, {}, part) for part, value in marks.items() if value.get("batch", 0) == last
        ]
    ledger.record_facts(withdrawn)


@cache_latest
def _waiting(ledger: Ledger, *_heads: str | None) -> dict[str, set[str]]:
    """Return the unreviewed changes, newest first, each with its settled parts."""
    rows = ledger._index.query(_UNMARKED)
    settled = {key: _settled(ledger, key) if is_begun else set() for key, is_begun in rows}
    waiting = [key for key, parts in settled.items() if not _is_all(ledger, key, parts)]
    taken_back = {key for (key,) in ledger._index.query(_TAKEN_BACK, (json.dumps(waiting),))}
    return {key: settled[key] for key in waiting if key not in taken_back}


def _settled(ledger: Ledger, change_id: str) -> set[str]:
    return {*ledger.log.facts(KIND, [change_id]).get(change_id, ()), *undone_parts(ledger, change_id)}


def _is_all(ledger: Ledger, change_id: str, parts: set[str]) -> bool:
    return bool(parts) and (WHOLE in parts or parts.issuperset(credit.parts(ledger.log.get(change_id))))
