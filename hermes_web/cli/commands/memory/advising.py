"""Asking the model about memory."""

import click

from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.shared import asking
from hermes_web.upkeep.assist import opinions, tidying
from hermes_web.upkeep.assist.asking import asker
from hermes_web.upkeep.assist.script import clip
from hermes_web.upkeep.tidy import survey


@click.command()
@click.option("--clear", is_flag=True, help="Discard the last answers, and ask nothing.")
@writes
def advise(console: Console, clear: bool) -> None:
    """Ask your model for shorter wordings, merges, verdicts on pairs and importance scores.

    Memory stays as it is: `memory suggest` then offers what passed the checks. --dry-run prints what would be
    sent.

    \b
    Example: hermes-web memory advise
    """
    workspace = console.workspace
    if clear:
        if not console.dry_run:
            opinions.discard(workspace)
        console.answer({"change": None}, [DRY_RUN if console.dry_run else "Discarded."])
        return
    taken = survey.take(workspace)
    left_out = asking.run(console, tidying.prepare(asker(workspace), taken))
    found = opinions.current(taken)
    lines = [
        f"{_said(opinion)}  ←  {' | '.join(clip(item.text, 60) for item in items)}"
        for opinion, items in found
    ]
    lines += [
        *asking.left_out(left_out),
        f"See what can be applied with: {program()} memory suggest",
    ]
    console.answer(
        {"change": None, "opinions": [vars(opinion) for opinion, _ in found], "left_out": left_out}, lines
    )


def _said(opinion: opinions.Opinion) -> str:
    if opinion.kind == "score":
        return f"importance {opinion.score}"
    return ": ".join(filter(None, [opinion.verdict or opinion.kind, clip(opinion.text, 200)]))


COMMANDS = (advise,)
