"""Asking the model. It runs in a child process, which ends when idle and so frees its memory."""

import atexit
import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_web.errors import Unavailable, Unreadable
from hermes_web.llm.embedding import model
from hermes_web.message import msg

IDLE_SECONDS = 60.0
_ANSWER_TIMEOUT = 300.0
_BATCH_SIZE = 16
"""Texts in one request. A search waits for no more than these."""


class Near(NamedTuple):
    """A stored text, with the passage of it that is nearest to a query."""

    kind: str
    key: str
    part: int
    cosine: float


def child_command(module: str, *arguments: Path) -> list[str]:
    """Return the command that runs a module of this package.

    `-P` keeps the working folder, which may be a Hermes home, out of the import path.
    """
    return [sys.executable, "-P", "-m", f"{__package__}.{module}", *map(str, arguments)]


def stderr_tail(errors: bytes, status: int | None) -> str:
    """Return the last line that a failed child process printed, or else its exit status."""
    return (errors.decode(errors="replace").strip().splitlines() or [f"exit status {status}"])[-1][:300]


class _Child:
    def __init__(self, folder: Path) -> None:
        self._held = ExitStack()
        self._errors = self._held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.process = self._held.enter_context(
            subprocess.Popen(
                child_command("worker", folder),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
        )

    def exchange(self, line: bytes) -> bytes:
        """Send a line and return the answer. Raises `Unavailable` if the process ends or hangs instead."""
        assert self.process.stdin
        assert self.process.stdout
        watchdog = _start_timer(_ANSWER_TIMEOUT, self.process.kill)
        try:
            with suppress(OSError):
                self.process.stdin.write(line + b"\n")
                self.process.stdin.flush()
            if (answer := self.process.stdout.readline()).endswith(b"\n"):
                return bytes(answer)
            status = self.process.wait()
        finally:
            watchdog.cancel()
        self._errors.seek(0)
        raise Unavailable(
            msg(
                "The model for search by meaning stopped (%(cause)s). If it happens again, "
                "run “hermes-web model remove”, then “hermes-web model download”.",
                cause=stderr_tail(self._errors.read(), status),
            )
        )

    def end(self) -> None:
        self.process.kill()  # It only ever reads.
        with suppress(OSError):
            self._held.close()


class Embedder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._child: _Child | None = None
        self._idle: threading.Timer | None = None

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """Return a vector of length one for each text, in the form that `vectors` stores."""
        batches = (texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE))
        return [bytes.fromhex(vector) for batch in batches for vector in self._ask(texts=list(batch))]

    def nearest(
        self, folder: Path, query: str, kinds: Sequence[str], limit: int, among: Sequence[str] | None = None
    ) -> list[Near]:
        """Return up to `limit` texts of each kind from the vectors in `folder`, the nearest first."""
        found = self._ask(folder=str(folder), query=query, kinds=kinds, limit=limit, among=among)
        return sorted((Near(*near) for near in found), key=lambda near: -near.cosine)

    def stop(self) -> None:
        """End the child process. The next question starts a new one."""
        with self._lock:
            child, self._child = self._child, None
            if child:
                child.end()

    def _ask(self, **request: object) -> Any:
        with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                answer = json.loads(self._ensure_child().exchange(json.dumps(request).encode()))
            except BaseException:
                self.stop()  # An answer left unread would be taken for the next one.
                raise
            self._idle = _start_timer(IDLE_SECONDS, self.stop)
        if "refusal" in answer:
            raise Unreadable(msg("Search by meaning failed: %(cause)s", cause=answer["refusal"]))
        return answer["result"]

    def _ensure_child(self) -> _Child:
        if refusal := model.why_unavailable(self.folder):
            raise refusal
        if self._child and self._child.process.poll() is not None:
            self.stop()
        self._child = self._child or _Child(self.folder)
        return self._child


def shared(data_root: Path) -> Embedder:
    """Return the embedder of this data root, so that one process serves every profile."""
    return _for_folder(model.folder_in(data_root).resolve())


@cache
def _for_folder(folder: Path) -> Embedder:
    embedder = Embedder(folder)
    atexit.register(embedder.stop)
    return embedder


def _start_timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
