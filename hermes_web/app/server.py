"""Serving a site with waitress."""

import os
import socket
import webbrowser
from contextlib import suppress
from html import escape
from wsgiref.types import WSGIApplication

from waitress.server import create_server

from hermes_web.app.site import Site
from hermes_web.errors import Unavailable
from hermes_web.fs import replace_file
from hermes_web.message import msg

MAX_REQUEST_BYTES = 64 * 1024 * 1024


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket. Raises `Unavailable` if the address cannot be had."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            msg(
                "Cannot listen on %(host)s, port %(port)s: %(cause)s. If hermes-web is already running, "
                "use that one; otherwise choose another --port.",
                host=host,
                port=port,
                cause=os.strerror(error.errno) if error.errno and error.errno > 0 else str(error),
            )
        ) from error


def serve(app: WSGIApplication, listener: socket.socket) -> None:
    """Serve the application until Ctrl+C."""
    create_server(
        app, sockets=[listener], threads=8, ident="hermes-web", max_request_body_size=MAX_REQUEST_BYTES
    ).run()


def open_browser(site: Site, url: str) -> None:
    """Open the address through a private file, as every user can read a browser's command line."""
    page = site.default.folder / "open.html"
    with suppress(OSError, webbrowser.Error):
        replace_file(
            page, f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(url)}">'.encode()
        )
        webbrowser.open(page.as_uri())
