"""Recall of shelved entries, seen from outside Hermes: the preview, the log, and what the plugin is told.

The plugin cannot read our data folder, so `publish` leaves it the entries' dates, and fingerprints of
forgotten texts and of known secrets.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from hermes_web.errors import Refusal
from hermes_web.fs import make_folder, replace_file
from hermes_web.hermes import config, threats, version
from hermes_web.jobs import PeriodicWorker
from hermes_web.message import Message, msg
from hermes_web.plugin import recall_log, shelves
from hermes_web.plugin.memory_files import entry_id
from hermes_web.plugin.recall import WITHOUT_MEMORY
from hermes_web.plugin.recall_log import Recall
from hermes_web.plugin.shelves import Audience, Entry, Rules
from hermes_web.redaction import file_state
from hermes_web.stored import json_files
from hermes_web.text import withholding
from hermes_web.text.fingerprint import SKETCH_BYTES, Fingerprint
from hermes_web.text.fold import fold, well_formed
from hermes_web.text.inputs import typed_path
from hermes_web.workspace import Finding, Workspace
from memory import expiry, queries, stores

_DATES_FORMAT = 1
_PUBLISH_INTERVAL = 5.0


@dataclass(frozen=True)
class Preview:
    text: str
    """Exactly what the plugin would add to the first message of a conversation."""
    entries: Sequence[tuple[str, Entry]]
    """Each with its shelf's name."""
    note: Message | None
    """Why the agent would get nothing, or nothing from one shelf, whatever the message."""

    def as_json(self) -> dict[str, object]:
        entries = [{"id": entry.id, "store": store, "text": entry.text} for store, entry in self.entries]
        return {"text": self.text, "entries": entries, "note": self.note and str(self.note)}


@dataclass(frozen=True)
class Use:
    """One time that an entry was given."""

    time: datetime
    session_id: str


def preview(workspace: Workspace, message: str, platform: str = "", folder: str = "") -> Preview:
    """Return what the agent would be given for a message from this platform and folder. Nothing is logged."""
    home, platform = workspace.home.path, platform.strip().lower() or "cli"
    if not config.read(workspace.home).get(stores.SWITCH_KEYS[stores.MEMORY], True):
        return Preview("", [], msg("Memory is switched off in Hermes, so shelves are not recalled either."))
    if not shelves.recalled(home):
        return Preview("", [], msg("No shelf is recalled yet. Set one to be recalled when relevant."))
    if platform in WITHOUT_MEMORY:
        return Preview("", [], msg("Shelves are not recalled for scheduled jobs and subagents."))
    try_to_publish(workspace)
    audience = Audience(platform, _folder(folder))
    found = shelves.load(home, shelves.recalled(home, audience), fold)
    given = shelves.for_message(home, found, _rules(workspace), well_formed(message))
    names = {store.path: store.name for store in stores.all_stores(workspace.home)}
    note = None if _has_plugin(home) else msg("The agent gets this only once the plugin is installed.")
    for path, problem in found.problems.items():
        note = _describe(problem, stores.file_name(path))
    return Preview(given.text, [(names.get(entry.path, entry.path), entry) for entry in given.entries], note)


def publish(workspace: Workspace) -> None:
    """Bring up to date what the plugin knows, if it is installed. Raises `OSError` and `Refusal`."""
    if _has_plugin(workspace.home.path):
        workspace.ledger.catch_up(["memory"])
        _write(workspace, shelves.SECRETS, _known_secrets(workspace))
        _write(workspace, shelves.DATES, _dates(workspace))
        _publish_expiry(workspace)
        _write(workspace, shelves.FORGOTTEN, _forgotten(workspace))


def try_to_publish(workspace: Workspace) -> None:
    with suppress(OSError, Refusal):  # The doctor reports a plugin that was not told.
        publish(workspace)


