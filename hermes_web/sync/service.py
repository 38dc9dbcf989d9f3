"""Setting sync up, running it, and deciding what it held back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from hermes_web import confirmation
from hermes_web.errors import Conflict, Refusal, Unwritable
from hermes_web.fs import locked
from hermes_web.history import unreviewed
from hermes_web.history.plan import Outdated
from hermes_web.history.remote import Tips, TransferFailed, prune
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import PeriodicWorker, Progress, no_progress
from hermes_web.message import Message, listed, msg
from hermes_web.privacy import losses, recovery
from hermes_web.privacy.secret_scan import SecretFinding
from hermes_web.sync import exchange, folder, forgets, merge, settings
from hermes_web.sync.merge import Reconciled, reconcile
from hermes_web.sync.settings import ForgetAnswer, Settings
from hermes_web.sync.sides import Held
from hermes_web.text.merge import Side
from hermes_web.workspace import Finding, Workspace

_ATTEMPTS = 5

_POLL_SECONDS = 5.0


class MustReplace(Refusal):
    code = "replace_history"
    explanation = msg(
        "Nothing was sent: the sync folder's history holds text that was forgotten here. Confirm that it "
        "may be replaced by a cleaned copy. Other machines are then asked to clean theirs."
    )

    def __init__(self) -> None:
        super().__init__(self.explanation)


@dataclass
class Result:
    """What one sync received, sent and left."""

    received: list[str] = field(default_factory=list)
    """The ids of the changes."""
    sent: list[str] = field(default_factory=list)
    held: Sequence[Held] = ()
    ignored: Sequence[str] = ()
    """Files on the remote that are outside the allow-list."""
    withheld: Sequence[str] = ()
    """What stays here, whole or in part, because it holds a text that another machine forgot."""
    warnings: list[Finding] = field(default_factory=list)
    """What was not deleted here because it lies behind a link."""


def set_up(workspace: Workspace, wanted: Settings) -> Message:
    """Make or reach the sync folder, save the settings, and return what was found there.

    Nothing is sent, and a failure keeps the old settings.
    """
    with _sync_lock(workspace):
        workspace.ledger.catch_up()
        old = None
        with suppress(Refusal):
            old = settings.require(workspace)
        if old and (old.remote, old.branch) == (wanted.remote, wanted.branch):
            # The folder is not made again: if it is missing, its drive may only be disconnected.
            settings.update(workspace, lambda s: replace(s, machine=wanted.machine, interval=wanted.interval))
            return msg("Saved.")
        if new := folder.to_make(workspace, wanted.remote):
            folder.make(new)
        groups = workspace.ledger.remote.list_names(wanted.remote)
        workspace.ledger.remote.reset()
        settings.save(workspace, wanted)
        return _describe_start(wanted.branch, groups)


def _describe_start(group: str, found: Sequence[str]) -> Message:
    """Say whether this home joins others, since a mistyped folder or group would sync with nobody."""
    if group in found:
        return msg(
            "Sync is set up. The next sync joins what this machine has with what is in the sync folder."
        )
    if found:
        return msg(
            "Sync is set up, in a new sync group “%(name)s”. The sync folder also holds: %(names)s. "
            "To sync with one of those, set up again with its name as the sync group.",
            name=group,
            names=listed(found[:10]),
        )
    return msg(
        "Sync is set up, and the sync folder is still empty. Sync once here, then choose the same folder on "
        "your other machines."
    )


def turn_off(workspace: Workspace) -> None:
    """Delete the settings and our copy of the remote. The remote keeps what it has."""
    with _sync_lock(workspace):
        settings.remove(workspace)
        workspace.ledger.remote.reset()


def allow(workspace: Workspace, finding_ids: Sequence[str]) -> None:
    """Let these findings of the secret scan be pushed."""
    settings.update(workspace, lambda s: replace(s, allowed=sorted({*s.allowed, *finding_ids})))


def sync(workspace: Workspace, *, replace_history: bool = False, progress: Progress = no_progress) -> Result:
    """Fetch, merge and push. What arrives is applied even if the push is then refused."""
    with _sync_lock(workspace):
        result = Result()
        settings.update(workspace, lambda s: replace(s, tried=time.time()))
        try:
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    _sync_once(workspace, result, replace_history, progress)
                    break
                except TransferFailed as failure:
                    if failure.reason != "overtaken" or not attempts_left:
                        raise
        except Refusal as refusal:
            _note_failure(workspace, refusal)
            raise
        settings.update(workspace, lambda s: replace(s, succeeded=time.time(), failure="", cause=""))
        return result


def preview(workspace: Workspace) -> Reconciled:
    """Fetch and merge, without changing either side."""
    with _sync_lock(workspace):
        config = settings.require(workspace)
        _fetch(workspace, config)
        return reconcile(workspace, settings.require(workspace))


def replacement(workspace: Workspace) -> object:
    """Return what a confirmation of replacing the history covers.

    The remote, and our forgets that it lacks.
    """
    config = settings.require(workspace)
    news = workspace.ledger.remote.unpushed_tombstones()
    return config.remote, config.branch, forgets.salts(news)


def accept_forget(workspace: Workspace, token: str) -> forgets.Preview:
    """Erase for good what another machine forgot. `token` is for the preview's `shown`."""
    from hermes_web.privacy import forget  # It imports most of the program, and every page imports this.

    with _sync_lock(workspace):
        found = forgets.preview(workspace, settings.require(workspace))
        confirmation.redeem(workspace, token, found.shown)
        found.require_removable()
        forget.adopt(workspace, found.removable, "you")
        erased = forgets.salts(found.removable)
        answers = {salt: a for salt, a in settings.require(workspace).forgets.items() if salt not in erased}
        settings.update(workspace, lambda s: replace(s, withheld=(), forgets=answers))
        return found


