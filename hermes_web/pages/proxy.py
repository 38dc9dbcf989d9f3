"""Serving behind a reverse proxy. The user names its address, so no forwarded header has to be believed."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings

from hermes_web.errors import Invalid
from hermes_web.message import msg

_URL = re.compile(r"(https?)://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


@dataclass(frozen=True)
class PublicUrl:
    """The address under which a reverse proxy offers the dashboard."""

    scheme: str
    host: str
    port: str

    @classmethod
    def parse(cls, url: str) -> "PublicUrl":
        if not (found := _URL.fullmatch(url.strip().lower())):
            raise Invalid(
                msg(
                    "“%(url)s” cannot be the public address. Give a scheme and a host name without a path, "
                    "such as https://hermes.example.org.",
                    url=url,
                )
            )
        return cls(found[1], found[2], found[3] or _DEFAULT_PORTS[found[1]])

    @property
    def address(self) -> str:
        """The host and port as a browser writes them."""
        return self.host if self.port == _DEFAULT_PORTS[self.scheme] else f"{self.host}:{self.port}"

    def launch_url(self, token: str) -> str:
        return f"{self.scheme}://{self.address}/?token={quote(token)}"


def behind_proxy(app: WSGIApplication, public: PublicUrl) -> WSGIApplication:
    """Wrap the app so that requests for the public name count as made to that address, and no others."""
    settings.ALLOWED_HOSTS += [public.host]
    # For a proxy that does not pass the Host header on.
    settings.CSRF_TRUSTED_ORIGINS = [f"{public.scheme}://{public.address}"]

    def proxied(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("HTTP_HOST", "").lower() not in (public.host, f"{public.host}:{public.port}"):
            return app(environ, start_response)
        environ = {**environ, "HTTP_HOST": public.address, "wsgi.url_scheme": public.scheme}
        return app(environ, _securing_cookies(start_response) if public.scheme == "https" else start_response)

    return proxied


def _securing_cookies(start_response: StartResponse) -> StartResponse:
    def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Callable[[bytes], object]:
        marked = [(name, f"{value}; Secure" if name == "Set-Cookie" else value) for name, value in headers]
        return start_response(status, marked, exc_info)

    return start
