"""The commands for recall from shelves: `memory recall`, `memory shelf set` and `memory shelf budget`."""

from pathlib import Path

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import tr
from hermes_web.plugin.shelf_settings import MODES
from memory import recall, shelf_settings, stores


@click.command("recall")
@click.argument("text")
@click.option("--platform", default="cli", help="Where the message comes from. By default, cli.")
@click.option("--folder", default=".", metavar="PATH", help="Where Hermes works. By default, here.")
@reads
def preview_recall(console: Console, text: str, platform: str, folder: str) -> None:
    """Show what a message would recall from the shelves.

    \b
    Example: hermes-web memory recall "Who is my dentist?"
    """
    found = recall.preview(console.workspace, text, platform, folder)
    if found.note:
        output.warn(found.note)
    console.answer(found.as_json(), [found.text or tr("Nothing would be added.")])


@click.command("set")
@click.argument("name")
@click.option("--recall", "mode", type=click.Choice(MODES), required=True, help="When the agent is given it.")
@click.option("--folder", metavar="PATH", help='Only in this project folder. "" for any.')
@click.option("--platform", metavar="NAME", help='Only on this platform, such as telegram. "" for any.')
@writes
def set_shelf(console: Console, name: str, mode: str, folder: str | None, platform: str | None) -> None:
    """Choose when a shelf is recalled. A folder or platform stays until you change it.

    \b
    Example: hermes-web memory shelf set work --recall relevant
    """
    workspace = console.workspace
    store = stores.find(workspace.home, name)
    old = shelf_settings.read(workspace, store)
    if folder and not folder.startswith("~"):
        folder = str(Path(folder).resolve())
    ties = old.folder if folder is None else folder, old.platform if platform is None else platform
    console.apply(shelf_settings.set_recall(workspace, store, mode, *ties))
    if not console.dry_run:
        recall.try_to_publish(workspace)


@click.command("budget")
@click.argument("characters", type=int)
@writes
def set_budget(console: Console, characters: int) -> None:
    """Set the most characters that recall adds to a message (1,000 at first).

    \b
    Example: hermes-web memory shelf budget 1500
    """
    console.apply(shelf_settings.set_budget(console.workspace, characters))
