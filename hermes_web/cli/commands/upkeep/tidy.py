"""The `memory` commands that free space: suggestions, pruning, refused writes and shelves."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

import click

from hermes_web.cli import columns, diffs, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.commands.memory import size_text
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, tr_n, translate
from hermes_web.cli.options import match_store_option, reveal_option, store_option
from hermes_web.errors import Invalid, NotFound
from hermes_web.message import Message, msg, program
from hermes_web.saving import save
from hermes_web.timeline import differences
from hermes_web.timeline.changes import actor_name
from hermes_web.upkeep.tidy import dismissals, plans, refused, replacing, rules, survey
from hermes_web.upkeep.tidy.plans import Pruning
from hermes_web.upkeep.tidy.refused import RefusedWrite
from hermes_web.upkeep.tidy.suggestions import KINDS, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import expiry, queries, recall, shelf_settings, stores

_RECALLS = {"relevant": msg("When relevant"), "always": msg("Always"), "never": msg("Never")}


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
        output.warn(
            sentences(finding.message, tr("Or see: %(command)s", command=f"{program()} memory refused"))
        )


@click.command("tidy")
@click.argument("options", nargs=-1, required=True, metavar="OPTION...")
@click.option("--text", help="Give one suggestion's id instead, and put this in place of its entries.")
@writes
def tidy(console: Console, options: Sequence[str], text: str | None) -> None:
    """Apply options from `memory suggest`, as one change.

    \b
    Example: hermes-web memory tidy 3f2a9c1b7d40 91be02c4a6f7
    """
    taken = _survey(console)
    if text is None:
        console.apply(plans.tidy(taken, rules.find_suggestions(taken).open, options))
    elif len(options) == 1:
        console.apply(*plans.rewrite(taken, plans.find_rewritable(taken, options[0]), text))
    else:
        raise Invalid(msg("With --text, give the id of one suggestion."))


@click.command("expire")
@click.argument("match")
@click.argument("day", metavar="DATE")
@match_store_option
@writes
def expire(console: Console, match: str, day: str, store: str | None) -> None:
    """Set the last day on which an entry holds. DATE may be `never`.

    After it, the entry is raised by `memory suggest` and is not recalled from a shelf.

    \b
    Example: hermes-web memory expire "parking permit" 2027-03-31
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store)
    console.apply(expiry.set_expiry(workspace, found, match, expiry.parse_day(day)))
    if not console.dry_run:
        recall.try_to_publish(workspace)


