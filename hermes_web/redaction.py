"""The one redactor. It hides secrets by their shape, and every value that is known to be one in this home.

Code with a workspace calls `workspace.redactor`. Each front also runs its work inside `Redactor.active`, so
that the pure functions that cut, compare and highlight text hide the same values before they do so.
"""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hermes_web.errors import Refusal
from hermes_web.gauge import Gauge
from hermes_web.hermes import credentials
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.text.secrets import KnownSecrets, Secret

Mask = Callable[[str], str]
_SHORTEST_KEY = 8
_PLAIN_KEY = re.compile("[a-z_]*")
ID_KEYS = ("key", "token")
"""In our own JSON these name an item or a preview, so they say nothing about their value."""


class Redactor:
    """`found_elsewhere` returns the values that the rules find anywhere in the home, each with its kind.

    Given True, it refuses if some may be missing.
    """

    def __init__(self, home: Home, found_elsewhere: Callable[[bool], Mapping[str, str]]) -> None:
        self.reading = Gauge(msg("Looking for secrets to hide"))
        self._home = home
        self._found_elsewhere = found_elsewhere
        self._lock = threading.RLock()
        self._states: list[tuple[int, ...] | None] = []
        self._credentials: dict[Path, dict[str, str]] = {}
        self._known = KnownSecrets({})

    def mask(self, text: str, *, personal: bool = False) -> str:
        """Return the text with dots for each secret, and with `personal` for each personal detail too."""
        return secrets.replace(text, found) if (found := self.find(text, personal=personal)) else text

    def find(self, text: str, *, personal: bool = False) -> list[Secret]:
        """Return the secrets in the text, in order."""
        active = secrets.ACTIVE.get()
        if active and active.owner is self:
            return secrets.find_all(text, personal=personal)
        with self.active():
            return secrets.find_all(text, personal=personal)

    def require_credentials(self) -> None:
        """Refuse if `.env`, or conversations that may name a secret, cannot be read.

        Pages go on with the values that are known; what is passed on may not.
        """
        credentials.values_in(self._home.path / ".env")
        Context().run(self._found_elsewhere, True)

    def for_sending(self, *keys: str) -> Mask:
        """Return a mask for text that leaves the machine, which also hides `keys`. Raises `Unreadable`."""
        self.require_credentials()
        known = KnownSecrets(
            {**self.known().kinds, **{k: "api_key" for k in keys if len(k) >= _SHORTEST_KEY}}
        )
        return lambda text: secrets.replace(text, secrets.merge([*secrets.find(text), *known.find(text)]))

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make `text.secrets.mask` hide this home's values. They are looked up once, when first needed."""
        token = secrets.ACTIVE.set(secrets.ActiveRedactor(self, cache(lambda: self.known().find)))
        try:
            yield
        finally:
            secrets.ACTIVE.reset(token)

    def known(self) -> KnownSecrets:
        """Return the values that are secrets in this home now."""
        # With no redactor active, it cannot call this again.
        found = Context().run(self._found_elsewhere, False)
        with self._lock:
            stores = credentials.files(self._home)
            if (states := [*map(file_state, stores)]) != self._states:
                # A store that is unreadable or half saved keeps what it gave last.
                self._credentials = {
                    file: _read_credentials(file) or self._credentials.get(file, {})
                    for file, state in zip(stores, states, strict=True)
                    if state
                }
                self._states = states
            stored = {value: kind for kinds in self._credentials.values() for value, kind in kinds.items()}
            if (kinds := {**found, **stored}) != self._known.kinds:
                self._known = KnownSecrets(kinds)
            return self._known


def mask_json(value: Any, mask: Mask, ids: Collection[str] = ID_KEYS, key: str = "") -> Any:
    """Mask every text in a JSON value, each read after its key, since `password` gives its value away."""

    @lru_cache(maxsize=None, typed=True)
    def masked_key(name: Any) -> Any:
        return name if _PLAIN_KEY.fullmatch(str(name)) else mask(str(name))

    @cache  # The rows of a list repeat many of their values.
    def masked_text(text: str, key: str) -> str:
        label = "" if key in ids else key.replace(":", " ")
        _, separator, masked = mask(f"{label}: {text}").partition(": ")
        return masked if separator else mask(text)

    def masked_value(value: Any, key: str) -> Any:
        if isinstance(value, str):
            return masked_text(value, key)
        if isinstance(value, dict):
            return {masked_key(name): masked_value(item, str(name)) for name, item in value.items()}
        return [masked_value(item, key) for item in value] if isinstance(value, list | tuple) else value

    return masked_value(value, key)


def file_state(file: Path) -> tuple[int, ...] | None:
    """Return what differs whenever the file has changed, or None if it is missing."""
    try:
        state = file.stat()
    except OSError:
        return None
    return state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _read_credentials(store: Path) -> dict[str, str]:
    """Return the store's values with their kinds, or none if it cannot be read."""
    with suppress(Refusal):
        named = credentials.values_in(store)
        return {value: "password" if "PASS" in name.upper() else "api_key" for value, name in named.items()}
    return {}
