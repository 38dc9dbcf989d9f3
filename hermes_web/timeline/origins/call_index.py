"""A cache, without text, of where in state.db the writing calls are. So it is read through only once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hermes_web.fs import replace_file
from hermes_web.stored import json_files
from hermes_web.timeline.origins import writes
from hermes_web.timeline.origins.writes import Sighting, Unanswered
from hermes_web.workspace import Workspace
from sessions import messages
from sessions.state_db import StateDb

FILE = "origins-calls.json"
FORMAT = 1
_STRIDE = 2000
_PATIENCE = 3600
"""Seconds for which a call without a result may still be running."""
_CANDIDATES = """
SELECT id FROM messages WHERE id > ? AND id <= ? AND role = 'assistant' AND (
    instr(tool_calls, '"memory"') OR instr(tool_calls, '"skill_manage"')
    OR (instr(tool_calls, '"write_file"') OR instr(tool_calls, '"patch"'))
        AND (instr(tool_calls, 'memories') OR instr(tool_calls, 'skills') OR instr(tool_calls, 'MEMORY')
            OR instr(tool_calls, 'USER.md') OR instr(tool_calls, 'SOUL.md') OR instr(tool_calls, 'SKILL.md')))
"""


@dataclass
class CallIndex:
    sightings: list[Sighting] = field(default_factory=list)
    last_id: int = 0
    last_time: float | None = None
    """Of the row `last_id`, to notice a database that was replaced."""
    unanswered: list[int] = field(default_factory=list)
    news_since: float | None = None
    """How far back the calls reach that have not been held against the history yet."""
    examined: str = ""
    """The last change that has been held against the calls."""

    def scan(self, db: StateDb) -> Iterator[float]:
        """Read the rows that are new. Yields the share that is done, and may be left at any yield."""
        newest = db.rows("SELECT ifnull(max(id), 0) FROM messages")[0][0]
        if newest < self.last_id or _time_of(db, self.last_id) not in (None, self.last_time):
            self.sightings, self.unanswered, self.last_id = [], [], 0
        self._take(db, self.unanswered)
        while self.last_id < newest:
            first = db.rows("SELECT min(id) FROM messages WHERE id > ?", self.last_id)[0][0] or newest
            end = min(first + _STRIDE, newest)
            self._take(db, [row[0] for row in db.rows(_CANDIDATES, self.last_id, end)])
            self.last_id, self.last_time = end, _time_of(db, end)
            if end < newest:
                yield end / newest

    def _take(self, db: StateDb, ids: Sequence[int]) -> None:
        known = {seen.key: seen for seen in self.sightings} if ids else {}
        unanswered = set(self.unanswered) - set(ids)
        for message in messages.read(db, ids):
            for call in message.calls:
                try:
                    if seen := writes.sight(db, message, call):
                        self._add(seen, known.get(seen.key))
                        known.setdefault(seen.key, seen)
                except Unanswered:
                    if message.time.timestamp() > time.time() - _PATIENCE:
                        unanswered.add(message.id)
        self.unanswered = sorted(unanswered)

    def _add(self, seen: Sighting, original: Sighting | None) -> None:
        if not original:
            self.sightings.append(seen)
            self.news_since = min(seen.earliest, self.news_since or seen.earliest)
        elif original.message_id != seen.message_id:  # A copy, whose rows may bear the time of copying.
            self.sightings.append(seen._replace(earliest=original.earliest, latest=original.latest))


def load(workspace: Workspace) -> CallIndex:
    with suppress(OSError, *json_files.MALFORMED):
        stored = json_files.decode(FORMAT, (workspace.folder / FILE).read_bytes())
        return CallIndex(**{**stored, "sightings": [Sighting(*seen) for seen in stored["sightings"]]})
    return CallIndex()


def save(workspace: Workspace, index: CallIndex) -> None:
    """Whichever process saves last, the file is consistent: at worst some work is done again."""
    file, data = workspace.folder / FILE, json_files.encode(FORMAT, vars(index))
    with suppress(OSError):
        if not file.exists() or file.read_bytes() != data:
            replace_file(file, data)


def _time_of(db: StateDb, message_id: int) -> float | None:
    rows = db.rows("SELECT CAST(timestamp AS REAL) FROM messages WHERE id = ?", message_id)
    return rows[0][0] if rows else None
