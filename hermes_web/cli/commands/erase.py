"""`hermes-web erase`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.features.erase import service
from hermes_web.message import msg


@click.command("erase")
@writes
def command(console: Console) -> None:
    """Delete all that hermes-web keeps about this home, for good. Hermes's own files stay.

    \b
    Example: hermes-web --home ~/.hermes erase --dry-run
    """
    home, data_root = console.options.home, console.options.data_root
    found = service.kept(home, data_root)
    lines = [f"{item.part.label}: {item.path}" for item in found]
    data = {"change": None, "removed": [item.as_json() for item in found]}
    if not found:
        console.answer(data, [f"hermes-web keeps nothing about {home.path}."])
    elif console.dry_run:
        console.answer({**data, "dry_run": True}, [*lines, "Dry run: nothing was changed."])
    else:
        output.print_lines([] if console.yes else lines, err=True)
        console.confirm(msg("Erase all this? It cannot be undone."))
        service.erase(home, data_root)
        erased = "Erased. Any other hermes-web command on this home starts a new history."
        console.answer(data, [*(lines if console.yes else []), erased, str(service.LEFT)])
