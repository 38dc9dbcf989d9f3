"""The changes that one side made since the last sync, oldest first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hermes_web.history.change import FileChange
from hermes_web.history.stamp import Stamp, new_id
from hermes_web.sync import sides
from hermes_web.sync.reconcile import Reconciled
from hermes_web.sync.sides import Tip
from hermes_web.workspace import Workspace

MOST = 1000
"""Any older ones travel together, as one change."""


@dataclass(frozen=True)
class Step:
    stamp: Stamp
    """Its lineages are those of the files as the step left them."""
    time: int
    files: Sequence[FileChange]


def made_here(workspace: Workspace, state: Reconciled, machine: str) -> list[Step]:
    log, repo = workspace.log, workspace.ledger.repo
    ids = log.ids()
    ids = ids[ids.index(state.here.change_id or "") :]
    ids = ids[: ids.index(state.base.sent)] if state.base.sent in ids else ids
    steps = []
    for change in (log.get(change_id) for change_id in reversed(ids[:MOST])):
        commit = repo.commit(change.commit)
        if not change.machine:
            stamp = replace(Stamp.decode(commit.message, change.id), actor=change.actor, machine=machine)
            steps.append(Step(stamp, commit.time, change.files))
    if len(ids) > MOST:
        last = log.get(ids[MOST])
        steps.insert(0, _all_until(state, sides.here(workspace, last), int(last.time.timestamp()), machine))
    return steps


def made_there(workspace: Workspace, state: Reconciled) -> list[Step]:
    repo, steps = workspace.ledger.repo, list[Step]()
    commit_id = state.there.commit
    while commit_id and (stamp := sides.stamp_of(repo, commit_id)).id != state.base.received:
        commit = repo.commit(commit_id)
        if len(steps) == MOST:
            steps.append(_all_until(state, sides.there(workspace, commit_id), commit.time, stamp.machine))
            break
        parent = next(iter(commit.parents), None)
        steps.append(Step(stamp, commit.time, sides.compare(repo, parent, commit_id)))
        commit_id = parent
    return steps[::-1]


def lineages_of(tip: Tip) -> Mapping[str, Sequence[str]]:
    return {path: list(entries) for path, entries in tip.entries.items()}


def _all_until(state: Reconciled, tip: Tip, time: int, machine: str | None) -> Step:
    stamp = Stamp("sync", "sync", lineages=lineages_of(tip), id=new_id(), machine=machine)
    return Step(stamp, time, list(sides.differences(state.base.files, tip.files)))
