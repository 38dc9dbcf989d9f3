"""The `provider` commands that change its memories."""

from typing import BinaryIO

import click

from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.options import match_store_option, store_option
from hermes_web.cli.progress import status_line
from hermes_web.cli.shared.providers import report, scope_option
from hermes_web.message import msg
from hermes_web.providers import service, transfer
from memory import queries, stores
from memory.providers.base import Item


@click.command()
@click.argument("text")
@scope_option
@writes
def add(console: Console, text: str, scope: str) -> None:
    """Add a memory.

    \b
    Example: hermes-web provider add 'The staging database listens on port 5433.'
    """
    report(console, service.add(console.workspace, text, scope, dry_run=console.dry_run))


@click.command()
@click.argument("item_id", metavar="ID")
@scope_option
@writes
def delete(console: Console, item_id: str, scope: str) -> None:
    """Delete a memory. History keeps its text, for undo; `forget` does not.

    \b
    Example: hermes-web provider delete 12
    """

    def confirm(name: str, item: Item) -> None:
        console.confirm(
            msg("Delete “%(text)s” from %(name)s?", text=output.masked(item.text)[:200], name=name),
            item.text,
            lambda: service.delete(console.workspace, item_id, scope, dry_run=True).items[0].text,
        )

    report(
        console, service.delete(console.workspace, item_id, scope, dry_run=console.dry_run, confirm=confirm)
    )


@click.command()
@click.argument("match")
@match_store_option
@scope_option
@writes
def push(console: Console, match: str, store: str | None, scope: str) -> None:
    """Move an entry from a memory file to the provider.

    \b
    Example: hermes-web provider push 'sensor firmware'
    """
    found = queries.store_holding(console.workspace, match, store, is_removal=True)
    report(console, service.push(console.workspace, found, match, scope, dry_run=console.dry_run))


@click.command()
@click.argument("item_id", metavar="ID")
@store_option
@scope_option
@writes
def pull(console: Console, item_id: str, store: str, scope: str) -> None:
    """Move a memory from the provider to a memory file.

    \b
    Example: hermes-web provider pull 12 --store user
    """
    found = stores.find(console.workspace.home, store)
    report(console, service.pull(console.workspace, item_id, found, scope, dry_run=console.dry_run))


@click.command("import")
@click.argument("file", type=click.File("rb"))
@scope_option
@writes
def import_items(console: Console, file: BinaryIO, scope: str) -> None:
    """Add the memories of an export, skipping those that the provider has.

    \b
    Example: hermes-web provider import memories.json
    """
    texts = transfer.texts_in(file.read(transfer.MAX_BYTES + 1))
    with status_line() as show:
        done = transfer.import_texts(console.workspace, texts, scope, dry_run=console.dry_run, progress=show)
    data = {"change": done.changes[-1] if done.changes else None, "changes": done.changes}
    counts = {"added": done.added, "known": done.known, "unfit": done.unfit}
    lines = [str(done.summary), *map(console.undo, done.changes)]
    console.answer({**data, **counts}, [*lines, DRY_RUN] if console.dry_run else lines)


COMMANDS = (add, delete, push, pull, import_items)
