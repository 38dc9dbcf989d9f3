"""`save`: the one way to apply or preview a plan, and to learn what really happened.

Messages, badges and reports are made from its result, so none can claim what did not happen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from hermes_web.history.plan import Actor, Effect, Plan, Revision
from hermes_web.workspace import Finding, Workspace


@dataclass(frozen=True)
class Saved:
    """What a save did, or in a dry run would do."""

    change_id: str | None
    """The recorded change, which is what an undo reverts. `None` in a dry run, or if nothing changed."""
    plan: Plan
    """As it was carried out, with the edits that keep pins on their entries."""
    revisions: Sequence[Revision]
    """Each file that changes, after merging with what was there."""
    _find_warnings: Callable[[], list[Finding]] = field(default=list, compare=False, repr=False)

    @property
    def changes_something(self) -> bool:
        return bool(self.revisions or self.plan.moves)

    @cached_property
    def warnings(self) -> list[Finding]:
        """What follows that the user may not expect. A dry run works them out only if they are read."""
        return self._find_warnings()


def save(
    workspace: Workspace,
    plan: Plan,
    *,
    actor: Actor = "you",
    dry_run: bool = False,
    session_id: str | None = None,
    client: str | None = None,
    warn: bool = True,
) -> Saved:
    """Write and record the plan. Raises `Refusal`, in a dry run too, and then nothing was written.

    Pins follow, and warnings are found, only for the user's own changes. Warnings take a second pass over
    the plan, which `warn=False` spares a caller that has nobody to tell.
    """
    is_users = actor == "you"
    amend = partial(workspace.save_rules().amend, workspace) if is_users else None
    run = partial(workspace.ledger.run, plan, actor, session_id, client=client, amend=amend)
    if not (is_users and warn):
        effect = run(dry_run=dry_run)
        return Saved(effect.change_id, effect.plan, effect.revisions, partial(_left_alone, effect))
    expected = run(dry_run=True)
    if dry_run:
        return Saved(None, expected.plan, expected.revisions, partial(_warnings, workspace, expected))
    # Before the write, while what it takes away can still be looked at, and outside Hermes's locks.
    warnings = _warnings(workspace, expected)
    effect = run()
    if _outline(workspace, effect) != _outline(workspace, expected):  # Another program wrote in between.
        warnings = _warnings(workspace, effect)
    return Saved(effect.change_id, effect.plan, effect.revisions, warnings.copy)


def _warnings(workspace: Workspace, effect: Effect) -> list[Finding]:
    if not (effect.revisions or effect.plan.moves):
        return _left_alone(effect)
    found = (finding for source in workspace.save_rules().warnings for finding in source(workspace, effect))
    return _left_alone(effect) + list({str(finding.message): finding for finding in found}.values())


def _left_alone(effect: Effect) -> list[Finding]:
    return [Finding("warning", "left_alone", message) for message in effect.left_alone]


def _outline(workspace: Workspace, effect: Effect) -> dict[str, object]:
    """Return what the effect adds and removes, leaving out what it only carries along."""
    outline: dict[str, object] = {}
    for revision in effect.revisions:
        kind = workspace.ledger.formats.of(revision.path)
        before, after = (set(kind.entries(data or b"") or ()) for data in (revision.before, revision.after))
        outline[revision.path] = (revision.before is None, revision.after is None, before ^ after)
    return outline
