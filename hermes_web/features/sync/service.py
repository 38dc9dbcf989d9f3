"""Setting sync up, running it, and deciding what it held back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from hermes_web.errors import Conflict, Refusal, Unwritable
from hermes_web.features.forget import service as forgetting
from hermes_web.features.secret_scan.finding import SecretFinding
from hermes_web.features.sync import exchange, leaks, remote, settings, sides
from hermes_web.features.sync.outcome import Held
from hermes_web.features.sync.reconcile import Reconciled, reconcile
from hermes_web.features.sync.remote import TransferFailed
from hermes_web.features.sync.settings import Settings
from hermes_web.history import review, rewrite, tombstones
from hermes_web.history.locks import locked
from hermes_web.history.plan import Outdated
from hermes_web.history.rewriter import Rewriter
from hermes_web.message import msg
from hermes_web.progress import Progress, silent
from hermes_web.text.merge import Side
from hermes_web.workspace import Workspace

_ATTEMPTS = 5


class MustReplace(Refusal):
    code = "replace_history"
    explanation = msg(
        "Nothing was pushed: the remote's history holds text that was forgotten here. Confirm that it may be "
        "replaced by a cleaned copy. Other machines then clean theirs when they next sync."
    )

    def __init__(self) -> None:
        super().__init__(self.explanation)


@dataclass
class Result:
    received: list[str] = field(default_factory=list)
    """The ids of the changes."""
    sent: list[str] = field(default_factory=list)
    held: Sequence[Held] = ()
    ignored: Sequence[str] = ()
    """Files on the remote that are outside the allow-list."""


def set_up(workspace: Workspace, wanted: Settings) -> None:
    """Checks that the remote answers, and sends nothing. A failure leaves the old settings."""
    with _alone(workspace):
        workspace.ledger.catch_up()
        remote.reach(workspace.ledger.repo, wanted)
        with suppress(Refusal):
            old = settings.require(workspace)
            if (old.remote, old.branch) == (wanted.remote, wanted.branch):
                settings.update(
                    workspace, lambda s: replace(s, machine=wanted.machine, interval=wanted.interval)
                )
                return
        remote.drop_copies(workspace.ledger.repo)
        settings.save(workspace, wanted)


def turn_off(workspace: Workspace) -> None:
    """The remote keeps what it has."""
    with _alone(workspace):
        settings.remove(workspace)
        workspace.ledger.repo.create()
        remote.drop_copies(workspace.ledger.repo)


def allow(workspace: Workspace, finding_ids: Sequence[str]) -> None:
    settings.update(workspace, lambda s: replace(s, allowed=sorted({*s.allowed, *finding_ids})))


def sync(workspace: Workspace, *, replace_history: bool = False, progress: Progress = silent) -> Result:
    """What arrives is taken in even if the push is then refused."""
    with _alone(workspace):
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
    """Fetches, and changes neither side."""
    with _alone(workspace):
        chosen = settings.require(workspace)
        _clean_our_copy(workspace, _fetch(workspace, chosen))
        return reconcile(workspace, chosen.choices)


def decide(workspace: Workspace, key: str, side: Side) -> list[str]:
    """It takes effect here at once, and elsewhere with the next sync. Returns the changes' ids."""
    with _alone(workspace), rewrite.no_rewrite(workspace.ledger.repo):
        settings.update(workspace, lambda s: replace(s, choices={**s.choices, key: side}))
        result = Result()
        _take_in(workspace, result, is_forced=True)
        return result.received


def find_leaks(workspace: Workspace, state: Reconciled | None = None) -> list[leaks.Leak]:
    """What would stop a push now."""
    chosen = settings.require(workspace)
    state = state or reconcile(workspace, chosen.choices)
    return leaks.find(
        workspace, state.there, exchange.prepare(workspace, state, chosen.machine).commits, chosen.allowed
    )


