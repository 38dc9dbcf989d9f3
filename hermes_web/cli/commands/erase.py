"""`hermes-web erase`"""

import click

from hermes_web.app import wiring
from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.message import msg
from hermes_web.privacy import erasing


@click.command("erase")
@writes
def command(console: Console) -> None:
    """Delete all that hermes-web keeps about this home, for good. Hermes's own files stay.

    \b
    Example: hermes-web --home ~/.hermes erase --dry-run
    """
    # Not `console.workspace`, which would first record the home.
    workspace = wiring.open_workspace(console.options.home, console.options.data_root)
    found = erasing.stored_items(workspace)
    lines = [f"{item.part.label}: {item.path}" for item in found]
    data = {"change": None, "removed": [item.as_json() for item in found]}
    if console.dry_run:
        console.answer(data, [*lines, DRY_RUN])
        return
    if found and not console.yes:
        output.print_lines(lines, err=True)
        console.confirm(
            msg("Erase all this? It cannot be undone."),
            data["removed"],
            lambda: [item.as_json() for item in erasing.stored_items(workspace)],
        )
    erasing.erase(workspace)
    erased = [f"Erased. {erasing.LEFT}", "Any other hermes-web command on this home starts a new history."]
    nothing = [f"hermes-web keeps nothing about {workspace.home.path}."]
    console.answer(data, [*(lines if console.yes else []), *erased] if found else nothing)
