"""The `memory` commands that free space: suggestions, pruning, refused writes and shelves."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

import click

from hermes_web.cli import output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.options import match_store_option, reveal_option, store_option
from hermes_web.message import program
from hermes_web.saving import save
from hermes_web.upkeep.tidy import dismissals, plans, refused, rules, survey
from hermes_web.upkeep.tidy.plans import Pruning
from hermes_web.upkeep.tidy.refused import RefusedWrite
from hermes_web.upkeep.tidy.suggestions import Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import queries, shelf_settings, stores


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
    console.answer({"suggestions": [s.as_json() for s in listed]}, _suggestion_lines(taken, listed, reveal))
    for finding in refused.check_refused_writes(console.workspace):
        output.warn(f"{finding.message} Or see: {program()} memory refused")


@click.command("tidy")
@click.argument("options", nargs=-1, required=True, metavar="OPTION...")
@writes
def tidy(console: Console, options: Sequence[str]) -> None:
    """Apply options from `memory suggest`, as one change.

    \b
    Example: hermes-web memory tidy 3f2a9c1b7d40 91be02c4a6f7
    """
    taken = _survey(console)
    console.apply(plans.tidy(taken, rules.find_suggestions(taken).open, options))


@click.command("dismiss")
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
        dismissals.undismiss(workspace, suggestion) if undo else plans.dismiss(workspace, suggestion)
    )


@click.command("compact")
@click.option("--store", metavar="STORE", help="Only this file: memory or user.")
@writes
def compact(console: Console, store: str | None) -> None:
    """Remove copies of entries that stay, and nothing else.

    \b
    Example: hermes-web memory compact --dry-run
    """
    workspace = console.workspace
    plan = plans.compact(_survey(console), stores.find(workspace.home, store) if store else None)
    console.show_and_apply(plan)


@click.command("prune")
@store_option
@click.option("--aggressive", is_flag=True, help="Go under 60% of the limit.")
@click.option(
    "--choose",
    "chosen",
    metavar="MATCH",
    multiple=True,
    help="Of entries that cannot be ranked, move this one. Repeat it for more.",
)
@click.option("--keep", "kept", metavar="MATCH", multiple=True, help="Leave this entry where it is.")
@writes
def prune_file(
    console: Console, store: str, aggressive: bool, chosen: Sequence[str], kept: Sequence[str]
) -> None:
    """Bring a file under 80% of its limit.

    The least important entries move to the overflow shelf, or to the archive while overflow is off. It
    shows them and asks first.

    \b
    Example: hermes-web memory prune --aggressive
    """
    workspace = console.workspace
    file = stores.find(workspace.home, store)
    choose = partial(plans.prune, store=file, aggressive=aggressive, chosen=chosen, kept=kept)
    pruning = choose(_survey(console))
    output.print_lines(_pruning_lines(pruning), err=console.json)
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


@click.command("importance")
@reveal_option
@reads
def importance(console: Console, reveal: bool) -> None:
    """Explain each entry's importance, lowest first.

    \b
    Example: hermes-web memory importance
    """
    items = sorted(_survey(console).items, key=lambda item: item.importance.score)
    listed = [{"id": item.id, "store": item.store.name, **item.importance.as_json()} for item in items]
    console.answer({"entries": listed}, (line for item in items for line in _importance_lines(item, reveal)))


@click.command("refused")
@reveal_option
@reads
def list_refused(console: Console, reveal: bool) -> None:
    """List what the agent could not save because memory was full.

    \b
    Example: hermes-web memory refused
    """
    found = refused.find(console.workspace)
    console.answer({"refused": [write.as_json() for write in found]}, _refused_lines(found, reveal))


@click.command("add-refused")
@click.argument("write", metavar="ID")
@click.option("--to", metavar="STORE", help="Another file than the agent chose, such as archive.")
@writes
def add_refused(console: Console, write: str, to: str | None) -> None:
    """Save a write from `memory refused` now.

    \b
    Example: hermes-web memory add-refused 7c40e1d2b9a3
    """
    workspace = console.workspace
    plan = refused.add(workspace, write, stores.find(workspace.home, to) if to else None)
    console.apply(plan)


@click.group("shelf", cls=LazyGroup)
def shelf_group() -> None:
    """Keep extra files without a limit, and choose when the agent is given their entries.

    \b
    Example: hermes-web memory move "old router" --to archive
    """


@click.command("list")
@reads
def list_shelves(console: Console) -> None:
    """List the shelves.

    \b
    Example: hermes-web memory shelf list
    """
    files = [file for file in queries.read_all(console.workspace) if file.store.is_shelf]
    settings = {f.store: shelf_settings.read(console.workspace, f.store) for f in files}
    listed = [{"name": f.store.name, **settings[f.store]._asdict(), "entries": len(f.entries)} for f in files]
    lines = [
        f"{f.store.name}  {f.store.path}  entries: {len(f.entries) if f.readable else 'unreadable'}"
        f"  recall: {', '.join(filter(None, settings[f.store][1:]))}"
        for f in files
    ]
    console.answer({"shelves": listed}, lines or [f"No shelves. Make one: {program()} memory shelf new NAME"])


@click.command("new")
@click.argument("name")
@writes
def new_shelf(console: Console, name: str) -> None:
    """Make the empty shelf memories/MEMORY-NAME.md.

    \b
    Example: hermes-web memory shelf new work
    """
    console.apply(plans.create_shelf(console.workspace, name))


@click.command("remove")
@click.argument("name")
@writes
def remove_shelf(console: Console, name: str) -> None:
    """Remove an empty shelf.

    \b
    Example: hermes-web memory shelf remove work
    """
    console.apply(plans.remove_shelf(console.workspace, stores.find(console.workspace.home, name)))


@click.command("to-skill")
@click.argument("match")
@match_store_option
@click.option("--name", default="", help="By default, from the entry's opening words.")
@click.option("--description", default="", help="When the agent should use the skill.")
@click.option("--category", default="", help="A folder under skills/.")
@writes
def make_skill(
    console: Console, match: str, store: str | None, name: str, description: str, category: str
) -> None:
    """Turn the matching entry into a skill, as one change.

    \b
    Example: hermes-web memory to-skill "Release steps" --name release
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store, is_removal=True)
    plan = plans.convert_to_skill(workspace, found, match, name, description, category)
    console.apply(plan)


