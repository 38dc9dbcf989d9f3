"""The `provider` commands that show and choose the provider."""

from collections.abc import Iterator

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import read_key
from hermes_web.errors import Invalid, Refusal
from hermes_web.message import msg
from hermes_web.providers import queries, setup
from memory.providers import catalog
from memory.providers.settings import Choice


@click.command()
@reads
def status(console: Console) -> None:
    """Show the active provider, and test the connection.

    \b
    Example: hermes-web provider status --json
    """
    workspace, problem = console.workspace, None
    if not (active := queries.active(workspace)):
        console.answer(
            {"provider": None}, [f"No provider is active. See them with: {program()} provider compare"]
        )
        return
    try:
        queries.probe(workspace)
    except Refusal as refusal:
        problem = refusal
    data = {**active.as_json(), "reachable": not problem, "problem": problem and problem.as_json()["error"]}
    console.answer(data, [*_described(active), str(problem or "It answers.")])


@click.command()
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
    form = "{name}\n  Runs:  {runs}\n  Sends: {sends}\n  Needs: {needs}"
    console.answer({"providers": rows}, (form.format(**row) for row in rows))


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
    choice = Choice(key=_key() if ask_key else "", **{field: value or "" for field, value in given.items()})
    chosen = setup.choose(console.workspace, name, choice, dry_run=console.dry_run)
    data = {
        "change": chosen.change,
        **chosen.status.as_json(),
        "files": [str(file) for file in chosen.files],
        "notes": [str(warning) for warning in chosen.warnings],
    }
    if console.dry_run:
        console.answer(data, [*_described(chosen.status), "Dry run: nothing was saved."])
    else:
        console.answer(data, [*_described(chosen.status), "It answers. Restart Hermes to use it."])
    for warning in chosen.warnings:
        output.warn(warning)


@click.command()
@writes
def off(console: Console) -> None:
    """Have Hermes use its built-in memory alone. The provider keeps what it has.

    \b
    Example: hermes-web provider off
    """
    console.apply(setup.turn_off(console.workspace))


def _key() -> str:
    if not (key := read_key()):
        raise Invalid(msg("No key was given. Type or pipe one."))
    return key


def _described(active: queries.Status) -> Iterator[str]:
    yield output.styled(active.title, bold=True)
    yield f"  Address: {active.address} ({'this' if active.is_local else 'another'} machine)"
    if active.scope:
        yield f"  {active.kind.scope}: {active.scope}"
    if active.recall:
        yield f"  Recall: {active.recall}"
    yield f"  Can: {', '.join(active.abilities)}"


COMMANDS = (status, compare, set_up, off)
