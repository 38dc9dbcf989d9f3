"""What Doctor says when Hermes is set to delete the conversations that entries link to."""

from collections.abc import Iterator

from hermes_web.hermes import config
from hermes_web.message import msg, msg_n
from hermes_web.workspace import Finding, Workspace
from memory import stores

SWITCH, PERIOD = "sessions.auto_prune", "sessions.retention_days"
DAYS = 90


def run(workspace: Workspace) -> Iterator[Finding]:
    settings = config.read(workspace.home)
    if settings.get(SWITCH):
        yield warning(workspace, settings.number(PERIOD, DAYS))


def warning(workspace: Workspace, days: int) -> Finding:
    log = workspace.log
    keys = (key for store in stores.all_stores(workspace.home) for key in log.entries(store.path))
    linked = sum(1 for key in keys if (written := log.last_written(key)) and written.session_id)
    period = msg_n("%(count)s day", "%(count)s days", days)
    if linked:
        message = msg_n(
            "Hermes deletes conversations after %(period)s, for good. That will cut the link from %(count)s "
            "entry to what you said. To keep it, switch off sessions.auto_prune in the settings.",
            "Hermes deletes conversations after %(period)s, for good. That will cut the links from %(count)s "
            "entries to what you said. To keep them, switch off sessions.auto_prune in the settings.",
            linked,
            period=period,
        )
    else:
        message = msg(
            "Hermes deletes conversations after %(period)s, for good. That will cut the links from changes "
            "to what you said. To keep them, switch off sessions.auto_prune in the settings.",
            period=period,
        )
    return Finding("warning", "sessions_auto_prune", message, "config.yaml")
