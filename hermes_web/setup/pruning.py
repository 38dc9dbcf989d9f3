"""Warning before Hermes deletes old conversations by itself, and switching that off."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hermes_web.errors import Refusal
from hermes_web.hermes import config, version
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home
from hermes_web.hermes.version import Release
from hermes_web.history import formats
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.setup import config_format
from hermes_web.workspace import Finding, Level, Offer, Workspace
from memory import stores
from sessions import state_db

SWITCH, DAYS = "sessions.auto_prune", "sessions.retention_days"
_DEFAULT_DAYS = 90
_WARNING_DAYS = 30
_DAY = 86_400


def check(workspace: Workspace) -> Iterator[Finding]:
    """Say that Hermes deletes conversations, and warn once some are due."""
    settings = config.read(workspace.home)
    if not settings.get(SWITCH):
        return
    days = settings.number(DAYS, _DEFAULT_DAYS)
    due = count_due(workspace.home, days)
    level: Level = "warning" if due else "info"
    can_change = not (settings.problem or config.is_set_by_administrator(SWITCH))
    offer = Offer(msg("Keep all conversations"), partial(switch_off, workspace)) if can_change else None
    message = _describe(workspace, settings, days, due)
    yield Finding(level, "sessions_auto_prune", message, config_format.PATH, offer=offer)


def save_warnings(workspace: Workspace, values: Mapping[str, object]) -> Iterator[Finding]:
    """Warn if Hermes will delete conversations once config.yaml has these values, by dotted key."""
    section = {key.removeprefix("sessions."): values.get(key) for key in (SWITCH, DAYS)}
    settings = replace(config.read(workspace.home), layers=({"sessions": section},))
    if settings.get(SWITCH):
        days = settings.number(DAYS, _DEFAULT_DAYS)
        message = _describe(workspace, settings, days, count_due(workspace.home, days))
        yield Finding("warning", "sessions_auto_prune", message, config_format.PATH)


def switch_off(workspace: Workspace) -> Plan:
    seen = workspace.ledger.read(config_format.PATH)
    return Plan([formats.set_values(config_format.PATH, seen, {SWITCH: False})])


def count_due(home: Home, days: int) -> int:
    """Count the conversations that pruning takes within a month, or 0 if state.db cannot be read now.

    Up to 0.19 their age counts from the start. Later it counts from the last activity, and pins are spared.
    """
    with suppress(Refusal), state_db.connect(home) as db:
        columns, rules = db.columns("sessions"), ["ended_at IS NOT NULL", "started_at < ?1"]
        if version.detect(home) >= Release.V0_20:
            rules.append(
                "NOT EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id AND timestamp >= ?1)"
            )
        if "last_activity_at" in columns:
            rules.append("ifnull(last_activity_at, 0) < ?1")
        if "pinned" in columns:
            rules.append("NOT ifnull(pinned, 0)")
        cutoff = time.time() - (days - _WARNING_DAYS) * _DAY
        return int(db.rows(f"SELECT count(*) FROM sessions WHERE {' AND '.join(rules)}", cutoff)[0][0])
    return 0


def _describe(workspace: Workspace, settings: Config, days: int, due: int) -> Message:
    period = msg_n("%(count)s day", "%(count)s days", days)
    if settings.is_guess(SWITCH):
        rule = msg(
            "It is unknown whether this Hermes deletes old conversations. Newer ones do, after %(period)s, "
            "for good.",
            period=period,
        )
    else:
        rule = msg("Hermes deletes conversations after %(period)s, for good.", period=period)
    if due:
        rule = msg_n(
            "%(rule)s %(count)s conversation is that old, or will be within a month.",
            "%(rule)s %(count)s conversations are that old, or will be within a month.",
            due,
            rule=rule,
        )
    if linked := _count_linked_entries(workspace):
        rule = msg_n(
            "%(rule)s That will cut the link from %(count)s entry to what you said.",
            "%(rule)s That will cut the links from %(count)s entries to what you said.",
            linked,
            rule=rule,
        )
    return msg(
        "%(rule)s To keep conversations, switch off “Delete old conversations” in Settings.", rule=rule
    )


def _count_linked_entries(workspace: Workspace) -> int:
    log = workspace.log
    keys = (key for store in stores.all_stores(workspace.home) for key in log.entries(store.path))
    return sum(1 for key in keys if (written := log.last_written(key)) and written.session_id)
