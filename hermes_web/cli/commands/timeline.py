"""The `history` and `git` commands, and the `memory` commands about where entries came from and went."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import click

from hermes_web.cli import columns, diffs, output
from hermes_web.cli.commands import LazyGroup, providers
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import tr, tr_n, translate
from hermes_web.cli.options import limit_option, match_store_option, reveal_option, when_full_option
from hermes_web.cli.output import status_line
from hermes_web.cli.root import Location
from hermes_web.cron.service import revert_job
from hermes_web.errors import Invalid, Refusal
from hermes_web.history import revert as history_revert
from hermes_web.history.log import Change
from hermes_web.history.plan import Plan, UnresolvedConflicts
from hermes_web.message import msg, program
from hermes_web.saving import save
from hermes_web.setup.overflow import WhenFull, make_room
from hermes_web.text.merge import Side
from hermes_web.timeline import attribution, changes, differences, lost, origins, past
from hermes_web.timeline.changes import (
    DEFAULT_LIMIT,
    as_json,
    build_filter,
    find_event,
    list_as_json,
    resolve_path,
    summarise,
)
from hermes_web.timeline.origins import Why
from hermes_web.timeline.past import Lost, Past, PastEvent
from memory import queries, stores

_SIDES: dict[str, Side] = {"current": "theirs", "wanted": "ours", "both": "both"}
_path_option = click.option("--path", default="", help="A file or folder, relative to the home.")
_past_limit_option = click.option(
    "--past-limit", is_flag=True, help="Go ahead even if a file ends up over its limit."
)
_READ_ONLY_GIT_COMMANDS = (
    *("archive", "blame", "cat-file", "count-objects", "diff", "diff-tree", "for-each-ref", "fsck", "grep"),
    *("log", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog", "show", "show-ref", "verify-pack"),
)
_REQUEST_LENGTH = 600


@click.group("history", cls=LazyGroup)
def history_group() -> None:
    """See every change, and undo it. ID is a change's id, or the start of it."""


@click.command("list")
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
    console.answer(
        list_as_json(changes), map(_change_line, changes) if changes else [tr("No change matches.")]
    )


@click.command("show")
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
    console.answer(data, [_change_line(change), *diffs.as_lines(found, reveal=reveal)])


@click.command("compare")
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
    lines = diffs.as_lines(found, reveal=reveal) if found else [tr("No difference.")]
    console.answer(diffs.as_json(found, reveal=reveal), lines)


@click.command("revert")
@click.argument("change_id", metavar="ID")
@click.option("--entry", metavar="MATCH", help="Undo only what the change did to this entry.")
@click.option(
    "--job", metavar="NAME", help="Undo only what the change did to this scheduled job (name or id)."
)
@click.option(
    "--keep",
    multiple=True,
    metavar="[CONFLICT=]SIDE",
    help="In a conflict keep the current text, the wanted one or both: current, wanted, both.",
)
@when_full_option
@_past_limit_option
@writes
def revert(
    console: Console,
    change_id: str,
    entry: str | None,
    job: str | None,
    keep: tuple[str, ...],
    when_full: WhenFull | None,
    past_limit: bool,
) -> None:
    """Undo one change and keep everything later.

    \b
    Example: hermes-web history revert 3f2a9c1e --entry "PostgreSQL"
    """
    if entry is not None and job is not None:
        raise click.UsageError(tr("Give --entry or --job, not both."))
    workspace = console.workspace
    change = workspace.log.get(change_id)
    only = None if entry is None else find_event(change, entry)

    def build(choices: Mapping[str, Side]) -> Plan:
        if job is not None:
            return revert_job(change, job, choices)
        plan = history_revert.revert(workspace.ledger, change, only, choices)
        return make_room(workspace, replace(plan, past_limit=past_limit), when_full)

    providers.apply_revert(console, _resolve_conflicts(console, build, keep))


@click.command("restore")
@click.argument("change_id", metavar="ID")
@_path_option
@when_full_option
@_past_limit_option
@writes
def restore(
    console: Console, change_id: str, path: str, when_full: WhenFull | None, past_limit: bool
) -> None:
    """Return one file or folder, or else everything, to its state after a change.

    \b
    Example: hermes-web history restore 3f2a9c1e --path MEMORY.md --dry-run
    """
    workspace = console.workspace
    plan = history_revert.restore(
        workspace.ledger, workspace.log.get(change_id), resolve_path(workspace, path)
    )
    console.apply(make_room(workspace, replace(plan, past_limit=past_limit), when_full))


