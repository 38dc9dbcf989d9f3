"""Answering for commands that read or change a provider."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console
from hermes_web.history.plan import Plan
from hermes_web.providers import queries, service
from hermes_web.providers.service import WriteResult
from memory.providers.base import Item

scope_option = click.option(
    "--scope", default="", help="Another bank, user, peer or tag than the one that Hermes uses."
)


def listing(items: Sequence[Item], *, reveal: bool = False) -> Iterator[str]:
    for item in items:
        trust = "" if item.trust is None else f"trust {item.trust:.2f}"
        facts = (item.id, f"{item.time:%Y-%m-%d}" if item.time else "", item.kind, trust)
        if any(facts):
            yield output.styled("  ".join(filter(None, facts)), bold=True)
        yield textwrap.indent(output.masked(item.text, reveal=reveal), "  ")


def report(console: Console, done: WriteResult) -> None:
    data = {
        "change": done.change,
        "items": [queries.item_json(item) for item in done.items],
        "notes": [str(note) for note in done.notes],
        "warnings": [warning.as_json() for warning in done.warnings],
    }
    if console.dry_run:
        console.answer(data, [*listing(done.items), DRY_RUN])
    elif done.change:
        console.answer(data, [console.changed(done.change)])
    else:
        console.answer(data, ["Nothing to change."])
    for note in (*done.notes, *(warning.message for warning in done.warnings)):
        output.warn(note)


def revert(console: Console, plan: Plan) -> None:
    """Apply any revert. If it takes back a write to a provider, that is done too."""
    done = service.revert_write(
        console.workspace, plan, dry_run=console.dry_run
    )  # A dry run gets its refusals too.
    if done and not (console.dry_run and done.items):
        report(console, done)
    else:
        console.apply(plan)
