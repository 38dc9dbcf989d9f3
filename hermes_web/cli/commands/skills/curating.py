"""The `skills` commands about unused and overlapping skills."""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.message import msg_n
from skills import curator, library, search


@click.command()
@click.option(
    "--yours", is_flag=True, help="Also skills that Hermes's curator does not manage, such as your own."
)
@writes
def curate(console: Console, yours: bool) -> None:
    """Mark unused skills stale, or archive them, by the rules of Hermes's curator.

    It never deletes, and leaves pinned, bundled and hub skills alone.

    \b
    Example: hermes-web skills curate --dry-run
    """
    workspace = console.workspace
    due = curator.due(workspace, library.load(workspace), yours=yours)
    lines = (
        f"{t.skill.path}: {t.skill.state} → {t.to} (last active {t.idle_since.astimezone():%Y-%m-%d})"
        for t in due
    )
    output.print_lines(lines, err=True)
    if due:
        console.confirm(
            msg_n("Change %(count)s skill?", "Change %(count)s skills?", len(due)),
            [(step.skill.path, step.to) for step in due],
            lambda: [
                (s.skill.path, s.to) for s in curator.due(workspace, library.load(workspace), yours=yours)
            ],
        )
    console.apply(curator.plan(workspace, due), transitions=[step.as_json() for step in due])


@click.command()
@reads
def forecast(console: Console) -> None:
    """Show what Hermes's curator will make stale or archive, and from when, if nothing is used meanwhile.

    \b
    Example: hermes-web skills forecast
    """
    coming = curator.forecast(console.workspace, library.load(console.workspace))
    rules, steps = coming.rules, coming.transitions
    data = {
        "running": rules.is_running,
        "next_run": rules.next_run.isoformat() if rules.is_running else None,
        "transitions": [step.as_json() for step in steps],
    }
    lines = [f"{step.when.astimezone():%Y-%m-%d}  {step.to:8}  {step.skill.path}" for step in steps]
    nothing = (
        "No skill is under the curator." if rules.is_running else "The curator is paused or switched off."
    )
    console.answer(data, lines or [nothing])


@click.command()
@reads
def overlaps(console: Console) -> None:
    """List pairs of skills that say much the same.

    \b
    Example: hermes-web skills overlaps
    """
    pairs = search.find_overlaps(console.workspace, library.load(console.workspace).live)
    lines = [f"{pair.score:.2f}  {pair.one.path}  {pair.other.path}" for pair in pairs]
    console.answer(
        {"overlaps": [pair.as_json() for pair in pairs]}, lines or ["No two skills say much the same."]
    )


COMMANDS = (curate, forecast, overlaps)