def forget(workspace: Workspace) -> None:
    """After history was rewritten: tell the plugin, and drop the ids of the entries that are no more.

    An id is a digest of the text, so it could confirm a guess.
    """
    if not _has_plugin(workspace.home.path):
        return
    _write(workspace, shelves.FORGOTTEN, _forgotten(workspace))
    _write(workspace, shelves.DATES, _dates(workspace))
    _publish_expiry(workspace)
    known = recorded_texts(workspace)
    for name in recall_log.FILES:
        if recalls := list(recall_log.read(workspace.home.path / name)):
            kept = (r._replace(entries=[key for key in r.entries if key in known]) for r in recalls)
            _write(workspace, name, b"".join(recall_log.encode(r) for r in kept if r.entries))


class Publisher(PeriodicWorker):
    """Keeps what the plugin knows up to date while the home is served."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._published: object = None

    def step(self) -> float:
        # The state from before, so that a forget in the meantime is published at the next step.
        if shelves.recalled(self._workspace.home.path) and (state := self._state()) != self._published:
            publish(self._workspace)
            self._published = state
        return _PUBLISH_INTERVAL

    def _state(self) -> object:
        workspace = self._workspace
        files = [file_state(workspace.home.path / name) for name in (shelves.FORGOTTEN, shelves.SECRETS)]
        return workspace.log.head(), workspace.log.tombstones_head(), workspace.redactor.known().kinds, files


def recalls(workspace: Workspace) -> Sequence[Recall]:
    """Return the log, oldest first."""
    return _read_log(_log_files(workspace))[0]


def uses(workspace: Workspace) -> Mapping[str, Sequence[Use]]:
    """Return when each entry was given, oldest first, by its id."""
    return _read_log(_log_files(workspace))[1]


def recorded_texts(workspace: Workspace) -> dict[str, str]:
    """Return the text of every entry that the history knows, by its id."""
    return {entry_id(*place): place.text for place, _ in workspace.log.all_entry_texts()}


def texts_of(workspace: Workspace, entry_ids: Sequence[str]) -> list[str]:
    """Return the entries with these ids as they read then, even if they have changed since."""
    known = {entry.id: entry.text for file in queries.read_all(workspace) for entry in file.entries}
    if not known.keys() >= set(entry_ids):
        known = recorded_texts(workspace) | known
    return [known[key] for key in dict.fromkeys(entry_ids) if key in known]


def check(workspace: Workspace) -> Iterator[Finding]:
    """Yield the doctor's findings about shelves that are meant to be recalled, and are not."""
    home = workspace.home.path
    if not (settings := shelves.recalled(home)):
        return
    found = shelves.load(home, settings, str)
    for path, problem in found.problems.items():
        yield Finding("warning", f"shelf_{problem}", _describe(problem, stores.file_name(path)), path)
    for store in stores.all_stores(workspace.home):
        if store.path not in found.problems and any(s.path == store.path for s in settings):
            lengths = [len(entry.text) for entry in queries.read(workspace, store).entries]
            if max(lengths, default=0) > shelves.MAX_ENTRY_CHARS:
                yield Finding("warning", "shelf_long_entry", _describe("long", store.file_name), store.path)
    if not _has_plugin(home):
        message = msg("Shelves are recalled only through the plugin. Run “hermes-web plugin install”.")
        yield Finding("warning", "recall_without_plugin", message)
        return
    try:
        withholding.Screen([(home / name).read_bytes() for name in (shelves.FORGOTTEN, shelves.SECRETS)], "")
    except (OSError, ValueError):
        message = msg(
            "The plugin cannot tell what was forgotten, so it recalls nothing. "
            "Run “hermes-web plugin install”."
        )
        yield Finding("warning", "recall_unpublished", message)


def _describe(problem: str, file: str) -> Message:
    if problem == "damaged":
        return msg("%(file)s is not recalled, since it is not readable UTF-8 text. Repair it.", file=file)
    if problem == "long":
        return msg(
            "%(file)s has an entry of more than %(limit)s characters, which is never recalled. Divide it.",
            file=file,
            limit=f"{shelves.MAX_ENTRY_CHARS:,}",
        )
    return msg(
        "%(file)s is not recalled: the recalled shelves may hold %(entries)s entries and %(size)s MB in all. "
        "Move some entries to the archive.",
        file=file,
        entries=f"{shelves.MAX_SHELVED:,}",
        size=shelves.MAX_BYTES >> 20,
    )


