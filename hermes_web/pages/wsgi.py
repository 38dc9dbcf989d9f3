"""A site as a WSGI application, and the address that opens it."""

import os
from collections.abc import Iterable, Sequence
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from hermes_web.app.site import Site
from hermes_web.pages.request import SITE_KEY

_EVERY_ADDRESS = ("0.0.0.0", "::", "")


def application(site: Site, hosts: Sequence[str] = ()) -> WSGIApplication:
    """Return the WSGI application. `hosts` are the names, besides loopback's, that it answers to."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "hermes_web.settings"
    django = get_wsgi_application()
    settings.ALLOWED_HOSTS += [_in_url(host) for host in hosts if host not in _EVERY_ADDRESS]

    def with_site(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return django({**environ, SITE_KEY: site}, start_response)

    return with_site


def launch_url(site: Site, host: str, port: int) -> str:
    """Return the address that signs a browser in."""
    address = "127.0.0.1" if host in _EVERY_ADDRESS else _in_url(host)
    return f"http://{address}:{port}/?token={quote(site.token)}"


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
