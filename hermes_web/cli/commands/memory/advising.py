"""Asking the model about memory."""

import click

from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.shared import asking
from hermes_web.upkeep.assist import memory_review
from hermes_web.upkeep.assist.dialogue import clip
from hermes_web.upkeep.assist.tasks import make_asker
from hermes_web.upkeep.tidy import rules, survey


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
            rules.discard_opinions(workspace)
        console.answer({"change": None}, [DRY_RUN if console.dry_run else "Discarded."])
        return
    taken = survey.take_survey(workspace)
    left_out = asking.run(console, memory_review.prepare(make_asker(workspace), taken))
    found = rules.current_opinions(taken)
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


def _said(opinion: rules.Opinion) -> str:
    if opinion.kind == "score":
        return f"importance {opinion.score}"
    return ": ".join(filter(None, [opinion.verdict or opinion.kind, clip(opinion.text, 200)]))


COMMANDS = (advise,)