@click.command("git", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True, type=click.UNPROCESSED)
@click.pass_obj
def git_command(location: Location, arguments: tuple[str, ...]) -> None:
    """Run git on the history, for reading. Secrets are not masked.

    \b
    Example: hermes-web git log --patch -- memories/USER.md
    """
    words = (
        word for before, word in pairwise(("", *arguments)) if before != "-c" and not word.startswith("-")
    )
    try:
        if next(words, None) not in _READ_ONLY_GIT_COMMANDS:
            raise Invalid(
                msg(
                    "The history is only for reading here. Use one of: %(names)s.",
                    names=", ".join(_READ_ONLY_GIT_COMMANDS),
                )
            )
        sys.exit(Console(location, json=False).workspace_as_found.ledger.run_git(*arguments))
    except Refusal as refusal:
        output.refuse(refusal, as_json=False)


@click.command("why")
@click.argument("match")
@match_store_option
@reveal_option
@reads
def explain_entry(console: Console, match: str, store: str | None, reveal: bool) -> None:
    """Say who wrote the matching entry, and in answer to what.

    \b
    Example: hermes-web memory why "Never deploy on Fridays"
    """
    workspace = console.workspace
    _read_conversations(console)
    found = origins.explain(workspace, queries.store_holding(workspace, match, store), match)
    lines = (output.masked(line, reveal=reveal) for line in _explanation_lines(found, reveal))
    console.answer(found.as_json(reveal=reveal), lines)


@click.command("past")
@limit_option(50, "steps")
@reveal_option
@reads
def show_past(console: Console, limit: int, reveal: bool) -> None:
    """List lost entries, and the changes before recording.

    Both come from the conversations that Hermes has kept.

    \b
    Example: hermes-web memory past --limit 200
    """
    workspace = console.workspace
    with _reading_progress() as carry_on:
        found = past.rebuild(workspace, carry_on)
    data = {
        "lost": [_lost_as_json(entry, reveal) for entry in found.lost],
        "total": len(found.steps),
        "steps": [origins.event_as_json(step, reveal=reveal) for step in found.steps[:limit]],
    }
    console.answer(data, (output.masked(line, reveal=reveal) for line in _past_lines(found, limit)))


@click.command("bring-back")
@click.argument("match")
@match_store_option
@click.option("--to", metavar="STORE", help="Add it to this file instead of the one that held it.")
@when_full_option
@_past_limit_option
@writes
def bring_back(
    console: Console,
    match: str,
    store: str | None,
    to: str | None,
    when_full: WhenFull | None,
    past_limit: bool,
) -> None:
    """Bring back a lost entry. `search` and `memory past` list them.

    \b
    Example: hermes-web memory bring-back "staging server" --dry-run
    """
    workspace = console.workspace
    known = [*lost.recorded(workspace), *lost.reconstructed(workspace)]

    def lost_from(file: stores.Store) -> list[str]:
        return [one.text for one in known if one.path == file.path]

    found = lost.find(workspace, queries.store_holding(workspace, match, store, texts_of=lost_from), match)
    plan = lost.bring_back(workspace, found, stores.find(workspace.home, to) if to else None)
    plan = make_room(workspace, replace(plan, past_limit=past_limit), when_full)
    saved = save(workspace, plan, dry_run=console.dry_run)
    lost.credit_author(workspace, found, saved.change_id)
    console.report(saved)


def _change_line(change: Change) -> str:
    summary = summarise(change)
    if change.machine:
        summary = msg("%(summary)s (on %(machine)s)", summary=summary, machine=change.machine)
    return f"{change.id[:8]}  {change.time:%Y-%m-%d %H:%M}  {translate(summary)}"


