"""`hermes-web forget`"""

import codecs
import sys
from collections.abc import Collection, Iterator, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.commands.secrets import run_scan
from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.progress import status_line
from hermes_web.features.forget import places, service, targets
from hermes_web.features.forget.beyond import Unreached
from hermes_web.features.forget.report import ROTATE, Holding, Outcome, Preview
from hermes_web.message import msg
from hermes_web.text.scrub import PLACEHOLDER

_LISTED = 10


@click.command("forget", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.option("--entry", metavar="ID", help="A memory entry, with its earlier wordings.")
@click.option("--finding", metavar="ID", help="A finding of `secrets scan`.")
@click.option("--finish", is_flag=True, help="Finish a run that was interrupted, or had to wait for Hermes.")
@click.option(
    "--skip",
    multiple=True,
    type=click.Choice(places.KEYS),
    metavar="PLACE",
    help=f"Leave a place alone: {', '.join(places.KEYS)}.",
)
@writes
def command(
    console: Console, entry: str | None, finding: str | None, finish: bool, skip: tuple[str, ...]
) -> None:
    """Remove a text from memory, skills, history and conversations, for good.

    The text comes from standard input, so that it stays out of your shell's history. In a terminal, you are
    asked for it.

    \b
    Example: hermes-web forget --dry-run < leaked-key.txt
    """
    if click.get_current_context().args:  # Click's own error would print the text.
        raise click.UsageError("Unknown option or argument. The text to forget goes on standard input.")
    if sum([entry is not None, finding is not None, finish]) > 1:
        raise click.UsageError("Give only one of --entry, --finding and --finish.")
    workspace = console.workspace
    texts = [] if finish else _texts(console, entry, finding)
    scrubber = service.unfinished_scrubber(workspace) if finish else service.scrubber_for(texts)
    skipped = {*skip, *(service.unfinished_skips(workspace) if finish else ())}
    if console.dry_run or not console.yes:
        with status_line() as show:
            preview = service.preview(workspace, scrubber, show)
        lines = [
            *(f"Forget: {text}" for text in targets.shown(texts) if entry),
            *_preview_lines(preview, skipped),
        ]
        if console.dry_run:
            console.answer(preview.as_json(skipped), [*lines, DRY_RUN])
            return
        output.print_lines(lines, err=True)
    console.confirm(msg("Replace it with “%(placeholder)s”? This cannot be undone.", placeholder=PLACEHOLDER))
    with status_line() as show:
        outcome = (
            service.finish(workspace, skip, show) if finish else service.forget(workspace, texts, skip, show)
        )
    console.answer(outcome.as_json(), _outcome_lines(outcome))


def _texts(console: Console, entry: str | None, finding: str | None) -> list[str]:
    if entry is not None:
        return targets.of_entry(console.workspace, entry)
    return targets.of_text(
        console.workspace, _typed() if finding is None else run_scan(console).get(finding).value
    )


def _typed() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to forget (not shown)", hide_input=True, err=True))
    data = sys.stdin.buffer.read(8 * targets.MAX_CHARS + 8)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return data.decode(errors="surrogateescape")


def _preview_lines(preview: Preview, skip: Collection[str]) -> Iterator[str]:
    if not preview.found:
        yield "No copy was found where forget can reach."
    for holding in (holding for holding in preview.holdings if holding.matters):
        place = holding.place
        yield output.styled(f"{place.label} [{'skipped' if place.key in skip else place.key}]", bold=True)
        yield from _copy_lines(holding, excerpts=True)
        yield from (f"  {note}" for note in (holding.problem, place.unseen) if note)
    yield from _unreached_lines("Will not be changed", preview.unreached)


def _outcome_lines(outcome: Outcome) -> Iterator[str]:
    for holding in outcome.removed:
        yield output.styled(f"Removed: {holding.place.label}", bold=True)
        yield from _copy_lines(holding, excerpts=False)
    yield output.styled(outcome.summary, bold=True, fg="yellow" if outcome.waiting else None)
    if outcome.waiting:
        yield from (f"  {item.reason}" for item in outcome.waiting)
        yield f"  Finish with: {program()} forget --finish"
    yield from _unreached_lines("Not reached", outcome.unreached)
    yield str(ROTATE)


def _copy_lines(holding: Holding, *, excerpts: bool) -> Iterator[str]:
    for copy, amount in holding.counted[:_LISTED]:
        yield f"  {copy.title or copy.name}, {amount}" + (
            f": {copy.excerpt}" if excerpts and copy.excerpt else ""
        )
    if more := len(holding.copies[_LISTED:]):
        yield f"  and {more:,} more"


def _unreached_lines(heading: str, items: Sequence[Unreached]) -> Iterator[str]:
    yield output.styled(heading, bold=True)
    for item in items:
        name = f"{item.name} holds it. " if item.found else f"{item.name}: "
        yield f"  {name if item.name else ''}{item.reason}"
