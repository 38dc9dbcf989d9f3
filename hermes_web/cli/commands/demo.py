"""`hermes-web demo`"""

from contextlib import ExitStack

import click

from hermes_web.app import site, wiring
from hermes_web.cli.console import Console, reads
from hermes_web.cli.shared import serving
from hermes_web.cli.shared.signals import until_stopped


@click.command("demo")
@serving.address_options
@reads
def command(console: Console, host: str, port: int, no_open: bool) -> None:
    """Try the dashboard on an invented home, which is deleted afterwards.

    \b
    Example: hermes-web demo --port 0
    """
    with until_stopped(), ExitStack() as cleanup:
        options = site.demo_options(
            cleanup, wiring.find_data_root(console.location.data_dir), wiring.fixed_token()
        )
        serving.serve(console, options, host, port, no_open=no_open, is_demo=True)