def decline_forget(workspace: Workspace, salts: Sequence[str], answer: ForgetAnswer = "declined") -> None:
    """Keep the texts here. They stay out of what is sent, unless the answer is `shared`."""
    with _sync_lock(workspace):
        settings.update(workspace, lambda s: forgets.answered(s, salts, answer))


def decide(workspace: Workspace, key: str, side: Side) -> list[str]:
    """Apply a decision here at once, and return the changes' ids. Others get it with the next sync."""
    with _sync_lock(workspace), workspace.ledger.remote.block_rewrites():
        settings.update(workspace, lambda s: replace(s, choices={**s.choices, key: side}))
        result = Result()
        _apply_incoming(workspace, result, is_forced=True)
        return result.received


def decide_deletion(workspace: Workspace, held: Held, *, delete: bool) -> list[str]:
    """Let a mass deletion through, or keep the files on every machine. Returns the changes' ids."""
    offer = recovery.pending(workspace)
    received = decide(workspace, held.key, "ours" if delete == (held.way == "outgoing") else "theirs")
    # The user has just seen these. Whatever else arrived with them still waits for review.
    shown = set(held.unit.paths)
    seen = [key for key in received if shown.issuperset(workspace.log.get(key).paths)]
    mended = offer.changes if offer and not recovery.pending(workspace) else []
    unreviewed.mark(workspace.ledger, [*seen, *mended])
    return received


def find_leaks(workspace: Workspace, state: Reconciled | None = None) -> list[exchange.Leak]:
    """Return the secrets that would stop a push now."""
    config = settings.require(workspace)
    state = state or reconcile(workspace, config)
    return exchange.scan_outgoing(
        workspace,
        state.there,
        exchange.prepare_outgoing(workspace, state, config.machine).commits,
        config.allowed,
    )


def blocking_secret(workspace: Workspace, finding_id: str) -> SecretFinding | None:
    """Return the secret with this id if it stopped the last push. A scan may be older, or read less."""
    with suppress(Refusal):
        for leak in find_leaks(workspace) if settings.require(workspace).failure else ():
            if leak.id == finding_id and leak.kind != "forgotten":
                return SecretFinding(leak.id, leak.kind, leak.value, None)
    return None


class Syncer(PeriodicWorker):
    """Syncs at the chosen interval while a recorder runs. A failure is kept in the settings."""

    delay = _POLL_SECONDS
    stop_timeout = 5.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def step(self) -> float:
        config = settings.read(self._workspace)
        if config and config.interval and abs(time.time() - config.tried) >= config.interval * 60:
            sync(self._workspace)
        return _POLL_SECONDS


