"""The `provider` commands: choosing the external memory provider, reading it and changing it."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import click

from hermes_web import exports
from hermes_web.cli import columns, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import labelled, tr, tr_n, translate
from hermes_web.cli.options import (
    InputFile,
    WholeNumber,
    match_store_option,
    output_option,
    read_key,
    reveal_option,
    store_option,
)
from hermes_web.cli.output import status_line
from hermes_web.errors import Invalid, Refusal
from hermes_web.history.plan import Plan
from hermes_web.message import msg, program
from hermes_web.providers import queries, service, setup, transfer
from hermes_web.providers.service import WriteResult
from memory import queries as memory_queries
from memory import stores
from memory.providers import catalog
from memory.providers.base import MAX_ITEMS, MAX_PAGE, Item
from memory.providers.settings import Choice

_scope_option = click.option(
    "--scope", default="", help="Another bank, user, peer or tag than the one that Hermes uses."
)
_LIMIT = WholeNumber(1, MAX_PAGE, clamp=True)


@click.group("provider", cls=LazyGroup)
def provider_group() -> None:
    """See, search and clean the external memory provider."""


@click.command("status")
@reads
def show_status(console: Console) -> None:
    """Show the active provider, and test the connection.

    \b
    Example: hermes-web provider status --json
    """
    workspace, problem = console.workspace, None
    if not (active := queries.active(workspace)):
        console.answer(
            {"provider": None},
            [
                tr(
                    "No provider is active. See them with: %(command)s",
                    command=f"{program()} provider compare",
                )
            ],
        )
        return
    try:
        queries.probe(workspace)
    except Refusal as refusal:
        problem = refusal
    data = {**active.as_json(), "reachable": not problem, "problem": problem and problem.as_json()["error"]}
    notes = filter(None, [problem or tr("It answers."), active.warning])
    console.answer(data, [*_status_lines(active), *map(translate, notes)])


@click.command("compare")
@reads
def compare(console: Console) -> None:
    """Compare the eight providers.

    \b
    Example: hermes-web provider compare
    """
    rows = [
        {"name": kind.name, "runs": str(kind.runs), "sends": str(kind.sends), "needs": str(kind.needs)}
        for kind in catalog.KINDS.values()
    ]
    lines = []
    for kind in catalog.KINDS.values():
        facts = [("", tr("Runs:"), kind.runs), ("", tr("Sends:"), kind.sends), ("", tr("Needs:"), kind.needs)]
        lines += [kind.name, *columns.table(facts)]
    console.answer({"providers": rows}, lines)


@click.command("setup")
@click.argument("name")
@click.option(
    "--mode", type=click.Choice(list(catalog.MODES)), help="Where it runs. --address implies server."
)
@click.option("--address", metavar="URL", help="Your own server.")
@click.option("--key-stdin", "ask_key", is_flag=True, help="Ask for the key, or read it from standard input.")
@click.option("--scope", help="The bank, user, peer or tag for Hermes to use.")
@click.option("--recall", type=click.Choice(list(catalog.RECALLS)), help="When Hermes recalls.")
@writes
def set_up(console: Console, name: str, ask_key: bool, **given: str | None) -> None:
    """Test a provider and make it the active one. What you leave out stays as it is configured.

    \b
    Example: hermes-web provider setup hindsight --address http://localhost:8888
    """
    choice = Choice(
        key=_require_key() if ask_key else "", **{field: value or "" for field, value in given.items()}
    )
    chosen = setup.choose(console.workspace, name, choice, dry_run=console.dry_run)
    data = {
        "change": chosen.change,
        **chosen.status.as_json(),
        "files": [str(file) for file in chosen.files],
        "notes": [str(warning) for warning in chosen.warnings],
    }
    if console.dry_run:
        console.answer(data, [*_status_lines(chosen.status), tr("Dry run: nothing was saved.")])
    else:
        console.answer(data, [*_status_lines(chosen.status), tr("It answers. Restart Hermes to use it.")])
    for warning in chosen.warnings:
        output.warn(warning)


@click.command("off")
@writes
def off(console: Console) -> None:
    """Have Hermes use its built-in memory alone. The provider keeps what it has.

    \b
    Example: hermes-web provider off
    """
    console.apply(setup.turn_off(console.workspace))


@click.command("list")
@click.option("--limit", type=_LIMIT, help=f"Memories on a page, at most {MAX_PAGE}. Default: list them all.")
@click.option("--page", "number", type=WholeNumber(1, MAX_ITEMS), help="Which page.")
@_scope_option
@reveal_option
@reads
def list_items(console: Console, limit: int | None, number: int | None, scope: str, reveal: bool) -> None:
    """List what the provider knows.

    \b
    Example: hermes-web provider list --limit 20 --page 2
    """
    if limit or number:
        page = queries.page(console.workspace, number or 1, limit or MAX_PAGE, scope)
    else:
        page = queries.everything(console.workspace, scope)
    items = [queries.item_json(item) for item in page.items]
    end = output.count_line(len(items), page.total) if page.total else tr("Nothing is stored in this space.")
    console.answer(
        {"items": items, "total": page.total, "more": page.more, "complete": page.gap is None},
        [*_item_lines(page.items, reveal=reveal), end],
        raw=console.json,
    )
    if page.gap:
        output.warn(page.gap)


@click.command("search")
@click.argument("query")
@click.option("--limit", type=_LIMIT, default=20, show_default=True, help="The most hits.")
@_scope_option
@reveal_option
@reads
def search_items(console: Console, query: str, limit: int, scope: str, reveal: bool) -> None:
    """Search the provider. A server is sent the query.

    \b
    Example: hermes-web provider search 乌龙茶
    """
    items = queries.search(console.workspace, query, limit, scope)
    lines = _item_lines(items, reveal=reveal) if items else [tr("Nothing matches.")]
    console.answer({"items": [queries.item_json(item) for item in items]}, lines, raw=console.json)


@click.command("reflect")
@click.argument("question")
@_scope_option
@reveal_option
@reads
def reflect(console: Console, question: str, scope: str, reveal: bool) -> None:
    """Have the provider's model answer from its memories: Hindsight, Honcho or RetainDB.

    \b
    Example: hermes-web provider reflect 'What am I working on?'
    """
    text = queries.reflect(console.workspace, question, scope)
    console.answer({"text": text}, [text or tr("It has nothing to say yet.")], raw=console.json)


@click.command("profile")
@_scope_option
@reveal_option
@reads
def profile(console: Console, scope: str, reveal: bool) -> None:
    """Show the provider's picture of the user: Honcho, Mem0's platform, RetainDB or supermemory.

    \b
    Example: hermes-web provider profile
    """
    facts = queries.profile(console.workspace, scope)
    console.answer({"facts": facts}, facts or [tr("It has nothing to say yet.")], raw=console.json)


@click.command("export")
@output_option()
@_scope_option
@writes
def export_items(console: Console, file: Path | None, scope: str) -> None:
    """Export the memories as JSON, secrets included.

    \b
    Example: hermes-web provider export -o memories.json
    """
    file = None if console.dry_run else file
    if file:
        exports.check_destination(console.workspace, file)
    done = transfer.export(console.workspace, scope)
    if file:
        exports.save(console.workspace, file, done.data)
        data = {"path": str(file), "count": done.count, "complete": done.gap is None}
        console.answer(
            data,
            [
                tr_n(
                    "Saved %(count)s memory to %(file)s.",
                    "Saved %(count)s memories to %(file)s.",
                    done.count,
                    file=file,
                )
            ],
        )
    else:
        click.echo(done.data, nl=False)
    if done.gap:
        output.warn(done.gap)


@click.command("add")
@click.argument("text")
@_scope_option
@writes
def add(console: Console, text: str, scope: str) -> None:
    """Add a memory.

    \b
    Example: hermes-web provider add 'The staging database listens on port 5433.'
    """
    _print_result(console, service.add(console.workspace, text, scope, dry_run=console.dry_run))


@click.command("delete")
@click.argument("item_id", metavar="ID")
@_scope_option
@writes
def delete(console: Console, item_id: str, scope: str) -> None:
    """Delete a memory. History keeps its text, for undo; `forget` does not.

    \b
    Example: hermes-web provider delete 12
    """

    def confirm(name: str, item: Item) -> None:
        console.confirm(
            msg("Delete “%(text)s” from %(name)s?", text=output.masked(item.text)[:200], name=name),
            item.text,
            lambda: service.delete(console.workspace, item_id, scope, dry_run=True).items[0].text,
        )

    _print_result(
        console, service.delete(console.workspace, item_id, scope, dry_run=console.dry_run, confirm=confirm)
    )


@click.command("push")
@click.argument("match")
@match_store_option
@_scope_option
@writes
def push(console: Console, match: str, store: str | None, scope: str) -> None:
    """Move an entry from a memory file to the provider.

    \b
    Example: hermes-web provider push 'sensor firmware'
    """
    found = memory_queries.store_holding(console.workspace, match, store, is_removal=True)
    _print_result(console, service.push(console.workspace, found, match, scope, dry_run=console.dry_run))


@click.command("pull")
@click.argument("item_id", metavar="ID")
@store_option
@_scope_option
@writes
def pull(console: Console, item_id: str, store: str, scope: str) -> None:
    """Move a memory from the provider to a memory file.

    \b
    Example: hermes-web provider pull 12 --store user
    """
    found = stores.find(console.workspace.home, store)
    _print_result(console, service.pull(console.workspace, item_id, found, scope, dry_run=console.dry_run))


@click.command("import")
@click.argument("file", type=InputFile())
@_scope_option
@writes
def import_items(console: Console, file: BinaryIO, scope: str) -> None:
    """Add the memories of an export, skipping those that the provider has.

    \b
    Example: hermes-web provider import memories.json
    """
    texts = transfer.texts_in(file.read(transfer.MAX_BYTES + 1))
    with status_line() as show:
        done = transfer.import_texts(console.workspace, texts, scope, dry_run=console.dry_run, progress=show)
    data = {"change": done.changes[-1] if done.changes else None, "changes": done.changes}
    counts = {"added": done.added, "known": done.known, "unfit": done.unfit}
    lines = [translate(done.summary), *map(console.undo, done.changes)]
    console.answer({**data, **counts}, [*lines, DRY_RUN] if console.dry_run else lines)


def _require_key() -> str:
    if not (key := read_key()):
        raise Invalid(msg("No key was given. Type or pipe one."))
    return key


def _status_lines(active: queries.Status) -> Iterator[str]:
    yield output.styled(active.title, bold=True)
    place = tr("this machine") if active.is_local else tr("another machine")
    yield "  " + labelled(tr("Address"), f"{active.address} ({place})")
    if active.scope:
        yield "  " + labelled(active.kind.scope, active.scope)
    if active.recall:
        yield "  " + labelled(tr("Recall"), catalog.RECALLS.get(active.recall, active.recall))
    yield "  " + labelled(tr("Commands"), ", ".join(active.abilities))


def _item_lines(items: Sequence[Item], *, reveal: bool = False) -> Iterator[str]:
    for item in items:
        trust = "" if item.trust is None else tr("%(percent)s reliable", percent=f"{item.trust:.0%}")
        facts = (item.id, f"{item.time:%Y-%m-%d}" if item.time else "", item.kind, trust)
        if any(facts):
            yield output.styled("  ".join(filter(None, facts)), bold=True)
        yield textwrap.indent(output.masked(item.text, reveal=reveal), "  ")


def _print_result(console: Console, done: WriteResult) -> None:
    data = {
        "change": done.change,
        "items": [queries.item_json(item) for item in done.items],
        "notes": [str(note) for note in done.notes],
        "warnings": [warning.as_json() for warning in done.warnings],
    }
    if console.dry_run:
        console.answer(data, [*_item_lines(done.items), DRY_RUN])
    elif done.change:
        console.answer(data, [console.changed(done.change)])
    else:
        console.answer(data, [tr("Nothing to change.")])
    for note in (*done.notes, *(warning.message for warning in done.warnings)):
        output.warn(note)


def apply_revert(console: Console, plan: Plan) -> None:
    """Apply a revert. If it takes back a write to a provider, undo that at the provider too."""
    # A dry run gets its refusals too.
    done = service.revert_write(console.workspace, plan, dry_run=console.dry_run)
    if done and not (console.dry_run and done.items):
        _print_result(console, done)
    else:
        console.apply(plan)
