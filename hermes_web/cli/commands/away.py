"""`inbox review`, `inbox schedule` and `inbox notices`: what goes on while the user is away."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import click

from hermes_web.cli import columns
from hermes_web.cli.commands.upkeep import assist
from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.language import tr
from hermes_web.cli.options import WholeNumber
from hermes_web.cli.output import Line
from hermes_web.inbox import notices
from hermes_web.llm.endpoint import NoEndpoint, find_endpoint
from hermes_web.message import msg
from hermes_web.upkeep.assist import recent_review, review_log
from hermes_web.upkeep.assist.tasks import make_asker


@click.command("review")
@writes
def review(console: Console) -> None:
    """Ask your model about your corrections and changed facts since the last review.

    Up to five proposals wait in the inbox. --dry-run prints what would be sent.

    \b
    Example: hermes-web inbox review
    """
    task = recent_review.prepare(make_asker(console.workspace))
    if task.questions:
        assist.print_proposals(console, assist.run_task(console, task))
    else:
        console.answer(
            {"change": None, "proposals": [], "left_out": {}}, [tr("No new message needs a review.")]
        )


@click.command("schedule")
@click.option("--hours", type=WholeNumber(0), help="Between reviews. 0 turns the schedule off.")
@click.option("--tokens", type=WholeNumber(0), help="The budget of one review, scheduled or not.")
@writes
def schedule(console: Console, **given: Any) -> None:
    """Set the review to run while `serve` or `watch` does. Without options, show it and its last runs.

    \b
    Example: hermes-web inbox schedule --hours 24 --tokens 20000
    """
    workspace, endpoint = console.workspace, None
    old = review_log.read_schedule(workspace)
    hours, tokens = (getattr(old, key) if given[key] is None else given[key] for key in ("hours", "tokens"))
    planned = replace(old, hours=hours, tokens=tokens)
    if given["hours"]:
        endpoint = find_endpoint(workspace)
        question = msg("%(where)s Review on this schedule?", where=endpoint.destination)
        console.confirm(question, endpoint.id, lambda: find_endpoint(workspace).id)
        planned = replace(planned, endpoint=endpoint.id)
    if planned != old and not console.dry_run:
        review_log.save_schedule(workspace, planned)
    with suppress(NoEndpoint):
        endpoint = endpoint or find_endpoint(workspace)
    runs, is_paused = review_log.read_progress(workspace).runs, planned.is_paused(endpoint)
    lines: list[Line] = [
        tr("Every %(hours)s h; at most %(tokens)s tokens a review.", hours=hours, tokens=f"{tokens:,}")
        if hours
        else tr("No schedule; at most %(tokens)s tokens a review.", tokens=f"{tokens:,}"),
        *([tr("Paused: the model has changed. Give --hours again to go on.")] if is_paused else []),
        *columns.table(map(_run_row, runs)),
        *([DRY_RUN] if console.dry_run else []),
    ]
    data = {"hours": hours, "tokens": tokens, "paused": is_paused, "runs": list(map(asdict, runs))}
    console.answer({"change": None, **data}, lines)


@click.command("notices")
@click.option("--to", "target", metavar="TARGET", help="As `hermes send` takes it. '' turns notices off.")
@click.option(
    "--urgent/--no-urgent", default=None, help="Lost text, a broken pin, a secret or a reopened lesson."
)
@click.option("--weekly/--no-weekly", default=None, help="The weekly report.")
@click.option("--language", type=click.Choice(["en", "zh_Hans", "zh_Hant"]), help="Of the messages.")
@click.option("--test", is_flag=True, help="Send one fixed sentence now.")
@writes
def set_notices(console: Console, test: bool, **given: Any) -> None:
    """Have Hermes message you while `serve` or `watch` runs. Without options, show the settings.

    \b
    Example: hermes-web inbox notices --to telegram --weekly
    """
    workspace = console.workspace
    old = notices.read_settings(workspace)
    new = notices.Settings(**asdict(old) | {key: value for key, value in given.items() if value is not None})
    notices.check_target(new.target)
    if new.target and new != old:
        question = msg("Everyone in %(target)s can read the notices. Send them there?", target=new.target)
        console.confirm(question, new.target, lambda: new.target)
    if not console.dry_run:
        if new != old:
            notices.save_settings(workspace, new)
        if test:
            notices.send_test(workspace)
    problem = notices.read_state(workspace).problem
    lines = [
        _notices_line(new),
        problem,
        DRY_RUN if console.dry_run else tr("Hermes sent the test message.") if test else "",
    ]
    console.answer({"change": None, **asdict(new), "problem": problem or None}, filter(None, lines))


def _run_row(run: review_log.Run) -> tuple[str, ...]:
    tokens = f"{'≈' * run.is_estimate}{run.tokens:,}"
    return (
        f"{run.time:%Y-%m-%d %H:%M}",
        run.model,
        tr("messages: %(messages)s  tokens: %(tokens)s", messages=run.messages, tokens=tokens),
        run.error or tr("proposed: %(count)s", count=run.proposals),
    )


def _notices_line(settings: notices.Settings) -> str:
    if not (settings.target and (settings.urgent or settings.weekly)):
        return tr("Notices are off.")
    if settings.urgent and settings.weekly:
        return tr("Urgent and weekly notices go to %(target)s.", target=settings.target)
    if settings.urgent:
        return tr("Urgent notices go to %(target)s.", target=settings.target)
    return tr("Weekly notices go to %(target)s.", target=settings.target)