def _survey(console: Console) -> Survey:
    """Survey the memory, and warn of what could not be read."""
    taken = survey.take_survey(console.workspace)
    for problem in taken.problems:
        output.warn(problem)
    return taken


def _suggestion_lines(taken: Survey, suggestions: Sequence[Suggestion], reveal: bool) -> Iterator[str]:
    for file in taken.files:
        yield f"{file.store.file_name}  {file.chars:,}/{file.store.limit:,} characters ({file.percent}%)"
    for suggestion in suggestions:
        yield ""
        yield output.styled(f"{suggestion.id}  {suggestion.kind}: {suggestion.reason}", bold=True)
        for item, options in suggestion.sides:
            yield f"  {_origin_text(item)}"
            yield textwrap.indent(output.masked(item.text, reveal=reveal), "    ")
            for option in options:
                yield f"    > {option.label} (saves {option.saves}): {program()} memory tidy {option.id}"
            if suggestion.kind == "procedure":
                command = f"{program()} memory to-skill {item.id} --store {item.store.name}"
                yield f"    > Turn into a skill (saves {suggestion.saves}): {command}"
    yield ""
    yield f"Hide one with: {program()} memory dismiss ID" if suggestions else "Nothing to suggest."


def _origin_text(item: Item) -> str:
    written = f", {item.written.actor}, {item.written.time:%Y-%m-%d}" if item.written else ""
    return f"{item.store.file_name}{written}{', pinned' if item.pinned else ''}"


def _pruning_lines(pruning: Pruning) -> Iterator[str]:
    yield str(pruning.outcome)
    if pruning.pruned:
        yield f"To the {pruning.to.name} shelf, each with its importance:"
        yield from (_score_line(item, reveal=False) for item in pruning.pruned)
    if pruning.undecided:
        yield "These cannot be ranked. Add --choose ID for each that may go:"
        for item in pruning.undecided:
            yield f"{item.id}  {item.cost:,} characters"
            yield _score_line(item, reveal=False)


def _importance_lines(item: Item, reveal: bool) -> Iterator[str]:
    yield output.styled(_score_line(item, reveal=reveal), bold=True)
    yield from (f"     {term.points:+4}  {term.reason}" for term in item.importance.terms)


def _score_line(item: Item, *, reveal: bool) -> str:
    text = textwrap.indent(output.masked(item.text, reveal=reveal), " " * 5).lstrip()
    return f"{item.importance.score:3}  {text}"


def _refused_lines(found: Sequence[RefusedWrite], reveal: bool) -> Iterator[str]:
    for write in found:
        room = f"needs {write.lacks} more characters" if write.lacks else "fits now"
        heading = f"{write.id}  {write.store.file_name}, {write.time:%Y-%m-%d}, {room}"
        yield output.styled(heading, bold=True)
        for label, text in (("", write.text), ("Replaces: ", write.replaces), ("Resembles: ", write.like)):
            if text:
                yield textwrap.indent(label + output.masked(text, reveal=reveal), "  ")
    yield f"Save one with: {program()} memory add-refused ID" if found else "No refused write is waiting."
