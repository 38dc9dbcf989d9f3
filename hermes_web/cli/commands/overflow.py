"""The `memory overflow` commands."""

import click

from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.setup import overflow


@click.group("overflow", cls=LazyGroup)
def overflow_group() -> None:
    """Keep what does not fit in memory on a shelf, which is recalled when relevant."""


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
    counts = f"On the shelf: {found.shelved:,}. Waiting in the inbox: {found.undecided:,}."
    console.answer(found.as_json(), [str(found.message), counts, *(w.as_line() for w in found.warnings)])
