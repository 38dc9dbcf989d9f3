"""The values that the rules find anywhere in a home, kept up to date for the redactor.

Reading a whole home takes too long for every command, so `known-secrets.json` records how far each source
was read and where each value stands. It holds places, never values: what is forgotten or deleted at its
place is gone from here too.
"""

import hmac
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from secrets import token_hex
from typing import Any, Protocol

from hermes_web.errors import Busy, CannotMask, Refusal
from hermes_web.hermes import credentials, home
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.objects import Blob
from hermes_web.message import msg
from hermes_web.redaction import file_state
from hermes_web.stored.json_files import StateFile
from hermes_web.text import secrets
from hermes_web.text.encoding import decode_text
from hermes_web.text.scrub import is_binary
from hermes_web.workspace import Workspace
from sessions import messages, state_db, transcript_files

DISMISSALS_FORMAT = 1


FILE = "known-secrets.json"
FORMAT = 3
"""Raise it when the rules change, so that everything is read again."""
MANY_TEXTS = 20_000
"""Searching this many takes seconds, so its progress is shown."""
_LOCKED = msg(
    "Another program has locked the conversations, so the secrets in them cannot be hidden. "
    "Nothing is shown until it has finished. Look again then: what you just did may have been saved."
)


@dataclass(frozen=True)
class Dismissals:
    """The ids of findings, and which of them the user called false. Both belong to this machine."""

    salt: str
    """Private, so that an id in an address or a script's output cannot be used to test guesses."""
    ids: frozenset[str] = frozenset()

    def id_of(self, value: str) -> str:
        return hmac.new(self.salt.encode(), value.encode(errors="replace"), "sha256").hexdigest()[:12]


def read_dismissals(workspace: Workspace) -> Dismissals:
    with _dismissals_file(workspace).lock():
        return _load_dismissals(workspace)


def not_dismissed(workspace: Workspace, values: Iterable[str]) -> list[str]:
    """Return the values that the user has not called false. It neither waits nor writes."""
    known = _stored_dismissals(workspace)
    return [value for value in values if not (known and known.ids and known.id_of(value) in known.ids)]


def set_dismissed(workspace: Workspace, finding_id: str, *, dismissed: bool) -> None:
    with _dismissals_file(workspace).lock():
        known = _load_dismissals(workspace)
        ids = known.ids | {finding_id} if dismissed else known.ids - {finding_id}
        _save_dismissals(workspace, replace(known, ids=ids))


def _dismissals_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "secrets.json", DISMISSALS_FORMAT)


def _load_dismissals(workspace: Workspace) -> Dismissals:
    """Load or begin the dismissals. A damaged file starts afresh, so findings show again: the safe side."""
    if not (known := _stored_dismissals(workspace)):
        _save_dismissals(workspace, known := Dismissals(token_hex(16)))
    return known


def _stored_dismissals(workspace: Workspace) -> Dismissals | None:
    return _dismissals_file(workspace).read_or(
        lambda stored: Dismissals(str(stored["salt"]), frozenset(stored["dismissed"])), None
    )


def _save_dismissals(workspace: Workspace, known: Dismissals) -> None:
    _dismissals_file(workspace).write({"salt": known.salt, "dismissed": sorted(known.ids)})


class Source(Protocol):
    """Texts that can be read again by a key."""

    def state(self) -> object:
        """Return a value that is quick to get, and differs whenever the texts may have changed."""

    def new_since(self, cursor: Any) -> tuple[list[str], Any]:
        """Return the keys of the texts that came after `cursor`, and the next cursor. None is the start."""

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield each key with its text, leaving out those that are gone."""


@dataclass
class Places:
    """What was found in one source."""

    cursor: Any = None
    first: dict[str, Any] = field(default_factory=dict)
    """For each text that brought a new value: a short checksum, and each value's kind, start and end."""
    repeats: list[str] = field(default_factory=list)
    """Texts that hold only values seen before. They are read again only when one of `first` changes."""


def state_of(workspace: Workspace) -> list[object]:
    """Return what differs whenever a source, or a store of credentials, may have changed."""
    stores = map(file_state, credentials.files(workspace.home))
    return [*(source.state() for source in _sources(workspace).values()), *stores]


def _sources(workspace: Workspace) -> dict[str, Source]:
    home = workspace.home
    return {"history": _History(workspace), "messages": _Messages(home), "files": _Files(home)}


