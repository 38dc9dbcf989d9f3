"""The makers' own clients, through Hermes's plugins, against the stand-ins that our adapters use."""

from memory.providers import mem0
from tests.providers import stand_ins
from tests.providers.homes import OURS, THEIRS, activate, plugin, round_trip, texts
from tests.providers.loopback import route
from tests.providers.stand_ins import KEY


def test_mem0s_platform_is_shared_with_hermes(cli, home, programs, monkeypatch):
    with stand_ins.Mem0Platform() as server:
        monkeypatch.setattr(mem0, "PLATFORM", server.url)
        activate(home, "mem0", {"MEM0_API_KEY": KEY})
        # Hermes has no setting for this address.
        client = f"functools.partial(mem0.MemoryClient, host={server.url!r})"
        prelude = f"import functools, mem0; mem0.MemoryClient = {client}"
        how = {"programs": programs, "prelude": prelude}
        round_trip(
            cli,
            lambda text: plugin(home, "mem0", ("mem0_add", {"content": text}), **how),
            lambda words: plugin(home, "mem0", ("mem0_search", {"query": words}), **how),
        )


class SupermemoryForHermes(stand_ins.Supermemory):
    """With the one older route through which Hermes 0.19 stores a text."""

    @route("POST", "/v3/documents")
    def add_by_tag(self, call):
        return self.add(call, *call.body["containerTags"])


def test_hermess_container_tag_is_our_namespace(cli, home, programs):
    with SupermemoryForHermes() as server:
        cli("provider", "setup", "supermemory", "--address", server.url, "--key-stdin", stdin=KEY)
        plugin(home, "supermemory", ("supermemory_store", {"content": THEIRS}), programs=programs)
        cli("provider", "add", OURS)
        assert texts(cli) == sorted([OURS, THEIRS])
