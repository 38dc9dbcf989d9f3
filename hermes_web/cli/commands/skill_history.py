"""The `skills` commands about one skill's history."""

from dataclasses import replace
from itertools import islice

import click

from hermes_web.cli import columns, diffs, output
from hermes_web.cli.commands.skills import find_skill
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import tr
from hermes_web.cli.options import limit_option, reveal_option
from hermes_web.history.plan import UnresolvedConflicts
from hermes_web.saving import save
from hermes_web.text.merge import Side
from hermes_web.timeline import changes, differences
from skills import timeline

_SIDES: dict[str, Side] = {"current": "theirs", "wanted": "ours"}


@click.command("history")
@click.argument("name", metavar="SKILL")
@limit_option(20, "changes")
@click.option("--diff", "with_diff", is_flag=True, help="Show what each one changed.")
@reveal_option
@reads
def history(console: Console, name: str, limit: int, with_diff: bool, reveal: bool) -> None:
    """List a skill's changes, newest first, through its moves.

    \b
    Example: hermes-web skills history release-notes --diff
    """
    workspace = console.workspace
    data, rows, details = [], [], []
    for step in islice(timeline.steps(workspace, find_skill(console, name).path), limit):
        change, found = step.change, differences.of_skill_step(workspace, step)
        shown = diffs.as_json(found, reveal=reveal) if with_diff else {}
        data.append({**changes.as_json(change), "summary": str(step.sentence), "path": step.path, **shown})
        rows.append(
            (change.id[:8], f"{change.time:%Y-%m-%d %H:%M}", changes.actor_name(change.actor), step.sentence)
        )
        details.append(list(diffs.as_lines(found, reveal=reveal)) if with_diff else [])
    lines = [line for row, below in zip(columns.table(rows), details, strict=True) for line in (row, *below)]
    console.answer({"changes": data}, lines or [tr("Nothing is recorded of this skill.")])


@click.command("undo")
@click.argument("name", metavar="SKILL")
@click.argument("change_id", metavar="ID")
@click.option(
    "--keep", type=click.Choice(list(_SIDES)), help="Which text to keep where a later change conflicts."
)
@writes
def undo(console: Console, name: str, change_id: str, keep: str | None) -> None:
    """Undo what one change did to this skill. Later changes and other skills stay.

    \b
    Example: hermes-web skills undo release-notes 3f2a91c0
    """
    plan = timeline.undo(console.workspace, find_skill(console, name), change_id)
    try:
        save(console.workspace, plan, dry_run=True)
    except UnresolvedConflicts as unresolved:
        if not keep:
            output.print_lines([tr("Choose with --keep current or --keep wanted.")], err=True)
            raise
        plan = replace(plan, choices={conflict.key: _SIDES[keep] for conflict in unresolved.conflicts})
    console.apply(plan)


@click.command("rollback")
@click.argument("name", metavar="SKILL")
@click.argument("change_id", metavar="ID")
@writes
def rollback(console: Console, name: str, change_id: str) -> None:
    """Return the whole skill to its state after a change. Other skills stay.

    \b
    Example: hermes-web skills rollback release-notes 3f2a91c0
    """
    console.apply(timeline.roll_back(console.workspace, find_skill(console, name), change_id))


@click.command("deleted")
@reads
def deleted(console: Console) -> None:
    """List the deleted skills that `skills restore` can bring back.

    \b
    Example: hermes-web skills deleted
    """
    gone = timeline.deleted(console.workspace)
    data = [{"path": g.path, "name": g.name, "change": changes.as_json(g.change)} for g in gone]
    lines = columns.table(
        (f"{g.change.time:%Y-%m-%d %H:%M}", changes.actor_name(g.change.actor), g.path) for g in gone
    )
    console.answer({"skills": data}, lines or [tr("There is no deleted skill to bring back.")])


@click.command("original")
@click.argument("name", metavar="SKILL")
@click.option("--reset", is_flag=True, help="Put the original back.")
@reveal_option
@writes
def compare_original(console: Console, name: str, reset: bool, reveal: bool) -> None:
    """Compare a bundled skill with the one that came with Hermes.

    \b
    Example: hermes-web skills original arxiv
    """
    skill = find_skill(console, name)
    if reset:
        console.apply(timeline.reset_to_original(console.workspace, skill))
        return
    comparison = timeline.compare_with_original(console.workspace, skill)
    found = differences.of_skill_revisions(comparison.revisions)
    lines = diffs.as_lines(found, reveal=reveal) if found else [tr("No difference.")]
    console.answer({"exact": comparison.is_exact, **diffs.as_json(found, reveal=reveal)}, lines)
