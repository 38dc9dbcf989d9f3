"""The `skills` commands that write a skill's files."""

from typing import BinaryIO

import click

from hermes_web.cli.console import Console, writes
from hermes_web.cli.shared.skills import find
from hermes_web.history.allowlist import MAX_FILE_BYTES
from skills import layout, repair, service


@click.command()
@click.argument("name")
@click.option(
    "--description", help="When to use it. The agent sees the first 60 characters. Default: the name."
)
@click.option("--category", default="", help="The folder below skills/ to put it in.")
@writes
def new(console: Console, name: str, description: str | None, category: str) -> None:
    """Create a skill from the template.

    \b
    Example: hermes-web skills new release-notes --description "Write the notes for a release."
    """
    text = service.from_template(layout.valid_name(name), name if description is None else description)
    plan = service.create(console.workspace, name, text, category)
    console.apply(plan, file=str(console.workspace.home.path / plan.edits[0].path))


@click.command()
@click.argument("name", metavar="SKILL")
@click.argument("path")
@click.argument("source", type=click.File("rb"))
@click.option("--overwrite", is_flag=True, help="Replace the file if the skill has it already.")
@writes
def put(console: Console, name: str, path: str, source: BinaryIO, overwrite: bool) -> None:
    """Write the file SOURCE, or - for standard input, to PATH in the skill.

    \b
    Example: hermes-web skills put release-notes references/style.md ~/style.md
    """
    data = source.read(MAX_FILE_BYTES + 1)
    console.apply(service.add_file(console.workspace, find(console, name), path, data, overwrite=overwrite))


@click.command("rename-file")
@click.argument("name", metavar="SKILL")
@click.argument("path")
@click.argument("to")
@writes
def rename_file(console: Console, name: str, path: str, to: str) -> None:
    """Rename a support file.

    \b
    Example: hermes-web skills rename-file release-notes a.md references/a.md
    """
    console.apply(service.rename_file(console.workspace, find(console, name), path, to))


@click.command("delete-file")
@click.argument("name", metavar="SKILL")
@click.argument("path")
@writes
def delete_file(console: Console, name: str, path: str) -> None:
    """Delete a support file. It stays in history.

    \b
    Example: hermes-web skills delete-file release-notes references/a.md
    """
    console.apply(service.delete_file(console.workspace, find(console, name), path))


@click.command()
@click.argument("skill_name", metavar="SKILL")
@click.option("--name", help="A new name, for both the folder and the header.")
@click.option("--category", help='A new category; "" for none.')
@writes
def move(console: Console, skill_name: str, name: str | None, category: str | None) -> None:
    """Rename a skill, or move it to another category.

    \b
    Example: hermes-web skills move release-notes --category writing
    """
    if name is None and category is None:
        raise click.UsageError("Give --name, --category or both.")
    skill = find(console, skill_name)
    console.apply(service.move(console.workspace, skill, name, category))


@click.command("repair")
@click.argument("name", metavar="SKILL")
@writes
def mend(console: Console, name: str) -> None:
    """Mend the header, encoding or file name that makes Hermes miss a skill.

    \b
    Example: hermes-web skills repair release-notes --dry-run
    """
    console.apply(repair.plan(console.workspace, find(console, name)))


COMMANDS = (new, put, rename_file, delete_file, move, mend)
