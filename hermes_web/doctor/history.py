"""The doctor's checks of the history."""

from collections.abc import Iterator

from hermes_web.backup import scratch
from hermes_web.doctor import placement
from hermes_web.errors import Refusal
from hermes_web.history import allowlist, repo
from hermes_web.history.repo import HistoryDamaged
from hermes_web.message import msg, msg_n
from hermes_web.privacy import forget, recovery
from hermes_web.workspace import Finding, Workspace


def run(workspace: Workspace) -> Iterator[Finding]:
    ledger = workspace.ledger
    scratch.sweep(workspace)
    yield from forget.check_unfinished(workspace)
    yield from recovery.check(workspace)
    yield from placement.run(workspace)
    try:
        ledger.catch_up()
        repo.verify(ledger.repo)
    except HistoryDamaged as damage:
        message = msg(
            "The history is damaged: %(cause)s. Your Hermes files are not affected. If you have a backup, "
            "run “hermes-web backup restore FILE --history-only”. Otherwise rename %(path)s and keep it; "
            "a new history then starts from today's files.",
            cause=damage.details["cause"],
            path=str(ledger.repo.path),
        )
        yield Finding("error", "history_damaged", message)
        return
    except Refusal as refusal:
        yield Finding("error", "not_recording", refusal.message)
        return
    yield from recovery.check_wiped(workspace)
    count, _ = workspace.log.last_recorded() or (0, None)
    message = msg_n(
        "History is intact: %(count)s change in %(path)s",
        "History is intact: %(count)s changes in %(path)s",
        count,
        path=str(ledger.repo.path),
    )
    yield Finding("ok", "history_ok", message)
    yield from forget.check_credential_files(workspace)
    skipped = ledger.skipped()
    for path, reason in ledger.left_out().items():
        if path in skipped or allowlist.has_unsafe_name(path):  # Escaping a name leaves it unsafe.
            yield Finding("warning", "not_recorded", reason, path)
        else:
            yield Finding("info", "left_out", reason, path)
