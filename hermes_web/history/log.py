"""Reading the history: changes, file versions, entries and origins."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.history import facts, tombstones
from hermes_web.history.allowlist import is_project_file
from hermes_web.history.facts import WHOLE, Origin, Value
from hermes_web.history.index import HistoryIndex
from hermes_web.history.lineage import LATEST, EntriesById, EntryEvent, Place
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Actor, Move
from hermes_web.history.repo import Repo
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import Trailers
from hermes_web.message import msg
from hermes_web.text.align import is_part_of

RETURNING_ACTIONS = ("revert", "restore", "recover", "repair", "put-back", "bring-back")
"""The actions that write no text of their own: they bring back, or rearrange, what was there before."""

_COLUMNS = "id, seq, commit_id, tree, time, actor, action, session_id, target, moves, machine, client"
_VERSION_COLUMNS = "old, old_executable, new, new_executable"
_EVENT_COLUMNS = "lineage, old_path, old_text, new_path, new_text"
# "0" is the character after "/", so the range is everything below a folder.
_WITHIN = "(path = ? OR path > ? || '/' AND path < ? || '0')"


class FileChange(NamedTuple):
    path: str
    before: Blob | None
    after: Blob | None


@dataclass(frozen=True)
class Change:
    """One recorded change."""

    id: str
    """The lasting `Change-Id`. Use it, never `commit` or `seq`, in links and stored data."""
    seq: int
    """The position in this history; the first record is 1."""
    commit: str
    tree: str
    time: datetime
    actor: Actor
    action: str
    session_id: str | None
    target: str | None
    """The change that this one reverted, or restored to."""
    moves: Sequence[Move]
    files: Sequence[FileChange]
    events: Sequence[EntryEvent]
    read: Callable[[Blob | None], bytes | None] = field(compare=False, repr=False)
    """Gives the contents of a version in `files`."""
    machine: str | None = None
    """Where the change was made, if not here."""
    client: str | None = None
    """What the MCP client that made it calls itself."""

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    @property
    def leaves_home(self) -> bool:
        """Whether it changed a project's file."""
        return any(map(is_project_file, self.paths))

    @property
    def is_baseline(self) -> bool:
        """Whether it is the first record of the home, or of a part that history came to cover later."""
        return self.seq == 1 or self.action == "record"


@dataclass(frozen=True)
class Filter:
    """Which changes a query returns. Every field that is set must match."""

    paths: Sequence[str] = ()
    """Files or folders, any of which the change touches."""
    ids: Sequence[str] = ()
    actors: Sequence[str] = ()
    actions: Sequence[str] = ()
    lineage: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    before: Change | None = None
    session_id: str | None = None
    """A conversation in which any part of the change was made."""
    with_fact: str | None = None
    without_fact: str | None = None
    """A kind of fact that is not known about the change as a whole."""


EVERYTHING = Filter()


class Written(NamedTuple):
    """The change that wrote an entry's present text. One that only brought it back does not count."""

    change_id: str
    actor: str
    time: datetime
    session_id: str | None
    part: str
    """The lineage that the text had in that change, under which its origin is known."""


class FormerText(NamedTuple):
    """A text that an entry once had, and the last change that removed or replaced it."""

    path: str
    text: str
    lineage: str
    change_id: str
    time: datetime


