"""What a forget's preview found, what a run did, and where the text may stay.

The rest of the home is only searched, and what is out of reach is named.
"""

import gzip
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from hermes_web.errors import Unreadable
from hermes_web.hermes import config
from hermes_web.history.allowlist import is_project_file, printable
from hermes_web.message import Message, msg, msg_n
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.privacy import forget_files, forget_places
from hermes_web.privacy.forget_copies import Copy, Place
from hermes_web.text.scrub import Scrubber, is_binary
from hermes_web.workspace import Workspace

MAX_FILES = 20_000
MAX_BYTES = 1024**3
_CHUNK = 8 * 1024 * 1024
_OVERLAP = 256 * 1024

_BACKUPS = ("backups/*", "state-snapshots/*", "checkpoints/*", "skills/.curator_backups/*", "state.db.*")
_PROGRAMS = ("hermes-agent", "node", "bin", "mcp-installs")
_REPORTED_APART = {"profiles", "backups", "state-snapshots", "checkpoints", "skills/.curator_backups", SPOOL}
_PACKAGES = ("node_modules", "site-packages")
_UNOPENED = (".7z", ".rar", ".xz", ".bz2", ".zst", ".pdf", ".pack")
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError)
_NAMES_SHOWN = 5
_SETTINGS = (".env", "auth.json", "config.yaml")


ROTATE = msg("If this was a key or a password, replace it now: whoever has seen it can still use it.")
_NOWHERE = msg("The text is in none of the places that were searched. Check its spelling and capitals.")
_ONLY_LEFT = msg(
    "There is nothing to replace: the text is only in places that are not changed, listed below."
)


@dataclass(frozen=True)
class Unreached:
    """A place that a forget leaves as it is, with the reason."""

    place: str
    reason: Message
    name: str = ""
    found: bool = False
    """The text was seen there. Otherwise it may be there, and we cannot tell."""

    def as_json(self) -> dict[str, object]:
        return {"place": self.place, "name": self.name, "found": self.found, "reason": str(self.reason)}


def find_unreached(workspace: Workspace, scrubber: Scrubber) -> list[Unreached]:
    """List where the text is or may be, beyond the places that a forget cleans."""
    seen = list(_rest_of_home(workspace, scrubber))
    if any((workspace.home.path / "logs").glob("*")) and not any(item.place == "logs" for item in seen):
        seen.append(
            Unreached(
                "logs", msg("Logs cut long lines, so they may still hold the start of the text."), "logs"
            )
        )
    return [*seen, *_unsearched(workspace), *_elsewhere()]


def _rest_of_home(workspace: Workspace, scrubber: Scrubber) -> Iterator[Unreached]:
    """Search every file that no place cleans, and name whatever could not be searched."""
    home, search = workspace.home.path, _FileSearch(scrubber)
    cleaned = {(home / path).resolve() for path, _ in forget_files.text_files(workspace)}
    cleaned |= {choice.file for choice in workspace.ledger.projects.switched_on().values()}
    cleaned |= {
        (home / path).resolve() for place in forget_files.UNTRACKED for path, _ in place.contents(workspace)
    }
    folders: list[str] = []
    packed: list[str] = []
    for count, file in enumerate(_walk(workspace, folders)):
        path = file.relative_to(home).as_posix()
        name = printable(scrubber.text(path))
        if scrubber.count(path):
            yield Unreached(
                "name", msg("The text is in its name. Rename it; history keeps the old name."), name, True
            )
        try:
            if file.is_file() and file.resolve() not in cleaned and not _is_state_db(workspace, file):
                if search.holds(file):
                    yield Unreached(*_why_left(path, file), name, True)
                elif file.suffix.lower() in _UNOPENED:
                    packed.append(path)
        except _DAMAGED:
            packed.append(path)
        except OSError as error:
            yield Unreached("home", msg("It could not be read: %(cause)s.", cause=error.strerror), name)
        if count >= MAX_FILES or search.bytes_left <= 0:
            yield Unreached(
                "home", msg("The home is too large to search whole. The search ended here."), name
            )
            break
    for paths, reason in (
        (folders, msg("Not searched: folders of programs, and folders that cannot be entered.")),
        (packed, msg("Not searched: what these files hold is compressed or encrypted.")),
    ):
        if paths:
            names = ", ".join([*paths[:_NAMES_SHOWN], *(["…"] if paths[_NAMES_SHOWN:] else [])])
            yield Unreached("home", reason, printable(scrubber.text(names)))


