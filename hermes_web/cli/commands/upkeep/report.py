"""The `report` command."""

from contextlib import suppress
from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.options import WholeNumber, output_option
from hermes_web.cli.output import status_line
from hermes_web.errors import Refusal
from hermes_web.upkeep.lessons import index as lesson_index
from hermes_web.upkeep.report import weekly


@click.command("report")
@click.option(
    "--until",
    default="today",
    show_default=True,
    metavar="DAY",
    help="The last day: a date, or an age such as 1w.",
)
@click.option("--days", type=WholeNumber(1, 366), default=weekly.DAYS, show_default=True, help="How many.")
@click.option("--reflect", is_flag=True, help="Also ask the memory provider what it makes of these days.")
@output_option()
@writes
def report_command(console: Console, until: str, days: int, reflect: bool, file: Path | None) -> None:
    """Print what the agent learned, changed and dropped this week, and what you talked about, as Markdown.

    \b
    Example: hermes-web report --until 1w -o last-week.md
    """
    workspace = console.workspace
    file = None if console.dry_run else file
    if file:
        exports.check_destination(workspace, file)
    with status_line(tr("Reading these days")):
        with suppress(Refusal):  # The report itself says why conversations cannot be read.
            lesson_index.update_all(workspace)
        report = weekly.build(workspace, weekly.parse_last_day(until), days)
    answer, fault = None, None
    if reflect and not console.dry_run:
        output.print_lines([tr("Asking the provider. This can take two minutes.")], err=True)
        try:
            answer = weekly.ask_reflection(workspace, report)
        except Refusal as refusal:  # The rest of the report is still worth having.
            fault = refusal.as_json()["error"]
            output.warn(sentences(tr("The report has no reflection."), refusal))
    text = weekly.as_markdown(report, answer, translate)
    if file:
        exports.save(workspace, file, text.encode())
    data = {
        **weekly.as_json(report, answer),
        "reflection_error": fault,
        "path": file and str(file.resolve()),
    }
    console.answer(data, [tr("Wrote %(file)s.", file=file) if file else text.rstrip()])
