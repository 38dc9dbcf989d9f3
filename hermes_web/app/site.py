"""Everything that one server looks after: its workspaces, their background workers and the launch token."""

import logging
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from hermes_web import message
from hermes_web.app import wiring
from hermes_web.app.watcher import Watcher
from hermes_web.errors import Refusal
from hermes_web.fs import replace_file
from hermes_web.hermes.home import Home
from hermes_web.jobs import JobRunner, PeriodicWorker, Worker, running
from hermes_web.supervisor import Supervisor
from hermes_web.workspace import Workspace

logger = logging.getLogger(__name__)

_PROFILE_POLL_SECONDS = 1.0
DEMO = "~demo"
"""The demo home's name in a URL. No profile can be called that."""


def all_workers(workspace: Workspace, not_before: float = 0) -> list[Worker]:
    """Return what runs in the background while a home is served or watched, and has not been erased.

    Recording starts at once. The other workers wait until `time.monotonic()` has reached `not_before`.
    """
    return [Supervisor(workspace, lambda _: [Watcher(workspace), _LateWorkers(workspace, not_before)])]


class _LateWorkers(PeriodicWorker):
    """Loads and starts the workers on a thread of its own, so that nothing waits for their modules."""

    stop_timeout = None

    def __init__(self, workspace: Workspace, not_before: float) -> None:
        super().__init__()
        self.delay = max(0, not_before - time.monotonic())
        self._workspace = workspace
        self._running = ExitStack()

    def step(self) -> float:
        from hermes_web.app.workers import WORKERS

        self._running.enter_context(running(worker(self._workspace) for worker in WORKERS))
        return threading.TIMEOUT_MAX

    def stop(self) -> None:
        self._workspace.ledger.indexing.stop()  # Any worker may be waiting for a rebuild of the index.
        super().stop()
        self._running.close()


class Site:
    """Records every profile, also those made later. Use it as a context manager, or call `close`."""

    def __init__(
        self,
        options: wiring.Options,
        *,
        is_demo: bool = False,
        workers: Callable[[Workspace], Iterable[Worker]] = all_workers,
    ) -> None:
        self._workers = workers
        self.options = options
        self.program = message.program()
        """How the server was started, for the commands that pages suggest."""
        self._is_demo = is_demo
        self._lock = threading.RLock()
        self._cleanup = ExitStack()
        self._opened: dict[Home, tuple[Workspace, ExitStack]] = {}
        self._demo: Workspace | None = None
        self.jobs = JobRunner()
        self.deletions = JobRunner()
        """Of conversations. They are apart, since starting a job ends the one before it."""
        self.default = self._open(options.home, options.data_root)
        self.token = options.token or _stored_token(self.default.folder / "token")
        self._follower = _ProfileFollower(self)
        self._follower.start()

    def workspace(self, profile: str | None = None) -> Workspace:
        """Return a profile's workspace, or for `None` the one chosen at start. Raises `NotFound`."""
        if profile is None:
            return self.default
        if profile == DEMO:
            return self.default if self._is_demo else self._open_demo()
        return self._open(self.options.home.sibling(profile), self.options.data_root)

    def profiles(self, workspace: Workspace) -> list[str]:
        """Return this profile and those beside it. A demo opened from a real home has none."""
        return [] if workspace is self._demo else workspace.home.profiles()

    def is_demo(self, workspace: Workspace) -> bool:
        return self._is_demo or workspace is self._demo

    def keep_profiles(self, names: Collection[str]) -> None:
        """Close the workspaces of every other profile, apart from the one chosen at start."""
        start = self.options.home
        others = (home for home in list(self._opened) if home.root == start.root and home != start)
        self._release([home for home in others if home.profile not in names])

    def close(self) -> None:
        self._follower.stop()
        with self._cleanup:
            self._cleanup.callback(self._release, list(self._opened))
            self.jobs.close()
            self.deletions.close()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, home: Home, data_root: Path) -> Workspace:
        if opened := self._opened.get(home):  # No page waits while another profile makes its first record.
            return opened[0]
        with self._lock, ExitStack() as held:
            if home not in self._opened:
                workspace = wiring.open_workspace(home, data_root)
                held.callback(workspace.ledger.close)
                held.enter_context(running(self._workers(workspace)))
                self._opened[home] = workspace, held.pop_all()
            return self._opened[home][0]

    def _release(self, homes: Iterable[Home]) -> None:
        with self._lock, ExitStack() as stopping:
            for home in homes:
                stopping.push(self._opened.pop(home)[1])

    def _open_demo(self) -> Workspace:
        with self._lock:
            if self._demo is None:
                options = demo_options(self._cleanup, self.options.data_root)
                self._demo = self._open(options.home, options.data_root)
            return self._demo


class _ProfileFollower(PeriodicWorker):
    """Opens new profiles and closes deleted ones. One that cannot be opened is reported once."""

    after_refusal = _PROFILE_POLL_SECONDS
    stop_timeout = None

    def __init__(self, site: Site) -> None:
        super().__init__()
        self._site = site
        self._reported: set[str] = set()

    def step(self) -> float:
        names = self._site.options.home.profiles()
        self._site.keep_profiles(names)
        for name in names:
            try:
                self._site.workspace(name)
            except (Refusal, OSError) as error:
                if name not in self._reported:
                    logger.warning("Not recording the profile %s: %s", name, error)
                self._reported.add(name)
        return _PROFILE_POLL_SECONDS


def demo_options(cleanup: ExitStack, data_root: Path, token: str | None = None) -> wiring.Options:
    """Build the demo in a scratch folder, which `cleanup` removes. It borrows the model of `data_root`."""
    from hermes_web.demo import build  # Its stories would slow every other start.
    from hermes_web.recall import embeddings

    scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hermes-web-demo-"))
    options = wiring.Options(*build.build(Path(scratch).resolve(), wiring.open_workspace), token)
    embeddings.link_model(data_root, to=options.data_root)
    return options


def _stored_token(file: Path) -> str:
    """Return the launch token, which is kept between starts so that open tabs and bookmarks go on working."""
    with suppress(OSError, ValueError):
        if len(token := file.read_text(encoding="ascii").strip()) >= 32:
            return token
    token = secrets.token_urlsafe(32)
    with suppress(OSError):  # On a full disk the token lasts for this run, and the pages say what is wrong.
        replace_file(file, token.encode())
    return token
