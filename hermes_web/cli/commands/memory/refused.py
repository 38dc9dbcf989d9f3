"""The `memory` commands for what the agent could not save."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import reveal_option
from hermes_web.upkeep.tidy import refused
from hermes_web.upkeep.tidy.refused import RefusedWrite
from memory import stores


@click.command("refused")
@reveal_option
@reads
def list_refused(console: Console, reveal: bool) -> None:
    """List what the agent could not save because memory was full.

    \b
    Example: hermes-web memory refused
    """
    found = refused.find(console.workspace)
    console.answer({"refused": [write.as_json() for write in found]}, _listing(found, reveal))


@click.command("add-refused")
@click.argument("write", metavar="ID")
@click.option("--to", metavar="STORE", help="Another file than the agent chose, such as archive.")
@writes
def add_refused(console: Console, write: str, to: str | None) -> None:
    """Save a write from `memory refused` now.

    \b
    Example: hermes-web memory add-refused 7c40e1d2b9a3
    """
    workspace = console.workspace
    plan = refused.add(workspace, write, stores.find(workspace.home, to) if to else None)
    console.apply(plan)


def _listing(found: Sequence[RefusedWrite], reveal: bool) -> Iterator[str]:
    for write in found:
        room = f"needs {write.lacks} more characters" if write.lacks else "fits now"
        heading = f"{write.id}  {write.store.file_name}, {write.time:%Y-%m-%d}, {room}"
        yield output.styled(heading, bold=True)
        for label, text in (("", write.text), ("Replaces: ", write.replaces), ("Resembles: ", write.like)):
            if text:
                yield textwrap.indent(label + output.masked(text, reveal=reveal), "  ")
    yield f"Save one with: {program()} memory add-refused ID" if found else "No refused write is waiting."


COMMANDS = (list_refused, add_refused)
