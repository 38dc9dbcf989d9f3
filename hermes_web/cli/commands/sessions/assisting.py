"""The `sessions` commands that ask the model."""

from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.shared import asking, searching
from hermes_web.text.query import parse
from hermes_web.upkeep.assist import conversation_review, summaries
from hermes_web.upkeep.assist.summaries import Summary
from hermes_web.upkeep.assist.tasks import make_asker

_SPEAKERS = {"user": "You: ", "assistant": "Agent: ", "": ""}


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@click.option(
    "--query", "text", metavar="QUERY", help="Instead of ID: the top three conversations for a search."
)
@asking.no_model_option
@writes
def summarize(console: Console, name: str | None, text: str | None, no_model: bool) -> None:
    """Summarise a conversation with your model, or without one give an extract.

    Each point names its messages. --dry-run prints what would be sent.

    \b
    Example: hermes-web sessions summarize --query 'backup failed'
    """
    if bool(name) == bool(text):
        raise click.UsageError("Give either an ID or --query.")
    workspace, query = console.workspace, parse(text) if text else None
    if query is not None:
        searching.finish_index(workspace)
    talks = (
        [summaries.read_by_name(workspace, name or "")]
        if query is None
        else summaries.read_best_matches(workspace, query)
    )
    if model := asking.asker_if_any(console, no_model):
        found = asking.run(console, summaries.prepare(model, talks, query))
    else:
        found = summaries.extracts(workspace, talks, query)
    console.answer({"summaries": [summary.as_json() for summary in found]}, _lines(found))


@click.command()
@click.argument("name", metavar="ID")
@writes
def review(console: Console, name: str) -> None:
    """Ask your model what the agent failed to keep from a conversation.

    What it proposes waits in the inbox. --dry-run prints what would be sent.

    \b
    Example: hermes-web sessions review 20260301_0930
    """
    talk = summaries.read_by_name(console.workspace, name)
    asking.report(
        console, asking.run(console, conversation_review.prepare_review(make_asker(console.workspace), talk))
    )


def _lines(found: Sequence[Summary]) -> Iterator[str]:
    for summary in found:
        yield output.styled(f"{summary.conversation.id}  {summary.conversation.title}", bold=True)
        yield (
            f"Summary by {summary.model}, which can be wrong:" if summary.model else "Extract, word for word:"
        )
        for point in summary.points:
            yield f"- {_SPEAKERS[point.role]}{point.text} [{', '.join(map(str, point.messages))}]"
        if summary.dropped:
            yield f"Points left out because they named no message: {summary.dropped}."
        if summary.tools:
            yield "Tools: " + ", ".join(f"{name} ({count})" for name, count in summary.tools.items())
        yield ""
    yield f"Read round a message with: {program()} sessions show ID --at NUMBER"


COMMANDS = (summarize, review)
