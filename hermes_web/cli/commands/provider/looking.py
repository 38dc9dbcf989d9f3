"""The `provider` commands that change nothing."""

from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.options import WholeNumber, output_option, reveal_option
from hermes_web.cli.shared.providers import listing, scope_option
from hermes_web.providers import queries, transfer
from memory.providers.base import MAX_ITEMS, MAX_PAGE

_LIMIT = WholeNumber(1, MAX_PAGE, clamp=True)


@click.command("list")
@click.option("--limit", type=_LIMIT, help=f"Memories on a page, at most {MAX_PAGE}. Default: list them all.")
@click.option("--page", "number", type=WholeNumber(1, MAX_ITEMS), help="Which page.")
@scope_option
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
    end = f"{len(items):,} of {page.total:,} shown." if page.total else "Nothing is stored in this scope."
    console.answer(
        {"items": items, "total": page.total, "more": page.more, "complete": page.gap is None},
        [*listing(page.items, reveal=reveal), end],
        raw=console.json,
    )
    if page.gap:
        output.warn(page.gap)


@click.command()
@click.argument("query")
@click.option("--limit", type=_LIMIT, default=20, show_default=True, help="The most hits.")
@scope_option
@reveal_option
@reads
def search(console: Console, query: str, limit: int, scope: str, reveal: bool) -> None:
    """Search the provider. A server is sent the query.

    \b
    Example: hermes-web provider search 乌龙茶
    """
    items = queries.search(console.workspace, query, limit, scope)
    lines = listing(items, reveal=reveal) if items else ["Nothing matches."]
    console.answer({"items": [queries.item_json(item) for item in items]}, lines, raw=console.json)


@click.command()
@click.argument("question")
@scope_option
@reveal_option
@reads
def reflect(console: Console, question: str, scope: str, reveal: bool) -> None:
    """Have the provider's model answer from its memories: Hindsight, Honcho or RetainDB.

    \b
    Example: hermes-web provider reflect 'What am I working on?'
    """
    text = queries.reflect(console.workspace, question, scope)
    console.answer({"text": text}, [text or "It has nothing to say yet."], raw=console.json)


@click.command()
@scope_option
@reveal_option
@reads
def profile(console: Console, scope: str, reveal: bool) -> None:
    """Show the provider's picture of the user: Honcho, Mem0's platform, RetainDB or supermemory.

    \b
    Example: hermes-web provider profile
    """
    facts = queries.profile(console.workspace, scope)
    console.answer({"facts": facts}, facts or ["It has nothing to say yet."], raw=console.json)


@click.command()
@output_option()
@scope_option
@writes
def export(console: Console, file: Path | None, scope: str) -> None:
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
        console.answer(data, [f"Saved {done.count:,} to {file}."])
    else:
        click.echo(done.data, nl=False)
    if done.gap:
        output.warn(done.gap)


COMMANDS = (list_items, search, reflect, profile, export)
