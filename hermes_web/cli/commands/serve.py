"""`hermes-web serve`"""

import click

from hermes_web.cli.console import Console, reads
from hermes_web.cli.shared import serving
from hermes_web.pages import proxy


@click.command("serve")
@serving.address_options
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
def command(
    console: Console, host: str, port: int, no_open: bool, hosts: tuple[str, ...], public_url: str | None
) -> None:
    """Open the dashboard, and record every change in every profile while it runs.

    \b
    Example: hermes-web serve --port 9000 --no-open
    """
    public = proxy.PublicUrl.parse(public_url) if public_url else None
    serving.serve(console, console.options, host, port, no_open=no_open, hosts=hosts, public=public)
