"""Recording outside edits as they happen. An event only means "scan again"; so does a timer."""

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
from hermes_web.gauge import wait_unless_long
from hermes_web.history import allowlist
from hermes_web.history.allowlist import Area
from hermes_web.history.ledger import Ledger
from hermes_web.jobs import PeriodicWorker
from hermes_web.workspace import Workspace

logger = logging.getLogger(__name__)

_TICK = 1.0
_DELETION_PAUSE = 0.5
_PACK_EVERY = 6 * 3600


@dataclass(frozen=True)
class _WatchGroup:
    """Folders that are watched together, with the same timing."""

    areas: Sequence[Area]
    folders: Sequence[str]
    recursive: bool
    quiet_ms: int
    """A burst ends after this long without an event."""
    longest_ms: int
    timer: float
    """Seconds between scans without an event, for links, network disks and missed events."""


# Each memory write is a change of its own, whereas a skill arrives as a burst of files.
_GROUPS = (
    _WatchGroup(("memory", "settings"), ("", "memories", allowlist.OWN_FOLDER), False, 10, 20, _TICK),
    _WatchGroup(("skills",), ("skills",), True, 500, 20_000, 15),
    _WatchGroup(("jobs", "scripts"), ("cron", allowlist.SCRIPTS), False, 300, 5_000, 5),
    _WatchGroup(("projects",), (), False, 0, 0, 3),
)


class Watcher:
    """The worker that records outside edits, and packs the history now and then."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger = workspace.ledger
        self._root = workspace.home.path
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._follow, args=[group], name="Watcher", daemon=True)
            for group in _GROUPS
        ]
        self._workspace = workspace
        self._packer = _Packer(workspace.ledger)

    def start(self) -> None:
        scratch.sweep(self._workspace)
        # The server starts after this, so a long rebuild of the index is left to the threads to wait for.
        if not wait_unless_long(self._ledger.update_index, self._ledger.indexing):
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

    def _follow(self, group: _WatchGroup) -> None:
        while not self._stopping.is_set():
            last_scan = 0.0
            for events in self._events(group):
                if events or time.monotonic() - last_scan >= group.timer or self._ledger.fault:
                    self._let_deletion_finish(events)
                    self._record(group.areas)
                    last_scan = time.monotonic()

    def _events(self, group: _WatchGroup) -> Iterator[list[Path]]:
        """Yield the tracked paths that were touched, at least once a tick, until a folder is replaced."""
        folders = self._folder_inodes(group)
        try:
            if folders:
                for batch in self._watch(group, list(folders)):
                    yield [path for _, name in batch if self._is_tracked(path := Path(name), group)]
                    if self._folder_inodes(group) != folders:
                        return
        except (OSError, RuntimeError) as error:
            logger.warning("Cannot watch %s (%s); looking on a timer instead.", self._root, error)
        while not self._stopping.wait(_TICK) and self._folder_inodes(group) == folders:
            yield []

    def _watch(self, group: _WatchGroup, folders: Sequence[Path]) -> Iterator[set[tuple[Change, str]]]:
        return watch(
            *folders,
            watch_filter=None,
            step=group.quiet_ms,
            debounce=group.longest_ms,
            recursive=group.recursive,
            rust_timeout=int(_TICK * 1000),
            yield_on_timeout=True,
            stop_event=self._stopping,
            ignore_permission_denied=True,
        )

    def _folder_inodes(self, group: _WatchGroup) -> dict[Path, int]:
        found = {}
        for folder in (self._root / name for name in group.folders):
            with suppress(OSError):
                found[folder] = folder.stat().st_ino
        return found

    def _is_tracked(self, path: Path, group: _WatchGroup) -> bool:
        if not path.is_relative_to(self._root):
            return True  # Some systems report where a link leads.
        relative = path.relative_to(self._root).as_posix()
        return relative in group.folders or allowlist.area_of(relative) in group.areas

    def _let_deletion_finish(self, events: Sequence[Path]) -> None:
        """Wait briefly for missing files: an editor may put one back, or the whole home may be going."""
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

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    def step(self) -> float:
        try:
            self._ledger.pack()
        except (Refusal, OSError) as error:  # No page would show it.
            logger.warning("Cannot pack the history: %s", error)
        return _PACK_EVERY
