"""Recording outside edits as they happen. An event only means "look again"; so does a timer."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from watchfiles import Change, watch

from hermes_web.backup import scratch
from hermes_web.errors import Refusal
from hermes_web.history import allowlist, repo
from hermes_web.history.allowlist import Area
from hermes_web.history.repo import Repo
from hermes_web.jobs import PeriodicWorker
from hermes_web.workspace import Workspace

logger = logging.getLogger(__name__)

_TICK = 1.0
_DELETION_PAUSE = 0.5
_PACK_EVERY = 6 * 3600


@dataclass(frozen=True)
class _Lane:
    areas: Sequence[Area]
    folders: Sequence[str]
    recursive: bool
    quiet_ms: int
    """A burst ends after this long without an event."""
    longest_ms: int
    timer: float
    """Seconds between looks without an event, for links, network disks and missed events."""


# Each memory write is a change of its own, whereas a skill arrives as a burst of files.
_LANES = (
    _Lane(("memory", "settings"), ("", "memories", allowlist.OWN_FOLDER), False, 10, 20, _TICK),
    _Lane(("skills",), ("skills",), True, 500, 20_000, 15),
)


class Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._ledger = workspace.ledger
        self._root = workspace.home.path
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._follow, args=[lane], name="Watcher", daemon=True) for lane in _LANES
        ]
        self._workspace = workspace
        self._packer = _Packer(workspace.ledger.repo)

    def start(self) -> None:
        scratch.sweep(self._workspace)
        self._record(allowlist.AREAS)
        for thread in self._threads:
            thread.start()
        self._packer.start()

    def stop(self) -> None:
        self._stopping.set()
        self._packer.stop()
        for thread in self._threads:
            thread.join(10)
        self._record(allowlist.AREAS)

    def _follow(self, lane: _Lane) -> None:
        while not self._stopping.is_set():
            looked = 0.0
            for events in self._events(lane):
                if events or time.monotonic() - looked >= lane.timer or self._ledger.fault:
                    self._let_deletion_finish(events)
                    self._record(lane.areas)
                    looked = time.monotonic()

    def _events(self, lane: _Lane) -> Iterator[list[Path]]:
        """The tracked paths that were touched, at least once a tick. Ends when the folders are replaced."""
        folders = self._existing(lane)
        try:
            if folders:
                for batch in self._watch(lane, list(folders)):
                    yield [path for _, name in batch if self._is_tracked(path := Path(name), lane)]
                    if self._existing(lane) != folders:
                        return
        except (OSError, RuntimeError) as error:
            logger.warning("Cannot watch %s (%s); looking on a timer instead.", self._root, error)
        while not self._stopping.wait(_TICK) and self._existing(lane) == folders:
            yield []

    def _watch(self, lane: _Lane, folders: Sequence[Path]) -> Iterator[set[tuple[Change, str]]]:
        return watch(
            *folders,
            watch_filter=None,
            step=lane.quiet_ms,
            debounce=lane.longest_ms,
            recursive=lane.recursive,
            rust_timeout=int(_TICK * 1000),
            yield_on_timeout=True,
            stop_event=self._stopping,
            ignore_permission_denied=True,
        )

    def _existing(self, lane: _Lane) -> dict[Path, int]:
        found = {}
        for folder in (self._root / name for name in lane.folders):
            with suppress(OSError):
                found[folder] = folder.stat().st_ino
        return found

    def _is_tracked(self, path: Path, lane: _Lane) -> bool:
        if not path.is_relative_to(self._root):
            return True  # Some systems report where a link leads.
        relative = path.relative_to(self._root).as_posix()
        return relative in lane.folders or allowlist.area_of(relative) in lane.areas

    def _let_deletion_finish(self, events: Sequence[Path]) -> None:
        """An editor may be about to put the file back, or the whole home may be going."""
        deadline = time.monotonic() + _DELETION_PAUSE
        while time.monotonic() < deadline and not all(path.exists() for path in events):
            time.sleep(0.02)

    def _record(self, areas: Sequence[Area]) -> None:
        known = str(self._ledger.fault)
        try:
            self._ledger.catch_up(areas)
        except Exception as error:  # The thread must outlive any fault. The ledger shows it on every page.
            if str(self._ledger.fault) != known:
                logger.warning("Not recording: %s", error, exc_info=not isinstance(error, Refusal))


class _Packer(PeriodicWorker):
    delay = 60.0

    def __init__(self, repo: Repo) -> None:
        super().__init__()
        self._repo = repo

    def step(self) -> float:
        try:
            repo.pack(self._repo)
        except (Refusal, OSError) as error:  # No page would show it.
            logger.warning("Cannot pack the history: %s", error)
        return _PACK_EVERY
