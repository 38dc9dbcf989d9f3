"""The `history projects` commands."""

from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import columns
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import sentences, tr, tr_n, translate
from hermes_web.setup import projects


@click.group("projects", cls=LazyGroup)
def projects_group() -> None:
    """Keep the history of AGENTS.md and the other context files of your projects."""


@click.command("list")
@reads
def list_files(console: Console) -> None:
    """List the context files in the folders that conversations ran in, and which are switched on.

    \b
    Example: hermes-web history projects list --json
    """
    found = projects.list_files(console.workspace)
    console.answer({"files": [file.as_json() for file in found]}, _lines(found))


@click.command("on")
@click.argument("file")
@writes
def on(console: Console, file: str) -> None:
    """Record every change to one context file from now on.

    \b
    Example: hermes-web history projects on ~/shop/AGENTS.md
    """
    real = projects.switch_on(console.workspace, file, dry_run=console.dry_run)
    problem = projects.problem_of(console.workspace, real)
    line = sentences(
        tr("Switched on: %(file)s.", file=real), problem or tr("Its changes are recorded from now on.")
    )
    console.answer({"file": str(real), "on": True}, [DRY_RUN if console.dry_run else line])


@click.command("off")
@click.argument("file")
@writes
def off(console: Console, file: str) -> None:
    """Stop recording one context file. The file and its history stay.

    \b
    Example: hermes-web history projects off ~/shop/AGENTS.md
    """
    real = projects.switch_off(console.workspace, file, dry_run=console.dry_run)
    line = tr("Switched off: %(file)s. The file and its history stay.", file=real)
    console.answer({"file": str(real), "on": False}, [DRY_RUN if console.dry_run else line])


def _lines(found: Sequence[projects.ContextFile]) -> Iterator[str]:
    rows = (
        (
            tr("On") if file.is_on else tr("Off"),
            file.file,
            tr_n("%(count)s conversation", "%(count)s conversations", file.conversations),
        )
        for file in found
    )
    for file, line in zip(found, columns.table(rows), strict=True):
        yield line
        if file.problem:
            yield f"     ! {translate(file.problem)}"
    if not found:
        yield tr(
            "No context file was found where conversations ran. Name one with “history projects on FILE”."
        )
