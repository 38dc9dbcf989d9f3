"""What `serve` and `demo` have in common."""

import threading
from collections.abc import Sequence

import click

from hermes_web.app import server
from hermes_web.app.site import Site
from hermes_web.app.wiring import Options
from hermes_web.cli import output
from hermes_web.cli.console import Callback, Console
from hermes_web.cli.options import WholeNumber
from hermes_web.cli.shared.signals import until_stopped
from hermes_web.pages import proxy, wsgi

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def address_options(callback: Callback) -> Callback:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    port = click.option(
        "--port", type=WholeNumber(0, 65535), default=8722, show_default=True, help="0 picks a free one."
    )
    no_open = click.option("--no-open", is_flag=True, help="Do not open a browser.")
    return host(port(no_open(callback)))


def serve(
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
    with until_stopped(), server.listen(host, port) as listener, Site(options, is_demo=is_demo) as site:
        app = wsgi.application(site, [host, *hosts])
        url = wsgi.launch_url(site, host, listener.getsockname()[1])
        if public:
            app, url = proxy.behind(app, public), public.launch_url(site.token)
        if host not in _LOOPBACK:
            output.warn(
                f"Other computers may reach {host}, and the token travels to it unencrypted. "
                "Let only a tunnel or a reverse proxy connect."
            )
        console.answer({"url": url, "home": str(options.home.path)}, [f"hermes-web is at {url}"], raw=True)
        if not no_open:
            threading.Thread(target=server.open_browser, args=(site, url), daemon=True).start()
        server.serve(app, listener)
