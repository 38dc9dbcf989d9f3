"""`hermes-web recover`"""

import click

from hermes_web.cli.console import Console, writes
from hermes_web.features.erase import recovery


@click.command("recover")
@writes
def command(console: Console) -> None:
    """Bring back the memory and skills of a home that was deleted.

    Keys and conversations were never in the history, so they do not return.

    \b
    Example: hermes-web --home ~/.hermes recover
    """
    workspace = console.workspace_as_found
    wanted = recovery.last_whole(workspace)
    paths = list(workspace.log.files(wanted))
    state = f"{workspace.home.path} as it was on {wanted.time:%Y-%m-%d %H:%M}"
    if console.dry_run:
        lines = [*paths, f"Dry run: this would bring back {state}."]
        console.answer({"change": None, "paths": paths}, lines)
    else:
        lines = [f"Brought back {state}. Run “hermes setup” to enter your keys again."]
        console.answer({"change": recovery.recover(workspace), "paths": paths}, lines)
