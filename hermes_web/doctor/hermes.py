"""The doctor's checks of Hermes itself: which one it is, what we do not understand, and what it will drop."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

import skills.checks
from hermes_web.errors import Refusal
from hermes_web.hermes import config, pending, version
from hermes_web.hermes.version import Identity
from hermes_web.message import Message, msg
from hermes_web.setup import plugin_install, pruning
from hermes_web.timeline import writes
from hermes_web.workspace import Finding, Workspace
from sessions import layout, scrubbing, state_db

_MAX_NAMES = 10
CAPABILITIES = {
    "reading": msg("reading conversations and memory"),
    "attribution": msg("who wrote what"),
    "pins": msg("pins"),
    "pending": msg("approving writes"),
    "skills": msg("editing skills"),
    "delete": msg("deleting conversations"),
    "forget": msg("forgetting a text"),
}
"""What the contract tests check, by the names that they use."""


def check_release(workspace: Workspace) -> Iterator[Finding]:
    """Say which Hermes uses the home, how we know, and what was checked on it."""
    hermes = version.identify(workspace.home)
    yield Finding("ok" if hermes.checked else "info", "hermes_release", _describe(hermes))
    if checked := hermes.checked:
        held = [label for name, label in CAPABILITIES.items() if name not in checked.lacks]
        names = reduce(lambda first, second: msg("%(first)s, %(second)s", first=first, second=second), held)
        if checked.is_fork:
            message = msg(
                "Checked on a third party's fork, %(version)s: %(names)s.",
                version=checked.version,
                names=names,
            )
        else:
            message = msg("Checked on Hermes %(version)s: %(names)s.", version=checked.version, names=names)
        yield Finding("ok", "hermes_checked", message)
    elif hermes.shown:
        message = msg(
            "Nothing was checked on this very Hermes. hermes-web goes by what its files show, and leaves "
            "alone what it does not understand."
        )
        yield Finding("info", "hermes_unchecked", message)
    settings = config.read(workspace.home)
    if hermes.shown and (keys := sorted(filter(settings.is_guess, settings.defaults.guessed))):
        message = msg(
            "Its defaults are unknown for: %(keys)s. Run “hermes-web plugin install” and start Hermes, "
            "which then reports them.",
            keys=", ".join(keys),
        )
        yield Finding("info", "hermes_defaults_unknown", message)


def check_not_understood(workspace: Workspace) -> Iterator[Finding]:
    """List the tables, pending writes and tool actions that we met and do not know. None is damage."""
    with suppress(Refusal), state_db.connect(workspace.home) as db:  # The sessions check says why not.
        if tables := layout.unknown_tables(db):
            message = msg(
                "The conversation database has tables that hermes-web does not know: %(names)s. They are "
                "not shown, but forget cleans their text.",
                names=_listed(tables),
            )
            yield Finding("info", "unknown_tables", message, "state.db")
        if indexes := scrubbing.foreign_indexes(db):
            message = msg(
                "The conversation database has search indexes that only Hermes can change: %(names)s. To "
                "take a text out of a conversation, delete that conversation.",
                names=_listed(indexes),
            )
            yield Finding("info", "foreign_indexes", message, "state.db")
    if records := pending.not_understood(workspace.home):
        message = msg(
            "hermes-web does not understand these pending writes: %(names)s. Decide them in Hermes.",
            names=_listed(records),
        )
        yield Finding("info", "unknown_pending", message)
    if actions := writes.unknown_actions(workspace):
        message = msg(
            "The agent used actions that hermes-web does not know: %(names)s. What they change is recorded, "
            "but only the plugin can say for certain who did it.",
            names=_listed(actions),
        )
        yield Finding("info", "unknown_actions", message)


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MAX_NAMES], "…"] if len(names) > _MAX_NAMES else names)


def _describe(hermes: Identity) -> Message:
    if hermes.version:
        return msg("This is Hermes %(version)s, as it told the plugin.", version=hermes.version)
    if hermes.lookalike:
        return msg(
            "The files in this home look like those of Hermes %(version)s.", version=hermes.lookalike.version
        )
    if not hermes.shown:
        return msg("Nothing in this home shows which Hermes uses it yet. Have one conversation with it.")
    return msg(
        "The files in this home are from a Hermes that hermes-web does not know (conversations in format "
        "%(schema)s, settings in format %(config)s).",
        schema=hermes.schema or "?",
        config=hermes.config_version or "?",
    )


LOSS_CHECKS = [pruning.check, skills.checks.check_archiving]
"""Their findings may carry an `Offer`."""
CHECKS = [check_release, plugin_install.check, check_not_understood, *LOSS_CHECKS]
