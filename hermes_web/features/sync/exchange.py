"""The two halves of a sync: taking in what was fetched, and preparing what is to be pushed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Conflict, Invalid, NotFound, Unreadable
from hermes_web.features.sync import remote, sides, steps, units
from hermes_web.features.sync.reconcile import Reconciled, plan_for
from hermes_web.features.sync.remote import Branch
from hermes_web.features.sync.replay import Replay, Replayed
from hermes_web.features.sync.sides import Base, Tip
from hermes_web.features.sync.steps import Step
from hermes_web.history import review, tombstones, unreviewed
from hermes_web.history.objects import Commit
from hermes_web.history.plan import Drafted
from hermes_web.history.repo import Repo
from hermes_web.history.review import Fact
from hermes_web.history.stamp import Stamp, new_id
from hermes_web.workspace import Workspace


@dataclass(frozen=True)
class Outgoing:
    commits: Sequence[Replayed]
    agreed: Base
    """What to agree on once they are pushed."""


def has_news(state: Reconciled) -> bool:
    return bool(state.incoming) or state.there.change_id != state.base.received


def take_in(workspace: Workspace, state: Reconciled) -> list[str]:
    """One write, recorded as the changes that led to it. Returns their ids. Raises `Conflict` if outdated."""
    known, now = set(workspace.log.ids()), int(time.time())

    def finish(step: Step) -> Step:
        stamp = replace(
            step.stamp, actor="sync", target=step.stamp.target if step.stamp.target in known else None
        )
        # Under an id of our own, no review mark from the remote can keep a script out of the inbox.
        if stamp.id in known or any(units.is_script(file.path, file.after) for file in step.files):
            stamp = replace(stamp, id=new_id())
        known.add(stamp.id)
        return Step(stamp, now, step.files)

    fresh = [step for step in steps.made_there(workspace, state) if step.stamp.id not in known]
    closing = _closing(state.there, state.there.machine)
    commits = Replay(workspace, state.here, state.incoming, finish).run(fresh, closing, state.stopped)
    if commits:
        plan = replace(plan_for(workspace, state.incoming, state.here.files), past_limit=True)
        try:
            workspace.ledger.preview(plan)
        except (Conflict, Invalid, NotFound, Unreadable):
            # A folder cannot be renamed, so its files are copied.
            plan = replace(plan_for(workspace, state.incoming, {}), past_limit=True)
        workspace.ledger.apply(replace(plan, drafted=Drafted(state.here.commit, commits[-1].commit)), "sync")
    pulled = state.files(lambda outcome: outcome.pulled)
    sides.agree(workspace.ledger.repo, Base(pulled, state.there.change_id, state.base.sent))
    return [commit.stamp.id for commit in commits]


def prepare(workspace: Workspace, state: Reconciled, machine: str) -> Outgoing:
    replay = Replay(workspace, state.there, state.outgoing, lambda step: step, list_every_entry=True)
    commits = replay.run(
        steps.made_here(workspace, state, machine), _closing(state.here, machine), state.stopped
    )
    last = commits[-1].stamp.id if commits else state.there.change_id
    return Outgoing(commits, Base(state.files(lambda outcome: outcome.pushed), last, state.here.change_id))


def branches(workspace: Workspace, outgoing: Outgoing, fetched: remote.Tips) -> dict[Branch, str]:
    """The commit for each remote branch that is behind."""
    repo = workspace.ledger.repo
    _mark_own_as_reviewed(workspace, outgoing.commits)
    wanted: dict[Branch, str | None] = {
        "changes": outgoing.commits[-1].commit if outgoing.commits else repo.head(remote.ref("changes")),
        "facts": _published(repo, review.REF, fetched["facts"]),
        "tombstones": _published(repo, tombstones.REF, fetched["tombstones"]),
    }
    return {branch: commit for branch, commit in wanted.items() if commit and commit != fetched[branch]}


def _closing(source: Tip, machine: str | None) -> Step:
    stamp = Stamp("sync", "sync", lineages=steps.lineages_of(source), machine=machine)
    return Step(stamp, int(time.time()), list(sides.differences({}, source.files)))


def _mark_own_as_reviewed(workspace: Workspace, commits: Sequence[Replayed]) -> None:
    """What needs no review here, being the user's own or undone, needs none elsewhere."""
    named = {key for commit in commits for key in (commit.stamp.id, commit.stamp.target) if key}
    settled = named.intersection(workspace.log.ids()) - set(unreviewed.ids(workspace.ledger))
    unmarked = settled - workspace.log.facts(unreviewed.KIND, list(settled)).keys()
    review.record(workspace.ledger.repo, [Fact(unreviewed.KIND, key, {"as": "own"}) for key in unmarked])


def _published(repo: Repo, ref: str, fetched: str | None) -> str | None:
    """Our files of that ref, which by now hold the remote's too, as the next commit of its branch."""
    tree = repo.tree_of(repo.head(ref))
    if tree is None or tree == repo.tree_of(fetched):
        return fetched
    return repo.store_commit(Commit(tree, (fetched,) if fetched else (), int(time.time()), "Sync\n"))
