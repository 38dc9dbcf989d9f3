"""The base of the adapters that speak HTTP."""

import ipaddress
import json
import re
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from hermes_web.errors import Invalid
from hermes_web.message import Message, msg
from hermes_web.text import secrets
from memory.providers.base import SLOW_TIMEOUT, Provider, ProviderError
from memory.providers.settings import Json

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 32 * 1024 * 1024
_ADDRESS_SETTING = re.compile(r"(?:base|api|server)?[_-]?(?:url|endpoint|host)", re.IGNORECASE)
_CLOUD_MODES = ("cloud", "platform", "production")


class HttpError(ProviderError):
    """The server answered with an error."""

    def __init__(self, message: Message, status: int) -> None:
        super().__init__(message, status=status)
        self.status = status


class Server(Provider):
    """A provider behind an HTTP API."""

    needs_key = False
    cloud_domain = ""
    """The vendor's own, if its cloud is where an unset address leads."""
    _key = ""
    _doubt = ""

    def locate(self, url: object, key: object, *sections: Json) -> None:
        """Set the server's address and API key. `sections` are the parts of its JSON file that apply."""
        self._url, self._key = str(url).strip().rstrip("/"), str(key or "").strip()
        self.address, self.is_local = without_login(self._url), is_loopback(self._url)
        if self._is_cloud(self._url):
            found = self.settings.everything_about(self.name, *sections)
            self._doubt = next((name for name, value in found if self._suggests_own_server(name, value)), "")

    def _is_cloud(self, url: str) -> bool:
        domain = rf"(?i)(?:https?://)?(?:[\w-]+\.)*{re.escape(self.cloud_domain)}(?:[:/]|\Z)"
        return bool(self.cloud_domain and re.match(domain, url.strip()))

    def _suggests_own_server(self, name: object, value: object) -> bool:
        """Judge a setting by its name's shape, since each Hermes release reads the address in more places."""
        name = str(name).lower().removeprefix(f"{self.name}_")
        if not (isinstance(value, str) and value.strip()):
            return False
        if name in ("mode", "environment"):
            return value.strip().lower() not in _CLOUD_MODES
        return bool(_ADDRESS_SETTING.fullmatch(name)) and not self._is_cloud(value)

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def problems(self) -> list[Message]:
        if self._doubt:
            return [
                msg(
                    "Is %(name)s on your own server? Its address leads to its cloud, but the setting "
                    "%(setting)s says otherwise, so nothing was sent. Set it up with your server's address, "
                    "or remove that setting to use the cloud.",
                    name=self.title,
                    setting=self._doubt,
                )
            ]
        if self.needs_key and not self._key:
            return [msg("%(name)s needs an API key. Set it up with one.", name=self.title)]
        if not all(value.isascii() and value.isprintable() for value in self.headers().values()):
            return [
                msg("The key or the space of %(name)s has a stray character. Set it again.", name=self.title)
            ]
        return []

    def call(self, method: str, path: str, body: object = None, *, slow: bool = False, **query: Any) -> Any:
        """Send a request and return the parsed reply.

        It is never retried: a write that timed out may have arrived.
        """
        import httpx

        if problems := self.problems():
            raise Invalid(problems[0])
        seconds = SLOW_TIMEOUT if slow else self.timeout
        try:
            status, data = self._exchange(method, path, body, query, seconds)
        except (httpx.TimeoutException, TimeoutError):
            raise timeout_error(self.title, seconds) from None
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, UnicodeError) as error:
            text = msg(
                "%(name)s cannot be reached at %(address)s (%(cause)s). Check that it is running.",
                name=self.title,
                address=self.address,
                cause=self._safe_excerpt(str(error)),
            )
            raise ProviderError(text) from None
        if not 200 <= status < 300:
            raise HttpError(self._rejection(status, data), status)
        return json.loads(data or b"{}")

    def call_or_none(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """Like `call`, but return None for a 404."""
        try:
            return self.call(method, path, body, **query)
        except HttpError as rejected:
            if rejected.status != 404:
                raise
            return None

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        # A proxy from the environment must not see what is meant for this machine.
        return self.opened.enter_context(
            httpx.Client(trust_env=not self.is_local, verify=self._url.lower().startswith("https"))
        )

    def _exchange(
        self, method: str, path: str, body: object, query: Mapping[str, Any], seconds: float
    ) -> tuple[int, bytes]:
        deadline, data = time.monotonic() + seconds, bytearray()
        with self._client.stream(
            method, self._url + path, json=body, params=query, headers=self.headers(), timeout=seconds
        ) as reply:
            for piece in reply.iter_bytes():
                data += piece
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(data) > MAX_REPLY_BYTES:
                    raise ValueError("The reply is too large.")
            return reply.status_code, bytes(data)

    def _rejection(self, status: int, data: bytes) -> Message:
        if status in (401, 403):
            return msg("%(name)s did not accept the key. Set it up with a valid one.", name=self.title)
        return msg(
            "%(name)s answered with error %(status)s: %(cause)s. Check its address and its log.",
            name=self.title,
            status=status,
            cause=self._safe_excerpt(data[:4000].decode(errors="replace")),
        )

    def _safe_excerpt(self, text: str) -> str:
        """Return the start of an error text, masked, since a server may echo the key."""
        text = text.replace(self._key, "…") if self._key else text
        return " ".join(secrets.mask(text).split())[:200].rstrip(".") or "-"


def timeout_error(title: str, seconds: float) -> ProviderError:
    """Return the error for a timeout."""
    return ProviderError(
        msg(
            "%(name)s did not answer within %(seconds)s s. Try again later.",
            name=title,
            seconds=f"{seconds:g}",
        )
    )


def quote_segment(value: str) -> str:
    """Escape a value so that it stays one part of a URL's path, even if it is `..`."""
    return quote(value, safe="").replace(".", "%2E") if not value.strip(".") else quote(value, safe="")


def without_login(url: str) -> str:
    """Return the URL without user, password and query. Refuse what is not a web address."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Invalid(msg("The provider's address must look like http://localhost:8888. Set it again."))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
