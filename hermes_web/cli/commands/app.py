"""The `watch` command. It is apart from `serve`, so that a recorder never loads Django."""

import time

import click

from hermes_web.app.heap import HeapTrimmer
from hermes_web.app.site import Site
from hermes_web.cli.console import Console, reads, until_stopped
from hermes_web.cli.language import tr
from hermes_web.jobs import running


@click.command("watch")
@reads
def watch_command(console: Console) -> None:
    """Record every change in every profile, without the dashboard.

    \b
    Example: hermes-web watch
    """
    with until_stopped(), running([HeapTrimmer()]), Site(console.options):
        home = console.options.home
        line = tr("Recording changes to %(home)s and its profiles. Press Ctrl+C to stop.", home=home.root)
        console.answer({"home": str(home.path), "profiles": home.profiles()}, [line])
        while True:
            time.sleep(3600)
