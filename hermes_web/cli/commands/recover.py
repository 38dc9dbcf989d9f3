"""`hermes-web recover`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.privacy import recovery


@click.command("recover")
@writes
def command(console: Console) -> None:
    """Bring back the memory and skills of a home that was deleted, made anew or rolled back.

    What was written since stays. Keys and conversations were never in the history, so they do not return.

    \b
    Example: hermes-web --home ~/.hermes recover
    """
    workspace = console.workspace_as_found
    found = recovery.offer(workspace)
    state = f"what {workspace.home.path} held on {found.wanted.time:%Y-%m-%d %H:%M}"
    data = {"change": None, "paths": found.paths, "kept": found.kept}
    if console.dry_run:
        console.answer(data, [*found.paths, f"Dry run: this would bring back {state}."])
    else:
        saved = recovery.recover(workspace, found)
        lines = [f"Brought back {state}. {console.undo(saved.change_id)}"] if saved.change_id else []
        lines.append("If your keys are gone too, run “hermes setup” to enter them again.")
        paths = [revision.path for revision in saved.revisions]
        console.answer({**data, "change": saved.change_id, "paths": paths}, lines)
        for warning in saved.warnings:
            output.warn(warning.message)
    if found.remark:
        output.warn(found.remark)
