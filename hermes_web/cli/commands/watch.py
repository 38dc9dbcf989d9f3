"""`hermes-web watch`"""

import time

import click

from hermes_web.cli.console import Console, reads
from hermes_web.cli.signals import until_stopped
from hermes_web.site import Site


@click.command("watch")
@reads
def command(console: Console) -> None:
    """Record every change, without the dashboard."""
    with until_stopped(), Site(console.options):
        home = str(console.options.home.path)
        console.answer({"home": home}, [f"Recording changes to {home}. Press Ctrl+C to stop."])
        while True:
            time.sleep(3600)