def _walk(workspace: Workspace, passed_over: list[str]) -> Iterator[Path]:
    """Yield the home's files, also those behind links, and note the folders that are not entered.

    The top level comes first, so that `.env` is searched however large the home is.
    """
    home = workspace.home.path
    seen = {home.resolve(), workspace.folder.parent.resolve()}

    def relative(folder: str | Path) -> str:
        return Path(folder).relative_to(home).as_posix()

    def enters(folder: Path) -> bool:
        path, real = relative(folder), folder.resolve()
        if path in _REPORTED_APART or real in seen:
            return False
        if path in _PROGRAMS or folder.name in _PACKAGES or home.resolve().is_relative_to(real):
            passed_over.append(path)
            return False
        seen.add(real)
        return True

    walk = os.walk(home, onerror=lambda error: passed_over.append(relative(error.filename)), followlinks=True)
    for folder, folders, names in walk:
        folders.sort(key=lambda name: (name not in ("logs", "skills"), name))
        folders[:] = [name for name in folders if enters(Path(folder, name))]
        yield from (Path(folder, name) for name in sorted(names))


def _is_state_db(workspace: Workspace, file: Path) -> bool:
    """Return whether this is state.db or one of its logs.

    Opening one as a file would drop our locks on it.
    """
    real = os.path.realpath(workspace.home.state_db)
    return os.path.realpath(file) in (real, f"{real}-wal", f"{real}-shm", f"{real}-journal")


@dataclass
class _FileSearch:
    scrubber: Scrubber
    bytes_left: int = MAX_BYTES

    def holds(self, file: Path) -> bool:
        """Search the file as it is, and unpacked if it is gzip or ZIP, as office documents are."""
        with file.open("rb") as stream:
            if self._stream_holds(stream):
                return True
            stream.seek(0)
            magic = stream.read(4)
        if magic.startswith(b"\x1f\x8b"):
            with gzip.open(file) as unpacked:
                return self._stream_holds(unpacked)
        if magic == b"PK\3\4":
            with zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    with archive.open(member) as content:
                        if self._stream_holds(content):
                            return True
        return False

    def _stream_holds(self, stream: IO[bytes] | gzip.GzipFile) -> bool:
        tail = b""
        while self.bytes_left > 0 and (chunk := stream.read(_CHUNK)):
            self.bytes_left -= len(chunk)
            if self.scrubber.count(tail + chunk):
                return True
            tail = chunk[-_OVERLAP:]
        return False


def _why_left(path: str, file: Path) -> tuple[str, Message]:
    if path in _SETTINGS:
        return "settings", msg(
            "Left on purpose: Hermes needs its settings. Put the new value there yourself."
        )
    if path.startswith("logs/") or path == ".hermes_history":
        return "logs", msg("This log cannot be edited. Delete it while Hermes is stopped.")
    with file.open("rb") as stream:
        if is_binary(stream.read(_CHUNK), path):
            return "home", msg("It is a binary file, left whole because an edit would break it.")
    return "home", msg("hermes-web does not change this file. Edit or delete it yourself.")


def _unsearched(workspace: Workspace) -> Iterator[Unreached]:
    home = workspace.home
    reason = msg("Backups are neither searched nor changed. Delete those that may hold the text.")
    for pattern in _BACKUPS:
        if next(home.path.glob(pattern), None):
            yield Unreached("backups", reason, pattern.removesuffix("/*"))
    for index in forget_places.foreign_indexes(workspace):
        reason = msg(
            "Only Hermes can change this search index, and it may keep words of the text. Delete the "
            "conversations that hold the text, then run “hermes sessions optimize”."
        )
        yield Unreached("conversations", reason, index)
    if others := [name for name in home.profiles() if name != home.profile]:
        yield Unreached(
            "profiles", msg("Each profile is a home of its own. Forget it there too."), ", ".join(others)
        )
    for path in filter(is_project_file, workspace.log.latest_files()):
        try:
            workspace.ledger.read(path)
        except Unreadable as refusal:
            yield Unreached("projects", refusal.message, path.rpartition("/")[2])
    settings = config.read(home)
    for key in filter(settings.get, ("skills.create_dir", "skills.external_dirs")):
        yield Unreached("external_skills", msg("Skills outside the home are not changed."), key)
    if leftovers := forget_places.provider_leftovers(workspace):
        yield Unreached("provider", leftovers, str(settings.get("memory.provider")))


def _elsewhere() -> Iterator[Unreached]:
    yield Unreached(
        "running",
        msg(
            "A running conversation or an open editor still has the text, and can save it again. Close them."
        ),
    )
    yield Unreached(
        "remotes",
        msg("The sync folder, exports and backups keep their copies, and so may the model's provider."),
    )