def _log_files(workspace: Workspace) -> tuple[tuple[Path, object], ...]:
    return tuple(
        (workspace.home.path / name, file_state(workspace.home.path / name)) for name in recall_log.FILES
    )


@lru_cache(maxsize=4)
def _read_log(files: tuple[tuple[Path, object], ...]) -> tuple[list[Recall], dict[str, list[Use]]]:
    log = [recall for file, _ in files for recall in recall_log.read(file)]
    by_entry = defaultdict(list)
    for recall in log:
        for key in recall.entries:
            by_entry[key].append(Use(datetime.fromtimestamp(recall.time).astimezone(), recall.session_id))
    return log, dict(by_entry)


def _has_plugin(home: Path) -> bool:
    return (home / shelves.FOLDER).with_name("plugin.yaml").is_file()


def _folder(typed: str) -> Path | None:
    with suppress(RuntimeError):
        return Path(typed_path(typed)).expanduser() if typed.strip() else None
    return None


def _rules(workspace: Workspace) -> Rules:
    published = [_forgotten(workspace), _known_secrets(workspace)]
    screen = withholding.Screen(published, shelves.read_credentials(workspace.home.path))
    release = version.detect(workspace.home)
    dates = _expiry(workspace)

    def withholds(text: str) -> bool:
        return shelves.is_expired(dates, text) or screen.withholds(text) or bool(threats.scan(text, release))

    return Rules(fold, withholds)


def _expiry(workspace: Workspace) -> bytes:
    """Encode the last day of each entry that has one, or return nothing if none has."""
    days = {entry_id("", place.text): day.isoformat() for place, day in expiry.by_place(workspace).items()}
    return json_files.encode(_DATES_FORMAT, {"days": days}) if days else b""


def _publish_expiry(workspace: Workspace) -> None:
    if data := _expiry(workspace):
        _write(workspace, shelves.EXPIRY, data)
    else:
        (workspace.home.path / shelves.EXPIRY).unlink(missing_ok=True)


def _forgotten(workspace: Workspace) -> bytes:
    return withholding.encode(workspace.log.tombstones().stones)


def _known_secrets(workspace: Workspace) -> bytes:
    """Encode the values that the redactor knows. The salt is kept, so the file changes only with them."""
    salt = secrets.token_hex(16)
    with suppress(OSError, ValueError, IndexError):
        salt = str(withholding.decode((workspace.home.path / shelves.SECRETS).read_bytes())[0].salt)
    values = (value for value in workspace.redactor.known().kinds if len(value) >= SKETCH_BYTES)
    return withholding.encode(Fingerprint.of(value, salt) for value in values)


def _dates(workspace: Workspace) -> bytes:
    """Encode the day on which each recalled entry was written. Only new entries are looked up."""
    known: Mapping[str, str] = {}
    with suppress(OSError, *json_files.MALFORMED):
        known = dict(
            json_files.decode(_DATES_FORMAT, (workspace.home.path / shelves.DATES).read_bytes())["days"]
        )
    days = {}
    for setting in shelves.recalled(workspace.home.path):
        with suppress(Refusal):
            for lineage, text in workspace.log.entries(setting.path).items():
                if (key := entry_id(setting.path, text)) in known:
                    days[key] = known[key]
                elif written := workspace.log.last_written(lineage):
                    days[key] = f"{written.time:%Y-%m-%d}"
    return json_files.encode(_DATES_FORMAT, {"days": days})


def _write(workspace: Workspace, name: str, data: bytes) -> None:
    file = workspace.home.path / name
    with suppress(OSError):
        if file.read_bytes() == data:
            return
    make_folder(file.parent)
    replace_file(file, data)
