"""What the search commands share: the query argument, waiting for the index, and marked lines."""

import sys
import time
from typing import Any

import click

from hermes_web.cli import output
from hermes_web.text.query import Query
from hermes_web.text.snippet import Snippet
from hermes_web.workspace import Workspace
from sessions.index import refresh
from sessions.index.update import Coverage

# A query may start with a dash, as `--verbose` and `-source:cron` do.
QUERY_SETTINGS: dict[str, Any] = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
limit_option = click.option(
    "--limit", metavar="N", type=click.IntRange(1, 10**9), default=20, show_default=True, help="How many."
)


def _one_query(_context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]) -> str:
    if len(words) > 1 and (option := next((word for word in words if word.startswith("--")), None)):
        raise click.UsageError(f"No such option: {option}. To search for it, put the whole query in quotes.")
    return " ".join(words)


query_argument = click.argument("text", metavar="QUERY", nargs=-1, required=True, callback=_one_query)


def finish_index(workspace: Workspace, *, thorough: bool = False) -> Coverage:
    """Shows progress on standard error if there is enough to do."""
    terminal, shown_at, shown = sys.stderr.isatty(), time.monotonic(), False

    def show(reached: Coverage) -> None:
        nonlocal shown_at, shown
        if not reached.complete and time.monotonic() - shown_at > (0.3 if terminal else 5):
            line = f"Indexing conversations: {reached.percent}% of {reached.total:,} messages"
            click.echo(f"\r{line}" if terminal else line, nl=not terminal, err=True)
            shown_at, shown = time.monotonic(), True

    try:
        return refresh.complete(workspace, show, thorough=thorough)
    finally:
        if terminal and shown:
            click.echo("\r\033[K", nl=False, err=True)


def hint(query: Query) -> str:
    """To follow the news that nothing matches."""
    wider = query.as_prefix()
    return f" Words match whole; for longer ones, try: {wider.text}" if wider else ""


def marked(prefix: str, snippet: Snippet) -> output.Styled:
    pieces = (
        output.styled(text, bold=True, fg="yellow") if hit else output.plain(text)
        for text, hit in snippet.parts
    )
    return output.Styled(output.plain(prefix) + "".join(pieces))
