"""Everything that one server looks after: its workspaces, their background workers and the launch token."""

import secrets
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from hermes_web import wiring
from hermes_web.features.demo import build as demo
from hermes_web.hermes.home import Home
from hermes_web.history.files import replace_file
from hermes_web.workspace import Workspace

DEMO = "~demo"
"""The demo home's name in a URL. No profile can be called that."""


class Site:
    """Opening a workspace starts its workers. Use it as a context manager, or call `close`."""

    def __init__(
        self,
        options: wiring.Options,
        *,
        is_demo: bool = False,
        workers: Callable[[Workspace], Iterable[wiring.Worker]] = wiring.workers,
    ) -> None:
        self._workers = workers
        self.options = options
        self._is_demo = is_demo
        self._lock = threading.RLock()
        self._cleanup = ExitStack()
        self._workspaces: dict[Home, Workspace] = {}
        self._demo: Workspace | None = None
        self.default = self._open(options.home, options.data_root)
        self.token = options.token or _stored_token(self.default.folder / "token")

    def workspace(self, profile: str | None = None) -> Workspace:
        """`None` is the profile chosen at start. Raises `NotFound`."""
        if profile is None:
            return self.default
        if profile == DEMO:
            return self.default if self._is_demo else self._open_demo()
        return self._open(self.options.home.sibling(profile), self.options.data_root)

    def is_demo(self, workspace: Workspace) -> bool:
        return self._is_demo or workspace is self._demo

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, home: Home, data_root: Path) -> Workspace:
        with self._lock:
            if home not in self._workspaces:
                workspace = wiring.open_workspace(home, data_root)
                self._cleanup.callback(workspace.ledger.close)
                for worker in self._workers(workspace):
                    worker.start()
                    self._cleanup.callback(worker.stop)
                self._workspaces[home] = workspace
            return self._workspaces[home]

    def _open_demo(self) -> Workspace:
        with self._lock:
            if self._demo is None:
                options = demo_options(self._cleanup)
                self._demo = self._open(options.home, options.data_root)
            return self._demo


def demo_options(cleanup: ExitStack, token: str | None = None) -> wiring.Options:
    """Build the demo in a scratch folder, which `cleanup` removes."""
    scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hermes-web-demo-"))
    return wiring.Options(*demo.build(Path(scratch).resolve(), wiring.open_workspace), token)


def _stored_token(file: Path) -> str:
    """Kept between starts, so that open tabs and bookmarks go on working."""
    with suppress(OSError, ValueError):
        if len(token := file.read_text(encoding="ascii").strip()) >= 32:
            return token
    token = secrets.token_urlsafe(32)
    with suppress(OSError):  # On a full disk the token lasts for this run, and the pages say what is wrong.
        replace_file(file, token.encode())
    return token