@click.command("replace-everywhere")
@click.argument("old")
@click.argument("new")
@click.option("--only", metavar="PATH", multiple=True, help="Change only this file. Repeat it for more.")
@writes
def replace_everywhere(console: Console, old: str, new: str, only: Sequence[str]) -> None:
    """Replace a value wherever the agent keeps it.

    That is in entries, shelves, skills, jobs and scripts. It shows the change and asks first.

    \b
    Example: hermes-web memory replace-everywhere 10.0.0.5 10.0.4.2
    """
    workspace = console.workspace
    find = partial(replacing.replace_everywhere, workspace, old, new, only or None)
    found = find()
    if missing := sorted(set(only) - {match.path for match in found.matches}):
        raise NotFound(msg("The value is not in %(path)s. Check the path.", path=missing[0]))
    if found.plan.edits and not console.dry_run:
        output.print_lines(diffs.as_lines(differences.of_plan(workspace, found.plan)), err=console.json)
        console.confirm(found.question, found.shown, lambda: find().shown)
    listed = [{"path": m.path, "count": m.count, "included": m.is_included} for m in found.matches]
    console.apply(found.plan, found.notes, matches=listed)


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
    lines = [console.undo(change)] if change else []
    lines.append(_pruned_line(pruning, dry_run=console.dry_run))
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
    """Keep extra memory files that have no limit. You choose when the agent is given their entries.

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
    lines = columns.table(
        (
            f.store.name,
            f.store.path,
            tr_n("%(count)s entry", "%(count)s entries", len(f.entries))
            if f.readable
            else tr("cannot be read"),
            labelled(
                tr("Recall"),
                ", ".join(
                    filter(None, [translate(_RECALLS[settings[f.store].recall]), *settings[f.store][2:]])
                ),
            ),
        )
        for f in files
    )
    console.answer(
        {"shelves": listed},
        lines or [tr("No shelves. Make one: %(command)s", command=f"{program()} memory shelf new NAME")],
    )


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
        yield f"{file.store.file_name}  {size_text(file)}"
    for suggestion in suggestions:
        yield ""
        yield output.styled(
            f"{suggestion.id}  {labelled(KINDS[suggestion.kind], suggestion.reason)}", bold=True
        )
        for item, options in suggestion.sides:
            yield f"  {_origin_text(item)}"
            yield textwrap.indent(output.masked(item.text, reveal=reveal), "    ")
            for option in options:
                yield _option_line(option.label, option.saves, f"{program()} memory tidy {option.id}")
            if suggestion.kind == "procedure":
                command = f"{program()} memory to-skill {item.id} --store {item.store.name}"
                yield _option_line(msg("Turn into a skill"), suggestion.saves, command)
        yield from _rewording_lines(suggestion)
    yield ""
    yield (
        tr("Hide one with: %(command)s", command=f"{program()} memory dismiss ID")
        if suggestions
        else tr("Nothing to suggest.")
    )


def _option_line(label: Message, saves: int, command: str) -> str:
    return "    > " + tr(
        "%(label)s (saves %(count)s): %(command)s", label=label, count=saves, command=command
    )


def _rewording_lines(suggestion: Suggestion) -> Iterator[str]:
    for evidence in suggestion.evidence:
        yield "  " + tr(
            "You said, %(day)s, in %(conversation)s",
            day=f"{evidence.message.time:%Y-%m-%d}",
            conversation=evidence.message.session_id,
        )
        yield textwrap.indent(evidence.text, "    ")
    command = f"{program()} memory tidy {suggestion.id} --text TEXT"
    if suggestion.draft and len(suggestion.items) > 1:
        yield "  " + tr("Merged")
        yield textwrap.indent(suggestion.draft, "    ")
        yield from ("    ! " + tr("It drops “%(detail)s”", detail=detail) for detail in suggestion.dropped)
        yield "    > " + tr("Merge, with this text or your own: %(command)s", command=command)
    elif suggestion.draft:
        yield "    > " + labelled(tr("Update"), command)
    if suggestion.evidence:
        yield "    > " + tr("Still true: %(command)s", command=f"{program()} memory dismiss {suggestion.id}")


def _origin_text(item: Item) -> str:
    facts = [item.store.file_name]
    if item.written:
        facts += [translate(actor_name(item.written.actor)), f"{item.written.time:%Y-%m-%d}"]
    return " · ".join([*facts, tr("Pinned")] if item.pinned else facts)


def _pruned_line(pruning: Pruning, *, dry_run: bool) -> str:
    """Return the last line of `memory prune`. The manual promises its words, so it is never translated."""
    counts = f"{len(pruning.pruned)} entries, retained {len(pruning.retained)}"
    return f"Dry run: would have pruned {counts}" if dry_run else f"Pruned {counts}"


def _pruning_lines(pruning: Pruning) -> Iterator[str]:
    yield translate(pruning.outcome)
    for shelf, items in pruning.by_shelf.items():
        yield tr("To the %(name)s shelf, each with its importance:", name=shelf.name)
        yield from (_score_line(item, reveal=False) for item in items)
    if pruning.undecided:
        yield tr("These cannot be ranked. Add --choose ID for each that may go:")
        for item in pruning.undecided:
            yield f"{item.id}  " + tr_n("%(count)s character", "%(count)s characters", item.cost)
            yield _score_line(item, reveal=False)


def _importance_lines(item: Item, reveal: bool) -> Iterator[str]:
    yield output.styled(_score_line(item, reveal=reveal), bold=True)
    yield from (f"     {term.points:+4}  {translate(term.reason)}" for term in item.importance.terms)


def _score_line(item: Item, *, reveal: bool) -> str:
    text = textwrap.indent(output.masked(item.text, reveal=reveal), " " * 5).lstrip()
    return f"{item.importance.score:3}  {text}"


def _refused_lines(found: Sequence[RefusedWrite], reveal: bool) -> Iterator[str]:
    for write in found:
        room = (
            tr_n("needs %(count)s more character", "needs %(count)s more characters", write.lacks)
            if write.lacks
            else tr("fits now")
        )
        heading = f"{write.id}  {write.store.file_name}, {write.time:%Y-%m-%d}, {room}"
        yield output.styled(heading, bold=True)
        for label, text in (
            ("", write.text),
            (labelled(tr("Replaces"), ""), write.replaces),
            (labelled(tr("Resembles"), ""), write.like),
        ):
            if text:
                yield textwrap.indent(label + output.masked(text, reveal=reveal), "  ")
    yield (
        tr("Save one with: %(command)s", command=f"{program()} memory add-refused ID")
        if found
        else tr("No refused write is waiting.")
    )
