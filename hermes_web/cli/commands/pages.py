"""The commands that serve the dashboard: `serve` and `demo`."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import click

from hermes_web.app import server, site, wiring
from hermes_web.app.heap import HeapTrimmer, loading_modules
from hermes_web.app.site import Site, all_workers
from hermes_web.app.wiring import Options
from hermes_web.cli import output
from hermes_web.cli.console import Callback, Console, reads, until_stopped
from hermes_web.cli.language import tr
from hermes_web.cli.options import WholeNumber
from hermes_web.jobs import running
from hermes_web.pages import proxy, wsgi

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEAD_START = 2.0
"""Seconds that the first page has before the workers, other than recording, compete with it."""


def _address_options(callback: Callback) -> Callback:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    port = click.option(
        "--port", type=WholeNumber(0, 65535), default=8722, show_default=True, help="0 picks a free one."
    )
    no_open = click.option("--no-open", is_flag=True, help="Do not open a browser.")
    return host(port(no_open(callback)))


@click.command("serve")
@_address_options
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Another name that browsers use for this server.",
)
@click.option(
    "--public-url",
    metavar="URL",
    help="The address of a reverse proxy in front of this server, such as https://hermes.example.org.",
)
@reads
def serve_command(
    console: Console, host: str, port: int, no_open: bool, hosts: tuple[str, ...], public_url: str | None
) -> None:
    """Open the dashboard, and record every change in every profile while it runs.

    \b
    Example: hermes-web serve --port 9000 --no-open
    """
    public = proxy.PublicUrl.parse(public_url) if public_url else None
    _serve(console, console.options, host, port, no_open=no_open, hosts=hosts, public=public)


@click.command("demo")
@_address_options
@reads
def demo_command(console: Console, host: str, port: int, no_open: bool) -> None:
    """Try the dashboard on an invented home, which is deleted afterwards.

    \b
    Example: hermes-web demo --port 0
    """
    with until_stopped(), ExitStack() as cleanup:
        options = site.demo_options(
            cleanup, wiring.find_data_root(console.location.data_dir), wiring.fixed_token()
        )
        _serve(console, options, host, port, no_open=no_open, is_demo=True)


def _serve(
    console: Console,
    options: Options,
    host: str,
    port: int,
    *,
    no_open: bool,
    is_demo: bool = False,
    hosts: Sequence[str] = (),
    public: proxy.PublicUrl | None = None,
) -> None:
    """Print the dashboard's address, and serve it until the process is stopped."""
    workers = partial(all_workers, not_before=time.monotonic() + _HEAD_START)
    with (
        until_stopped(),
        running([HeapTrimmer()]),
        server.listen(host, port) as listener,
        Site(options, is_demo=is_demo, workers=workers) as site,
    ):
        bound = listener.getsockname()[1]
        url = public.launch_url(site.token) if public else wsgi.launch_url(site, host, bound)
        if not no_open:  # The browser starts while the pages load, and its request waits at the socket.
            threading.Thread(target=server.open_browser, args=(site, url), daemon=True).start()
        with loading_modules():
            app = wsgi.application(site, [host, *hosts])
        if public:
            app = proxy.behind_proxy(app, public)
        if host not in _LOOPBACK:
            output.warn(
                tr(
                    "Other computers may reach %(host)s, and the token travels to it unencrypted. "
                    "Let only a tunnel or a reverse proxy connect.",
                    host=host,
                )
            )
        console.answer(
            {"url": url, "home": str(options.home.path)}, [tr("hermes-web is at %(url)s", url=url)], raw=True
        )
        server.serve(app, listener)
