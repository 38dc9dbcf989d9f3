import os
import socket

import pytest

from memory.providers import server
from tests.providers import stand_ins
from tests.providers.homes import activate

# These need gigabytes of other programs. `make test-providers` names the folder.
collect_ignore = ["servers"]

_PREFIXES = ("HINDSIGHT", "MEM0", "HONCHO", "OPENVIKING", "RETAINDB", "SUPERMEMORY", "BRV")


@pytest.fixture(autouse=True)
def _nothing_from_outside(tmp_path, monkeypatch):
    """No key, file or Hermes of whoever runs the tests is used, and no request leaves loopback."""
    for name in list(os.environ):
        if name.startswith(_PREFIXES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", os.defpath)
    exchange = server.Server._exchange

    def checked(self, *arguments):
        assert self.address.startswith("http://127.0.0.1:")
        return exchange(self, *arguments)

    monkeypatch.setattr(server.Server, "_exchange", checked)


@pytest.fixture
def mem0(home):
    """The active provider, for tests in which any server will do."""
    with stand_ins.Mem0Server() as running:
        activate(home, "mem0", {"MEM0_API_KEY": stand_ins.KEY}, {"mem0.json": {"host": running.url}})
        yield running


@pytest.fixture
def faraway(mem0, monkeypatch):
    """The same server, taken to be on another machine."""
    monkeypatch.setattr(server, "is_loopback", lambda url: False)
    return mem0


@pytest.fixture
def closed_address():
    """A port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
