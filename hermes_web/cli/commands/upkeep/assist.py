"""The commands that ask the language model about memory, conversations and skills, and `endpoint`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

import click

from hermes_web.cli import diffs, output, searching
from hermes_web.cli.commands import LazyGroup, skills
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, translate
from hermes_web.cli.options import WholeNumber, read_key
from hermes_web.llm import endpoint
from hermes_web.llm.endpoint import NoEndpoint, Settings
from hermes_web.message import msg, program
from hermes_web.text.query import parse
from hermes_web.upkeep.assist import (
    conversation_review,
    drafting,
    memory_review,
    proposals,
    skill_review,
    summaries,
    tasks,
    vetting,
)
from hermes_web.upkeep.assist.dialogue import clip
from hermes_web.upkeep.assist.proposals import ReviewResult
from hermes_web.upkeep.assist.summaries import Summary
from hermes_web.upkeep.assist.tasks import Asker, Task, make_asker
from hermes_web.upkeep.tidy import rules, survey
from sessions.messages import SPEAKERS

Result = TypeVar("Result")
_no_model_option = click.option("--no-model", is_flag=True, help="Do it without the model, and send nothing.")
_SOURCES = {
    "hermes": msg("Through Hermes"),
    "home": msg("From Hermes's config.yaml"),
    "own": msg("Set in hermes-web"),
}


@click.group("endpoint", cls=LazyGroup)
def endpoint_group() -> None:
    """Choose the language model for summaries, drafts and reviews.

    It is Hermes's own, asked through the plugin, unless you give an OpenAI-compatible address here.
    """


@click.command("status")
@reads
def endpoint_status(console: Console) -> None:
    """Say where text would go. Nothing is sent.

    \b
    Example: hermes-web endpoint status
    """
    _print_endpoint(console, endpoint.read_settings(console.workspace))


@click.command("set")
@click.argument("url", required=False)
@click.option("--model", metavar="NAME", help="The model's name on that server.")
@click.option(
    "--key-stdin",
    is_flag=True,
    help="Ask for the key, or read it from standard input. An empty one removes it.",
)
@click.option("--timeout", type=WholeNumber(0), metavar="SECONDS", help="How long one request may take.")
@click.option("--budget", type=WholeNumber(0), metavar="CHARS", help="How much one request may hold.")
@click.option(
    "--threshold",
    type=WholeNumber(0),
    metavar="0-100",
    help="Propose nothing that the model is less sure of.",
)
@writes
def set_endpoint(
    console: Console, url: str | None, model: str | None, key_stdin: bool, **limits: int | None
) -> None:
    """Set a model of your own, or change the limits. What you leave out stays.

    An empty URL goes back to Hermes's model. The key is dropped when URL names another server.

    \b
    Example: hermes-web endpoint set http://127.0.0.1:8080/v1 --model qwen3
    """
    given = {name: value for name, value in limits.items() if value is not None}
    old = endpoint.read_settings(console.workspace)
    settings = endpoint.changed_settings(old, url, model, read_key() if key_stdin else None, **given)
    if not console.dry_run:
        endpoint.save_settings(console.workspace, settings)
    _print_endpoint(console, settings, change=None)


@click.command("reset")
@writes
def reset_endpoint(console: Console) -> None:
    """Go back to Hermes's model. Your own address, key and limits are deleted.

    \b
    Example: hermes-web endpoint reset
    """
    if not console.dry_run:
        endpoint.reset_settings(console.workspace)
    _print_endpoint(console, Settings(), change=None)


@click.command("test")
@writes
def test_endpoint(console: Console) -> None:
    """Send one fixed question, which holds nothing of yours.

    \b
    Example: hermes-web endpoint test
    """
    task = tasks.prepare_connection_test(make_asker(console.workspace))
    console.answer({"endpoint": task.endpoint.as_json()}, [translate(run_task(console, task))])


@click.command("advise")
@click.option("--clear", is_flag=True, help="Discard the last answers, and ask nothing.")
@writes
def advise(console: Console, clear: bool) -> None:
    """Ask your model what could be shortened or merged. It also rates each entry's importance.

    Memory stays as it is: `memory suggest` then offers what passed the checks. --dry-run prints what would be
    sent.

    \b
    Example: hermes-web memory advise
    """
    workspace = console.workspace
    if clear:
        if not console.dry_run:
            rules.discard_opinions(workspace)
        console.answer({"change": None}, [DRY_RUN if console.dry_run else tr("Discarded.")])
        return
    taken = survey.take_survey(workspace)
    left_out = run_task(console, memory_review.prepare(make_asker(workspace), taken))
    found = rules.current_opinions(taken)
    lines = [
        f"{_opinion_text(opinion)}  ←  {' | '.join(clip(item.text, 60) for item in items)}"
        for opinion, items in found
    ]
    lines += [
        *_left_out_lines(left_out),
        tr("See what can be applied with: %(command)s", command=f"{program()} memory suggest"),
    ]
    console.answer(
        {"change": None, "opinions": [vars(opinion) for opinion, _ in found], "left_out": left_out}, lines
    )


@click.command("summarize")
@click.argument("name", metavar="[ID]", required=False)
@click.option(
    "--query", "text", metavar="QUERY", help="Instead of ID: the top three conversations for a search."
)
@_no_model_option
@writes
def summarize(console: Console, name: str | None, text: str | None, no_model: bool) -> None:
    """Summarise a conversation with your model, or without one give an extract.

    Each point names its messages. --dry-run prints what would be sent.

    \b
    Example: hermes-web sessions summarize --query 'backup failed'
    """
    if bool(name) == bool(text):
        raise click.UsageError(tr("Give either an ID or --query."))
    workspace, query = console.workspace, parse(text) if text else None
    if query is not None:
        searching.finish_index(workspace)
    talks = (
        [summaries.read_by_name(workspace, name or "")]
        if query is None
        else summaries.read_best_matches(workspace, query)
    )
    if model := _optional_asker(console, no_model):
        found = run_task(console, summaries.prepare(model, talks, query))
    else:
        found = summaries.extracts(workspace, talks, query)
    console.answer({"summaries": [summary.as_json() for summary in found]}, _summary_lines(found))


@click.command("review")
@click.argument("name", metavar="ID")
@writes
def review_conversation(console: Console, name: str) -> None:
    """Ask your model what the agent failed to keep from a conversation.

    What it proposes waits in the inbox. --dry-run prints what would be sent.

    \b
    Example: hermes-web sessions review 20260301_0930
    """
    talk = summaries.read_by_name(console.workspace, name)
    print_proposals(
        console, run_task(console, conversation_review.prepare_review(make_asker(console.workspace), talk))
    )


@click.command("draft")
@click.argument("name", metavar="[ID]", required=False)
@_no_model_option
@writes
def draft_skill(console: Console, name: str | None, no_model: bool) -> None:
    """Draft a skill from a conversation. Without ID, list the conversations that may be worth one.

    Without a model, the draft is made of the steps that worked. It waits in the inbox.

    \b
    Example: hermes-web skills draft 20260301_0930 --no-model
    """
    if name is None:
        _list_candidates(console)
        return
    talk = summaries.read_by_name(console.workspace, name)
    if model := _optional_asker(console, no_model):
        print_proposals(console, run_task(console, conversation_review.prepare_draft(model, talk)))
        return
    proposal = drafting.draft_skill(console.workspace, talk)
    if not console.dry_run:
        proposals.save_proposal(console.workspace, proposal)
    print_proposals(console, proposals.ReviewResult([proposal]))


@click.command("review")
@click.argument("name", metavar="SKILL")
@writes
def review_skill(console: Console, name: str) -> None:
    """Ask your model for a skill's gaps and unsafe steps.

    Each patch waits in the inbox. --dry-run prints what would be sent.

    \b
    Example: hermes-web skills review deploy-api
    """
    skill = skills.find_skill(console, name)
    print_proposals(
        console, run_task(console, skill_review.prepare_review(make_asker(console.workspace), skill))
    )


@click.command("merge")
@click.argument("kept", metavar="SKILL")
@click.argument("other", metavar="OTHER")
@writes
def merge_skills(console: Console, kept: str, other: str) -> None:
    """Ask your model to merge OTHER into SKILL.

    The merge waits in the inbox. Applying it archives OTHER. --dry-run prints what would be sent.

    \b
    Example: hermes-web skills merge frost-alert frost-warning
    """
    both = skills.find_skill(console, kept), skills.find_skill(console, other)
    print_proposals(
        console, run_task(console, skill_review.prepare_merge(make_asker(console.workspace), *both))
    )


def _optional_asker(console: Console, no_model: bool) -> Asker | None:
    """Return the model to ask, or None under --no-model or if there is no endpoint."""
    try:
        return None if no_model else tasks.make_asker(console.workspace)
    except NoEndpoint as missing:
        output.print_lines(
            [
                sentences(
                    tr("No model is used."),
                    missing,
                    tr("See: %(command)s", command=f"{program()} endpoint --help"),
                )
            ],
            err=True,
        )
        return None


def run_task(console: Console, task: Task[Result]) -> Result:
    """Say where the text goes, and run the task. Under --dry-run, print what would be sent and exit."""
    notice = [
        sentences(
            task.endpoint.destination, tr("%(count)s characters, secrets masked.", count=f"{task.size:,}")
        ),
        *map(translate, task.notes),
    ]
    if console.dry_run:
        data = {
            "change": None,
            "endpoint": task.endpoint.as_json(),
            "requests": task.outgoing,
        }
        texts = [f"\n{message['content']}" for request in task.outgoing for message in request]
        console.answer(data, [*notice, *texts, tr("Dry run: nothing was sent.")])
        click.get_current_context().exit()
    output.print_lines(
        [*notice, tr("Waiting for the answer, at most %(seconds)s s…", seconds=task.longest)], err=True
    )
    return task.run()


def print_proposals(console: Console, outcome: ReviewResult) -> None:
    """Print each proposal with its differences, its risks and the command that applies it."""
    listed, lines = [], []
    for proposal in outcome.proposals:
        review = proposals.examine(console.workspace, proposal)
        remarks = [*(risk.detail for risk in review.risks), *(review.obstacle or ())[1:]]
        listed.append(
            proposal.as_json() | diffs.as_json(review.differences) | {"warnings": list(map(str, remarks))}
        )
        lines += [output.styled(proposal.summary, bold=True), translate(proposals.explain(proposal))]
        lines += [
            *diffs.as_lines(review.differences),
            *(output.styled(text, fg="yellow") for text in remarks),
        ]
        if not console.dry_run:
            lines += [
                tr("Apply it with: %(command)s", command=f"{program()} inbox approve {proposal.id}"),
                "",
            ]
    end = (
        tr("Dry run: nothing was kept.")
        if console.dry_run
        else tr("Nothing has changed yet: this waits in the inbox.")
    )
    lines += [*_left_out_lines(outcome.left_out), end if listed else tr("Nothing is proposed.")]
    console.answer({"change": None, "proposals": listed, "left_out": outcome.left_out}, lines)


def _left_out_lines(counts: Counter[str]) -> Iterator[str]:
    return (
        tr("Left out (%(count)s): %(reason)s.", count=count, reason=vetting.REASONS[code])
        for code, count in counts.items()
    )


def _print_endpoint(console: Console, settings: Settings, **extra: object) -> None:
    try:
        found = endpoint.find_endpoint(console.workspace, settings)
        data: dict[str, object] = {"endpoint": found.as_json(), "problem": None}
        key = (
            tr("with its own login") if found.home else tr("with a key") if found.key else tr("without a key")
        )
        lines = [
            sentences(tr("%(source)s, %(key)s.", source=_SOURCES[found.source], key=key), found.destination)
        ]
    except NoEndpoint as missing:
        data, lines = {"endpoint": None, "problem": str(missing)}, [sentences(tr("No model."), missing)]
    limits = settings.limits()
    lines.append(
        tr(
            "Timeout %(timeout)s s · budget %(budget)s characters · threshold %(threshold)s",
            timeout=limits["timeout"],
            budget=f"{limits['budget']:,}",
            threshold=limits["threshold"],
        )
    )
    console.answer(data | limits | extra, [*lines, DRY_RUN] if console.dry_run else lines)


def _opinion_text(opinion: rules.Opinion) -> str:
    if opinion.kind == "score":
        return labelled(tr("Importance"), opinion.score)
    return sentences(opinion.finding if opinion.verdict else tr("Shorter:"), clip(opinion.text, 200))


def _summary_lines(found: Sequence[Summary]) -> Iterator[str]:
    for summary in found:
        yield output.styled(f"{summary.conversation.id}  {summary.conversation.title}", bold=True)
        yield (
            tr("Summary by %(model)s, which can be wrong:", model=summary.model)
            if summary.model
            else tr("Extract, word for word:")
        )
        for point in summary.points:
            text = labelled(SPEAKERS[point.role], point.text) if point.role else point.text
            yield f"- {text} [{', '.join(map(str, point.messages))}]"
        if summary.dropped:
            yield tr("Points left out because they named no message: %(count)s.", count=summary.dropped)
        if summary.tools:
            yield labelled(tr("Tools"), output.tally(summary.tools.items()))
        yield ""
    yield tr("Read round a message with: %(command)s", command=f"{program()} sessions show ID --at NUMBER")


def _list_candidates(console: Console) -> None:
    found = drafting.find_candidates(console.workspace)
    lines = [
        f"{c.conversation.id}  {c.conversation.title}  [{'; '.join(map(translate, c.signs.values()))}]"
        for c in found
    ]
    end = tr("Draft one with: %(command)s", command=f"{program()} skills draft ID")
    none = tr(
        "None of your last %(count)s conversations looks worth a new skill.",
        count=drafting.RECENT_CONVERSATIONS,
    )
    console.answer({"sessions": [c.as_json() for c in found]}, [*lines, end if found else none])
