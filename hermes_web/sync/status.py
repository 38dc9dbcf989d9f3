"""How sync stands: what it holds back, how the last try went, and the doctor's word on it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from hermes_web.caching import cache_latest
from hermes_web.errors import Unreadable
from hermes_web.history import allowlist, remote
from hermes_web.message import Message, msg
from hermes_web.setup.hermes_settings import label_of
from hermes_web.sync import exchange, forgets, service, settings, sides
from hermes_web.sync.merge import reconcile
from hermes_web.sync.settings import Settings
from hermes_web.sync.sides import Held
from hermes_web.workspace import Finding, Workspace
from memory import stores


def held(workspace: Workspace) -> Sequence[Held]:
    """Return the conflicts, refused merges and settings that wait for a decision."""
    return [item for item in all_held(workspace) if not item.loss]


def deletions(workspace: Workspace) -> Sequence[Held]:
    """Return the mass deletions that wait for a decision."""
    return [item for item in all_held(workspace) if item.loss]


def all_held(workspace: Workspace) -> Sequence[Held]:
    """Return all that waits, worked out anew when either side changes: an edit may end a conflict."""
    config = settings.read(workspace)
    if not (config and config.has_held):
        return ()
    heads = (*workspace.log.state(), *workspace.ledger.remote.state())
    with suppress(Unreadable):
        return _held(workspace, *heads, *sorted(config.choices), *sorted(config.forgets.values()))
    return ()


def summarise(held: Held) -> Message:
    """Say in one sentence what is to be decided about a conflict, a refused merge or a setting."""
    what = stores.file_name(held.unit.path)
    if held.conflict and held.kind == "setting":
        return msg("Another machine changed the setting “%(name)s”", name=label_of(held.conflict.base or ""))
    if held.refusal:
        return msg("%(what)s cannot be merged with another machine's", what=what)
    return msg("This machine and another changed %(what)s differently", what=what)


def waiting_forgets(workspace: Workspace) -> list[str]:
    """Return the salts of the other machines' forgets that wait for an answer."""
    if config := settings.read(workspace):
        with suppress(Unreadable):  # Sync itself reports that, and the inbox must still open.
            return forgets.salts(forgets.waiting(workspace, config))
    return []


def blocking_leaks(workspace: Workspace, config: Settings) -> list[exchange.Leak]:
    """Return what is left of the findings that stopped the last push.

    The user may have forgotten them since.
    """
    return service.find_leaks(workspace) if config.failure == exchange.WouldLeak.code else []


def left_out(workspace: Workspace, withheld: Sequence[str]) -> dict[str, Message]:
    """Return the files of this home that sync does not send, and why."""
    unrecorded = workspace.ledger.left_out().items()
    found = {allowlist.printable(path): why for path, why in unrecorded if not allowlist.local_part(path)}
    for path in sides.LOCAL_FILES:
        if workspace.log.version(path):
            found[path] = msg("%(path)s stays here: each machine has its own.", path=path)
    for path in withheld:
        found[path] = msg("What holds a text that another machine forgot stays here, in %(path)s.", path=path)
    return found


def left_out_as_json(found: Mapping[str, Message]) -> list[dict[str, str]]:
    return [{"path": path, "reason": str(why)} for path, why in found.items()]


def failure(workspace: Workspace, config: Settings) -> Message | None:
    """Return why the last sync failed, or None if it did not or the cause is gone."""
    if config.failure == service.MustReplace.code:
        return service.MustReplace.explanation
    if config.failure == exchange.WouldLeak.code:
        is_blocked = bool(blocking_leaks(workspace, config))
        return msg("Nothing was sent, because a secret would leave this machine.") if is_blocked else None
    return remote.explain(config.failure, config.cause) or (
        msg("The last sync failed: %(cause)s", cause=config.cause) if config.failure else None
    )


def last_synced(config: Settings) -> datetime | None:
    return datetime.fromtimestamp(config.succeeded).astimezone() if config.succeeded else None


def check(workspace: Workspace) -> Iterator[Finding]:
    """Report a failed sync to the doctor."""
    if (config := settings.read(workspace)) and (reason := failure(workspace, config)):
        yield Finding("warning", "sync_failed", msg("Sync: %(reason)s", reason=reason))


def as_json(workspace: Workspace) -> dict[str, object]:
    if not (config := settings.read(workspace)):
        return {"enabled": False, "conflicts": []}
    synced, reason = last_synced(config), failure(workspace, config)
    return {
        "enabled": True,
        "remote": config.shown_remote,
        "branch": config.branch,
        "machine": config.machine,
        "interval": config.interval,
        "synced": synced.isoformat() if synced else None,
        "failure": {"code": config.failure, "message": str(reason)} if reason else None,
        "left_out": left_out_as_json(left_out(workspace, config.withheld)),
        **held_as_json(workspace, all_held(workspace)),
    }


def held_as_json(workspace: Workspace, items: Sequence[Held]) -> dict[str, object]:
    def one(item: Held) -> dict[str, object]:
        texts = (item.conflict.ours, item.conflict.theirs) if item.conflict else (None, None)
        here, there = (text and workspace.redactor.mask(text) for text in texts)
        reason = item.refusal.code if item.refusal else item.kind
        return {"id": item.id, "path": item.unit.path, "reason": reason, "here": here, "there": there}

    return {
        "conflicts": [one(item) for item in items if item.kind in ("conflict", "refused")],
        "settings": [one(item) for item in items if item.kind == "setting"],
        "deletions": [
            {"id": item.id, "way": item.way, "count": item.loss.count, "paths": sorted(item.loss.paths)}
            for item in items
            if item.loss
        ],
        "forgets_waiting": len(waiting_forgets(workspace)),
    }


@cache_latest
def _held(workspace: Workspace, *_state: str | None) -> Sequence[Held]:
    return reconcile(workspace, settings.require(workspace)).held
