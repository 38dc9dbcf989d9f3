"""How sync stands: what it holds back, how the last try went, and the doctor's word on it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache

from hermes_web.features.sync import remote, settings, sides
from hermes_web.features.sync.outcome import Held
from hermes_web.features.sync.reconcile import reconcile
from hermes_web.features.sync.service import MustReplace
from hermes_web.features.sync.settings import Settings
from hermes_web.history.repo import MAIN
from hermes_web.message import Message, msg
from hermes_web.text import secrets
from hermes_web.workspace import Finding, Workspace


def held(workspace: Workspace) -> Sequence[Held]:
    """Worked out anew when either side changes, so an edit that ends a conflict also clears it."""
    chosen = settings.read(workspace)
    if not (chosen and chosen.has_held):
        return ()
    heads = (workspace.ledger.repo.head(ref) for ref in (MAIN, sides.BASE, remote.ref("changes")))
    return _held(workspace, *heads, *sorted(chosen.choices))


def failure(chosen: Settings) -> Message | None:
    if chosen.failure == MustReplace.code:
        return MustReplace.explanation
    if chosen.failure == "secret":
        return msg("Nothing was pushed, because a secret would leave this machine.")
    return remote.explain(chosen.failure, chosen.cause) or (
        msg("The last sync failed: %(cause)s", cause=chosen.cause) if chosen.failure else None
    )


def last_synced(chosen: Settings) -> datetime | None:
    return datetime.fromtimestamp(chosen.succeeded).astimezone() if chosen.succeeded else None


def check(workspace: Workspace) -> Iterator[Finding]:
    if (chosen := settings.read(workspace)) and (reason := failure(chosen)):
        yield Finding("warning", "sync_failed", msg("Sync: %(reason)s", reason=reason))


def as_json(workspace: Workspace) -> dict[str, object]:
    if not (chosen := settings.read(workspace)):
        return {"enabled": False, "conflicts": []}
    synced, reason = last_synced(chosen), failure(chosen)
    return {
        "enabled": True,
        "remote": chosen.shown_remote,
        "branch": chosen.branch,
        "machine": chosen.machine,
        "interval": chosen.interval,
        "synced": synced.isoformat() if synced else None,
        "failure": {"code": chosen.failure, "message": str(reason)} if reason else None,
        **held_as_json(held(workspace)),
    }


def held_as_json(items: Sequence[Held]) -> dict[str, object]:
    def one(item: Held) -> dict[str, object]:
        texts = (item.clash.ours, item.clash.theirs) if item.clash else (None, None)
        here, there = (text and secrets.mask(text) for text in texts)
        reason = item.refusal.code if item.refusal else item.kind
        return {"id": item.id, "path": item.unit.path, "reason": reason, "here": here, "there": there}

    return {
        "conflicts": [one(item) for item in items if item.kind != "setting"],
        "settings": [one(item) for item in items if item.kind == "setting"],
    }


@lru_cache(maxsize=4)
def _held(workspace: Workspace, *_state: str | None) -> Sequence[Held]:
    return reconcile(workspace, settings.require(workspace).choices).held
