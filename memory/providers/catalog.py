"""The eight providers side by side, and the way to each one's adapter."""

from collections.abc import Callable
from dataclasses import dataclass

from hermes_web.errors import NotFound
from hermes_web.message import Message, msg
from memory.providers import mem0
from memory.providers.base import Ability, Provider
from memory.providers.byterover import ByteRover
from memory.providers.hindsight import Hindsight
from memory.providers.holographic import Holographic
from memory.providers.honcho import Honcho
from memory.providers.mem0 import Mem0Library
from memory.providers.openviking import OpenViking
from memory.providers.retaindb import RetainDB
from memory.providers.settings import Changes, Choice, Settings
from memory.providers.supermemory import Supermemory

MODES = {"cloud": msg("Its cloud"), "server": msg("Your own server"), "local": msg("Inside Hermes")}
RECALLS = {
    "hybrid": msg("Every turn, and when the agent asks"),
    "context": msg("Every turn only"),
    "tools": msg("Only when the agent asks"),
}
_SERVER = ("address", "key", "scope")
_EVERY_TURN = msg("Every conversation, unless it runs on this machine with a local model.")


@dataclass(frozen=True)
class Kind:
    """One provider: how to open and configure it, and what the comparison page says about it."""

    name: str
    title: str
    abilities: tuple[Ability, ...]
    open: Callable[[Settings, str], Provider]
    changes: Callable[[Settings, Choice], Changes]
    runs: Message
    sends: Message
    """What leaves the machine once Hermes uses it."""
    needs: Message
    scope: Message | None = None
    fields: tuple[str, ...] = _SERVER
    modes: tuple[str, ...] = ()
    recalls: tuple[str, ...] = ()
    warning: Message | None = None
    """What Hermes does at its next start."""


def _open_mem0(settings: Settings, scope: str) -> Provider:
    config = mem0.configuration(settings)
    if config.get("mode") == "oss":
        return Mem0Library(settings, scope)
    return (mem0.Mem0SelfHosted if config.get("host") else mem0.Mem0Platform)(settings, scope)


def _adapter_fields(
    adapter: type[Provider],
) -> tuple[
    str, str, tuple[Ability, ...], Callable[[Settings, str], Provider], Callable[[Settings, Choice], Changes]
]:
    return adapter.name, adapter.title, adapter.abilities, adapter, adapter.changes


_ALL = (
    Kind(
        *_adapter_fields(Holographic),
        runs=msg("On this machine, in one file."),
        sends=msg("Nothing."),
        needs=msg("Nothing but its Hermes plugin."),
        fields=(),
    ),
    Kind(
        *_adapter_fields(Hindsight),
        runs=msg("In its cloud, on your own server or inside Hermes."),
        sends=_EVERY_TURN,
        needs=msg("An API key, or a server with PostgreSQL and a model."),
        scope=msg("Bank"),
        modes=tuple(MODES),
        recalls=tuple(RECALLS),
    ),
    Kind(
        "mem0",
        "Mem0",
        mem0.Mem0Platform.abilities,
        _open_mem0,
        mem0.changes,
        runs=msg("In its cloud, on your own server or inside Hermes."),
        sends=_EVERY_TURN,
        needs=msg("An API key, a server, or a model and an embedder."),
        scope=msg("User"),
        modes=tuple(MODES),
    ),
    Kind(
        *_adapter_fields(Honcho),
        runs=msg("In its cloud or on your own server."),
        sends=msg(
            "Every conversation, MEMORY.md, USER.md and SOUL.md, unless all of it runs on this machine."
        ),
        needs=msg("An API key, or a server with PostgreSQL and a model."),
        scope=msg("Workspace/peer"),
        modes=("cloud", "server"),
        recalls=tuple(RECALLS),
        warning=msg("At its next start, Hermes sends MEMORY.md, USER.md and SOUL.md to Honcho."),
    ),
    Kind(
        *_adapter_fields(OpenViking),
        runs=msg("In its cloud or on your own server."),
        sends=_EVERY_TURN,
        needs=msg("A server with a model and an embedder."),
        scope=msg("User/agent"),
    ),
    Kind(
        *_adapter_fields(ByteRover),
        runs=msg("On this machine, in Markdown files."),
        sends=msg("Every conversation, to the model that it curates with."),
        needs=msg("The brv command and a model."),
        fields=("key",),
    ),
    Kind(
        *_adapter_fields(RetainDB),
        runs=msg("In its cloud or on your own server."),
        sends=msg("Every conversation and SOUL.md, unless all of it runs on this machine."),
        needs=msg("An API key."),
        scope=msg("Project/user"),
        warning=msg("At its next start, Hermes sends SOUL.md to RetainDB."),
    ),
    Kind(
        *_adapter_fields(Supermemory),
        runs=msg("In its cloud or on your own server."),
        sends=_EVERY_TURN,
        needs=msg("An API key."),
        scope=msg("Container tag"),
        recalls=("hybrid", "tools"),
    ),
)
KINDS = {kind.name: kind for kind in _ALL}


def find(name: str) -> Kind:
    if name.lower() not in KINDS:
        raise NotFound(
            msg(
                "hermes-web knows no provider “%(name)s”. It knows: %(names)s.",
                name=name,
                names=", ".join(KINDS),
            )
        )
    return KINDS[name.lower()]