class Log:
    """Answers questions about one history, from its index wherever it can."""

    def __init__(self, index: HistoryIndex, repo: Repo) -> None:
        self._index = index
        self._repo = repo

    def head(self) -> str | None:
        """Return a value that changes with every recorded change, or None before the first. It is cheap."""
        return self._repo.head()

    def state(self) -> tuple[str | None, str | None]:
        """Return a cache key that changes with every recorded change and every new fact."""
        return self._repo.head(), self._repo.head(facts.FACTS_REF)

    def tombstones(self) -> Tombstones:
        """Return the tombstones of everything that was forgotten here."""
        return tombstones.load(self._repo)

    def tombstones_head(self) -> str | None:
        """Return a value that changes whenever something is forgotten."""
        return self._repo.head(tombstones.REF)

    def changes(self, only: Filter = EVERYTHING, limit: int | None = None) -> list[Change]:
        """Return the matching changes, newest first."""
        where, values = _conditions(only)
        sql = f"SELECT {_COLUMNS} FROM changes WHERE {where} ORDER BY seq DESC LIMIT ?"
        return self._changes(self._index.query(sql, (*values, limit or -1)))

    def latest(self, only: Filter = EVERYTHING) -> Change | None:
        return next(iter(self.changes(only, 1)), None)

    def ids(self, only: Filter = EVERYTHING, limit: int | None = None) -> list[str]:
        """Return the ids of the matching changes, newest first, without loading them."""
        where, values = _conditions(only)
        sql = f"SELECT id FROM changes WHERE {where} ORDER BY seq DESC LIMIT ?"
        return [key for (key,) in self._index.query(sql, (*values, limit or -1))]

    def changed_since(self, paths: Sequence[str], time: float) -> bool:
        """Return whether any of these files changed at `time` or later. Older changes cost nothing."""
        sql = (
            "SELECT 1 FROM changes INDEXED BY changes_by_time CROSS JOIN files USING (seq)"
            " WHERE time >= ? AND path IN (SELECT value FROM json_each(?)) LIMIT 1"
        )
        return bool(self._index.query(sql, (int(time), json.dumps(list(paths)))))

    def batch(self) -> AbstractContextManager[None]:
        """Return a context whose commits reach the disk together. The ledger's lock must be held."""
        return self._index.batch()

    def count(self, only: Filter = EVERYTHING) -> int:
        where, values = _conditions(only)
        return int(self._index.query(f"SELECT count(*) FROM changes WHERE {where}", values)[0][0])

    def facts(self, kind: str, change_ids: Sequence[str]) -> dict[str, dict[str, Value]]:
        """Return the facts of one kind, by change and part. Changes without any are left out."""
        rows = self._index.query(
            "SELECT change_id, part, value FROM facts"
            " WHERE kind = ? AND change_id IN (SELECT value FROM json_each(?))",
            (kind, json.dumps(list(change_ids))),
        )
        found: dict[str, dict[str, Value]] = {}
        for key, part, value in rows:
            found.setdefault(key, {})[part] = json.loads(value)
        return found

    def origin(self, change_id: str, part: str = WHOLE) -> Origin:
        """Return who made the change, or one part: the entry with this lineage, or the file at this path."""
        known = self.facts(facts.ORIGIN, [change_id]).get(change_id, {})
        if part and known and part not in known:  # It may be known by the id that the commit lists.
            rows = self._index.query("SELECT stamped FROM splits WHERE lineage = ?", (part,))
            part = rows[0][0] if rows else part
        if part in known:
            return Origin.decode(known[part])
        if (whole := known.get(WHOLE)) and whole.get("actor") != "mixed":
            return Origin.decode(whole)
        sql = "SELECT stamped_actor, stamped_session FROM changes WHERE id = ?"
        rows = self._index.query(sql, (change_id,))
        return Origin.stamped(*rows[0]) if rows else Origin("outside", "none")

    def last_recorded(self) -> tuple[int, datetime] | None:
        """Return how many changes there are and when the last was made, without loading it."""
        rows = self._index.query("SELECT seq, time FROM changes ORDER BY seq DESC LIMIT 1")
        return (rows[0][0], _local_time(rows[0][1])) if rows else None

    def began(self) -> datetime | None:
        """Return when the first record was made."""
        return next(
            (_local_time(time) for (time,) in self._index.query("SELECT time FROM changes WHERE seq = 1")),
            None,
        )

    def time_of(self, change_id: str) -> float | None:
        rows = self._index.query("SELECT time FROM changes WHERE id = ?", (change_id,))
        return rows[0][0] if rows else None

    def known_since(self, path: str, change: Change) -> float:
        """Return when the file, or its absence, was last recorded before this change.

        0 for the first record.
        """
        rows = self._index.query(
            "SELECT time FROM changes WHERE seq < ?2"
            " AND seq = ifnull((SELECT max(seq) FROM files WHERE path = ?1 AND seq < ?2), 1)",
            (path, change.seq),
        )
        return rows[0][0] if rows else 0

    def get(self, prefix: str) -> Change:
        """Return the change with this id, or the only one whose id starts with it."""
        sql = f"SELECT {_COLUMNS} FROM changes WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 10"
        rows = self._index.query(sql, (prefix,)) if re.fullmatch("[0-9a-f]+", prefix) else []
        if not rows:
            raise NotFound(msg("There is no change “%(id)s”. Look its id up in the history.", id=prefix))
        if len(rows) > 1:
            raise Ambiguous(
                msg("Several changes start with “%(id)s”. Give more of the id.", id=prefix),
                matches=[{"id": row[0]} for row in rows],
            )
        return self._changes(rows)[0]

    def actors(self) -> list[str]:
        return [actor for (actor,) in self._index.query("SELECT DISTINCT actor FROM changes")]

    def contents(self, blob: Blob) -> bytes:
        return self._repo.read(blob.id)

    def paths_by_blob(self) -> dict[str, str]:
        """Map the id of every recorded version to a path that it had."""
        return dict(self._index.query("SELECT new, path FROM files"))

    def read(self, blob: Blob | None) -> bytes | None:
        """Return the bytes of a version, or None for an absent file."""
        return self._repo.read(blob.id) if blob else None

    def size(self, blob: Blob) -> int:
        """Return the size of a version in bytes, without reading it."""
        return self._repo.size(blob.id)

    def trailers(self, change: Change) -> Trailers:
        """Return what the change's own commit says, whatever facts were learned later."""
        return Trailers.decode(self._repo.commit(change.commit).message, change.id)

    def reverts_of(self, change_id: str) -> list[str]:
        """Return the ids of the changes that reverted this one, oldest first."""
        sql = (
            "SELECT id, seq FROM changes WHERE target = ?1 AND action = 'revert'"
            " UNION SELECT id, seq FROM changes WHERE id IN (SELECT json_extract(value, '$.by') FROM facts"
            f" WHERE kind = '{facts.UNDO}' AND change_id = ?1) ORDER BY seq"
        )
        return [key for key, _ in self._index.query(sql, (change_id,))]

    def all_entry_texts(self) -> list[tuple[Place, str]]:
        """Return each wording that an entry ever had, with the id of the first change that wrote it."""
        rows = self._index.query(
            "SELECT new_path, new_text, id, min(seq) FROM events JOIN changes USING (seq)"
            " WHERE new_text IS NOT NULL GROUP BY new_text, new_path ORDER BY 4"
        )
        return [(Place(path, text), key) for path, text, key, _ in rows]

    def all_plain_versions(self) -> list[tuple[str, Blob, str]]:
        """Return each version that is not followed by entry: its path, itself, and its first change's id."""
        rows = self._index.query(
            "SELECT path, new, id, min(seq) FROM files JOIN changes USING (seq)"
            " WHERE new IS NOT NULL AND lineages IS NULL GROUP BY new, path ORDER BY 4"
        )
        return [(path, Blob(blob), key) for path, blob, key, _ in rows]

    def versions_since(self, cursor: Sequence[object] | None) -> tuple[list[tuple[str, str]], list[object]]:
        """Return the blob id and path of each version recorded after `cursor`, and the next cursor.

        Without a cursor, or with one from before a rewrite, that is every version.
        """
        query = self._index.query
        latest = query("SELECT seq, commit_id FROM changes ORDER BY seq DESC LIMIT 1")
        is_valid = cursor and query("SELECT 1 FROM changes WHERE seq = ? AND commit_id = ?", cursor)
        sql = "SELECT DISTINCT new, path FROM files WHERE seq > ? AND new IS NOT NULL"
        return query(sql, [cursor[0] if cursor and is_valid else -1]), list(latest[0]) if latest else []

    def latest_files(self) -> dict[str, Blob]:
        """Return every file as last recorded, without consulting the index."""
        return self._repo.files(self._repo.head())

    def version(self, path: str, seq: int = LATEST) -> Blob | None:
        """Return the file as the change at `seq` left it."""
        sql = "SELECT new, new_executable FROM files WHERE path = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
        return next((_blob(*row) for row in self._index.query(sql, (path, seq))), None)

    def was_replaced(self, path: str, blob: Blob, seq: int = LATEST) -> bool:
        """Return whether the file had this version and lost it, before the change at `seq`."""
        sql = "SELECT 1 FROM files WHERE path = ? AND seq < ? AND old = ? AND new IS NOT old LIMIT 1"
        return bool(self._index.query(sql, (path, seq, blob.id)))

    def repeats_a_state(self, change: Change) -> bool:
        """Return whether the change left every file exactly as an earlier one did."""
        sql = "SELECT 1 FROM changes WHERE seq < ? AND tree = ? LIMIT 1"
        return bool(self._index.query(sql, (change.seq, change.tree)))

    def files(self, change: Change, within: str = "") -> dict[str, Blob]:
        """Return every file as `change` left it, or those in one folder."""
        return {file.path: file.after for file in self.compare(None, change, within) if file.after}

    def compare(self, old: Change | None, new: Change, within: str = "") -> list[FileChange]:
        """Return the files that differ between the states after two changes."""
        found = self._repo.diff(old.tree if old else None, new.tree, within=within)
        return [FileChange(*file) for file in found]

    def entries(self, path: str, seq: int = LATEST) -> EntriesById:
        """Return the file's entries, by lineage, after the change at `seq`."""
        return self._index.entries(path, seq)

    def first_event(self, lineage: str) -> EntryEvent | None:
        sql = f"SELECT {_EVENT_COLUMNS} FROM events WHERE lineage = ? ORDER BY seq LIMIT 1"
        return next(map(_event, self._index.query(sql, (lineage,))), None)

    def last_event(self, lineage: str) -> EntryEvent | None:
        sql = f"SELECT {_EVENT_COLUMNS} FROM events WHERE lineage = ? ORDER BY seq DESC LIMIT 1"
        return next(map(_event, self._index.query(sql, (lineage,))), None)

    def last_written(self, lineage: str) -> Written | None:
        """Return the change that wrote the entry's present text, looking past those that brought it back."""
        rows = self._index.query(
            "SELECT seq, new_path, new_text FROM events"
            " WHERE lineage = ? AND new_text IS NOT old_text ORDER BY seq DESC LIMIT 1",
            (lineage,),
        )
        if not rows:
            return None
        seq, path, text = rows[0]
        while True:
            sql = "SELECT id, time, action FROM changes WHERE seq = ?"
            key, time, action = self._index.query(sql, (seq,))[0]
            by = self.origin(key, lineage)
            # A file that was copied back by hand has no author, and its entries had one.
            may_return = text and (action in RETURNING_ACTIONS or by.actor == "outside" or action == "sync")
            earlier = self._writing_before(seq, path, text, action) if may_return else None
            if not earlier:
                return Written(
                    key, by.actor, _local_time(min(time, int(by.time or time))), by.session_id, lineage
                )
            seq, lineage, text = earlier

    def _writing_before(self, seq: int, path: str, text: str, action: str) -> tuple[int, str, str] | None:
        """Return the position, lineage and text of the entry that held `text` before the change at `seq`."""
        rows = self._index.query(
            "SELECT seq, lineage, new_text FROM events WHERE new_text = ? AND seq < ?"
            " AND new_text IS NOT old_text ORDER BY seq DESC LIMIT 1",
            (text, seq),
        )
        if rows:
            return rows[0][0], rows[0][1], text
        if action != "repair":
            return None
        for whole in self.entries(path, seq - 1).values():
            if whole != text and is_part_of(text, whole):
                return self._writing_before(seq, path, whole, "")
        # The file could not be read, so the text came with the change that left it so.
        rows = self._index.query("SELECT max(seq) FROM files WHERE path = ? AND seq < ?", (path, seq))
        return (rows[0][0], WHOLE, "") if rows[0][0] else None

    def lineage_with(self, text: str, stored: str) -> str:
        """Return the lineage that a pin or link means, given the id and the text that it stored.

        The two disagree if the id came from another machine, or from a link that has since been split.
        """
        sql = "SELECT lineage FROM events WHERE new_text = ? ORDER BY lineage = ? DESC, seq DESC LIMIT 1"
        return next((key for (key,) in self._index.query(sql, (text, stored))), stored)

    def lineages_of(self, text: str) -> list[tuple[str, bool]]:
        """Return the entries that once had this text, latest first, each with whether it still exists."""
        sql = "SELECT lineage FROM events WHERE new_text = ? ORDER BY rowid DESC LIMIT 5"
        found = (self.last_event(key) for (key,) in self._index.query(sql, (text,)))
        return [(event.lineage, event.after is not None) for event in found if event]

    def former_texts(self, wanted: Callable[[str], bool] = bool) -> list[FormerText]:
        """Return each `wanted` text that was removed or replaced, latest first."""
        rows = self._index.query(
            "SELECT max(seq), old_path, old_text, lineage, id, time FROM events JOIN changes USING (seq)"
            " WHERE old_text IS NOT NULL AND old_text IS NOT new_text GROUP BY old_text ORDER BY 1 DESC"
        )
        return [
            FormerText(path, text, key, change_id, _local_time(time))
            for _, path, text, key, change_id, time in rows
            if wanted(text)
        ]

    def unreadable_versions(self, path: str) -> list[tuple[str, datetime, Blob]]:
        """Return a file's past versions that had no readable entries, with the change that ended each."""
        rows = self._index.query(
            "SELECT id, time, old FROM files JOIN changes USING (seq) WHERE path = ?1 AND old IN"
            " (SELECT new FROM files WHERE path = ?1 AND lineages IS NULL) ORDER BY seq DESC",
            (path,),
        )
        return [(key, _local_time(time), Blob(blob, False)) for key, time, blob in rows]

    def moves_after(self, change: Change) -> list[list[Move]]:
        """Return the moves of each later change that has any, oldest first."""
        sql = "SELECT moves FROM changes WHERE moves IS NOT NULL AND seq > ? ORDER BY seq"
        return [_moves(moves) for (moves,) in self._index.query(sql, (change.seq,))]

    def _changes(self, rows: Sequence[Sequence[Any]]) -> list[Change]:
        among, seqs = "WHERE seq IN (SELECT value FROM json_each(?))", [json.dumps([row[1] for row in rows])]
        files, events = defaultdict(list), defaultdict(list)
        sql = f"SELECT seq, path, {_VERSION_COLUMNS} FROM files {among} ORDER BY seq, path"
        for seq, path, *versions in self._index.query(sql, seqs):
            files[seq].append(FileChange(path, _blob(*versions[:2]), _blob(*versions[2:])))
        sql = f"SELECT seq, {_EVENT_COLUMNS} FROM events {among} ORDER BY seq, rowid"
        for seq, *event in self._index.query(sql, seqs):
            events[seq].append(_event(event))
        return [
            Change(
                id=key,
                seq=seq,
                commit=commit,
                tree=tree,
                time=_local_time(time),
                actor=actor,
                action=action,
                session_id=session,
                target=target,
                moves=_moves(moves),
                files=files[seq],
                events=events[seq],
                read=self.read,
                machine=machine,
                client=client,
            )
            for key, seq, commit, tree, time, actor, action, session, target, moves, machine, client in rows
        ]


