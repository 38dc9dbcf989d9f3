"""`hermes-web serve`"""

import click

from hermes_web.cli import serving
from hermes_web.cli.console import Console, reads


@click.command("serve")
@serving.address_options
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Another name that browsers use for this server.",
)
@reads
def command(console: Console, host: str, port: int, no_open: bool, hosts: tuple[str, ...]) -> None:
    """Open the dashboard, and record every change while it runs."""
    serving.serve(console, console.options, host, port, no_open=no_open, hosts=hosts)
