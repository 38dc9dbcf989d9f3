"""`hermes-web bulletin`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.cli.options import WholeNumber
from hermes_web.setup import plugin_install
from hermes_web.upkeep.graph import bulletin
from hermes_web.upkeep.graph.bulletin import Bulletin
from hermes_web.workspace import Finding


@click.command("bulletin")
@click.option(
    "--budget",
    type=WholeNumber(0),
    metavar="CHARS",
    help=f"Default: as last published, or else {bulletin.BUDGET}.",
)
@click.option("--shelves-only/--all", default=None, help="Leave out what Hermes loads anyway, or do not.")
@click.option("--publish", is_flag=True, help="Have the plugin give it to each new conversation.")
@click.option("--withdraw", is_flag=True, help="Stop giving it.")
@writes
def command(
    console: Console, budget: int | None, shelves_only: bool | None, publish: bool, withdraw: bool
) -> None:
    """Preview a digest of the most important entries, shelves included.

    \b
    Example: hermes-web bulletin --budget 800 --publish
    """
    if publish and withdraw:
        raise click.UsageError("Choose --publish or --withdraw.")
    workspace = console.workspace
    if withdraw:
        console.apply(bulletin.withdraw(workspace))
        return
    composed = bulletin.compose(workspace, budget, shelves_only)
    if publish:
        plugin = plugin_install.status(workspace)
        warnings = [] if plugin.works else [Finding("warning", "no_plugin", bulletin.NEEDS_PLUGIN)]
        console.apply(bulletin.publish(workspace, composed), warnings, **composed.as_json())
    else:
        _preview(console, composed)


def _preview(console: Console, composed: Bulletin) -> None:
    given = bulletin.published(console.workspace)
    state = "off" if given is None else "current" if given.says(composed) else "differs"
    console.answer({**composed.as_json(), "published": state}, [composed.text] if composed.text else [])
    notes = [f"{len(composed.text):,} of {composed.budget:,} characters. {_STATES[state]}"]
    notes += [f"Left out, {count}: {bulletin.REASONS[why]}" for why, count in composed.left_out.items()]
    output.print_lines([] if console.json else notes, err=True)


_STATES = {
    "off": "Not published; --publish gives it to new conversations.",
    "current": "Published.",
    "differs": "The published bulletin differs; --publish updates it.",
}