def blocking_secret(workspace: Workspace, finding_id: str) -> SecretFinding | None:
    """Return the secret with this id if it stopped the last push. A scan may be older, or read less."""
    with suppress(Refusal):
        for leak in find_leaks(workspace) if settings.require(workspace).failure else ():
            if leak.id == finding_id and leak.kind != "forgotten":
                return SecretFinding(leak.id, leak.kind, leak.value, None)
    return None


def _sync_once(workspace: Workspace, result: Result, replace_history: bool, progress: Progress) -> None:
    repo, chosen = workspace.ledger.repo, settings.require(workspace)
    progress(msg("Fetching"))
    fetched = _fetch(workspace, chosen)
    if fetched["tombstones"] and (
        missing := tombstones.load(repo, fetched["tombstones"]) - tombstones.load(repo)
    ):
        progress(msg("Forgetting what another machine forgot"))
        forgetting.adopt(workspace, missing)
    _clean_our_copy(workspace, fetched)
    with rewrite.no_rewrite(workspace.ledger.repo):
        progress(msg("Merging"))
        if fetched["facts"]:
            review.merge(repo, fetched["facts"])
        state = _take_in(workspace, result)
        outgoing = exchange.prepare(workspace, state, chosen.machine)
        if found := leaks.find(workspace, state.there, outgoing.commits, chosen.allowed):
            raise leaks.WouldLeak(found)
        if state.there.commit != fetched["changes"] and not replace_history:
            raise MustReplace
        if branches := exchange.branches(workspace, outgoing, fetched):
            progress(msg("Pushing"))
            remote.push(repo, chosen, branches, fetched)
        if outgoing.agreed != state.base:
            sides.agree(repo, outgoing.agreed)
        result.sent = [commit.stamp.id for commit in outgoing.commits]


def _note_failure(workspace: Workspace, refusal: Refusal) -> None:
    code, cause = refusal.code, str(refusal)
    if isinstance(refusal, TransferFailed):
        code, cause = refusal.reason, refusal.cause
    settings.update(workspace, lambda s: replace(s, failure=code, cause=cause))


def _fetch(workspace: Workspace, chosen: Settings) -> remote.Tips:
    workspace.ledger.catch_up()
    with rewrite.no_rewrite(workspace.ledger.repo):
        return remote.fetch(workspace.ledger.repo, chosen)


def _take_in(workspace: Workspace, result: Result, *, is_forced: bool = False) -> Reconciled:
    """Returns once nothing more is to arrive. The agent may be writing meanwhile."""
    for _ in range(_ATTEMPTS * 2):
        state = reconcile(workspace, settings.require(workspace).choices)
        if not (is_forced or exchange.has_news(state)):
            result.held, result.ignored = state.held, state.there.ignored
            settings.update(workspace, lambda s: replace(s, has_held=bool(result.held)))
            return state
        with suppress(Conflict):
            result.received += exchange.take_in(workspace, state)
            is_forced = False
    raise Outdated


def _clean_our_copy(workspace: Workspace, fetched: remote.Tips) -> None:
    """The remote may not know yet what was forgotten here, and a fetch then brings it back."""
    ledger, commit = workspace.ledger, fetched["changes"]
    known_there = (
        tombstones.load(ledger.repo, fetched["tombstones"])
        if fetched["tombstones"]
        else tombstones.Tombstones()
    )
    if commit and (news := tombstones.load(ledger.repo) - known_there):
        rewriter = Rewriter(ledger.repo, ledger.formats, news.scrubber(), news.files)
        if rewriter.copy({"": ("commit", commit)}, lambda done, total: None)[""] != commit:
            rewrite.rewrite(ledger, news)


@contextmanager
def _alone(workspace: Workspace) -> Iterator[None]:
    """This is not the ledger's lock: recording goes on while the network is slow."""
    try:
        with locked(workspace.folder / "sync.lock"):
            yield
    except OSError as error:
        raise Unwritable.because(error) from error
