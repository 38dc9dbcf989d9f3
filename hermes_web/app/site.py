"""Everything that one server looks after: its workspaces, their background workers and the launch token."""

import logging
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from hermes_web import message
from hermes_web.app import wiring
from hermes_web.app.watcher import Watcher
from hermes_web.demo import build
from hermes_web.errors import Refusal
from hermes_web.fs import replace_file
from hermes_web.hermes.home import Home
from hermes_web.jobs import JobRunner, Worker, running
from hermes_web.recall import embeddings
from hermes_web.recall.embeddings import VectorBuilder
from hermes_web.supervisor import Supervisor
from hermes_web.sync.service import Syncer
from hermes_web.timeline.attribution import Attributor
from hermes_web.workspace import Workspace
from memory.pins import PinGuard
from sessions.indexer import Indexer


def all_workers(workspace: Workspace) -> list[Worker]:
    return [Supervisor(workspace, _attended)]


def _attended(workspace: Workspace) -> list[Worker]:
    return [
        Watcher(workspace),
        Indexer(workspace),
        VectorBuilder(workspace),
        Attributor(workspace),
        PinGuard(workspace),
        Syncer(workspace),
    ]


logger = logging.getLogger(__name__)

_LOOK_FOR_PROFILES = 1.0
DEMO = "~demo"
"""The demo home's name in a URL. No profile can be called that."""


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
        self.default = self._open(options.home, options.data_root)
        self.token = options.token or _stored_token(self.default.folder / "token")
        self._closing = threading.Event()
        self._follower = threading.Thread(target=self._follow_profiles, name="profiles", daemon=True)
        self._follower.start()

    def workspace(self, profile: str | None = None) -> Workspace:
        """`None` is the profile chosen at start. Raises `NotFound`."""
        if profile is None:
            return self.default
        if profile == DEMO:
            return self.default if self._is_demo else self._open_demo()
        return self._open(self.options.home.sibling(profile), self.options.data_root)

    def profiles(self, workspace: Workspace) -> list[str]:
        """The profiles beside this workspace's, itself included. A demo opened from a real home has none."""
        return [] if workspace is self._demo else workspace.home.profiles()

    def is_demo(self, workspace: Workspace) -> bool:
        return self._is_demo or workspace is self._demo

    def close(self) -> None:
        self._closing.set()
        self._follower.join()
        with self._cleanup:
            self._cleanup.callback(self._release, list(self._opened))
            self.jobs.close()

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

    def _follow_profiles(self) -> None:
        """A profile that cannot be opened is reported once, and the others are still recorded."""
        start, reported = self.options.home, set()
        while not self._closing.is_set():
            names = start.profiles()
            others = (home for home in list(self._opened) if home.root == start.root and home != start)
            self._release([home for home in others if home.profile not in names])
            for name in names:
                try:
                    self.workspace(name)
                except (Refusal, OSError) as error:
                    if name not in reported:
                        logger.warning("Not recording the profile %s: %s", name, error)
                    reported.add(name)
            self._closing.wait(_LOOK_FOR_PROFILES)


def demo_options(cleanup: ExitStack, data_root: Path, token: str | None = None) -> wiring.Options:
    """Build the demo in a scratch folder, which `cleanup` removes. It borrows the model of `data_root`."""
    scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hermes-web-demo-"))
    options = wiring.Options(*build.build(Path(scratch).resolve(), wiring.open_workspace), token)
    embeddings.link_model(data_root, to=options.data_root)
    return options


def _stored_token(file: Path) -> str:
    """Kept between starts, so that open tabs and bookmarks go on working."""
    with suppress(OSError, ValueError):
        if len(token := file.read_text(encoding="ascii").strip()) >= 32:
            return token
    token = secrets.token_urlsafe(32)
    with suppress(OSError):  # On a full disk the token lasts for this run, and the pages say what is wrong.
        replace_file(file, token.encode())
    return token
