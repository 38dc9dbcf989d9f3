"""The `sessions` commands that delete."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli import output
from hermes_web.cli.commands.sessions.reading import line
from hermes_web.cli.console import Console, writes
from hermes_web.cli.options import WholeNumber
from hermes_web.cli.progress import status_line
from hermes_web.message import msg_n
from sessions import as_json, deletion, export, service
from sessions.deletion import Deletion

_LISTED = 20
_export_option = click.option(
    "--export",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="First save them to this new file, as JSON Lines.",
)
_shrink_option = click.option(
    "--shrink", is_flag=True, help="Then rewrite state.db without its unused space."
)


@click.command()
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@_export_option
@_shrink_option
@writes
def delete(console: Console, names: tuple[str, ...], file: Path | None, shrink: bool) -> None:
    """Delete conversations, with their continuations and subagents. This cannot be undone.

    \b
    Example: hermes-web sessions delete 20260301_0930 --export kept.jsonl
    """
    _carry_out(console, lambda: deletion.plan_delete(console.workspace, names), file, shrink)


@click.command()
@click.option(
    "--older-than",
    "days",
    type=WholeNumber(0),
    required=True,
    metavar="DAYS",
    help="Since the last message.",
)
@click.option("--source", default="", help="Only from this source, such as cron.")
@_export_option
@_shrink_option
@writes
def prune(console: Console, days: int, source: str, file: Path | None, shrink: bool) -> None:
    """Delete old conversations. This cannot be undone.

    \b
    Example: hermes-web sessions prune --older-than 90 --source cron --dry-run
    """
    _carry_out(console, lambda: deletion.plan_prune(console.workspace, days, source), file, shrink)


def _carry_out(console: Console, make_plan: Callable[[], Deletion], file: Path | None, shrink: bool) -> None:
    plan = make_plan()
    data = {"change": None, "dry_run": console.dry_run, **as_json.deletion(plan)}
    if not plan.conversations:
        console.answer(
            data, ["No conversation matches, so nothing was deleted.", *map(str, plan.exceptions())]
        )
        return
    if file:
        exports.check_destination(console.workspace, file)
        export.check_new_file(file)
    service.check(console.workspace, plan, shrink=shrink)
    if console.dry_run:
        console.answer(data, [*_preview(plan), "Dry run: nothing was deleted."])
        return
    if not console.yes:
        advice = [] if file else ["To keep a copy, add --export FILE."]
        output.print_lines([*_preview(plan), *advice], err=True)
    count = len(plan.conversations)
    console.confirm(
        msg_n("Delete %(count)s conversation for good?", "Delete %(count)s conversations for good?", count),
        plan.token,
        lambda: make_plan().token,
    )
    if file:
        export.save_many(console.workspace, plan.conversations, file)
    with status_line("Deleting"):
        done = service.delete(console.workspace, plan, shrink=shrink)
    data |= {"by_hermes": done.by_hermes, "warnings": [str(warning) for warning in done.warnings]}
    console.answer(data, [str(done.message), *map(str, plan.exceptions())])
    for warning in done.warnings:
        output.warn(warning)


def _preview(plan: Deletion) -> Iterator[str]:
    yield from map(line, plan.conversations[:_LISTED])
    if len(plan.conversations) > _LISTED:
        yield f"and {len(plan.conversations) - _LISTED:,} more"
    for title, counts in (("source", deletion.count_by_source), ("age", deletion.count_by_age)):
        yield f"By {title}: " + ", ".join(f"{name} ({count:,})" for name, count in counts(plan.conversations))
    yield from map(str, plan.consequences())


COMMANDS = (delete, prune)