def _conditions(only: Filter) -> tuple[str, list[object]]:
    """Return the filter as an SQL condition and its parameters."""
    conditions: list[tuple[str, Sequence[object]]] = [("1", ())]
    if only.paths:
        within = " OR ".join([_WITHIN] * len(only.paths))
        values = [path for path in only.paths for _ in range(3)]
        conditions.append((f"seq IN (SELECT seq FROM files WHERE {within})", values))
    for column, wanted in (("id", only.ids), ("actor", only.actors), ("action", only.actions)):
        if wanted:
            conditions.append((f"{column} IN ({','.join('?' * len(wanted))})", wanted))
    if only.lineage:
        conditions.append(("seq IN (SELECT seq FROM events WHERE lineage = ?)", [only.lineage]))
    if only.since:
        conditions.append(("time >= ?", [int(only.since.timestamp())]))
    if only.until:
        conditions.append(("time <= ?", [only.until.timestamp()]))
    if only.before:
        conditions.append(("seq < ?", [only.before.seq]))
    if only.session_id:
        named = "SELECT change_id FROM facts WHERE json_extract(value, '$.session_id') = ?"
        conditions.append((f"(session_id = ? OR id IN ({named}))", [only.session_id] * 2))
    for test, kind in (("EXISTS", only.with_fact), ("NOT EXISTS", only.without_fact)):
        if kind:
            fact = "SELECT 1 FROM facts WHERE kind = ? AND change_id = changes.id AND part = ''"
            conditions.append((f"{test} ({fact})", [kind]))
    return " AND ".join(sql for sql, _ in conditions), [value for _, values in conditions for value in values]


def _local_time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()


def _blob(blob_id: str | None, executable: int | None) -> Blob | None:
    return Blob(blob_id, bool(executable)) if blob_id else None


def _moves(listed: str | None) -> list[Move]:
    return [Move(*pair) for pair in json.loads(listed or "[]")]


def _event(row: Sequence[Any]) -> EntryEvent:
    key, old_path, old_text, new_path, new_text = row
    return EntryEvent(key, old_path and Place(old_path, old_text), new_path and Place(new_path, new_text))