def _sync_once(workspace: Workspace, result: Result, replace_history: bool, progress: Progress) -> None:
    remote, config = workspace.ledger.remote, settings.require(workspace)
    progress(msg("Receiving"))
    forgotten = workspace.log.tombstones()
    fetched, due = _fetch(workspace, config)
    with remote.block_rewrites():
        if workspace.log.tombstones() != forgotten:  # `due` knows nothing of that forget.
            raise TransferFailed("overtaken", "a text was forgotten meanwhile")
        progress(msg("Merging"))
        remote.merge_facts(fetched)
        state = _apply_incoming(workspace, result)
        losses.note_edited_skills(workspace)
        outgoing = exchange.prepare_outgoing(workspace, state, config.machine)
        if found := exchange.scan_outgoing(workspace, state.there, outgoing.commits, config.allowed):
            raise exchange.WouldLeak(found)
        if state.there.commit != fetched["changes"]:
            if not replace_history:
                raise MustReplace
            settings.update(workspace, lambda s: replace(s, must_prune=True))
        exchange.mark_own_as_reviewed(workspace, outgoing.commits)
        last_change = outgoing.commits[-1].commit if outgoing.commits else None
        # The user let these texts through. Without its tombstone, the next fetch would forget each again.
        leaving = (file.after for commit in outgoing.commits for file in commit.files)
        due |= forgets.found_in(workspace, remote.unpushed_tombstones(), leaving)
        if branches := remote.commits_to_push(last_change, fetched, due):
            progress(msg("Sending"))
            remote.push(config.remote, config.branch, branches, fetched)
        if outgoing.agreed != state.base:
            remote.save_base(outgoing.agreed)
        result.sent = [commit.trailers.id for commit in outgoing.commits]
    if settings.require(workspace).must_prune:
        if local := folder.find(config.remote):
            prune(local, config.branch)
        settings.update(workspace, lambda s: replace(s, must_prune=False))


def _note_failure(workspace: Workspace, refusal: Refusal) -> None:
    code, cause = refusal.code, str(refusal)
    if isinstance(refusal, TransferFailed):
        code, cause = refusal.reason, refusal.cause
    settings.update(workspace, lambda s: replace(s, failure=code, cause=cause))


def _fetch(workspace: Workspace, config: Settings) -> tuple[Tips, Tombstones]:
    """Fetch, and note the other machines' forgets for which there is nothing to ask here.

    Also returns the tombstones that are to be pushed.
    """
    workspace.ledger.catch_up()
    fetched = workspace.ledger.remote.fetch(config.remote, config.branch)
    due = _scrub_fetched(workspace, config, fetched["changes"])
    if absent := forgets.salts(forgets.absent(workspace, forgets.waiting(workspace, config))):
        settings.update(workspace, lambda s: forgets.answered(s, absent, "absent"))
    return fetched, due


def _note_waiting(workspace: Workspace, state: Reconciled) -> None:
    """Store what was left over.

    A decision on a deletion ends with it, so that it cannot answer for the next.
    """

    def noted(config: Settings) -> Settings:
        choices = {
            key: side
            for key, side in config.choices.items()
            if key in state.deletion_keys or not key.startswith(merge.DELETION_KEY_PREFIX)
        }
        left = replace(config, withheld=state.withheld, ignored=state.there.ignored)
        return replace(left, has_held=bool(state.held), choices=choices)

    settings.update(workspace, noted)


def _apply_incoming(workspace: Workspace, result: Result, *, is_forced: bool = False) -> Reconciled:
    """Merge and apply until nothing more is to arrive. The agent may be writing meanwhile."""
    for _ in range(_ATTEMPTS * 2):
        state = reconcile(workspace, settings.require(workspace))
        if not (is_forced or exchange.has_news(state)):
            result.held, result.ignored, result.withheld = state.held, state.there.ignored, state.withheld
            _note_waiting(workspace, state)
            return state
        with suppress(Conflict):
            received, warnings = exchange.apply_incoming(workspace, state)
            result.received += received
            result.warnings += warnings
            is_forced = False
    raise Outdated


def _scrub_fetched(workspace: Workspace, config: Settings, commit: str | None) -> Tombstones:
    """Forget again what the fetch brought back, and return the tombstones of those texts.

    Only these may be pushed. A short text can be guessed from its tombstone, so any other stays here until
    some machine sends its text.
    """
    remote = workspace.ledger.remote
    if not (commit and (unpushed := remote.unpushed_tombstones())):
        return Tombstones()
    salts = forgets.salts(unpushed)
    clean = config.clean_commit if set(salts) <= set(config.kept_home) else ""
    if commit == clean or not remote.contains(commit, unpushed, clean):
        settings.update(workspace, lambda s: replace(s, clean_commit=commit, kept_home=salts))
        return Tombstones()
    due = unpushed.where(lambda one: one == unpushed or remote.contains(commit, one, clean))
    workspace.ledger.rewrite(due)
    return due


@contextmanager
def _sync_lock(workspace: Workspace) -> Iterator[None]:
    """Keep other syncs out. This is not the ledger's lock: recording goes on while the network is slow."""
    try:
        with locked(workspace.folder / "sync.lock"):
            yield
    except OSError as error:
        raise Unwritable.because(error) from error
