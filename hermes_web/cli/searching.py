"""What the search commands share: the query argument, waiting for the index, and marked lines."""

from typing import Any

import click

from hermes_web.cli import output
from hermes_web.cli.language import tr, tr_n
from hermes_web.cli.output import status_line
from hermes_web.text.fold import well_formed
from hermes_web.text.query import Query, Snippet
from hermes_web.workspace import Workspace
from sessions import indexer
from sessions.index_update import Coverage

# A query may start with a dash, as `--verbose` and `-source:cron` do.
QUERY_SETTINGS: dict[str, Any] = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _join_query(_context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]) -> str:
    """Join the words into one query. Among several words, one like `--name` is a mistyped option."""
    if len(words) > 1 and (option := next((word for word in words if word.startswith("--")), None)):
        raise click.UsageError(
            tr("No such option: %(option)s. To search for it, put the whole query in quotes.", option=option)
        )
    return well_formed(" ".join(words)).replace("\0", " ")  # A query is never refused for what it holds.


query_argument = click.argument("text", metavar="QUERY", nargs=-1, required=True, callback=_join_query)


def finish_index(workspace: Workspace, *, thorough: bool = False) -> Coverage:
    """Bring the search index up to date, with a status line."""
    with status_line() as show:

        def report(reached: Coverage) -> None:
            if not reached.complete:
                show(
                    tr_n("Indexing %(count)s message", "Indexing %(count)s messages", reached.total),
                    reached.percent / 100,
                )

        return indexer.update_all(workspace, report, thorough=thorough)


def prefix_hint(query: Query) -> str:
    """Return a sentence that suggests a prefix search, to follow "Nothing matches.", or ""."""
    wider = query.as_prefix()
    return tr("Words match whole; for longer ones, try: %(query)s", query=wider.text) if wider else ""


def highlighted(prefix: str, snippet: Snippet) -> output.Styled:
    """Return `prefix` and the snippet as one line, with the matching words in colour."""
    pieces = (
        output.styled(text, bold=True, fg="yellow") if hit else output.plain(text)
        for text, hit in snippet.parts
    )
    return output.Styled(output.plain(prefix) + "".join(pieces))
