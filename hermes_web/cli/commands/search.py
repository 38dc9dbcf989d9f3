"""`hermes-web search`"""

from collections.abc import Iterator
from contextlib import suppress

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads
from hermes_web.cli.options import limit_option
from hermes_web.cli.shared import by_meaning, searching
from hermes_web.errors import Refusal
from hermes_web.recall import search
from hermes_web.text.query import Query, parse

_LABELS = {
    "memory": "Memory",
    "history": "Deleted entry",
    "skill": "Skill",
    "session": "Conversation",
    "provider": "Provider",
}


@click.command("search", context_settings=searching.QUERY_SETTINGS)
@searching.query_argument
@limit_option(20, "hits")
@click.option("--semantic", is_flag=True, help="Go by meaning and links too. See: hermes-web model --help")
@click.option("--no-wait", is_flag=True, help="With --semantic: use the vectors that are there.")
@click.option("--remote", is_flag=True, help="Also send the query to a provider on another machine.")
@reads
def command(console: Console, text: str, limit: int, semantic: bool, no_wait: bool, remote: bool) -> None:
    """Search memory, deleted entries, skills and conversations.

    \b
    Example: hermes-web search 'backup OR 备份'
    """
    query, workspace = parse(text), console.workspace
    with suppress(Refusal):  # The search meets the same cause, and reports it beside what it did find.
        searching.finish_index(workspace)
    if semantic:
        by_meaning.search(console, query, limit, _LABELS, remote=remote, wait=not no_wait)
        return
    found = search.everything(workspace, query, limit, remote=remote)
    console.answer(search.as_json(found), _lines(found, query, console.location.program))
    for problem in found.problems:
        output.warn(problem)


def _lines(found: search.Found, query: Query, program: str) -> Iterator[str]:
    heading = ""
    for hit in found.hits:
        name = hit.id[:8] if hit.kind == "history" else hit.id
        earlier, heading = heading, f"{_LABELS[hit.kind]} {name}  {hit.title}"
        if heading != earlier:
            yield output.styled(heading, bold=True)
        yield searching.marked("  ", hit.snippet)
        if hit.lost:
            yield f"  Bring it back with: {program} memory bring-back {hit.lost.id}"
    total = sum(found.totals.values())
    if total or not found.problems:
        yield (
            f"{len(found.hits):,} of {total:,} shown."
            if total
            else f"Nothing matches.{searching.hint(query)}"
        )
