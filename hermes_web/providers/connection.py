"""Reaching a provider, so that whatever goes wrong with it becomes a refusal and holds up nothing else."""

import math
import pickle
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hermes_web.errors import Busy, Invalid, Refusal, Unavailable, Unreadable
from hermes_web.hermes import config, install
from hermes_web.message import msg
from hermes_web.stored.json_files import MALFORMED, StateFile
from hermes_web.workspace import Workspace
from memory.providers import catalog
from memory.providers.base import Provider, ProviderError
from memory.providers.settings import Settings

BREAKER_FORMAT = 1
MAX_FAILURES = 5
PAUSE_SECONDS = 120
MAX_SCOPE = 200
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
# The server has few threads, and a slow provider must not come to hold them all.
_SLOTS = threading.BoundedSemaphore(4)


class NoProvider(Refusal):
    """Hermes uses its built-in memory alone."""

    code = "no_provider"

    def __init__(self) -> None:
        super().__init__(msg("No provider is active. Set one up first."))


class Paused(Unavailable):
    """The circuit breaker is open."""

    def __init__(self, title: str, seconds: int) -> None:
        text = msg(
            "%(name)s failed %(failures)s times in a row, so it is left alone. Try again in %(seconds)s s.",
            name=title,
            failures=MAX_FAILURES,
            seconds=seconds,
        )
        super().__init__(text, retry_in=seconds)


@dataclass(frozen=True)
class Breaker:
    """Leaves a failing provider alone for a while.

    The count is a file, so commands and the server share it.
    """

    file: StateFile
    key: str
    """The count starts again with another provider or address."""

    def read(self) -> tuple[int, int]:
        """Return the failures in a row, and the seconds until the next try is let through."""
        with suppress(OSError, *MALFORMED):
            stored = self.file.read()
            if stored["key"] == self.key:
                failures, age = int(stored["failures"]), now() - stored["time"]
                is_open = failures >= MAX_FAILURES and 0 <= age < PAUSE_SECONDS
                return failures, math.ceil(PAUSE_SECONDS - age) if is_open else 0
        return 0, 0

    def fail(self) -> None:
        with suppress(OSError), self.file.lock():
            self.file.write({"key": self.key, "failures": self.read()[0] + 1, "time": now()})

    def reset(self) -> None:
        with suppress(OSError):
            self.file.delete()


def now() -> float:
    return time.time()


def active_name(workspace: Workspace) -> str:
    """Return the value of `memory.provider`, which is empty if Hermes uses its built-in memory alone."""
    return str(config.read(workspace.home).get("memory.provider") or "").strip()


def active_title(workspace: Workspace) -> str:
    """Return the active provider's name as pages show it, or an empty text."""
    name = active_name(workspace)
    return catalog.KINDS[name].title if name in catalog.KINDS else name


def settings_of(workspace: Workspace) -> Settings:
    return Settings(workspace.home, install.find_command(workspace.home))


def configured(workspace: Workspace, scope: str = "", name: str = "") -> Provider:
    """Return the adapter of the active provider, or of the one named, without contacting it."""
    if not (name := name or active_name(workspace)):
        problem = config.read(workspace.home).problem
        raise Unreadable(problem) if problem else NoProvider()
    return adapter(catalog.find(name), settings_of(workspace), scope.strip())


def adapter(kind: catalog.Kind, settings: Settings, scope: str = "") -> Provider:
    """Validate the scope, and create the kind's adapter."""
    if scope and not kind.scope:
        raise Invalid(msg("%(name)s has only one space. Leave out --scope.", name=kind.title))
    if len(scope) > MAX_SCOPE or not scope.isprintable():
        raise Invalid(msg("That name of a space is too long or has a stray character. Type it again."))
    with reading_settings(kind.title):
        return kind.open(settings, scope)


@contextmanager
def reading_settings(title: str) -> Iterator[None]:
    """Turn the errors that a misshapen setting causes into a refusal."""
    try:
        yield
    except _SHAPE_ERRORS as error:
        text = msg("A setting of %(name)s has the wrong form. Run: hermes memory setup", name=title)
        raise Unreadable(text) from error


def breaker_of(workspace: Workspace, provider: Provider) -> Breaker:
    file = StateFile(workspace.folder / "provider-breaker.json", BREAKER_FORMAT)
    return Breaker(file, f"{provider.name} {provider.address}")


@contextmanager
def connected(workspace: Workspace, scope: str = "", name: str = "") -> Iterator[Provider]:
    """Yield the provider behind its breaker, which counts the whole block as one success or failure."""
    provider = configured(workspace, scope, name)
    breaker = breaker_of(workspace, provider)
    failures, pause = breaker.read()
    if pause:
        raise Paused(provider.title, pause)
    try:
        with using(provider):
            yield provider
    except ProviderError:
        breaker.fail()
        raise
    if failures:
        breaker.reset()


@contextmanager
def using(provider: Provider) -> Iterator[None]:
    """Limit concurrent calls, turn the provider's errors into `ProviderError`, and close it after.

    This passes the breaker by, so that a set-up can be tried while the provider is paused.
    """
    name = provider.title
    if not _SLOTS.acquire(blocking=False):
        raise Busy(msg("%(name)s is still working on earlier requests. Try again shortly.", name=name))
    try:
        with provider.opened:
            yield
    except (sqlite3.Error, OSError, pickle.UnpicklingError, EOFError) as error:
        text = msg(
            "The files of %(name)s cannot be used: %(cause)s. Check %(address)s.",
            name=name,
            cause=str(error),
            address=provider.address,
        )
        raise ProviderError(text) from error
    except _SHAPE_ERRORS as error:
        text = msg(
            "%(address)s does not answer as %(name)s should. Check the address and its version.",
            name=name,
            address=provider.address,
        )
        raise ProviderError(text) from error
    finally:
        _SLOTS.release()
