"""The two halves of a sync: taking in what was fetched, and preparing what is to be pushed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Conflict, Invalid, NotFound, Unreadable
from hermes_web.history import review, tombstones, unreviewed
from hermes_web.history.objects import Blob, Commit
from hermes_web.history.plan import Drafted
from hermes_web.history.repo import Repo
from hermes_web.history.review import Fact
from hermes_web.history.stamp import Stamp, new_id
from hermes_web.saving import save
from hermes_web.sync import forgets, remote, sides, steps, units
from hermes_web.sync.reconcile import Reconciled, plan_for
from hermes_web.sync.remote import Branch
from hermes_web.sync.replay import Replay, Replayed
from hermes_web.sync.sides import Base, Tip
from hermes_web.sync.steps import Step
from hermes_web.workspace import Finding, Workspace


@dataclass(frozen=True)
class Outgoing:
    commits: Sequence[Replayed]
    agreed: Base
    """What to agree on once they are pushed."""


def has_news(state: Reconciled) -> bool:
    return bool(state.incoming) or state.there.change_id != state.base.received


def take_in(workspace: Workspace, state: Reconciled) -> tuple[list[str], list[Finding]]:
    """Make one write, recorded as the changes that led to it. Raises `Conflict` if outdated.

    Returns their ids, and what the write left alone.
    """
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
    warnings: list[Finding] = []
    if commits:
        plan = replace(plan_for(workspace, state.incoming, state.here.files), past_limit=True)
        try:
            save(workspace, plan, actor="sync", dry_run=True)
        except (Conflict, Invalid, NotFound, Unreadable):
            # A folder cannot be renamed, so its files are copied.
            plan = replace(plan_for(workspace, state.incoming, {}), past_limit=True)
        plan = replace(plan, drafted=Drafted(state.here.commit, commits[-1].commit))
        warnings = save(workspace, plan, actor="sync").warnings
    pulled = state.files(lambda outcome: outcome.pulled)
    sides.agree(workspace.ledger.repo, Base(pulled, state.there.change_id, state.base.sent))
    return [commit.stamp.id for commit in commits], warnings


def prepare(workspace: Workspace, state: Reconciled, machine: str) -> Outgoing:
    def is_barred(blob: Blob | None) -> bool:
        return state.unsendable is not None and forgets.holds(workspace, state.unsendable, blob)

    replay = Replay(
        workspace, state.there, state.outgoing, lambda step: step, list_every_entry=True, is_barred=is_barred
    )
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
        "facts": _published(repo, repo.tree_of(repo.head(review.REF)), fetched["facts"]),
        "tombstones": _published(repo, _tombstones_tree(workspace), fetched["tombstones"]),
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


def _tombstones_tree(workspace: Workspace) -> str | None:
    """Ours and the remote's together, if we have new ones. A forget that was declined here stays there."""
    repo, theirs = workspace.ledger.repo, forgets.on_remote(workspace)
    if not (news := tombstones.load(repo) - theirs):
        return None
    return repo.store_tree(None, {tombstones.FILE: Blob(repo.store((theirs | news).encode()))})


def _published(repo: Repo, tree: str | None, fetched: str | None) -> str | None:
    """The tree, which holds the remote's files too, as the next commit of its branch."""
    if tree is None or tree == repo.tree_of(fetched):
        return fetched
    return repo.store_commit(Commit(tree, (fetched,) if fetched else (), int(time.time()), "Sync\n"))
