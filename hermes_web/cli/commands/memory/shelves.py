"""The `memory` commands for other places to keep an entry: shelves and skills."""

import click

from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import match_store_option
from hermes_web.upkeep.tidy import plans
from memory import queries, stores


@click.group()
def shelf() -> None:
    """Keep extra files without a limit. Hermes does not load them.

    \b
    Example: hermes-web memory move "old router" --to archive
    """


@shelf.command("list")
@reads
def list_shelves(console: Console) -> None:
    """List the shelves.

    \b
    Example: hermes-web memory shelf list
    """
    files = [file for file in queries.read_all(console.workspace) if file.store.is_shelf]
    listed = [{"name": f.store.name, "path": f.store.path, "entries": len(f.entries)} for f in files]
    lines = [
        f"{f.store.name}  {f.store.path}  entries: {len(f.entries) if f.readable else 'unreadable'}"
        for f in files
    ]
    console.answer({"shelves": listed}, lines or [f"No shelves. Make one: {program()} memory shelf new NAME"])


@shelf.command()
@click.argument("name")
@writes
def new(console: Console, name: str) -> None:
    """Make the empty shelf memories/MEMORY-NAME.md.

    \b
    Example: hermes-web memory shelf new work
    """
    console.apply(plans.create_shelf(console.workspace, name))


@shelf.command()
@click.argument("name")
@writes
def remove(console: Console, name: str) -> None:
    """Remove an empty shelf.

    \b
    Example: hermes-web memory shelf remove work
    """
    console.apply(plans.remove_shelf(console.workspace, stores.find(console.workspace.home, name)))


@click.command("to-skill")
@click.argument("match")
@match_store_option
@click.option("--name", default="", help="By default, from the entry's opening words.")
@click.option("--description", default="", help="When the agent should use the skill.")
@click.option("--category", default="", help="A folder under skills/.")
@writes
def make_skill(
    console: Console, match: str, store: str | None, name: str, description: str, category: str
) -> None:
    """Turn the matching entry into a skill, as one change.

    \b
    Example: hermes-web memory to-skill "Release steps" --name release
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store, is_removal=True)
    plan = plans.convert_to_skill(workspace, found, match, name, description, category)
    console.apply(plan)


COMMANDS = (shelf, make_skill)
