"""`hermes-web history`"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import click

from hermes_web.cli import diffs, output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.options import limit_option, reveal_option
from hermes_web.cli.shared import providers
from hermes_web.errors import OverLimit
from hermes_web.history import revert as history_revert
from hermes_web.history.log import Change
from hermes_web.history.plan import Plan, UnresolvedConflicts
from hermes_web.message import msg
from hermes_web.saving import save
from hermes_web.text.merge import Side
from hermes_web.timeline import differences
from hermes_web.timeline.changes import (
    DEFAULT_LIMIT,
    as_json,
    build_filter,
    find_event,
    list_as_json,
    resolve_path,
    summarise,
)

_SIDES: dict[str, Side] = {"current": "theirs", "wanted": "ours", "both": "both"}
_path_option = click.option("--path", default="", help="A file or folder, relative to the home.")
_past_limit_option = click.option(
    "--past-limit", is_flag=True, help="Go ahead even if a file ends up over its limit."
)


@click.group("history")
def command() -> None:
    """See every change, and undo it. ID is a change's id, or the start of it."""


@command.command("list")
@limit_option(DEFAULT_LIMIT, "changes")
@_path_option
@click.option("--actor", default="", help="Who made the change, such as you, agent or outside.")
@click.option("--since", default="", metavar="WHEN", help="A date, a time, yesterday, or an age such as 3d.")
@click.option("--until", default="", metavar="WHEN", help="Like --since.")
@reads
def list_changes(console: Console, limit: int, **wanted: str) -> None:
    """List changes, newest first.

    \b
    Example: hermes-web history list --actor agent --since yesterday
    """
    workspace = console.workspace_as_found
    changes = workspace.log.changes(build_filter(workspace, **wanted), limit)
    console.answer(list_as_json(changes), map(_line, changes) if changes else ["No change matches."])


@command.command()
@click.argument("change_id", metavar="ID")
@reveal_option
@reads
def show(console: Console, change_id: str, reveal: bool) -> None:
    """Show what a change did.

    \b
    Example: hermes-web history show 3f2a9c1e
    """
    workspace = console.workspace_as_found
    change = workspace.log.get(change_id)
    found = differences.of_change(workspace, change)
    data = {**as_json(change), **diffs.as_json(found, reveal=reveal)}
    console.answer(data, [_line(change), *diffs.as_lines(found, reveal=reveal)])


@command.command()
@click.argument("old", metavar="OLD")
@click.argument("new", metavar="NEW")
@_path_option
@reveal_option
@reads
def compare(console: Console, old: str, new: str, path: str, reveal: bool) -> None:
    """Show what differs between the states after two changes.

    \b
    Example: hermes-web history compare 3f2a9c1e 8b41d07a --path MEMORY.md
    """
    workspace = console.workspace_as_found
    within = resolve_path(workspace, path)
    found = differences.between(workspace, workspace.log.get(old), workspace.log.get(new), within)
    lines = diffs.as_lines(found, reveal=reveal) if found else ["No difference."]
    console.answer(diffs.as_json(found, reveal=reveal), lines)


@command.command()
@click.argument("change_id", metavar="ID")
@click.option("--entry", metavar="MATCH", help="Undo only what the change did to this entry.")
@click.option(
    "--keep",
    multiple=True,
    metavar="[CONFLICT=]SIDE",
    help="In a conflict keep the current text, the wanted one or both: current, wanted, both.",
)
@_past_limit_option
@writes
def revert(
    console: Console, change_id: str, entry: str | None, keep: tuple[str, ...], past_limit: bool
) -> None:
    """Undo one change and keep everything later.

    \b
    Example: hermes-web history revert 3f2a9c1e --entry "PostgreSQL"
    """
    workspace = console.workspace
    change = workspace.log.get(change_id)
    only = None if entry is None else find_event(change, entry)

    def build(choices: Mapping[str, Side]) -> Plan:
        return replace(history_revert.revert(workspace.ledger, change, only, choices), past_limit=past_limit)

    with _offering_the_flag():
        providers.revert(console, _settled(console, build, keep))


@command.command()
@click.argument("change_id", metavar="ID")
@_path_option
@_past_limit_option
@writes
def restore(console: Console, change_id: str, path: str, past_limit: bool) -> None:
    """Return one file or folder, or else everything, to its state after a change.

    \b
    Example: hermes-web history restore 3f2a9c1e --path MEMORY.md --dry-run
    """
    workspace = console.workspace
    plan = history_revert.restore(
        workspace.ledger, workspace.log.get(change_id), resolve_path(workspace, path)
    )
    with _offering_the_flag():
        console.apply(replace(plan, past_limit=past_limit))


def _line(change: Change) -> str:
    where = f" (on {change.machine})" if change.machine else ""
    return f"{change.id[:8]}  {change.time:%Y-%m-%d %H:%M}  {summarise(change)}{where}"


def _settled(console: Console, build: Callable[[Mapping[str, Side]], Plan], keep: tuple[str, ...]) -> Plan:
    """Build the plan again with the choices from --keep, until no conflict is left."""
    given = {key: side for key, _, side in (choice.rpartition("=") for choice in keep)}
    if not set(given.values()) <= _SIDES.keys():
        raise click.BadParameter(f"SIDE is one of: {', '.join(_SIDES)}.", param_hint="--keep")
    choices: dict[str, Side] = {}
    while True:
        try:
            plan = build(choices)
            save(console.workspace, plan, dry_run=True)
            return plan
        except UnresolvedConflicts as clashing:
            chosen = {
                c.key: _SIDES[side] for c in clashing.clashes if (side := given.get(c.key, given.get("")))
            }
            if chosen.items() <= choices.items():
                output.print_lines(["Choose with --keep current, --keep wanted or --keep both."], err=True)
                raise
            choices |= chosen


@contextmanager
def _offering_the_flag() -> Iterator[None]:
    try:
        yield
    except OverLimit as refusal:
        message = msg("%(refusal)s Or go ahead with --past-limit.", refusal=refusal.message)
        raise OverLimit(message, **refusal.details) from refusal
