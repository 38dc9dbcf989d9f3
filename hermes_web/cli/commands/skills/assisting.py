"""Drafting, reviewing and merging skills."""

import click

from hermes_web.cli.console import Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.shared import asking, skills
from hermes_web.upkeep.assist import conversation_review, drafting, proposals, skill_review, summaries
from hermes_web.upkeep.assist.tasks import make_asker


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@asking.no_model_option
@writes
def draft(console: Console, name: str | None, no_model: bool) -> None:
    """Draft a skill from a conversation. Without ID, list the conversations that may be worth one.

    Without a model, the draft is made of the steps that worked. It waits in the inbox.

    \b
    Example: hermes-web skills draft 20260301_0930 --no-model
    """
    if name is None:
        _list_candidates(console)
        return
    talk = summaries.read_by_name(console.workspace, name)
    if model := asking.asker_if_any(console, no_model):
        asking.report(console, asking.run(console, conversation_review.prepare_draft(model, talk)))
        return
    proposal = drafting.draft_skill(console.workspace, talk)
    if not console.dry_run:
        proposals.save_proposal(console.workspace, proposal)
    asking.report(console, proposals.ReviewResult([proposal]))


@click.command()
@click.argument("name", metavar="SKILL")
@writes
def review(console: Console, name: str) -> None:
    """Ask your model for a skill's gaps, unsafe steps and missing verification.

    Each patch waits in the inbox. --dry-run prints what would be sent.

    \b
    Example: hermes-web skills review deploy-api
    """
    skill = skills.find(console, name)
    asking.report(
        console, asking.run(console, skill_review.prepare_review(make_asker(console.workspace), skill))
    )


@click.command()
@click.argument("kept", metavar="SKILL")
@click.argument("other", metavar="OTHER")
@writes
def merge(console: Console, kept: str, other: str) -> None:
    """Ask your model to merge OTHER into SKILL.

    The merge waits in the inbox. Applying it archives OTHER. --dry-run prints what would be sent.

    \b
    Example: hermes-web skills merge frost-alert frost-warning
    """
    both = skills.find(console, kept), skills.find(console, other)
    asking.report(
        console, asking.run(console, skill_review.prepare_merge(make_asker(console.workspace), *both))
    )


def _list_candidates(console: Console) -> None:
    found = drafting.find_candidates(console.workspace)
    lines = [
        f"{c.conversation.id}  {c.conversation.title}  [{'; '.join(map(str, c.signs.values()))}]"
        for c in found
    ]
    end = f"Draft one with: {program()} skills draft ID"
    none = f"None of your last {drafting.RECENT_CONVERSATIONS} conversations looks worth a new skill."
    console.answer({"sessions": [c.as_json() for c in found]}, [*lines, end if found else none])


COMMANDS = (draft, review, merge)
