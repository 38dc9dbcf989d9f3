"""What the user's model proposed, and drafts of skills."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from hermes_web.errors import Refusal
from hermes_web.inbox import risks
from hermes_web.inbox.item import Action, Decision, Draft, Editor, Item, Review, Source
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.timeline.changes import differences
from hermes_web.timeline.changes.differences import Differences
from hermes_web.upkeep.assist import proposal as proposals
from hermes_web.upkeep.assist import store
from hermes_web.upkeep.assist.proposal import Proposal
from hermes_web.workspace import Workspace
from skills import files

_NEW = "new"


def describe(workspace: Workspace, item_id: str) -> Item:
    proposal, time = store.load(workspace, item_id)
    discard = partial(store.discard, workspace, item_id)

    def edited(texts: Mapping[str, str]) -> Decision:
        key, text = next(iter(texts.items()))
        plan = proposals.plan(workspace, proposal, text.replace("\r\n", "\n"), None if key == _NEW else key)
        return Decision(plan, finish=discard)

    return Item(
        item_id,
        "proposal",
        proposal.summary,
        time,
        {
            "approve": Action(
                msg("Apply"), lambda: Decision(proposals.plan(workspace, proposal), finish=discard)
            ),
            "reject": Action(msg("Discard"), lambda: Decision(finish=discard)),
        },
        partial(examine, workspace, proposal),
        note(proposal),
        editor=Editor(lambda: [_draft(workspace, proposal)], edited),
    )


def examine(workspace: Workspace, proposal: Proposal) -> Review:
    """An entry that does not fit is still shown, with the reason."""
    found, obstacle = Differences((), (), ()), None
    try:
        plan = proposals.plan(workspace, proposal)
        found = differences.of_plan(workspace, replace(plan, past_limit=True))
        save(workspace, plan, dry_run=True)
    except Refusal as refusal:
        obstacle = refusal.code, refusal.message
    return Review(found, risks.of_text(found), obstacle)


def note(proposal: Proposal) -> Message:
    if not proposal.model:
        return msg("Drafted without a model, from the steps that worked. Read it before you apply it.")
    return msg(
        "%(model)s proposed this, with confidence %(sure)s. %(reason)s",
        model=proposal.model,
        sure=proposal.confidence or 0,
        reason=proposal.reason,
    )


def _draft(workspace: Workspace, proposal: Proposal) -> Draft:
    """The key names the version that is edited, so that what the agent writes meanwhile is merged in."""
    key = _NEW
    if proposal.kind in ("patch", "merge"):
        skill = proposals.skill_at(workspace, proposal.target)
        key = workspace.ledger.remember(files.read(workspace, skill, skill.main))
    return Draft(key, proposal.summary, proposals.whole_text(workspace, proposal))


SOURCE = Source(store.waiting, describe)