@dataclass(frozen=True)
class Holding:
    """What one place holds."""

    place: Place
    copies: Sequence[Copy] = ()
    problem: Message | None = None
    """Why it could not be searched."""
    binaries: Sequence[Copy] = ()
    """Files that hold the text and are left whole."""

    @property
    def matters(self) -> bool:
        return bool(self.copies or self.problem or self.place.unseen)

    @property
    def counted(self) -> list[tuple[Copy, Message]]:
        return [(copy, _amount(copy)) for copy in self.copies]

    def left(self, skip: Collection[str], *, is_cleaned: bool) -> Iterator[Unreached]:
        """Yield what stays in this place, before a run or, with `is_cleaned`, after it."""
        key, label = self.place.key, self.place.label
        if self.problem:
            yield Unreached(key, self.problem)
        reason = msg(
            "%(place)s: it is a binary file, left whole because an edit would break it.", place=label
        )
        yield from (Unreached(key, reason, copy.name, True) for copy in self.binaries)
        if key in skip:
            reason = msg("%(place)s: left as you chose.", place=label)
            if self.place.unseen and not self.copies:
                yield Unreached(key, reason)
        elif is_cleaned:
            reason = msg("%(place)s: it is part of an id or a name, or has been written again.", place=label)
        else:
            return
        yield from (Unreached(key, reason, copy.name, True) for copy in self.copies)

    def as_json(self) -> Iterator[dict[str, object]]:
        for copy in self.copies:
            yield {"place": self.place.key, "name": copy.name, "count": copy.count, "unit": copy.unit}


@dataclass(frozen=True)
class Preview:
    holdings: Sequence[Holding]
    survey: Callable[[], Sequence[Unreached]]
    """Searches the rest of the home. That can be slow, and checking a confirmation does not need it."""
    is_common: bool = False
    """For a forget from another machine: a text is so widespread here that `targets` would refuse it."""

    @cached_property
    def unreached(self) -> Sequence[Unreached]:
        return self.survey()

    @property
    def found(self) -> bool:
        return any(holding.copies for holding in self.holdings)

    @property
    def notice(self) -> Message | None:
        """What to say if there is nothing to replace."""
        if self.found:
            return None
        return _ONLY_LEFT if any(item.found for item in self.left(())) else _NOWHERE

    @property
    def shown(self) -> object:
        """What a confirmation agrees to: every copy that goes, and every place that could not be searched."""
        return [
            (h.place.key, bool(h.problem), [(copy.name, copy.count, copy.excerpt) for copy in h.copies])
            for h in self.holdings
        ]

    def left(self, skip: Collection[str]) -> list[Unreached]:
        """Return all that a run would not change."""
        skipped = [item for holding in self.holdings for item in holding.left(skip, is_cleaned=False)]
        return [*skipped, *self.unreached]

    def as_json(self, skip: Collection[str]) -> dict[str, object]:
        """Describe the preview. `removed` is what a run would remove."""
        chosen = [holding for holding in self.holdings if holding.place.key not in skip]
        return {
            "change": None,
            "dry_run": True,
            "removed": [item for holding in chosen for item in holding.as_json()],
            "unreached": [item.as_json() for item in self.left(skip)],
        }


@dataclass(frozen=True)
class Outcome:
    removed: Sequence[Holding]
    unreached: Sequence[Unreached]
    waiting: Sequence[Unreached]
    """The places that refused. While there are any, the run can be finished later."""
    change: str | None
    was_found: bool = True
    """False if a new forget found nothing to replace."""

    @property
    def is_still_found(self) -> bool:
        return any(item.found for item in self.unreached)

    @property
    def is_complete(self) -> bool:
        """Whether nothing waits to be finished and no copy is known to remain."""
        return not (self.waiting or self.is_still_found)

    @property
    def heading(self) -> Message:
        if not (self.was_found or self.waiting):
            return msg("Nothing was forgotten")
        return msg("Forgotten") if self.is_complete else msg("Partly forgotten")

    @property
    def summary(self) -> Message:
        if self.waiting:
            return msg("Not finished yet, but all that could be reached is done.")
        if not self.was_found:
            return _ONLY_LEFT if self.is_still_found else _NOWHERE
        if self.is_still_found:
            return msg("The text is not gone yet: a second search still finds it in the places below.")
        return msg("Done. The places that were searched hold no copy now. Those below may.")

    def as_json(self) -> dict[str, object]:
        return {
            "change": self.change,
            "finished": not self.waiting,
            "complete": self.is_complete,
            "found": self.was_found or self.is_still_found,
            "removed": [item for holding in self.removed for item in holding.as_json()],
            "unreached": [item.as_json() for item in (*self.waiting, *self.unreached)],
            "advice": str(ROTATE),
        }


def _amount(copy: Copy) -> Message:
    if copy.unit == "files":
        return msg("every version; the file on disk stays")
    if copy.unit == "versions":
        return msg_n("%(count)s version", "%(count)s versions", copy.count)
    if copy.unit == "messages":
        return msg_n("%(count)s message", "%(count)s messages", copy.count)
    return msg_n("%(count)s time", "%(count)s times", copy.count)
