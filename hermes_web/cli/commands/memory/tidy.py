"""The `memory` commands that free space."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

import click

from hermes_web.cli import diffs, output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import reveal_option, store_option
from hermes_web.saving import save
from hermes_web.timeline import differences
from hermes_web.upkeep.tidy import plans, refused, rules, suggestions, survey
from hermes_web.upkeep.tidy.plans import Pruning
from hermes_web.upkeep.tidy.suggestions import Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import stores


@click.command("suggest")
@click.option("--dismissed", is_flag=True, help="List the dismissed suggestions instead.")
@reveal_option
@reads
def list_suggestions(console: Console, dismissed: bool, reveal: bool) -> None:
    """List what could go or shrink, and why. Nothing is changed.

    \b
    Example: hermes-web memory suggest
    """
    taken = _survey(console)
    found = rules.find_suggestions(taken)
    listed = found.dismissed if dismissed else found.open
    console.answer({"suggestions": [s.as_json() for s in listed]}, _listing(taken, listed, reveal))
    for finding in refused.warning(console.workspace):
        output.warn(f"{finding.message} Or see: {program()} memory refused")


@click.command()
@click.argument("options", nargs=-1, required=True, metavar="OPTION...")
@writes
def tidy(console: Console, options: Sequence[str]) -> None:
    """Apply options from `memory suggest`, as one change.

    \b
    Example: hermes-web memory tidy 3f2a9c1b7d40 91be02c4a6f7
    """
    taken = _survey(console)
    console.apply(plans.tidy(taken, rules.find_suggestions(taken).open, options))


@click.command()
@click.argument("suggestion", metavar="ID")
@click.option("--undo", is_flag=True, help="Bring a dismissed suggestion back.")
@writes
def dismiss(console: Console, suggestion: str, undo: bool) -> None:
    """Stop showing a suggestion or a refused write.

    \b
    Example: hermes-web memory dismiss 5d1e8a02c3b9
    """
    workspace = console.workspace
    console.apply(
        suggestions.undismiss(workspace, suggestion) if undo else plans.dismiss(workspace, suggestion)
    )


@click.command()
@click.option("--store", metavar="STORE", help="Only this file: memory or user.")
@writes
def compact(console: Console, store: str | None) -> None:
    """Remove copies of entries that stay, and nothing else.

    \b
    Example: hermes-web memory compact --dry-run
    """
    workspace = console.workspace
    plan = plans.compact(_survey(console), stores.find(workspace.home, store) if store else None)
    if not (console.json or console.dry_run):
        output.print_lines(diffs.as_lines(differences.of_plan(workspace, plan)))
    console.apply(plan)


@click.command("prune")
@store_option
@click.option("--aggressive", is_flag=True, help="Go under 60% of the limit.")
@click.option(
    "--choose",
    "chosen",
    metavar="MATCH",
    multiple=True,
    help="Of entries that cannot be ranked, archive this one. Repeat it for more.",
)
@writes
def prune_file(console: Console, store: str, aggressive: bool, chosen: Sequence[str]) -> None:
    """Bring a file under 80% of its limit.

    The least important entries move to the archive shelf. It shows them and asks first.

    \b
    Example: hermes-web memory prune --aggressive
    """
    workspace = console.workspace
    file = stores.find(workspace.home, store)
    choose = partial(plans.prune, store=file, aggressive=aggressive, chosen=chosen)
    pruning = choose(_survey(console))
    output.print_lines(_preview(pruning), err=console.json)
    for warning in pruning.warnings:
        output.warn(warning.message)
    if pruning.pruned:
        console.confirm(pruning.question, pruning.shown, lambda: choose(survey.take_survey(workspace)).shown)
    saved = save(workspace, pruning.plan, dry_run=console.dry_run)
    for warning in saved.warnings:
        output.warn(warning.message)
    change = saved.change_id
    counts = f"{len(pruning.pruned)} entries, retained {len(pruning.retained)}"
    lines = [console.undo(change)] if change else []
    lines.append(f"Dry run: would have pruned {counts}" if console.dry_run else f"Pruned {counts}")
    console.answer({"change": change, **pruning.as_json()}, lines)


@click.command()
@reveal_option
@reads
def importance(console: Console, reveal: bool) -> None:
    """Explain each entry's importance, lowest first.

    \b
    Example: hermes-web memory importance
    """
    items = sorted(_survey(console).items, key=lambda item: item.importance.score)
    listed = [{"id": item.id, "store": item.store.name, **item.importance.as_json()} for item in items]
    console.answer({"entries": listed}, (line for item in items for line in _explained(item, reveal)))


def _survey(console: Console) -> Survey:
    taken = survey.take_survey(console.workspace)
    for problem in taken.problems:
        output.warn(problem)
    return taken


def _listing(taken: Survey, suggestions: Sequence[Suggestion], reveal: bool) -> Iterator[str]:
    for file in taken.files:
        yield f"{file.store.file_name}  {file.chars:,}/{file.store.limit:,} characters ({file.percent}%)"
    for suggestion in suggestions:
        yield ""
        yield output.styled(f"{suggestion.id}  {suggestion.kind}: {suggestion.reason}", bold=True)
        for item, options in suggestion.sides:
            yield f"  {_origin(item)}"
            yield textwrap.indent(output.masked(item.text, reveal=reveal), "    ")
            for option in options:
                yield f"    > {option.label} (saves {option.saves}): {program()} memory tidy {option.id}"
            if suggestion.kind == "procedure":
                command = f"{program()} memory to-skill {item.id} --store {item.store.name}"
                yield f"    > Turn into a skill (saves {suggestion.saves}): {command}"
    yield ""
    yield f"Hide one with: {program()} memory dismiss ID" if suggestions else "Nothing to suggest."


def _origin(item: Item) -> str:
    written = f", {item.written.actor}, {item.written.time:%Y-%m-%d}" if item.written else ""
    return f"{item.store.file_name}{written}{', pinned' if item.pinned else ''}"


def _preview(pruning: Pruning) -> Iterator[str]:
    yield str(pruning.outcome)
    if pruning.pruned:
        yield "To the archive, each with its importance:"
        yield from (_scored(item, reveal=False) for item in pruning.pruned)
    if pruning.undecided:
        yield "These cannot be ranked. Add --choose ID for each that may go:"
        for item in pruning.undecided:
            yield f"{item.id}  {item.cost:,} characters"
            yield _scored(item, reveal=False)


def _explained(item: Item, reveal: bool) -> Iterator[str]:
    yield output.styled(_scored(item, reveal=reveal), bold=True)
    yield from (f"     {term.points:+4}  {term.reason}" for term in item.importance.terms)


def _scored(item: Item, *, reveal: bool) -> str:
    text = textwrap.indent(output.masked(item.text, reveal=reveal), " " * 5).lstrip()
    return f"{item.importance.score:3}  {text}"


COMMANDS = (list_suggestions, tidy, dismiss, compact, prune_file, importance)