class FoundValues:
    """A callable that returns each value with its kind. Findings that the user dismissed are left out."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sources = _sources(workspace)
        self._file = StateFile(workspace.folder / FILE, FORMAT)
        self._lock = threading.RLock()
        self._states: dict[str, object] = {}
        self._values: dict[str, dict[str, str]] = {}

    def __call__(self, complete: bool) -> Mapping[str, str]:
        """Refuse while known values are locked away, and with `complete` whenever some may be missing."""
        with self._lock:
            for name, source in self._sources.items():
                # A source that cannot be read now keeps what it gave last, and is tried again next time.
                try:
                    if (state := source.state()) != self._states.get(name, ()):
                        self._values[name], self._states[name] = self._update(name, source), state
                except (Refusal, OSError) as error:
                    if name == "messages" and not isinstance(error, state_db.NoDatabase):
                        self._refuse_without_messages(error, complete)
            found = {value: kind for values in self._values.values() for value, kind in values.items()}
        return {value: found[value] for value in not_dismissed(self._workspace, found)}

    def _refuse_without_messages(self, error: Exception, complete: bool) -> None:
        """Raise if the work may not go on while state.db is unreadable.

        A lock passes, so it is worth waiting for. Damage lasts, so it stops only what must be `complete`,
        and only if values were found there.
        """
        is_locked = isinstance(error, Busy)
        lacks_values = "messages" not in self._values and self._stored().get("messages", Places()).first
        if complete and (is_locked or lacks_values):
            raise error
        if is_locked and lacks_values:
            raise CannotMask(_LOCKED) from error

    def _stored(self) -> dict[str, Places]:
        return self._file.read_or(
            lambda fields: {key: Places(**fields[key]) for key in fields}, dict[str, Places]()
        )

    def _update(self, name: str, source: Source) -> dict[str, str]:
        stored = self._stored()
        old = stored.get(name, Places())
        keys, cursor = source.new_since(old.cursor)
        places, renewed = Places(cursor), set(keys)
        values: dict[str, str] = {}
        for key, text in source.read([key for key in old.first if key not in renewed]):
            checksum, spans = old.first[key]
            if checksum == _checksum(text):
                places.first[key] = old.first[key]
                values |= {text[start:end]: kind for kind, start, end in spans}
        if changed := [key for key in old.first if key not in places.first]:
            keys = list(dict.fromkeys([*changed, *old.repeats, *keys]))
        else:
            places.repeats = [key for key in old.repeats if key not in renewed]
        gauge = self._workspace.redactor.reading
        with gauge.running() if len(keys) > MANY_TEXTS else nullcontext():
            for number, (key, text) in enumerate(source.read(keys)):
                gauge.report(number / len(keys))
                _search(key, text, places, values)
        if places != old:
            sources = {key: asdict(value) for key, value in {**stored, name: places}.items()}
            with suppress(OSError):  # On a full disk, the next command reads the same texts again.
                self._file.write(sources)
        return values


def _search(key: str, text: str, places: Places, values: dict[str, str]) -> None:
    found = {text[s.start : s.end]: s for s in secrets.find_reusable(text)}
    if new := {value: secret for value, secret in found.items() if value not in values}:
        places.first[key] = [_checksum(text), [[s.kind, s.start, s.end] for s in new.values()]]
        values |= {value: secret.kind for value, secret in new.items()}
    elif found:
        places.repeats.append(key)


def _checksum(text: str) -> int:
    """Return enough to notice a change, and too little to confirm a guess at a password."""
    return len(text) << 12 | zlib.crc32(text.encode(errors="replace")) & 0xFFF


class _History:
    """Every recorded version of every file, today's included."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger = workspace.ledger

    def state(self) -> object:
        return self._ledger.log.head()

    def new_since(self, cursor: Any) -> tuple[list[str], Any]:
        if not self.state():
            return [], None
        versions, cursor = self._ledger.log.versions_since(cursor)
        return list(dict.fromkeys(blob for blob, path in versions if path not in PROJECTED)), cursor

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
        for blob in keys:
            with suppress(Refusal):
                if not is_binary(data := self._ledger.log.contents(Blob(blob))):
                    yield blob, decode_text(data)


class _Messages:
    """The messages in state.db, with their tool calls and reasoning."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def state(self) -> object:
        return [(state.st_ino, state.st_size, state.st_mtime_ns) for state in state_db.file_stats(self._home)]

    def new_since(self, cursor: Any) -> tuple[list[str], Any]:
        """Return the new ids.

        Hermes never reuses one, so another time means another database, or deletions.
        """
        if not self.state():
            return [], None
        mark = "SELECT id, CAST(timestamp AS REAL) FROM messages WHERE id <= ? ORDER BY id DESC LIMIT 1"
        with state_db.connect(self._home) as db:
            # Marks lie ever further back, so that deleting the latest conversation costs little.
            start = next((old[0] for old in cursor or () if db.rows(mark, old[0]) == [tuple(old)]), -1)
            ids = [row[0] for row in db.rows("SELECT id FROM messages WHERE id > ? ORDER BY id", start)]
            last = ids[-1] if ids else start
            marks = [list(row) for back in (0, 100, 1000, 10_000) for row in db.rows(mark, last - back)]
        return list(map(str, ids)), marks

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
        if keys and self.state():
            with state_db.connect(self._home) as db:
                for message in messages.read(db, list(map(int, keys)), reasoning=True):
                    yield str(message.id), f"{message.text}\n{message.reasoning}"


class _Files:
    """The transcripts in `sessions/`, and the memory files, which may be newer than their record."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def state(self) -> dict[str, list[int]]:
        paths = [*transcript_files.list_files(self._home), *self._home.memories.glob("*.md")]
        return {f"{path.parent.name}/{path.name}": list(file_state(path) or ()) for path in paths}

    def new_since(self, cursor: Any) -> tuple[list[str], Any]:
        now = self.state()
        return [path for path, state in now.items() if (cursor or {}).get(path) != state], now or None

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
        for path in keys:
            with suppress(OSError):
                file = self._home.path / path
                if file.parent == self._home.memories:
                    yield path, decode_text(home.read_small_file(file))
                else:
                    yield path, transcript_files.read_file(file)
