"""What the commands that use the model share: saying where text goes, and printing what came of it."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

import click

from hermes_web.cli import diffs, output
from hermes_web.cli.console import Console
from hermes_web.cli.location import program
from hermes_web.llm.endpoint import NoEndpoint
from hermes_web.upkeep.assist import proposals, tasks, vetting
from hermes_web.upkeep.assist.proposals import ReviewResult
from hermes_web.upkeep.assist.tasks import Asker, Task

Result = TypeVar("Result")

no_model_option = click.option("--no-model", is_flag=True, help="Do it without the model, and send nothing.")


def asker_if_any(console: Console, no_model: bool) -> Asker | None:
    try:
        return None if no_model else tasks.make_asker(console.workspace)
    except NoEndpoint as missing:
        output.print_lines([f"No model is used. {missing} See: {program()} endpoint --help"], err=True)
        return None


def run(console: Console, task: Task[Result]) -> Result:
    """Under --dry-run it prints what would be sent, and the command ends there."""
    notice = [f"{task.endpoint.destination} {task.size:,} characters, secrets masked.", *map(str, task.notes)]
    if console.dry_run:
        data = {
            "change": None,
            "endpoint": task.endpoint.as_json(),
            "requests": task.outgoing,
        }
        texts = [f"\n{message['content']}" for request in task.outgoing for message in request]
        console.answer(data, [*notice, *texts, "Dry run: nothing was sent."])
        click.get_current_context().exit()
    output.print_lines([*notice, f"Waiting for the answer, at most {task.longest} s…"], err=True)
    return task.run()


def report(console: Console, outcome: ReviewResult) -> None:
    listed, lines = [], []
    for proposal in outcome.proposals:
        review = proposals.examine(console.workspace, proposal)
        remarks = [*(risk.detail for risk in review.risks), *(review.obstacle or ())[1:]]
        listed.append(
            proposal.as_json() | diffs.as_json(review.differences) | {"warnings": list(map(str, remarks))}
        )
        lines += [output.styled(proposal.summary, bold=True), str(proposals.explain(proposal))]
        lines += [
            *diffs.as_lines(review.differences),
            *(output.styled(text, fg="yellow") for text in remarks),
        ]
        if not console.dry_run:
            lines += [f"Apply it with: {program()} inbox approve {proposal.id}", ""]
    end = (
        "Dry run: nothing was kept."
        if console.dry_run
        else "Nothing has changed yet: this waits in the inbox."
    )
    lines += [*left_out(outcome.left_out), end if listed else "Nothing is proposed."]
    console.answer({"change": None, "proposals": listed, "left_out": outcome.left_out}, lines)


def left_out(counts: Counter[str]) -> Iterator[str]:
    return (f"Left out ({count}): {vetting.REASONS[code]}." for code, count in counts.items())
