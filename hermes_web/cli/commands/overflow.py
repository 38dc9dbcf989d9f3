"""The `memory overflow` commands."""

import click

from hermes_web.cli import output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import tr
from hermes_web.setup import overflow


@click.group("overflow", cls=LazyGroup)
def overflow_group() -> None:
    """Keep what does not fit in memory on a shelf. The agent recalls it when relevant."""


@click.command("on")
@writes
def on(console: Console) -> None:
    """Switch overflow on. It installs the plugin if need be.

    \b
    Example: hermes-web memory overflow on
    """
    console.report(*overflow.switch(console.workspace, on=True, dry_run=console.dry_run), on=True)


@click.command("off")
@writes
def off(console: Console) -> None:
    """Switch overflow off. What is on the shelf stays, and is still recalled.

    \b
    Example: hermes-web memory overflow off
    """
    console.report(*overflow.switch(console.workspace, on=False, dry_run=console.dry_run), on=False)


@click.command("status")
@reads
def show_status(console: Console) -> None:
    """Say whether overflow is on, and what it holds.

    \b
    Example: hermes-web memory overflow status --json
    """
    found = overflow.status(console.workspace)
    counts = tr(
        "On the shelf: %(shelved)s. Waiting in the inbox: %(waiting)s.",
        shelved=f"{found.shelved:,}",
        waiting=f"{found.undecided:,}",
    )
    console.answer(found.as_json(), [found.message, counts, *map(output.finding_line, found.warnings)])
