"""The `memory` commands that pin and unpin entries."""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.options import match_store_option, reveal_option
from memory import pins, queries, stores


@click.command()
@click.argument("match")
@click.option("--put-back", is_flag=True, help="Put the entry back by itself if anything else changes it.")
@match_store_option
@writes
def pin(console: Console, match: str, put_back: bool, store: str | None) -> None:
    """Make the matching entry a hard rule. The inbox tells you first if anything else changes it.

    \b
    Example: hermes-web memory pin "Never deploy on Fridays" --put-back
    """
    workspace = console.workspace
    console.apply(
        pins.pin_entry(workspace, queries.store_holding(workspace, match, store), match, put_back=put_back)
    )


@click.command()
@click.argument("match")
@match_store_option
@writes
def unpin(console: Console, match: str, store: str | None) -> None:
    """Take the pin off the matching entry.

    \b
    Example: hermes-web memory unpin Fridays
    """
    workspace = console.workspace

    def pinned_in(file: stores.Store) -> list[str]:
        return [pin.text for pin in pins.read_all(workspace) if pin.path == file.path]

    console.apply(
        pins.unpin_entry(workspace, queries.store_holding(workspace, match, store, texts_of=pinned_in), match)
    )


@click.command("pins")
@reveal_option
@reads
def list_pins(console: Console, reveal: bool) -> None:
    """List the pinned entries.

    \b
    Example: hermes-web memory pins --json
    """
    found, broken = pins.read_all(console.workspace), pins.broken(console.workspace)
    listed = [
        {**vars(p), "id": p.entry_id, "text": output.masked(p.text, reveal=reveal), "broken": p in broken}
        for p in found
    ]
    lines = [
        f"{p.entry_id}  {stores.file_name(p.path)}  {'[broken] ' if p in broken else ''}{shown['text']}"
        for p, shown in zip(found, listed, strict=True)
    ]
    console.answer({"pins": listed}, lines or ["No entry is pinned."])


COMMANDS = (pin, unpin, list_pins)