def _resolve_conflicts(
    console: Console, build: Callable[[Mapping[str, Side]], Plan], keep: tuple[str, ...]
) -> Plan:
    """Build the plan again with the choices from --keep, until no conflict is left."""
    given = {key: side for key, _, side in (choice.rpartition("=") for choice in keep)}
    if not set(given.values()) <= _SIDES.keys():
        raise click.BadParameter(
            tr("SIDE is one of: %(names)s.", names=", ".join(_SIDES)), param_hint="--keep"
        )
    choices: dict[str, Side] = {}
    while True:
        try:
            plan = build(choices)
            save(console.workspace, plan, dry_run=True)
            return plan
        except UnresolvedConflicts as unresolved:
            chosen = {
                c.key: _SIDES[side] for c in unresolved.conflicts if (side := given.get(c.key, given.get("")))
            }
            if chosen.items() <= choices.items():
                output.print_lines(
                    [tr("Choose with --keep current, --keep wanted or --keep both.")], err=True
                )
                raise
            choices |= chosen


def _read_conversations(console: Console) -> None:
    try:
        with _reading_progress() as carry_on:
            attribution.catch_up(console.workspace, carry_on)
    except Refusal as refusal:
        output.warn(refusal)


@contextmanager
def _reading_progress() -> Iterator[Callable[[float], bool]]:
    """Yield the callback that shows how much of the conversations has been read."""
    with status_line() as show:

        def carry_on(done: float) -> bool:
            show(tr("Reading conversations"), done)
            return True

        yield carry_on


def _explanation_lines(found: Why, reveal: bool) -> Iterator[str]:
    source, by = found.source, found.source.origin
    when = f", {found.written.time:%Y-%m-%d %H:%M}" if found.written else ""
    facts = [
        (tr("Written by:"), translate(changes.actor_name(by.actor)) + when),
        (tr("How we know:"), translate(origins.EVIDENCE[by.confidence])),
    ]
    if source.deleted:
        facts.append(
            (tr("Conversation:"), tr("%(id)s (deleted, or kept on another machine)", id=by.session_id))
        )
    elif source.title:
        place = (
            tr("%(id)s, message %(number)s", id=by.session_id, number=source.message_id)
            if source.message_id
            else by.session_id
        )
        facts.append((tr("Conversation:"), f"{source.title} ({place})"))
    if source.request:
        words = " ".join(output.masked(source.request, reveal=reveal).split())
        facts.append(
            (tr("You said:"), words[:_REQUEST_LENGTH] + ("…" if len(words) > _REQUEST_LENGTH else ""))
        )
    yield from (found.text, "", *columns.table(facts))
    if by.after_web:
        yield tr("The agent had just read from the web.")
    yield ""
    yield from (_change_line(change) for change, _ in found.changes)
    if found.earlier:
        yield from _step_lines(found.earlier)


def _past_lines(found: Past, limit: int) -> Iterator[str]:
    if not found.steps:
        yield tr("The conversations show nothing that the recorded history lacks.")
        return
    yield tr(
        "Lost entries (bring one back with: %(command)s):",
        command=f"{program()} memory bring-back ID --store STORE",
    )
    rows = [(one.id, _store_name(one.path), f"{one.last.time:%Y-%m-%d}", one.text) for one in found.lost]
    yield from columns.table(rows) or [tr("None.")]
    yield from _step_lines(found.steps[:limit])
    if len(found.steps) > limit:
        yield tr_n(
            "%(count)s earlier step is left out; raise --limit to see it.",
            "%(count)s earlier steps are left out; raise --limit to see them.",
            len(found.steps) - limit,
        )


def _step_lines(steps: Sequence[PastEvent]) -> list[str]:
    rows = (
        (
            f"{step.time:%Y-%m-%d %H:%M}",
            _store_name(step.path),
            diffs.ENTRY_EVENTS[step.kind],
            f"{step.before}\n→ {step.after}" if step.kind == "replaced" else step.text,
        )
        for step in steps
    )
    return ["", tr("Before recording, as the conversations show:"), *columns.table(rows)]


def _store_name(path: str) -> str:
    return "user" if path == stores.USER else "memory"


def _lost_as_json(entry: Lost, reveal: bool) -> dict[str, object]:
    return {
        "id": entry.id,
        "store": _store_name(entry.path),
        "text": output.masked(entry.text, reveal=reveal),
        "last": origins.event_as_json(entry.last, reveal=reveal),
    }
