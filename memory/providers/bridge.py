"""Running `bridge_script` in Hermes's interpreter, whose libraries match the data."""

import json
import queue
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, cast

from hermes_web.errors import Unavailable
from hermes_web.hermes import install
from hermes_web.message import msg
from hermes_web.text import secrets
from memory.providers.base import SLOW_TIMEOUT, ProviderError
from memory.providers.server import timeout_error
from memory.providers.settings import Settings

_NO_NETWORK_ENV = {
    "MEM0_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HERMES_DISABLE_LAZY_INSTALLS": "1",
}


class HermesNotFound(Unavailable):
    """Hermes's interpreter, or a library in it, is missing."""

    def __init__(self, title: str) -> None:
        super().__init__(
            msg(
                "This needs Hermes's own copy of %(name)s. Put the hermes command on the PATH, "
                "and let it start with this provider once.",
                name=title,
            )
        )


class Bridge:
    """One process for any number of requests, each a line of JSON."""

    def __init__(self, title: str, settings: Settings, store: str) -> None:
        self._title = title
        if not (python := install.find_python(settings.home, settings.hermes)):
            raise HermesNotFound(title)
        # Importing Hermes can create folders in its home, so it gets an empty one.
        self._scratch = tempfile.TemporaryDirectory(prefix="hermes-web-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            # Without -P, our adapter mem0.py would hide the library of that name.
            [python.executable, "-P", Path(__file__).with_name("bridge_script.py"), store],
            env=settings.environment
            | python.environment
            | _NO_NETWORK_ENV
            | {"HERMES_HOME": self._scratch.name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read_replies, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            self._requests.close()
            self._process.wait(10)
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()

    def ask(self, function: str, seconds: float = SLOW_TIMEOUT, /, **arguments: object) -> Any:
        """Call a method of the store in the other process, and return its result."""
        with suppress(OSError):  # If it has ended, its silence says so below.
            self._requests.write(json.dumps([function, arguments]).encode() + b"\n")
            self._requests.flush()
        try:
            reply = json.loads(self._replies.get(timeout=seconds))
        except queue.Empty:
            self._process.kill()
            raise timeout_error(self._title, seconds) from None
        if reply.get("missing"):
            raise HermesNotFound(self._title)
        if "result" not in reply:
            cause = secrets.mask(reply.get("error", "-"))[:200].rstrip(".")
            raise ProviderError(
                msg("%(name)s failed: %(cause)s. Check its settings.", name=self._title, cause=cause)
            )
        return reply["result"]

    def _read_replies(self) -> None:
        with cast(IO[bytes], self._process.stdout) as lines:
            for line in lines:
                self._replies.put(line)
        self._replies.put(b"{}")
